"""`torch.utils.checkpoint`: trades memory for a second forward pass."""

import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import paddle

from . import amp, autograd

__all__ = ["checkpoint", "checkpoint_sequential"]


class _Recomputed(autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: Callable[..., Any], *args: Any) -> Any:
        ctx.function, ctx.args, ctx.random, ctx.autocast = function, args, autograd.random_state(), amp.current()
        return function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        needs = zip(ctx.args, ctx.needs_input_grad[1:], strict=True)
        args = [autograd.Variable(arg, True) if needed else arg for arg, needed in needs]
        with autograd.fork_rng(), autograd.enable_grad(), ctx.autocast:
            autograd.restore_random(*ctx.random)
            result = ctx.function(*args)
        outputs = zip(result if isinstance(result, tuple) else [result], grads, strict=True)
        if pairs := [(output, grad) for output, grad in outputs if autograd.needs_grad(output)]:
            autograd.backward([output for output, _ in pairs], [grad for _, grad in pairs])
        return None, *(arg.grad if autograd.needs_grad(arg) else None for arg in args)


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    if not (paddle.is_grad_enabled() and paddle.in_dynamic_mode()):
        return function(*args, **kwargs)
    if use_reentrant is False:
        # That form allows `autograd.grad`, nested values and closures over tensors. Only a plain call does so here.
        warnings.warn("On Paddle `checkpoint` saves memory only with `use_reentrant=True`.", stacklevel=2)
        return function(*args, **kwargs)
    if kwargs:
        raise ValueError(f"Unexpected keyword arguments: {','.join(kwargs)}")
    return _Recomputed.apply(function, *args)


def checkpoint_sequential(
    functions: Sequence[Any], segments: int, input: Any, use_reentrant: bool | None = None, **kwargs: Any
) -> Any:
    layers = list(functions)
    size = len(layers) // segments

    def chain(part: list[Any]) -> Callable[[Any], Any]:
        return lambda value: reduce(lambda result, layer: layer(result), part, value)

    for start in range(0, size * (segments - 1), size):
        input = checkpoint(chain(layers[start : start + size]), input, use_reentrant=use_reentrant, **kwargs)
    return chain(layers[size * (segments - 1) :])(input)
