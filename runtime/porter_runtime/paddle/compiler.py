"""`torch.compile`, `torch.jit` and their kin. Code runs eagerly unless `PORTER_PADDLE_COMPILE=1` is set."""

import os
import typing
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import paddle

from .autograd import no_grad
from .nn.module import Module


def _static(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    if options:
        warnings.warn(f"Paddle's compiler has no equivalent of {', '.join(sorted(options))}.", stacklevel=3)
    engine = "CINN" if paddle.is_compiled_with_cinn() else None
    program = paddle.jit.to_static(function, full_graph=True, backend=engine)

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        nonlocal program
        if program is function:
            return function(*args, **kwargs)
        try:
            return program(*args, **kwargs)
        except Exception as error:
            failure = f"{type(error).__name__}: {str(error).strip()[:200]}"
        # An error that is the caller's own comes again here, and leaves the program in place.
        result = function(*args, **kwargs)
        program = function
        warnings.warn(f"Paddle could not compile {function.__qualname__} ({failure}). It runs eagerly.", stacklevel=2)
        return result

    return run


def compile(model: Any = None, **options: Any) -> Any:
    if model is None:
        return partial(compile, **options)
    if os.environ.get("PORTER_PADDLE_COMPILE", "0") in ("", "0") or options.pop("disable", False):
        return model
    if isinstance(model, paddle.nn.Layer):
        model.forward = _static(model.forward, options)
        return model
    return model if isinstance(model, type) else _static(model, options)


def script(obj: Any, *args: Any, **kwargs: Any) -> Any:
    return compile(obj)


def _marker(target: Any = None, *args: Any, **kwargs: Any) -> Any:
    """A decorator, with or without arguments, that only speaks to torch's compilers."""
    return target if callable(target) or isinstance(target, property | str) else _marker


def _hint(*args: Any, **kwargs: Any) -> None:
    """Advice to torch's compilers."""


def _no(*args: Any) -> bool:
    return False


def _assert(condition: Any, message: str = "") -> None:
    if not condition:
        raise AssertionError(message)


def _check(cond: Any, message: Callable[[], str] | None = None) -> None:
    if not cond:
        raise RuntimeError(message() if message else "the checked condition does not hold")


def _named(value: Any, names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


class ScriptModule(Module):
    """A module that runs eagerly, as all do here."""


_DYNAMO = {
    **_named(_marker, "allow_in_graph assume_constant_result disable"),
    **_named(_no, "is_compiling is_dynamo_compiling is_exporting"),
    **_named(_hint, "cudagraph_mark_step_begin graph_break mark_dynamic mark_static maybe_mark_dynamic reset"),
    "mark_static_address": _hint,
}
_MEMBERS: dict[str, dict[str, Any]] = {
    "torch": {
        "compile": compile,
        "_assert": _assert,
        "_assert_async": lambda input, assert_msg="": _assert(input, assert_msg),
        "_check": _check,
    },
    "torch._C": {
        "_log_api_usage_once": _hint,
        "_get_tracing_state": _hint,
        **_named(nullcontext, "DisableTorchFunctionSubclass _DisableFuncTorch"),
        "_AutoDispatchBelowAutograd": no_grad,
    },
    "torch._C._functorch": {"is_functorch_wrapped_tensor": _no},
    "torch.compiler": {**_DYNAMO, "compile": compile},
    "torch._dynamo": {**_DYNAMO, "config": SimpleNamespace()},
    "torch._dynamo._trace_wrapped_higher_order_op": {"TransformGetItemToIndex": nullcontext},
    "torch._inductor.config": {},
    "torch.fx": {"wrap": _marker},
    "torch.overrides": _named(_no, "has_torch_function has_torch_function_unary has_torch_function_variadic"),
    "torch.onnx": {"is_in_onnx_export": _no, "register_custom_op_symbolic": _hint},
    "torch.onnx.symbolic_helper": {"parse_args": lambda *kinds: _marker},
    "torch.jit": {
        **_named(script, "script trace"),
        **_named(_marker, "_overload _overload_method _script_if_tracing export ignore interface"),
        **_named(_marker, "script_if_tracing script_method unused"),
        **_named(_no, "is_scripting is_tracing"),
        "Final": typing.Final,
        "ScriptModule": ScriptModule,
        "annotate": lambda the_type, the_value: the_value,
        "optimized_execution": lambda should_optimize: nullcontext(),
    },
    "torch.jit.annotations": {name: getattr(typing, name) for name in ("Any", "Dict", "List", "Optional", "Tuple")},
    "torch.types": {"Number": int | float | bool, "Device": str | int | None},
}


def members(module: str) -> dict[str, Any]:
    """What this provides to the torch module `module`."""
    return _MEMBERS[module]
