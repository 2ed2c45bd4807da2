"""Graphs, as a recording of operator calls that is replayed on the same tensors."""

import itertools
import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

__all__ = ["MUSAGraph", "graph", "graph_pool_handle", "is_current_stream_capturing", "make_graphed_callables"]

_pools = itertools.count(1)
_capturing = []
_captured = weakref.WeakSet()
_DRIVERS_LIMIT = 2043


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.overwritten = [], []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        given = dict(zip((parameter.name for parameter in op._schema.arguments), args, strict=False)) | kwargs
        for parameter in op._schema.arguments:
            if parameter.alias_info and parameter.alias_info.is_write:
                self.overwritten += [(tensor, tensor.clone()) for tensor in tree_leaves(given[parameter.name])]
        result = op(*args, **kwargs)
        if not op.is_view:
            self.calls.append((op, args, kwargs, result))
        return result


class MUSAGraph:
    def __new__(cls):
        return super().__new__(cls)

    def capture_begin(self, pool=None, capture_error_mode="global"):
        self._recorder, self._pool = _Recorder().__enter__(), pool or graph_pool_handle()
        _capturing.append(self)

    @torch.no_grad()
    def capture_end(self):
        _capturing.pop()
        self._recorder.__exit__(None, None, None)
        # A real capture runs nothing.
        for tensor, before in reversed(self._recorder.overwritten):
            tensor.copy_(before)
        if len(_captured) >= _DRIVERS_LIMIT:
            raise RuntimeError("MUSA error: an illegal memory access was encountered")
        _captured.add(self)

    def reset(self):
        _captured.discard(self)
        self._recorder = None

    def pool(self):
        return self._pool

    @torch.no_grad()
    def replay(self):
        for op, args, kwargs, result in self._recorder.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(op(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor) and old is not new:
                    old.copy_(new)


class graph:
    def __init__(self, musa_graph, pool=None, stream=None, capture_error_mode="global"):
        self.musa_graph, self.pool, self.capture_error_mode = musa_graph, pool, capture_error_mode

    def __enter__(self):
        self.musa_graph.capture_begin(self.pool, capture_error_mode=self.capture_error_mode)

    def __exit__(self, *error):
        self.musa_graph.capture_end()


def make_graphed_callables(callables, sample_args, num_warmup_iters=3, allow_unused_input=False):
    return callables


def graph_pool_handle():
    return 0, next(_pools)


def is_current_stream_capturing():
    return bool(_capturing)
