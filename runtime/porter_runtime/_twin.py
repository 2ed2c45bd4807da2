"""Makes a module of this package stand for one of torch's."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def lookup(root: Any, path: str) -> Any:
    """`root.path`, or None where a part of the dotted path is missing."""
    for name in filter(None, path.split(".")):
        root = getattr(root, name, None)
    return root


def member(package: Any, name: str) -> Any:
    """What `from package import name` gives, which may be a submodule that is not loaded yet. None if nothing."""
    if hasattr(package, name) or not hasattr(package, "__path__") or not find_spec(f"{package.__name__}.{name}"):
        return getattr(package, name, None)
    return import_module(f"{package.__name__}.{name}")


def lazy_module(
    name: str, find: Callable[[str], Any], listing: Callable[[], Iterable[str]], *, remember: bool = True
) -> ModuleType:
    """Register a module whose attributes come from `find`. It is a plain one, as TorchScript and Dynamo demand."""
    module = sys.modules[name] = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None)

    def get(attribute: str) -> Any:
        if attribute == "__all__":
            return [public for public in listing() if not public.startswith("_")]
        if attribute.startswith("__"):
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        value = find(attribute)
        if remember:
            setattr(module, attribute, value)
        return value

    vars(module).update(__getattr__=get, __dir__=lambda: sorted({*vars(module), *listing()}))
    return module


def alias(name: str, original: ModuleType) -> None:
    """Make `name` a second name for a module and for its loaded submodules, so that none is run twice."""
    prefix = f"{original.__name__}."
    below = {f"{name}.{key.removeprefix(prefix)}": sys.modules[key] for key in [*sys.modules] if key.startswith(prefix)}
    sys.modules.update(below, **{name: original})


def extended(native: type, members: dict[str, Any]) -> type:
    """A subclass with these members, of which the backend's own objects are instances too."""

    class Kind(type(native)):  # type: ignore[misc]
        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, native) if cls is made else type.__instancecheck__(cls, value)

    made: type = Kind(native.__name__, (native,), {"__module__": __name__, "__doc__": native.__doc__, **members})
    return made
