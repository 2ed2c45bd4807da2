"""Answers `import torch`.

A name in a torch module comes from the providers that `layout` lists for that module, and otherwise from the Paddle
module of the same path, as in Paddle's own proxy. That proxy cannot hold modules which Paddle lacks, and its answer
depends on the form of the import, so this finder stands in front of it.
"""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import layout

# What third-party code such as Triton's autotuner calls with `device="cuda"`.
_FACTORIES = ("empty", "zeros", "ones", "full", "tensor", "arange", "rand", "randn", "device")


def _paddle_twin(name: str) -> ModuleType | None:
    """The Paddle module that supplies the names which no provider of torch module `name` has."""
    if not layout.falls_back(name):
        return None
    twin = "paddle" + name.removeprefix("torch")
    try:
        return import_module(twin)
    except ModuleNotFoundError as error:
        if not f"{twin}.".startswith(f"{error.name}."):
            raise
        return None


def _exists(name: str) -> bool:
    return name in layout.MODULES or _paddle_twin(name) is not None


class TorchModule(ModuleType):
    """One module of the `torch` namespace."""

    def __getattr__(self, name: str) -> Any:
        path = f"{self.__name__}.{name}"
        if name == "__all__":
            return [known for known in dir(self) if not known.startswith("_")]
        if path in layout.MODULES:
            return import_module(path)
        twin = None if name.startswith("__") else _paddle_twin(self.__name__)
        value = getattr(twin, name, self) if twin else self
        if value is self or (isinstance(value, ModuleType) and not _exists(path)):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r} on Paddle", name=name, obj=self)
        self.__dict__[name] = value = import_module(path) if isinstance(value, ModuleType) else value
        return value

    def __dir__(self) -> list[str]:
        twin = _paddle_twin(self.__name__)
        inherited = [name for name, value in vars(twin).items() if not isinstance(value, ModuleType)] if twin else []
        children = [path.rpartition(".")[2] for path in layout.MODULES if path.rpartition(".")[0] == self.__name__]
        return sorted({*self.__dict__, *inherited, *children})


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        if not _exists(name):
            raise ModuleNotFoundError(f"No module named {name!r} on Paddle", name=name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return TorchModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        for provider in layout.MODULES.get(module.__name__, ()):
            path, _, names = provider.partition(":")
            source = import_module(f".{path}", __package__)
            module.__dict__.update({name: getattr(source, name) for name in names.split() or source.__all__})


_FINDER = _Finder()


def install() -> None:
    """Make `import torch` give Paddle from now on."""
    if _FINDER in sys.meta_path:
        return
    loaded = sys.modules.get("torch")
    if loaded is not None and not hasattr(loaded, "_original_module"):
        warnings.warn(
            "torch was imported before the first ported file. Code that already holds it keeps real torch, "
            "whose tensors do not mix with Paddle's.",
            stacklevel=2,
        )
    for name in [name for name in sys.modules if name.partition(".")[0] == "torch"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _FINDER)
    _override_paddles_proxy(import_module("torch"))


def _override_paddles_proxy(torch: ModuleType) -> None:
    """Keep `device="cuda"` on the current card after a host calls `paddle.enable_compat()`, which displaces us."""
    try:
        proxy = import_module("paddle.compat.proxy")
        proxy._extend_torch_proxy_overrides(
            {f"torch.{name}": proxy.RawOverriddenAttribute(getattr(torch, name)) for name in _FACTORIES}
        )
    except (ImportError, AttributeError, TypeError) as error:
        warnings.warn(
            f"this Paddle's torch proxy takes no overrides ({error}). "
            "If you call `paddle.enable_compat()` yourself, Triton's autotuner will allocate on card 0.",
            stacklevel=2,
        )
