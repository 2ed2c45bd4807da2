"""Translates the devices in a whole configuration."""

import operator
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, MutableSequence
from contextlib import nullcontext, suppress
from types import SimpleNamespace
from typing import Any, TypeVar

from ._devices import translate
from .tables import DEVICE_KEY

T = TypeVar("T")

_DECLARED = ("__dataclass_fields__", "__attrs_attrs__", "__pydantic_fields__")
"""What marks a class whose attributes are settings."""


def translate_settings(settings: T) -> T:
    """Translate, in place, each CUDA device whose key names a device, at any depth. Returns `settings`.

    It takes dicts, lists, namespaces, the classes of dataclasses, attrs and pydantic, and the configurations of
    OmegaConf and its like. A tuple that holds such a device is replaced with a copy.
    """
    translated: T = settings if translate("cuda") == "cuda" else _translated(settings, False, set())
    return translated


def _translated(value: Any, is_device: bool, seen: set[tuple[int, bool]]) -> Any:
    """The same object, unless it has to change and cannot."""
    if isinstance(value, str) or type(value).__name__ == "device":
        return translate(value) if is_device else value
    if isinstance(value, tuple):
        keys = getattr(value, "_fields", range(len(value)))
        items = [
            _translated(item, is_device or _names_device(key), seen) for key, item in zip(keys, value, strict=True)
        ]
        return value if all(map(operator.is_, items, value)) else getattr(value, "_make", tuple)(items)
    if value is None or isinstance(value, int | float | type) or (id(value), is_device) in seen:
        return value
    seen.add((id(value), is_device))
    fields = _fields(value)
    for key, item in fields or _items(value):
        holds_device = is_device or _names_device(key)
        # OmegaConf resolves a value as it is read, which raises for one that is still missing.
        with suppress(LookupError, ValueError):
            item = value[key] if holds_device and not fields and isinstance(item, str) and "${" in item else item
        if (changed := _translated(item, holds_device, seen)) is item:
            continue
        if fields:
            # The class may be frozen.
            object.__setattr__(value, key, changed)
        else:
            with _writable(value):
                value[key] = changed
    return value


def _names_device(key: Any) -> bool:
    return isinstance(key, str) and re.search(DEVICE_KEY, key) is not None


def _fields(holder: Any) -> list[tuple[Any, Any]]:
    kind = type(holder)
    if not isinstance(holder, Namespace | SimpleNamespace) and not any(hasattr(kind, mark) for mark in _DECLARED):
        return []
    slots = (name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if not name.startswith("__"))
    return [*getattr(holder, "__dict__", {}).items(), *((name, getattr(holder, name, None)) for name in slots)]


def _writable(holder: Any) -> Any:
    return sys.modules["omegaconf"].read_write(holder) if hasattr(type(holder), "_set_flag") else nullcontext()


def _items(holder: Any) -> Iterable[tuple[Any, Any]]:
    if hasattr(type(holder), "items_ex"):
        return list(holder.items_ex(resolve=False))
    if hasattr(type(holder), "items") and hasattr(type(holder), "__setitem__"):
        return list(holder.items())
    if hasattr(type(holder), "_iter_ex"):
        return list(enumerate(holder._iter_ex(resolve=False)))
    return list(enumerate(holder)) if isinstance(holder, MutableSequence) else ()
