"""Grad modes, `torch.autograd`, and activation checkpointing."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ContextDecorator, contextmanager
from functools import wraps
from traceback import walk_stack
from typing import Any

import paddle
from paddle.base import core

from . import places, rng, unreached
from .tensors.core import full, tracks_gradient
from .tensors.dtypes import TENSOR
from .tensors.writing import write

Tensor = Any
_inference = False


class _GradMode:
    """A context manager and a decorator, with or without parentheses."""

    enabled: bool

    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self) -> None:
        self._before: list[bool] = []

    def __enter__(self) -> None:
        self._before.append(paddle.is_grad_enabled())
        core._set_has_grad(self.enabled)

    def __exit__(self, *error: object) -> None:
        core._set_has_grad(self._before.pop())

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            # The mode holds while the generator runs, and not while it is suspended.
            generator, sent = function(*args, **kwargs), None
            while True:
                try:
                    with self:
                        item = generator.send(sent)
                except StopIteration as stop:
                    return stop.value
                sent = yield item

        return wraps(function)(generate if inspect.isgeneratorfunction(function) else call)


class no_grad(_GradMode):
    enabled = False


class enable_grad(_GradMode):
    enabled = True


class set_grad_enabled(_GradMode):
    """Also takes effect as a plain call."""

    def __init__(self, mode: bool) -> None:
        super().__init__()
        self.enabled, self._undone = bool(mode), False
        super().__enter__()

    def __enter__(self) -> None:
        if self._undone:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        self._undone = True
        return super().__call__(function)


class inference_mode(_GradMode):
    def __init__(self, mode: bool = True) -> None:
        super().__init__()
        self.enabled = not mode

    def __enter__(self) -> None:
        global _inference
        self._before.append(_inference)
        _inference = not self.enabled
        super().__enter__()

    def __exit__(self, *error: object) -> None:
        global _inference
        super().__exit__()
        _inference = self._before.pop()


def is_inference_mode_enabled() -> bool:
    return _inference


class FunctionCtx:
    """What a `Function` keeps between its two passes."""

    needs_input_grad: tuple[bool, ...] = ()
    _saved: tuple[Tensor, ...] = ()
    _versions: tuple[int, ...] | None = None
    _non_differentiable: tuple[Tensor, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _materialize = True

    def save_for_backward(self, *tensors: Tensor) -> None:
        self._saved = tensors

    def _current_versions(self) -> tuple[int, ...]:
        return tuple(tensor.inplace_version for tensor in self._saved if tensor is not None)

    @property
    def saved_tensors(self) -> tuple[Tensor, ...]:
        if self._versions not in (None, self._current_versions()):
            raise RuntimeError("a tensor saved for the backward pass has been modified by an inplace operation")
        return self._saved

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        self._non_differentiable = tensors

    def mark_dirty(self, *tensors: Tensor) -> None:
        self._dirty = tensors

    def set_materialize_grads(self, value: bool) -> None:
        self._materialize = value


def _tupled(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def needs_grad(value: Any) -> bool:
    return isinstance(value, paddle.Tensor) and not value.stop_gradient


def refuse_static_gradient(name: str, inputs: Sequence[Any]) -> None:
    """A static program would leave out a backward pass in Python. One that is being saved is for inference."""
    if paddle.in_dynamic_mode() or not tracks_gradient(*(value for value in inputs if isinstance(value, TENSOR))):
        return
    if not any(
        frame.f_globals is vars(paddle.jit.api) and frame.f_code.co_name == "save" for frame, _ in walk_stack(None)
    ):
        raise NotImplementedError(f"a static program cannot use the backward pass of {name}")


def _fitted(grad: Tensor | None, shape: list[int], dtype: Any, place: Any, source: Any, is_leaf: bool) -> Tensor:
    """A gradient as Paddle demands it: with its input's shape and dtype, and present unless that is a leaf."""
    if grad is None and is_leaf:
        return None
    unreached.hand_on(source, grad is None)
    if grad is None:
        return full(shape, 0, dtype, place)
    if grad.ndim > len(shape):
        grad = grad.sum(list(range(grad.ndim - len(shape))))
    if spread := [axis for axis, size in enumerate(shape) if size == 1 and grad.shape[axis] != 1]:
        grad = grad.sum(spread, keepdim=True)
    if list(grad.shape) != shape:
        raise RuntimeError(f"backward returned an invalid gradient: got {list(grad.shape)}, expected shape {shape}")
    return grad if grad.dtype == dtype else grad.astype(dtype)


