"""A module's `state_dict`, with torch's keys, order, hooks and errors."""

import warnings
from collections import OrderedDict
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import paddle

from .. import meta
from ..tensors.factories import moved_to
from ..tensors.writing import write
from .hooks import Hook, RemovableHandle, register
from .parameter import Parameter

_EXTRA = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class Stateful(paddle.nn.Layer):
    """The part of `Module` that saves and loads."""

    _version = 1

    def __init__(self) -> None:
        super().__init__()
        for table in ("_before_save", "_after_save", "_before_load", "_after_load"):
            self.__dict__[table] = OrderedDict()

    def get_extra_state(self) -> Any:
        raise RuntimeError("This module has no extra state.")

    def set_extra_state(self, state: Any) -> None:
        raise RuntimeError("This module has no extra state.")

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        return register(self._before_save, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        return register(self._after_save, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        return register(self._before_load, hook)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return register(self._before_load, hook if with_module else partial(_without_module, hook))

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        return register(self._after_load, hook)

    def _own_state(self) -> dict[str, Any]:
        buffers = {name: value for name, value in self._buffers.items() if name not in self._non_persistent_buffers_set}
        return {name: value for name, value in {**self._parameters, **buffers}.items() if value is not None}

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, value in self._own_state().items():
            destination[prefix + name] = value if keep_vars else value.detach()
        if type(self).get_extra_state is not Stateful.get_extra_state:
            destination[prefix + _EXTRA] = self.get_extra_state()

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False, **paddles: Any) -> Any:
        if paddles:
            # `use_hook` and its kin come from Paddle's own code, which expects the parameters themselves.
            return super().state_dict(destination=destination, **paddles)
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = getattr(destination, "_metadata", {})[prefix[:-1]] = {"version": self._version}
        for hook in self._before_save.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if isinstance(child, Stateful):
                child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
            elif child is not None:
                destination.update(child.state_dict(structured_name_prefix=f"{prefix}{name}."))
        for hook in self._after_save.values():
            changed = hook(self, destination, prefix, metadata)
            destination = destination if changed is None else changed
        return destination

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        for hook in getattr(self, "_before_load", {}).values():
            hook(self, state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
        own = Stateful._own_state(self)
        for name, target in own.items():
            key = prefix + name
            if key not in state_dict:
                missing_keys.extend([key] * strict)
            elif problem := _load(self, name, target, state_dict[key], local_metadata.get("assign", False)):
                error_msgs.append(problem.format(key=key))
        if getattr(type(self), "set_extra_state", Stateful.set_extra_state) is not Stateful.set_extra_state:
            own[_EXTRA] = None
            if prefix + _EXTRA in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA])
            else:
                missing_keys.extend([prefix + _EXTRA] * strict)
        for key in state_dict if strict else ():
            name, dot, _ = key[len(prefix) :].partition(".")
            if key.startswith(prefix) and name not in (self._modules if dot else own):
                unexpected_keys.append(key)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"a state_dict is a mapping, and this is a {type(state_dict)}")
        keys = _IncompatibleKeys([], [])
        errors: list[str] = []
        versions = getattr(state_dict, "_metadata", {})

        def load(module: Any, values: dict[str, Any], prefix: str) -> None:
            metadata = {**versions.get(prefix[:-1], {}), "assign": assign}
            loader = getattr(type(module), "_load_from_state_dict", Stateful._load_from_state_dict)
            loader(module, values, prefix, metadata, True, *keys, errors)
            for name, child in module._modules.items():
                if child is not None:
                    inner = f"{prefix}{name}."
                    load(child, {key: value for key, value in values.items() if key.startswith(inner)}, inner)
            for hook in getattr(module, "_after_load", {}).values():
                hook(module, keys)

        load(self, dict(state_dict), "")
        for kind, names in zip(("Missing", "Unexpected"), keys, strict=True):
            if strict and names:
                errors.append(f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + ". ")
        if errors:
            raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(self).__name__}:", *errors]))
        return keys


def _without_module(hook: Hook, module: Any, *args: Any) -> Any:
    return hook(*args)


def _load(module: Any, name: str, target: Any, value: Any, assign: bool) -> str | None:
    """Load one tensor, or say what is wrong with it."""
    if not isinstance(value, paddle.Tensor):
        return f'While copying the parameter named "{{key}}", expected torch.Tensor but received {type(value)}'
    if target.ndim == 0 and value.shape == [1]:
        value = value[0]
    if value.shape != target.shape:
        return (
            f"size mismatch for {{key}}: copying a param with shape torch.Size({list(value.shape)}) from checkpoint, "
            f"the shape in current model is torch.Size({list(target.shape)})."
        )
    if assign:
        setattr(module, name, Parameter(value, not target.stop_gradient) if name in module._parameters else value)
    elif meta.is_meta(target):
        warnings.warn(f"copying to {name!r} on the meta device does nothing. Pass `assign=True`.", stacklevel=2)
    else:
        with paddle.no_grad():
            write(target, moved_to(value.detach(), target.place))
    return None
