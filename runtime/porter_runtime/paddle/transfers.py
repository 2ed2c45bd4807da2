"""Sends and receives between two ranks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import paddle.distributed as native

from .distributed import Tensor, Work, peer, resolved
from .tensors.writing import write

__all__ = ["P2POp", "batch_isend_irecv", "irecv", "isend", "recv", "send"]

Rank = int | None


class P2POp(NamedTuple):
    op: Callable[..., Any]
    tensor: Tensor
    peer: int | None = None
    group: Any = None
    tag: int = 0
    group_peer: int | None = None


class _Transfer(Work):
    """Goes through a contiguous buffer, from which a received tensor is filled on `wait`."""

    def __init__(self, request: P2POp) -> None:
        if request.tag:
            raise NotImplementedError("Paddle matches a send with a receive by their order, and has no tags")
        if request.peer is request.group_peer is None:
            raise NotImplementedError("Paddle needs the rank at the other end")
        self.buffer, self.tasks = request.tensor.detach().flatten().clone(), list[Any]()
        self._target = request.tensor if request.op is irecv else None
        self.call = native.irecv if request.op is irecv else native.isend
        self.arguments = (
            self.buffer,
            peer(request.peer, request.group_peer, request.group),
            resolved(request.group).native,
        )

    def wait(self, timeout: Any = None) -> bool:
        while self.tasks:
            self.tasks.pop().wait()
        if self._target is not None:
            write(self._target.detach(), self.buffer.reshape(self._target.shape))
            self._target = None
        return True

    def is_completed(self) -> bool:
        return all(task.is_completed() for task in self.tasks) and self.wait()


def _start(request: P2POp) -> _Transfer:
    transfer = _Transfer(request)
    transfer.tasks.append(transfer.call(*transfer.arguments))
    return transfer


def isend(tensor: Tensor, dst: Rank = None, group: Any = None, tag: int = 0, group_dst: Rank = None) -> Work:
    return _start(P2POp(isend, tensor, dst, group, tag, group_dst))


def irecv(tensor: Tensor, src: Rank = None, group: Any = None, tag: int = 0, group_src: Rank = None) -> Work:
    return _start(P2POp(irecv, tensor, src, group, tag, group_src))


def send(tensor: Tensor, dst: Rank = None, group: Any = None, tag: int = 0, group_dst: Rank = None) -> None:
    isend(tensor, dst, group, tag, group_dst).wait()


def recv(tensor: Tensor, src: Rank = None, group: Any = None, tag: int = 0, group_src: Rank = None) -> int:
    irecv(tensor, src, group, tag, group_src).wait()
    return peer(src, group_src, group)


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Any]:
    transfers = [_Transfer(request) for request in p2p_op_list]
    tasks = native.batch_isend_irecv([native.P2POp(transfer.call, *transfer.arguments) for transfer in transfers])
    for transfer in transfers:
        transfer.tasks = list(tasks)
    return transfers
