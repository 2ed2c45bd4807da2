"""The derivatives of `torch.func`, all by backward passes."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import paddle

from . import autograd, derivatives
from .autograd import Variable, enable_grad, needs_grad
from .transforms import mapped

__all__ = ["grad", "grad_and_value", "hessian", "jacfwd", "jacrev", "jvp", "stack_module_state", "vjp"]

Function: TypeAlias = Callable[..., Any]
Argnums: TypeAlias = int | tuple[int, ...]


def _leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def _rebuilt(tree: Any, leaves: Sequence[Any]) -> Any:
    remaining = iter(leaves)
    return mapped(lambda _: next(remaining), tree)


def _sources(tensors: Sequence[Any]) -> dict[int, Any]:
    """The graph nodes of the leaves that `tensors` depend on, by address."""
    pending, seen, found = [one.clone().grad_fn for one in tensors if needs_grad(one)], set(), {}
    while pending:
        node = pending.pop()
        if node is not None and node.node_ptr() not in seen:
            seen.add(node.node_ptr())
            pending += node.next_functions
            if "Accumulation" in node.name():
                found[node.node_ptr()] = node
    return found


_RUNNING: ContextVar[tuple["_Trace", ...]] = ContextVar("traces", default=())


class _Trace:
    """One call of a function, ready to be differentiated by its arguments."""

    def __init__(self, func: Function, primals: tuple[Any, ...], has_aux: bool) -> None:
        given, tracking = _leaves(primals), paddle.is_grad_enabled()
        if not all(paddle.is_tensor(one) and one.is_floating_point() for one in given):
            raise RuntimeError("on Paddle `torch.func` differentiates by real floating-point tensors only")
        with enable_grad():
            self.inputs = [one.clone() if tracking and needs_grad(one) else Variable(one, True) for one in given]
            self.primals = _rebuilt(primals, self.inputs)
            self._own, self._tracking = _sources([one for one in self.inputs if one.is_leaf]), tracking
            self.differentiates = False
            token = _RUNNING.set((*_RUNNING.get(), self))
            try:
                result = func(*self.primals)
            finally:
                _RUNNING.reset(token)
            if has_aux and not (isinstance(result, tuple) and len(result) == 2):
                raise RuntimeError("the function should return a tuple (output, aux) if has_aux is True")
            self.output = result[0] if has_aux else result
            self._aux = [result[1]] if has_aux else []
            self.outputs = _leaves(self.output)
            # Many of Paddle's operators have no second derivative, so a graph is built only if it leads outside.
            self.nested = self._leads_outside(self.outputs)

    def _leads_outside(self, tensors: Sequence[Any]) -> bool:
        return bool(self._tracking and _sources(tensors).keys() - self._own.keys())

    def _noted(self, slopes: Sequence[Any], seeds: Sequence[Any] = ()) -> Sequence[Any]:
        """A backward pass makes leaves of its own, which enclosing traces must not take for their caller's."""
        for trace in _RUNNING.get():
            known = _sources([*self.outputs, *seeds]).keys() - self._own.keys()
            trace._own |= {address: node for address, node in _sources(slopes).items() if address not in known}
            trace.differentiates = True
        return slopes

    def blocks(self, output: Any) -> Sequence[Any]:
        """The Jacobian of one output by each input."""
        with enable_grad():
            return self._noted(derivatives.blocks(output, self.inputs, self.nested))

    def released(self, tree: Any) -> Any:
        """`tree`, with history only where a caller could differentiate it."""

        def release(one: Any) -> Any:
            return one.detach() if needs_grad(one) and not self._leads_outside([one]) else one

        return mapped(release, tree)

    def with_aux(self, *results: Any) -> Any:
        results = (*results, *self.released(self._aux))
        return results if len(results) > 1 else results[0]

    def pulled(self, outputs: Sequence[Any], seeds: Sequence[Any]) -> Sequence[Any]:
        if [list(one.shape) for one in outputs] != [list(one.shape) for one in seeds]:
            raise RuntimeError("the cotangents must have the structure and shapes of the outputs")
        pairs = [pair for pair in zip(outputs, seeds, strict=True) if needs_grad(pair[0])]
        if not pairs:
            return [paddle.zeros_like(one) for one in self.inputs]
        outputs, seeds = zip(*pairs, strict=True)
        keep = paddle.is_grad_enabled() and (self.nested or any(map(needs_grad, seeds)))
        return self._noted(autograd.grad(outputs, self.inputs, seeds, True, keep, materialize_grads=True), seeds)


