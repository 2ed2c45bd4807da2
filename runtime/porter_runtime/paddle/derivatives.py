"""`torch.autograd.functional` and `gradcheck`, with one backward pass for each element of the output."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import paddle

from .autograd import Variable, enable_grad, grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]


def blocks(output: Any, leaves: list[Any], create_graph: bool, strict: bool = False) -> list[Any]:
    """The Jacobian of `output` by each of `leaves`. With `strict`, it must depend on them all."""
    if strict and output.stop_gradient:
        raise RuntimeError("An output of the function does not require gradients, which strict=True forbids.")
    if output.stop_gradient or 0 in output.shape:
        return [paddle.zeros([*output.shape, *leaf.shape], leaf.dtype, device=leaf.place) for leaf in leaves]
    rows = [
        grad(element, leaves, None, True, create_graph, allow_unused=True, materialize_grads=not strict)
        for element in output.reshape([-1])
    ]
    if strict and any(one is None or (create_graph and one.stop_gradient) for one in rows[0]):
        raise RuntimeError("An output or its Jacobian is independent of an input, which strict=True forbids.")
    return [paddle.stack(block).reshape([*output.shape, *block[0].shape]) for block in zip(*rows, strict=True)]


def jacobian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    def of(output: Any) -> Any:
        return _shaped_as(inputs, blocks(output, leaves, create_graph, strict), create_graph)

    with enable_grad():
        leaves = _leaves(inputs, create_graph)
        outputs = func(*leaves)
        return tuple(map(of, outputs)) if isinstance(outputs, tuple) else of(outputs)


def hessian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def slope(*leaves: Any) -> Any:
        at = leaves if isinstance(inputs, tuple) else leaves[0]
        return jacobian(lambda *values: func(*values).reshape([]), at, create_graph=True, strict=strict)

    return jacobian(slope, inputs, create_graph, strict)


def _tupled(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _shaped_as(model: Any, values: Any, keep_graph: bool) -> Any:
    values = tuple(value if keep_graph else value.detach() for value in values)
    return values if isinstance(model, tuple) else values[0]


def _leaves(inputs: Any, create_graph: bool) -> list[Any]:
    return [one.clone() if create_graph and not one.stop_gradient else Variable(one, True) for one in _tupled(inputs)]


def vjp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    with enable_grad():
        leaves = _leaves(inputs, create_graph)
        outputs = func(*leaves)
        products = grad(outputs, leaves, v, create_graph=create_graph, materialize_grads=not strict)
    return _shaped_as(outputs, _tupled(outputs), create_graph), _shaped_as(inputs, products, create_graph)


def _directions(leaves: list[Any], v: Any) -> tuple[Any, ...]:
    directions = (paddle.ones_like(leaves[0]),) if v is None and math.prod(leaves[0].shape) == 1 else _tupled(v)
    if [getattr(one, "shape", None) for one in directions] != [leaf.shape for leaf in leaves]:
        raise RuntimeError("v must have the shapes of the inputs, and can be None only for a single element")
    return directions


def pushed(outputs: Sequence[Any], leaves: Sequence[Any], v: Sequence[Any], create_graph: bool) -> list[Any]:
    """A backward pass is linear in its seeds, so its derivative by them is the forward one."""
    seeds = [Variable(paddle.zeros_like(output), True) for output in outputs]
    live = [pair for pair in zip(outputs, seeds, strict=True) if not pair[0].stop_gradient]
    slopes = grad([one for one, _ in live], leaves, [one for _, one in live], None, True, True, True) if live else ()
    used = [pair for pair in zip(slopes, v, strict=bool(live)) if pair[0] is not None]
    if not used:
        return [seed.detach() for seed in seeds]
    slopes, v = zip(*used, strict=True)
    # Paddle's division crashes the process unless the derivatives by the leaves are asked for too.
    products = grad(slopes, [*seeds, *leaves], v, create_graph=create_graph, materialize_grads=True)
    return list(products[: len(seeds)])


def jvp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    with enable_grad():
        leaves = _leaves(inputs, create_graph)
        outputs = func(*leaves)
        if strict:
            # This raises unless the outputs depend on every input.
            grad(outputs, leaves, [paddle.ones_like(output) for output in _tupled(outputs)], retain_graph=True)
        directions = _directions(leaves, v)
        products = pushed(_tupled(outputs), leaves, directions, create_graph)
    return _shaped_as(outputs, _tupled(outputs), create_graph), _shaped_as(outputs, products, create_graph)


def vhp(func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    with enable_grad():
        leaves = _leaves(inputs, create_graph)
        output = func(*leaves)
        slopes = grad(output, leaves, create_graph=True, materialize_grads=not strict)
        directions = _directions(leaves, v)
        along: Any = sum((slope * direction).sum() for slope, direction in zip(slopes, directions, strict=True))
        products = blocks(along, leaves, create_graph, strict)
    return _shaped_as(output, [output], create_graph), _shaped_as(inputs, products, create_graph)


hvp = vhp
"""A Hessian is symmetric."""


class UnpackedDualTensor(NamedTuple):
    primal: Any
    tangent: Any = None


def unpack_dual(tensor: Any, *, level: int | None = None) -> UnpackedDualTensor:
    """Libraries ask this to detect forward-mode differentiation, which Paddle lacks."""
    return UnpackedDualTensor(tensor)


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    fast_mode: bool = False,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    masked: bool | None = None,
) -> bool:
    """Compare the gradients of a real function with central differences."""
    if check_forward_ad or check_batched_forward_grad:
        raise NotImplementedError("Paddle has no forward-mode gradients to check")
    given = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    wanted = [index for index, one in enumerate(given) if paddle.is_tensor(one) and not one.stop_gradient]
    if not wanted:
        raise ValueError("gradcheck has nothing to check: no input requires a gradient")

    def flattened(index: int, value: Any) -> Any:
        outputs = func(*given[:index], value, *given[index + 1 :])
        parts = outputs if isinstance(outputs, list | tuple) else [outputs]
        if any(one.is_complex() for one in (value, *parts)):
            raise NotImplementedError("on Paddle `gradcheck` takes no complex tensor")
        return paddle.concat([part.reshape([-1]).double() for part in parts if part.is_floating_point()])

    for index in wanted:
        at, of = given[index].detach(), partial(flattened, index)
        steps = (paddle.eye(math.prod(at.shape), dtype=at.dtype) * eps).reshape([-1, *at.shape])
        numerical = paddle.stack([(of(at + step) - of(at - step)).detach() / (2 * eps) for step in steps], -1)
        analytical = jacobian(of, at).reshape(numerical.shape).double()
        if not paddle.allclose(analytical, numerical, rtol=rtol, atol=atol):
            if raise_exception:
                raise RuntimeError(f"Jacobian mismatch with respect to input {index}:\n{numerical}\n{analytical}")
            return False
    return True
