"""Removable hooks, and a module's backward hooks."""

from collections import OrderedDict
from collections.abc import Callable
from itertools import count
from typing import Any

import paddle

from ..autograd import Function

__all__ = ["RemovableHandle"]

Hook = Callable[..., Any]
_ids = count()


class RemovableHandle:
    """Removes one hook from the table that holds it."""

    def __init__(self, hooks_dict: dict[int, Any]) -> None:
        self._hooks, self.id = hooks_dict, next(_ids)

    def remove(self) -> None:
        self._hooks.pop(self.id, None)

    def __enter__(self) -> "RemovableHandle":
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def register(hooks: OrderedDict[int, Hook], hook: Hook, prepend: bool = False) -> RemovableHandle:
    """Add `hook` to a table."""
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


class _Tap(Function):
    @staticmethod
    def forward(ctx: Any, listener: Hook, *tensors: Any) -> Any:
        ctx.listener = listener
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, *ctx.listener(grads)


def _tapped(values: tuple[Any, ...], listener: Hook) -> tuple[Any, ...]:
    """`values`, with their gradients passed through `listener` together. It is `values` itself if they have none."""
    live = [at for at, value in enumerate(values) if isinstance(value, paddle.Tensor) and not value.stop_gradient]
    if not live or not paddle.is_grad_enabled():
        return values

    def spread(items: Any, others: Any) -> tuple[Any, ...]:
        known = dict(zip(live, items, strict=True))
        return tuple(known.get(at, other) for at, other in enumerate(others))

    def listen(grads: Any) -> tuple[Any, ...]:
        changed = listener(spread(grads, [None] * len(values)))
        return tuple(changed[at] for at in live)

    return spread(_Tap.apply(listen, *(values[at] for at in live)), values)


def call_with_backward_hooks(module: Any, call: Hook, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`call(*args, **kwargs)`, arranged so that the backward pass runs the module's hooks."""
    grad_output: Any = ()

    def on_inputs(grad_input: Any) -> Any:
        for hook in module._backward_hooks.values():
            grad_input = hook(module, grad_input, grad_output) or grad_input
        return grad_input

    def on_outputs(grads: Any) -> Any:
        nonlocal grad_output
        for hook in module._backward_pre_hooks.values():
            grads = hook(module, grads) or grads
        grad_output = grads
        if inputs is args:
            on_inputs((None,) * len(args))
        return grads

    inputs = _tapped(args, on_inputs)
    result = call(*inputs, **kwargs)
    return _tapped(result, on_outputs) if type(result) is tuple else _tapped((result,), on_outputs)[0]