def _traced(func: Function, argnums: Argnums, has_aux: bool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Trace:
    def call(chosen: Any) -> Any:
        full = list(args)
        for index, value in zip(argnums, chosen, strict=True) if isinstance(argnums, tuple) else [(argnums, chosen)]:
            full[index] = value
        return func(*full, **kwargs)

    return _Trace(call, (mapped(args.__getitem__, argnums),), has_aux)


def grad_and_value(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        trace = _traced(func, argnums, has_aux, args, kwargs)
        if not paddle.is_tensor(trace.output) or trace.output.ndim:
            raise RuntimeError("the function to differentiate has to give a scalar tensor")
        slopes = trace.pulled(trace.outputs, [paddle.ones_like(trace.output)])
        return _rebuilt(trace.primals[0], slopes), trace.with_aux(trace.released(trace.output))

    return call


def grad(func: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        slopes, value = grad_and_value(func, argnums, has_aux)(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return call


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    trace = _Trace(func, primals, has_aux)

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        seeds = _leaves(mapped(lambda _, seed: seed, trace.output, cotangents))
        slopes = _rebuilt(primals, trace.pulled(trace.outputs, seeds))
        return mapped(paddle.Tensor.detach, slopes) if create_graph is False else slopes

    return trace.with_aux(trace.released(trace.output), pull)


def _contracted(block: Any, direction: Any) -> Any:
    return (block * direction).sum(list(range(-direction.ndim, 0))) if direction.ndim else block * direction


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> Any:
    trace = _Trace(func, primals, has_aux)
    if strict and not all(map(needs_grad, trace.outputs)):
        raise RuntimeError("jvp(f, primals, tangents, strict=True): an output of f is independent of the inputs")
    directions = _leaves(mapped(lambda _, tangent: tangent, primals, tangents))
    if [one.shape for one in directions] != [one.shape for one in trace.inputs]:
        raise RuntimeError("the tangents must have the structure and shapes of the primals")
    slopes: Sequence[Any]
    if trace.nested or trace.differentiates or any(map(needs_grad, directions)):
        # The way below would need third derivatives, which Paddle mostly lacks.
        slopes = [sum(map(_contracted, trace.blocks(output), directions)) for output in trace.outputs]
    else:
        with enable_grad():
            slopes = derivatives.pushed(trace.outputs, trace.inputs, directions, create_graph=False)
    return trace.with_aux(trace.released(trace.output), _rebuilt(trace.output, slopes))


def jacrev(
    func: Function,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
    _preallocate_and_copy: bool = False,
) -> Function:
    def call(*args: Any) -> Any:
        trace = _traced(func, argnums, has_aux, args, {})
        return trace.with_aux(mapped(lambda output: _rebuilt(trace.primals[0], trace.blocks(output)), trace.output))

    return call


def jacfwd(func: Function, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error") -> Function:
    if randomness == "different":
        raise NotImplementedError("on Paddle `jacfwd` calls the function once, so with the same random numbers")
    return jacrev(func, argnums, has_aux=has_aux)


def hessian(func: Function, argnums: Argnums = 0) -> Function:
    return jacrev(jacrev(func, argnums), argnums)


def stack_module_state(models: Sequence[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the buffers of like models, stacked as new leaves."""

    def stacked(*tensors: Any) -> Any:
        return Variable(paddle.stack(tensors), needs_grad(tensors[0]))

    parameters = mapped(stacked, *(dict(model.named_parameters()) for model in models))
    return parameters, mapped(stacked, *(dict(model.named_buffers()) for model in models))
