"""`torch.distributed` on Paddle's collectives. Every call is done when it returns, so `async_op` gains nothing."""

import os
import pickle
import socket
from collections.abc import Sequence
from enum import Enum
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlparse

import numpy as np
import paddle
import paddle.distributed as native

from . import autograd, places
from .tensors.strides import packed
from .tensors.writing import write

__all__ = """
    Backend ProcessGroup ReduceOp Work all_gather all_gather_into_tensor all_gather_object all_reduce all_to_all
    all_to_all_single barrier broadcast broadcast_object_list destroy_process_group gather gather_object get_backend
    get_default_backend_for_device get_global_rank get_group_rank get_process_group_ranks get_rank get_world_size group
    init_process_group is_available is_gloo_available is_initialized is_nccl_available new_group reduce reduce_scatter
    reduce_scatter_tensor scatter
""".split()

Tensor = Any
Backend = SimpleNamespace(GLOO="gloo", NCCL="nccl")
ReduceOp = Enum("ReduceOp", "SUM AVG PRODUCT MIN MAX")
_OPERATIONS = {"SUM": "SUM", "AVG": "SUM", "PRODUCT": "PROD", "MIN": "MIN", "MAX": "MAX"}


class ProcessGroup:
    """Some of the job's ranks. One of a single rank has no Paddle group behind it."""

    def __init__(self, ranks: Sequence[int], own: int, backend: str, native_group: Any) -> None:
        self.ranks, self.own, self.backend, self.native = list(ranks), own, backend, native_group

    def rank(self) -> int:
        return self.ranks.index(self.own) if self.own in self.ranks else -1

    def size(self) -> int:
        return len(self.ranks) if self.own in self.ranks else -1


class Work:
    """A collective that has finished."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


group = _groups = SimpleNamespace(WORLD=None)


def resolved(group: ProcessGroup | None) -> ProcessGroup:
    """`group`, or the default one."""
    if group is None and _groups.WORLD is None:
        raise ValueError("Default process group has not been initialized: call init_process_group first")
    return group or _groups.WORLD


def is_available() -> bool:
    return True


is_gloo_available = is_available


def is_nccl_available() -> bool:
    return places.ACCELERATOR == "cuda"


def is_initialized() -> bool:
    return _groups.WORLD is not None


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: Any = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
    _ranks: Any = None,
) -> None:
    """Describe the job in the variables that Paddle reads, and join it."""
    if store is not None or _ranks:
        raise NotImplementedError("on Paddle all ranks meet by env:// or tcp://, and not through a store")
    if is_initialized():
        raise ValueError("init_process_group would set up the default process group twice")
    rank = int(_variable("RANK")) if rank < 0 else rank
    world_size = int(_variable("WORLD_SIZE")) if world_size < 0 else world_size
    on_cards = places.card_count() > 0 and backend != "gloo"
    if world_size > 1:
        host, port = _meeting_point(init_method)
        card = (
            os.environ.get("LOCAL_RANK", places.current_card()) if device_id is None else places.device(device_id).index
        )
        os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port), PADDLE_MASTER=f"{host}:{port}")
        os.environ.update(PADDLE_TRAINER_ID=str(rank), PADDLE_TRAINERS_NUM=str(world_size))
        os.environ.setdefault("PADDLE_CURRENT_ENDPOINT", f"{socket.gethostname()}:{port}")
        os.environ.setdefault("PADDLE_DISTRI_BACKEND", _paddle_backend() if on_cards else "gloo")
        if on_cards:
            if _paddle_backend() == "xccl":
                os.environ.setdefault("PADDLE_XCCL_BACKEND", str(places.ACCELERATOR))
            kind = "gpu" if places.ACCELERATOR == "cuda" else places.ACCELERATOR
            os.environ.setdefault(f"FLAGS_selected_{kind}s", str(places.current_card() or card or 0))
    # A gloo group makes the CPU Paddle's place, so the current GPU is noted first.
    places.current_card()
    joined = native.init_parallel_env() if world_size > 1 else None
    _groups.WORLD = ProcessGroup(range(world_size), rank, "nccl" if on_cards else "gloo", joined)


def _paddle_backend() -> str:
    """To Paddle, `auto` on a plug-in's device means the CPU."""
    return "auto" if places.ACCELERATOR in ("cuda", "xpu") else "xccl"


def _variable(name: str) -> str:
    if name not in os.environ:
        raise ValueError(f"torch.distributed needs the environment variable {name}")
    return os.environ[name]


def _meeting_point(init_method: str | None) -> tuple[str, int]:
    url = urlparse(init_method or "env://")
    if url.scheme == "tcp" and url.hostname and url.port:
        return url.hostname, url.port
    if url.scheme != "env":
        raise NotImplementedError(f"Paddle meets by env:// or tcp://, not by {init_method}")
    # torchrun's agent holds the port with a store of its own, which Paddle cannot speak to.
    taken = os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True"
    return _variable("MASTER_ADDR"), int(_variable("MASTER_PORT")) + taken


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    if resolved(group) is _groups.WORLD:
        # Rank 0 holds the store, which the others may still need.
        barrier()
        _groups.WORLD = None


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: Any = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: Any = None,
    sort_ranks: bool = True,
) -> ProcessGroup:
    if not sort_ranks and list(ranks or ()) != sorted(ranks or ()):
        raise NotImplementedError("Paddle keeps the ranks of a group in order")
    world = resolved(None)
    ranks = world.ranks if ranks is None else sorted(ranks)
    return ProcessGroup(ranks, world.own, world.backend, native.new_group(ranks) if len(ranks) > 1 else None)


