"""`torch.library` and `torch.ops`: operators that a project defines in Python, or loads from C++."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import paddle

from . import absent, autograd, places, pytree

__all__ = """
    CustomOpDef Library custom_op define impl impl_abstract register_autograd register_fake register_kernel
""".split()

Function = Callable[..., Any]
_ANY_DEVICE = ("default", "compositeexplicitautograd", "compositeimplicitautograd", "")
_defined: dict[str, "CustomOpDef"] = {}


class CustomOpDef:
    """An operator, with a kernel for each device and perhaps a backward pass."""

    def __init__(self, name: str) -> None:
        self._qualname, self.default = name, self
        self._kernels: dict[str, Function] = {}
        self._backward: Function | None = None
        self._setup_context: Function | None = None
        self._is_opaque = False

    def register_kernel(self, device_types: Any, fn: Function | None = None, /) -> Any:
        if fn is None:
            return partial(self.register_kernel, device_types)
        for kind in map(str.lower, [device_types or ""] if isinstance(device_types, str | None) else device_types):
            self._kernels["" if kind in _ANY_DEVICE else kind] = fn
        return fn

    def register_fake(self, fn: Function, /) -> Function:
        return self.register_kernel("meta", fn)  # type: ignore[no-any-return]

    def register_autograd(self, backward: Function, /, *, setup_context: Function | None = None) -> None:
        self._backward, self._setup_context = backward, setup_context

    def _kernel(self, leaves: list[Any]) -> Function:
        tensor = next((leaf for leaf in leaves if isinstance(leaf, paddle.Tensor)), None)
        kind = (places.get_default_device() if tensor is None else places.device_of(tensor.place)).type
        # A kernel for CUDA serves whatever `"cuda"` means here, which is the CPU in a build without GPUs.
        keys = [kind, "", *(["cuda"] if kind == places.device("cuda").type else [])]
        # A kernel for autograd calls the operator again, from inside a `Function`, to reach the device's.
        tracking = [f"autograd{key}" for key in keys]
        is_tracked = paddle.is_grad_enabled() and any(map(autograd.needs_grad, leaves))
        for key in tracking + keys if is_tracked else keys + tracking:
            if key in self._kernels:
                return self._kernels[key]
        raise NotImplementedError(f"{self._qualname} has no kernel for the device {kind!r}")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        kernel = self._kernel(leaves := pytree.tree_leaves((args, kwargs)))
        if not (self._backward or self._is_opaque) or not paddle.in_dynamic_mode():
            if self._backward or any(key.startswith("autograd") for key in self._kernels):
                autograd.refuse_static_gradient(self._qualname, leaves)
            return kernel(*args, **kwargs)
        bound = inspect.signature(kernel).bind(*args, **kwargs)
        bound.apply_defaults()
        return _differentiable(self, kernel, bound.args, bound.kwargs)


def _differentiable(op: CustomOpDef, kernel: Function, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call `kernel` as a `Function` of the leaves of its arguments, which may be lists of tensors."""
    leaves, inputs = pytree.tree_flatten(args)
    outputs: list[pytree.TreeSpec] = []

    class Call(autograd.Function):
        @staticmethod
        def forward(ctx: Any, *flat: Any) -> Any:
            result = kernel(*args, **keywords)
            if op._setup_context:
                named = {"keyword_only_inputs": keywords} if keywords else {}
                op._setup_context(ctx=ctx, inputs=args, output=result, **named)
            found, nesting = pytree.tree_flatten(result)
            outputs.append(nesting)
            return tuple(found)

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            if op._backward is None:
                raise RuntimeError(f"no autograd formula was registered for {op._qualname}: use `register_autograd`")
            nested, flat_needs = outputs[0].unflatten(grads), ctx.needs_input_grad
            ctx.needs_input_grad = inputs.unflatten(flat_needs)
            found = op._backward(ctx, *(nested if isinstance(nested, tuple) else (nested,)))
            ctx.needs_input_grad = flat_needs
            pairs = zip(inputs.children_specs, found if isinstance(found, tuple) else (found,), strict=False)
            flat = [
                one
                for spec, grad in pairs
                for one in ([None] * spec.num_leaves if grad is None else spec.flatten_up_to(grad))
            ]
            return (*flat, *[None] * (len(leaves) - len(flat)))

    found = Call.apply(*leaves)
    return outputs[0].unflatten(found)


