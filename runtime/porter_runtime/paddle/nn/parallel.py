"""Data-parallel wrappers. Their `state_dict` keys start with `module.`, as torch's do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import paddle

from .. import distributed
from .module import Module

__all__ = ["DataParallel", "DistributedDataParallel"]


class DataParallel(Module):
    """Runs the whole batch on one card. Paddle has no counterpart that spreads it within one process."""

    def __init__(self, module: Any, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super().__init__()
        self.module, self.device_ids, self.dim = module, device_ids, dim

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)


class DistributedDataParallel(DataParallel):
    """Averages gradients over the ranks with Paddle's reducer."""

    def __init__(
        self,
        module: Any,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__(module, device_ids, output_device, dim)
        self.process_group, self.broadcast_buffers = distributed.resolved(process_group), broadcast_buffers
        self.require_backward_grad_sync = self._buffers_may_differ = True
        self._reducer = None
        if self.process_group.size() > 1:
            if init_sync:
                self._share([*module.parameters(), *module.buffers()])
            self._reducer = _reducer(self, int((bucket_cap_mb or 25) * 2**20), find_unused_parameters or static_graph)

    def _share(self, tensors: Any) -> None:
        for tensor in tensors:
            distributed.broadcast(tensor, self.process_group.ranks[0], self.process_group)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.broadcast_buffers and self._buffers_may_differ:
            self._share(self.module.buffers())
        result = self.module(*inputs, **kwargs)
        self._buffers_may_differ = paddle.is_grad_enabled() and self.require_backward_grad_sync
        if self._reducer is not None and self._buffers_may_differ:
            self._reducer.prepare_for_backward(list(_tensors_in(result)))
        return result


def _reducer(wrapper: DistributedDataParallel, bucket: int, find_unused: bool) -> Any:
    parameters = [parameter for parameter in wrapper.parameters() if not parameter.stop_gradient]
    core, dense, sizes = paddle.base.core, [False] * len(parameters), [2**20, bucket]
    buckets = core.eager_assign_group_by_size(parameters, dense, sizes)[::-1]
    return core.EagerReducer(parameters, buckets, dense, wrapper.process_group.native.process_group, sizes, find_unused)


def _tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, paddle.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors_in(item)
    elif hasattr(value, "__dataclass_fields__"):
        yield from _tensors_in(vars(value))