def get_rank(group: ProcessGroup | None = None) -> int:
    return resolved(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    return resolved(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    return resolved(group).backend


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    return list(resolved(group).ranks)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    return group.ranks[group_rank]


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    return group.ranks.index(global_rank)


def get_default_backend_for_device(device: Any) -> str:
    return "gloo" if places.device(device).type == "cpu" else "nccl"


def peer(rank: int | None, in_group: int | None, group: ProcessGroup | None) -> int:
    """The global rank that a call names in either way. It is 0 if it names none."""
    return (rank or 0) if in_group is None else resolved(group).ranks[in_group]


def _done(async_op: bool) -> Work | None:
    return Work() if async_op else None


def _flat(tensor: Tensor) -> Tensor:
    """A contiguous copy, outside autograd."""
    return tensor.detach().flatten().clone()


def _store(target: Tensor, value: Tensor) -> None:
    write(target.detach(), value.reshape(target.shape))


def _reduced(tensor: Tensor, op: Any, group: Any) -> Tensor:
    members, total = resolved(group), _flat(tensor)
    if members.size() > 1:
        native.all_reduce(total, getattr(native.ReduceOp, _OPERATIONS[op.name]), members.native)
    return total / abs(members.size()) if op is ReduceOp.AVG else total


def _gathered(tensor: Tensor, group: Any) -> list[Tensor]:
    members, parts = resolved(group), []  # type: ignore[var-annotated]
    if members.size() <= 1:
        return [_flat(tensor)]
    native.all_gather(parts, _flat(tensor), members.native)
    return parts


def barrier(group: Any = None, async_op: bool = False, device_ids: Any = None, timeout: Any = None) -> Work | None:
    if get_world_size(group) > 1:
        native.barrier(resolved(group).native)
    return _done(async_op)


def all_reduce(tensor: Tensor, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Work | None:
    _store(tensor, _reduced(tensor, op, group))
    return _done(async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    total = _reduced(tensor, op, group)
    if get_rank() == peer(dst, group_dst, group):
        _store(tensor, total)
    return _done(async_op)


def broadcast(
    tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False, group_src: int | None = None
) -> Work | None:
    if get_world_size(group) > 1:
        native.broadcast(shared := _flat(tensor), peer(src, group_src, group), resolved(group).native)
        _store(tensor, shared)
    return _done(async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Work | None:
    if any(target.size != tensor.size for target in tensor_list):
        raise NotImplementedError("Paddle's all_gather needs tensors of one size")
    for target, part in zip(tensor_list, _gathered(tensor, group), strict=False):
        _store(target, part)
    return _done(async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Any:
    _store(output_tensor, paddle.concat(_gathered(input_tensor, group)))
    return _done(async_op)


def gather(
    tensor: Tensor,
    gather_list: Any = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    return all_gather(gather_list if get_rank() == peer(dst, group_dst, group) else [], tensor, group, async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Any = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    src = peer(src, group_src, group)
    whole = paddle.stack(scatter_list if get_rank() == src else [tensor] * get_world_size(group))
    broadcast(whole, src, group)
    _store(tensor, whole[get_rank(group)])
    return _done(async_op)


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    _store(output, _reduced(input, op, group).reshape([get_world_size(group), -1])[get_rank(group)])
    return _done(async_op)


def reduce_scatter(
    output: Tensor, input_list: list[Tensor], op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    return reduce_scatter_tensor(output, paddle.stack(input_list), op, group, async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Any = None,
    input_split_sizes: Any = None,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    result = paddle.empty_like(output) if get_world_size(group) > 1 else input.detach()
    if get_world_size(group) > 1:
        sizes = input_split_sizes, output_split_sizes
        native.alltoall_single(result, packed(input.detach()), *sizes, resolved(group).native)
    _store(output, result)
    return _done(async_op)


def all_to_all(output_tensor_list: Any, input_tensor_list: Any, group: Any = None, async_op: bool = False) -> Any:
    sizes = [[int(part.size) for part in parts] for parts in (output_tensor_list, input_tensor_list)]
    received = paddle.concat([_flat(part) for part in output_tensor_list])
    all_to_all_single(received, paddle.concat([_flat(part) for part in input_tensor_list]), sizes[0], sizes[1], group)
    for target, part in zip(output_tensor_list, paddle.split(received, sizes[0]), strict=True):
        _store(target, part)
    return _done(async_op)


def _gathered_objects(value: Any, group: Any) -> list[Any]:
    data = np.frombuffer(pickle.dumps(value), np.uint8)
    longest = _reduced(paddle.to_tensor(len(data)), ReduceOp.MAX, group).item()
    padded = paddle.to_tensor(np.pad(data, (0, longest - len(data))))
    return [pickle.loads(part.numpy().tobytes()) for part in _gathered(padded, group)]


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    object_list[:] = _gathered_objects(obj, group)


def gather_object(
    obj: Any, object_gather_list: Any = None, dst: int | None = None, group: Any = None, group_dst: int | None = None
) -> None:
    all_gather_object(object_gather_list if get_rank() == peer(dst, group_dst, group) else [], obj, group)


def broadcast_object_list(
    object_list: list[Any], src: int | None = None, group: Any = None, device: Any = None, group_src: int | None = None
) -> None:
    src = peer(src, group_src, group)
    object_list[:] = _gathered_objects(object_list if get_rank() == src else None, group)[
        resolved(group).ranks.index(src)
    ]


class _Sum(autograd.Function):
    @staticmethod
    def forward(ctx: Any, tensor: Tensor, group: Any) -> Tensor:
        ctx.group = group
        return _reduced(tensor, ReduceOp.SUM, group).reshape(tensor.shape)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Sum.forward(ctx, grad, ctx.group), None


differentiable_sum = _Sum.apply