def _operator(op: Any) -> CustomOpDef:
    if isinstance(op, CustomOpDef):
        return op
    name = op.removesuffix(".default") if isinstance(op, str) else f"{op.namespace}::{op.name}"
    return _defined.setdefault(name, CustomOpDef(name))


def custom_op(
    name: str, fn: Any = None, /, *, mutates_args: Any, device_types: Any = None, schema: Any = None, tags: Any = None
) -> Any:
    if fn is None:
        return partial(custom_op, name, mutates_args=mutates_args, device_types=device_types)
    op = _defined[name] = CustomOpDef(name)
    op._is_opaque = True
    op.register_kernel(device_types, fn)
    return update_wrapper(op, fn, updated=())


def register_kernel(op: Any, device_types: Any, func: Function | None = None, /, *, lib: Any = None) -> Any:
    return _operator(op).register_kernel(device_types, func)


def impl(qualname: Any, types: Any, func: Any = None, *, lib: Any = None) -> Any:
    if isinstance(qualname, Library):
        return register_kernel(qualname._named(types), func or "")
    return register_kernel(qualname, types, func)


def register_fake(op: Any, func: Function | None = None, /, *, lib: Any = None, **options: Any) -> Any:
    return register_kernel(op, "meta", func)


impl_abstract = register_fake


def register_autograd(op: Any, backward: Function, /, *, setup_context: Any = None, lib: Any = None) -> None:
    _operator(op).register_autograd(backward, setup_context=setup_context)


def define(qualname: str, schema: str, *, lib: Any = None, tags: Any = ()) -> None:
    _operator(qualname)


class Library:
    """The operators of one namespace."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key

    def _named(self, name: Any) -> Any:
        return f"{self.ns}::{name}" if isinstance(name, str) and "::" not in name else name

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        _operator(self._named(name := schema.partition("(")[0]))
        return name

    def impl(self, op_name: Any, fn: Function, dispatch_key: str = "", **options: Any) -> None:
        if self.ns == "aten":
            absent.refuse("torch.library.Library('aten').impl")
        register_kernel(self._named(op_name), dispatch_key or self.dispatch_key, fn)


class _Overloads(SimpleNamespace):
    """An operator that has named overloads."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        first, *others = vars(self).values()
        if others:
            raise NotImplementedError(f"on Paddle, name the overload that you call, as in `{first._qualname}`")
        return first(*args, **kwargs)


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        op, start = _defined.get(f"{self._name}::{name}"), f"{self._name}::{name}."
        named = {
            key.removeprefix(start): one for key, one in _defined.items() if key.startswith(start) and one._kernels
        }
        if named:
            return _Overloads(**named, **({"default": op} if op else {}))
        if op is not None and op._kernels.keys() - {"meta"}:
            return op
        if _is_loaded(compiled := getattr(getattr(paddle.ops, self._name), name)):
            # A backward pass may have been registered for it in Python.
            return vars(self).setdefault(name, _with_kernel(_operator(f"{self._name}::{name}"), compiled))
        if op is None and not (absent.is_spelt_out(caller := sys._getframe(1)) and not absent.is_tested(caller)):
            raise AttributeError(f"no operator {self._name}::{name} is defined on Paddle")
        return op or absent.placeholder(f"torch.ops.{self._name}.{name}")


def _is_loaded(compiled: Any) -> bool:
    """Paddle looks an operator up only when it is called. One that exists rejects so many arguments."""
    if paddle._ops.PYTHON_OP_REGISTRY.has_operator(f"{compiled.namespace}::{compiled.name}"):
        return True
    try:
        compiled(*[None] * 99)
    except Exception as error:
        return "not found in the registry" not in str(error)
    return True


def _with_kernel(op: CustomOpDef, kernel: Function) -> CustomOpDef:
    op.register_kernel(None, lambda *args, **kwargs: kernel(*args, **kwargs))
    return op


class _Operators(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, _Namespace(name))

    def load_library(self, path: Any) -> None:
        """One that was built for torch would bring libtorch into the process."""
        if os.path.isfile(path) and b"libtorch_cpu." in Path(path).read_bytes():
            raise OSError(f"{path} was built against libtorch, and cannot run on Paddle. Build it again on Paddle.")
        paddle.ops.load_library(path)


ops = _Operators()
