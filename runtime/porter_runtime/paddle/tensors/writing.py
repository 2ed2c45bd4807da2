"""Writing into a tensor, so that its aliases, its base and autograd all see it."""

import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from .. import meta
from .core import Tensor, cast, count, counting, expanded, flat, reshaped, tracks_gradient, with_zero_gradient

_STATIC_VIEWS = """
diagonal flatten reshape share_data_ slice split squeeze strided_slice transpose unbind unsqueeze
""".split()
# Paddle's gradients of these read the result, and torch's do not. So torch code may overwrite it.
_KEEP_THEIR_RESULT = [f"{name}GradNode" for name in "Divide Elu Hardsigmoid Pool2d Pool3d Selu Silu".split()]
_PARTIAL_VIEWS = ("SliceGradNode", "StridedSliceGradNode", "DiagonalGradNode", "UnbindGradNode", "AsStridedGradNode")

OVERWRITTEN: list[tuple[Tensor, int, Any]] = []
"""The static values that were written to, each with its number of uses at that time, and its program."""


def mark_view(view: Tensor, base: Tensor, select: Callable[[Tensor], Tensor]) -> Tensor:
    """Note that `view` is `select(base)`, so that `write` can reach `base` and its gradient through it."""
    if view is not base and isinstance(view, paddle.Tensor):
        view._torch_view = link = _View(view, base, select)
        if (links := getattr(base, "_views", None)) is None:
            links = base._views = _Links()
        links.add(weakref.ref(link, links.discard))
    return view


def is_set_to(self: Tensor, tensor: Tensor) -> bool:
    return (self.data_ptr(), self.shape, self.strides) == (tensor.data_ptr(), tensor.shape, tensor.strides)


def renew_views(base: Tensor) -> None:
    """Give the views of `base` its present history. They share its memory, but Paddle leaves them the old one."""
    for held in list(getattr(base, "_views", None) or ()):
        if (link := held()) and not link.is_copy and (view := link.view()) is not None:
            again = link.select(base)
            if is_set_to(again, view):
                renew_views(_become(view, again))


class _Links(set["weakref.ref[_View]"]):
    """The live views of a tensor. A copy of it has none."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class _View:
    def __init__(self, view: Tensor, base: Tensor, select: Callable[[Tensor], Tensor]) -> None:
        self.view, self.base, self.select = weakref.ref(view), base, select
        self.is_copy = not view._is_shared_buffer_with(base)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copied or unpickled view has memory of its own.
        return type(None), ()


def _write_static(target: Tensor, value: Tensor) -> Tensor:
    """In a static program a view is a copy, so a write would miss the other tensor."""
    source, *users = (op.name().removeprefix("pd_op.") for op in (target.get_defining_op(), *target.all_used_ops()))
    if source == "expand" or any(name in _STATIC_VIEWS for name in (source, *users)):
        raise NotImplementedError("a static program cannot write to a view, or to a tensor that has one. Clone it.")
    if source in ("data", "builtin.parameter"):
        if tracks_gradient(target, value):
            raise NotImplementedError("a static program cannot differentiate a write to its input. Clone it.")
        return paddle.assign(value, target)
    # Paddle's gradient would not see a write to memory.
    value, program = paddle.assign(value), paddle.static.default_main_program()
    paddle.jit.dy2static.parameter_recorder._global_inplace_map.add(program, target, value)
    OVERWRITTEN.append((target, len(target.all_used_ops()), program))
    return value


def write(target: Tensor, value: Tensor) -> Tensor:
    """Store `value`, cast and broadcast, in the memory of `target`, where aliases and autograd see it."""
    if not isinstance(target, paddle.Tensor):
        value = cast(value, target.dtype)
        return _write_static(target, value if value.shape == target.shape else paddle.expand_as(value, target))
    if not target._is_initialized() and meta.is_meta(target):
        return target
    if meta.is_meta(value):
        meta.refuse()
    if value.shape != target.shape and np.broadcast_shapes(value.shape, target.shape) != tuple(target.shape):
        raise RuntimeError(f"a result of shape {list(value.shape)} does not fit an output of {list(target.shape)}")
    value = expanded(cast(value, target.dtype), target.shape)
    if 0 in target.shape:
        return target
    if value._is_shared_buffer_with(target):
        value = value.clone()
    if not target.stop_gradient and target.is_leaf:
        # torch would refuse outside `no_grad`, but in Paddle a stored gradient is such a leaf too.
        with paddle.no_grad():
            paddle.assign(value, target)
        return target
    view = getattr(target, "_torch_view", None)
    tracked = tracks_gradient(target, value)
    node = target.grad_fn.name() if tracked and target.grad_fn is not None else None
    if view and (view.is_copy or (tracked and target._is_shared_buffer_with(view.base))):
        # Paddle's autograd does not link a view to its base, and some of torch's views are copies here.
        base = view.base
        positions = view.select(counting(base, count(base)).reshape(base.shape)).flatten()
        write(base, paddle.index_put(flat(base).clone(), (positions,), flat(value)).reshape(base.shape))
    elif node in _KEEP_THEIR_RESULT and not view and not hasattr(target, "_views"):
        return _become(target, with_zero_gradient(value, target) if value.stop_gradient else value.clone())
    elif node in _PARTIAL_VIEWS:
        warnings.warn(
            "an in-place change to a slice that Paddle code took does not reach the gradient of the tensor that it was "
            "cut from. If that tensor is used afterwards, assign to it instead: `x[index] = ...`.",
            stacklevel=2,
        )
    if not tracked:
        paddle.assign(value, target)
        return target
    # Paddle's assignment has no second derivative, so the memory and the history are written apart.
    result = with_zero_gradient(value, target) if value.stop_gradient else reshaped(value, value.shape)
    with paddle.no_grad():
        paddle.assign(value, target)
    result._set_impl(target)
    renew_views(_become(target, result))
    return target


def _become(target: Tensor, value: Tensor) -> Tensor:
    """Give `target` the memory and the history of `value`."""
    target.reconstruct_from_(value, False)
    if hasattr(target, "_retains_grad"):
        target.retain_grads()
    return target


def rebind(target: Tensor, value: Tensor) -> Tensor:
    """Give `target` the shape and memory of `value`."""
    if links := getattr(target, "_views", None):
        links.clear()
    if tracks_gradient(value) and not target.is_leaf:
        return _become(target, value)
    target._set_impl(value.detach())
    return target