class _Node(paddle.autograd.PyLayer):
    """Joins outputs that are already computed to the inputs that need a gradient."""

    @staticmethod
    def forward(ctx: Any, outputs: Callable[[], Any], backward: Callable[..., Any], fill: bool, *inputs: Tensor) -> Any:
        ctx.run = backward
        ctx.set_materialize_grads(fill)
        return outputs()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return ctx.run(grads)


class Function:
    """`torch.autograd.Function`."""

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a subclass of autograd.Function needs its own `forward`")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("You must implement the backward function for custom autograd.Function.")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        ctx = FunctionCtx()
        setup_context = getattr(cls, "setup_context", None)
        if kwargs or setup_context:
            bound = inspect.signature(cls.forward).bind(*([] if setup_context else [ctx]), *args, **kwargs)
            bound.apply_defaults()
            args = bound.args if setup_context else bound.args[1:]
        refuse_static_gradient(cls.__name__, args)
        ctx.needs_input_grad = tuple(map(needs_grad, args))
        with no_grad():
            result = cls.forward(*args) if setup_context else cls.forward(ctx, *args)
            if setup_context:
                setup_context(ctx, args, result)
        if not (paddle.is_grad_enabled() and any(ctx.needs_input_grad)):
            return result
        outputs = _connected(cls.backward, ctx, args, _tupled(result))
        return outputs if isinstance(result, tuple) else outputs[0]


