"""`torch.nn.Module`. It is a Paddle layer too, so a host's Paddle model can hold it and train it."""

import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from types import FrameType
from typing import Any

import paddle

from .. import meta, places
from ..functional._common import Tensor
from ..tensors import dtypes
from ..tensors.core import cast, full, is_inexact
from ..tensors.factories import moved_to
from ..tensors.registry import METHODS
from .hooks import Hook, RemovableHandle, call_with_backward_hooks, register
from .parameter import Buffer, Parameter
from .state import Stateful

__all__ = ["Module"]

_TABLES = ("_parameters", "_buffers", "_sub_layers")
Named = Iterator[tuple[str, Any]]


def clear_grads(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    """Drop or zero the gradients."""
    for parameter in parameters:
        if parameter.grad is not None:
            parameter.clear_gradient(not set_to_none)


class Module(Stateful):
    """Overrides each method that Paddle's `Layer` has under the same name but with another meaning."""

    def __init__(self) -> None:
        super().__init__()
        self.__dict__.update(_backward_hooks=OrderedDict(), _backward_pre_hooks=OrderedDict())

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls._apply is not Module._apply and not hasattr(cls._apply, "takes_paddles_call"):
            cls._apply = _also_for_a_host(cls._apply)  # type: ignore[method-assign]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._backward_hooks or self._backward_pre_hooks:
            return call_with_backward_hooks(self, super().__call__, args, kwargs)
        return super().__call__(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} defines no `forward`")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "training" and (caller := sys._getframe(1)).f_code in _SET_THE_MODE:
            _follow_host(self, value, caller)
            return
        held = next((table for table in _TABLES if name in self.__dict__.get(table, ())), None)
        if isinstance(value, Parameter):
            self._store("_parameters", name, value)
        elif held != "_parameters" and isinstance(value, paddle.nn.Layer):
            self._store("_sub_layers", name, value)
        elif held is None and isinstance(value, paddle.Tensor) and isinstance(value, Buffer):
            self.register_buffer(name, value, vars(value)["persistent"])
        elif held is None:
            object.__setattr__(self, name, value)
        elif value is None or (held == "_buffers" and paddle.is_tensor(value)):
            self._store(held, name, value)
        else:
            raise TypeError(f"cannot assign '{type(value).__name__}' as '{name}', which is one of the module's {held}")

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self.__dict__.pop(name, None)

    def _store(self, table: str, name: str, value: Any) -> None:
        if table not in self.__dict__:
            raise AttributeError(f"cannot assign '{name}' before Module.__init__() call")
        for other in (self.__dict__, *(self.__dict__[other] for other in _TABLES if other != table)):
            other.pop(name, None)
        self.__dict__[table][name] = value
        if name in _PADDLE_ONLY:
            # A child named `backward` or `full` would otherwise be hidden by Paddle's method.
            self.__dict__[name] = value

    def _register(self, table: str, name: str, value: Any) -> None:
        if not name or "." in name:
            raise KeyError(f'a name can\'t be empty or contain ".", got: {name!r}')
        if name not in self.__dict__.get(table, ()) and name not in _PADDLE_ONLY and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")
        self._store(table, name, value)

    def register_parameter(self, name: str, param: Tensor | None) -> None:
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(
                f"cannot assign '{type(param).__name__}' to parameter '{name}' (Parameter or None required)"
            )
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        if tensor is not None and not paddle.is_tensor(tensor):
            raise TypeError(f"cannot assign '{type(tensor).__name__}' to buffer '{name}' (Tensor or None required)")
        self._register("_buffers", name, tensor)
        transient = self._non_persistent_buffers_set
        (transient.discard if persistent else transient.add)(name)

    def add_module(self, name: str, module: Any) -> None:
        if module is not None and not isinstance(module, paddle.nn.Layer):
            raise TypeError(f"a {type(module).__name__} is no Module")
        self._register("_sub_layers", name, module)

    register_module = add_module

    def __getstate__(self) -> dict[str, Any]:
        # `torch.load` would refuse the classes of Paddle's helpers.
        return {name: value for name, value in vars(self).items() if name not in ("_helper", "_op_recorder")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Module.__init__(self)
        if "_modules" in state:
            # Pickled by torch itself.
            state = {**state, "_sub_layers": state["_modules"]}
            state["_non_persistable_buffer_names_set"] = state.get("_non_persistent_buffers_set", set())
        self.__dict__.update(state)
        for name, value in self._parameters.items():
            if value is not None and not isinstance(value, Parameter):
                # Paddle pickles a parameter as a plain tensor. Tied weights must become one parameter again.
                self._parameters[name] = vars(value).setdefault("_parameter", Parameter(value, not value.stop_gradient))

    def _get_name(self) -> str:
        return type(self).__name__

    def _named(self, table: str, prefix: str, recurse: bool, remove_duplicate: bool) -> Named:
        seen = set()
        for path, module in self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]:
            for name, value in getattr(module, table).items():
                if value is not None and not (remove_duplicate and id(value) in seen):
                    seen.add(id(value))
                    yield f"{path}.{name}" if path else name, value

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, *, include_sublayers: bool = True
    ) -> Named:
        return self._named("_parameters", prefix, recurse and include_sublayers, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True, *, include_sublayers: bool = True
    ) -> Named:
        return self._named("_buffers", prefix, recurse and include_sublayers, remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Any]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def set_submodule(self, target: str, module: Any, strict: bool = False) -> None:
        self.set_sublayer(target, module, strict)

    def parameters(self, recurse: bool = True, *, include_sublayers: bool = True) -> Iterator[Tensor]:
        return (value for _, value in self.named_parameters(recurse=recurse and include_sublayers))

    def buffers(self, recurse: bool = True, *, include_sublayers: bool = True) -> Iterator[Tensor]:
        return (value for _, value in self.named_buffers(recurse=recurse and include_sublayers))

    def train(self, mode: bool = True) -> Any:
        if not isinstance(mode, bool):
            raise ValueError("`mode` is True or False")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Any:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Any:
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_grads(self.parameters(), set_to_none)

    @property
    def _forward_hooks(self) -> Any:
        return self._forward_post_hooks

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return register(self._backward_hooks, hook, prepend)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return register(self._backward_pre_hooks, hook, prepend)

    def _apply(self, fn: Callable[..., Tensor], *args: Any, recurse: bool = True) -> Any:
        if len(args) > 1:
            # A Paddle layer that holds this module passes a device, a dtype and flags. Indices stay integers.
            def convert(tensor: Tensor, device: Any, dtype: Any, blocking: Any) -> Tensor:
                return fn(tensor, device, dtype if is_inexact(tensor) else None, blocking)

            return paddle.nn.Layer._apply(self, convert, *args)
        recurse = args[0] if args else recurse
        for child in self.children() if recurse else ():
            child._apply(fn) if isinstance(child, Module) else Module._apply(child, fn)
        with paddle.no_grad():
            for parameter in self._parameters.values():
                if parameter is not None:
                    _convert_parameter(parameter, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                setattr(self, name, fn(buffer))
        return self

    def to(self, *args: Any, **kwargs: Any) -> Any:
        device, dtype = kwargs.get("device"), dtypes.resolve(kwargs.get("dtype"))
        for argument in (*args, kwargs.get("tensor")):
            if isinstance(argument, paddle.Tensor):
                device, dtype = argument.place, argument.dtype
            elif isinstance(argument, paddle.dtype):
                dtype = argument
            elif argument is not None and not isinstance(argument, bool):
                device = argument
        if dtype is not None and "float" not in str(dtype) and "complex" not in str(dtype):
            raise TypeError(f"a module can be cast to a floating point or complex dtype, and not to {dtype}")
        target = None if device is None else places.place(device)

        return self._apply(lambda tensor: moved_to(cast(tensor, dtype if is_inexact(tensor) else None), target))

    def to_empty(self, *, device: Any, recurse: bool = True) -> Any:
        def allocate(tensor: Tensor) -> Tensor:
            return full(tensor.shape, 0, tensor.dtype, tensor.place if device is None else places.place(device))

        return self._apply(allocate, recurse=recurse)

    def type(self, dst_type: Any) -> Any:
        return self._apply(lambda tensor: METHODS["type"](tensor, dst_type))

    def cuda(self, device: Any = None) -> Any:
        return self.to("cuda" if device is None else device)

    def cpu(self) -> Any:
        return self.to("cpu")

    def float(self) -> Any:
        return self.to(paddle.float32)

    def double(self) -> Any:
        return self.to(paddle.float64)

    def half(self) -> Any:
        return self.to(paddle.float16)

    def bfloat16(self) -> Any:
        return self.to(paddle.bfloat16)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        from ..compiler import compile

        self.forward = compile(self.forward, *args, **kwargs)  # type: ignore[method-assign]


# The methods of Paddle's layers that torch's modules lack, less those that a call needs.
_PADDLE_ONLY = frozenset(
    """
    _obtain_parameters_buffers _set_op_attrs _startup_program _state_dict_impl _to_impl _transform add_parameter
    add_sublayer astype backward clear_gradients create_parameter create_tensor create_variable float16 full full_name
    get_sublayer load_dict named_sublayers register_forward_post_hook register_state_dict_hook set_dict set_state_dict
    set_sublayer sharded_state_dict sublayers to_static_state_dict
    """.split()
)


_SET_THE_MODE = (paddle.nn.Layer.train.__code__, paddle.nn.Layer.eval.__code__)
# For a running call of either: the modules whose mode a ported parent has already set.
_already_set: dict[FrameType, set[int]] = {}


def _follow_host(module: Module, mode: bool, call: FrameType) -> None:
    """A Paddle layer sets the flag of each descendant, and would skip a `train` that torch code overrides."""
    done = _already_set.pop(call, set())
    if id(module) not in done:
        module.train(mode)
        done |= {id(part) for part in module.sublayers() if isinstance(part, Module)}
    done.discard(id(module))
    if done:
        _already_set[call] = done


def _also_for_a_host(override: Callable[..., Any]) -> Callable[..., Any]:
    """An `_apply` with torch's parameters, such that it takes those of Paddle's method too."""

    @wraps(override)
    def apply(self: Module, *args: Any, **kwargs: Any) -> Any:
        if len(args) < 4:
            return override(self, *args, **kwargs)
        transform, place, dtype, blocking, *recurses = args
        if recurses == [False]:
            return Module._apply(self, *args)
        # Paddle's function changes its argument, and torch's must not.
        return override(self, lambda old: transform(old.clone(), place, dtype if is_inexact(old) else None, blocking))

    vars(apply)["takes_paddles_call"] = True
    return apply


def _convert_parameter(parameter: Tensor, convert: Callable[[Tensor], Tensor]) -> None:
    """Convert in place, so that optimizers and tied layers still hold the same object."""
    data, grad = parameter.detach(), parameter.grad
    converted = convert(data)
    if converted is data:
        return
    if grad is not None:
        grad = convert(grad.detach().clone())
        parameter.clear_gradient(False)
    if meta.is_meta(converted):
        parameter._set_impl(converted)
    else:
        parameter.data = converted
    if grad is not None:
        parameter.grad = grad