def _connected(backward: Callable[..., Any], ctx: FunctionCtx, args: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """`outputs`, with `backward` as their way back to `args`."""
    live = [
        at
        for at, output in enumerate(outputs)
        if isinstance(output, paddle.Tensor)
        and (output.is_floating_point() or output.is_complex())
        and not any(output is other for other in ctx._non_differentiable)
    ]
    if not live:
        return tuple(outputs)
    wanted = {
        at: (list(arg.shape), arg.dtype, arg.place, arg.grad_fn, arg.is_leaf)
        for at, arg in enumerate(args)
        if ctx.needs_input_grad[at]
    }
    blanks = [
        (out.shape, out.dtype) if isinstance(out, paddle.Tensor) and ctx._materialize else None for out in outputs
    ]

    has_run = False

    def refuse_a_second_pass(grad: Tensor) -> None:
        if has_run:
            # Paddle frees the node after one pass, and would crash.
            raise RuntimeError(
                "Paddle cannot run backward twice through an autograd.Function. Add the losses up first."
            )

    def run(grads: Sequence[Tensor]) -> Any:
        nonlocal has_run
        has_run = True
        known = dict(zip(live, grads, strict=True))
        spread = [known[at] if at in known else blank and paddle.zeros(*blank) for at, blank in enumerate(blanks)]
        results = _tupled(backward(ctx, *spread))
        if len(results) < len(ctx.needs_input_grad):
            raise RuntimeError(f"backward returned {len(results)} gradients, expected {len(ctx.needs_input_grad)}")
        return tuple(_fitted(results[at], *like) for at, like in wanted.items())

    # Paddle takes an output that shares an input's memory for an in-place change.
    inputs = [args[at] for at in wanted]
    fresh = [outputs[at].detach() for at in live]
    fresh = [one.clone() if any(map(one._is_shared_buffer_with, inputs)) else one for one in fresh]
    tracked = _Node.apply(lambda: tuple(fresh), run, ctx._materialize, *inputs)
    joined = dict(zip(live, _tupled(tracked), strict=True))
    for at in live:
        joined[at].register_hook(refuse_a_second_pass)
        if any(outputs[at] is dirty for dirty in ctx._dirty):
            joined[at] = write(outputs[at], joined[at])
    ctx._versions = ctx._current_versions()
    return tuple(joined.get(at, output) for at, output in enumerate(outputs))


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    return no_grad()(fn)


def _listed(tensors: Any) -> Any:
    return None if tensors is None else [tensors] if isinstance(tensors, paddle.Tensor) else list(tensors)


def _require_scalars(outputs: list[Tensor], grads: list[Tensor] | None) -> None:
    if grads is None and any(output.size != 1 for output in outputs):
        raise RuntimeError("only scalar outputs get a gradient implicitly; pass one for this output")


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    outputs, inputs, grad_outputs = _listed(outputs), _listed(inputs), _listed(grad_outputs)
    if is_grads_batched:
        rows = [
            grad(outputs, inputs, seeds, True, create_graph, True, allow_unused, False, materialize_grads)
            for seeds in zip(*grad_outputs, strict=True)
        ]
        return tuple(None if column[0] is None else paddle.stack(column) for column in zip(*rows, strict=True))
    _require_scalars(outputs, grad_outputs)
    unused = bool(allow_unused or materialize_grads)
    with unreached.running(outputs) as this_pass:
        grads = paddle.grad(outputs, inputs, grad_outputs, retain_graph, create_graph, allow_unused=unused)
    grads = [None if is_missed else one for one, is_missed in zip(grads, this_pass.missed(inputs), strict=True)]
    if not unused and any(one is None for one in grads):
        raise RuntimeError("One of the differentiated Tensors appears to not have been used in the graph.")
    return tuple(
        (paddle.zeros_like(input) if materialize_grads else None)
        if one is None
        else one
        if create_graph
        else one.detach()
        for input, one in zip(inputs, grads, strict=True)
    )


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Any = None,
    inputs: Any = None,
) -> None:
    tensors, grad_tensors = _listed(tensors), _listed(grad_variables if grad_tensors is None else grad_tensors)
    if create_graph:
        raise NotImplementedError(
            "Paddle's backward cannot create a graph. Use torch.autograd.grad(create_graph=True)."
        )
    if not all(map(needs_grad, tensors)):
        raise RuntimeError("element 0 of tensors does not require grad and does not have a grad_fn")
    _require_scalars(tensors, grad_tensors)
    if inputs is None:
        with unreached.running(tensors) as this_pass:
            paddle.autograd.backward(tensors, grad_tensors, bool(retain_graph))
        this_pass.clear()
        return
    found = grad(tensors, inputs, grad_tensors, retain_graph, allow_unused=True)
    for input, change in zip(_listed(inputs), found, strict=True):
        if change is not None:
            input.grad = change if input.grad is None else input.grad.detach() + change


class _VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, paddle.Tensor)


class Variable(metaclass=_VariableType):
    def __new__(cls, data: Tensor, requires_grad: bool = False, volatile: bool = False) -> Any:
        tensor = data.detach()
        tensor.stop_gradient = not requires_grad
        return unreached.note_leaf(tensor)


class set_detect_anomaly(ContextDecorator):
    def __init__(self, mode: bool = True, check_nan: bool = True) -> None:
        if mode:
            warnings.warn("Paddle has no anomaly detection. Set FLAGS_check_nan_inf=1 to find NaNs.", stacklevel=2)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass


class detect_anomaly(set_detect_anomaly):
    def __init__(self, check_nan: bool = True) -> None:
        super().__init__(True, check_nan)


def random_state() -> tuple[Any, Any]:
    return rng.get_rng_state(), paddle.get_rng_state() if places.ACCELERATOR else None


def restore_random(host: Any, cards: Any) -> None:
    rng.set_rng_state(host)
    if cards is not None:
        paddle.set_rng_state(cards)


@contextmanager
def fork_rng(devices: Any = None, enabled: bool = True, device_type: str = "cuda") -> Iterator[None]:
    """Put the random streams back afterwards."""
    state = random_state()
    try:
        yield
    finally:
        if enabled:
            restore_random(*state)
