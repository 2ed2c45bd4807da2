"""Answers `import torch`.

A name in a torch module comes from the providers that `layout` lists for that module, and in a few modules otherwise
from the Paddle module of the same path, as in Paddle's own proxy. That proxy cannot hold modules which Paddle lacks,
and its answer depends on the form of the import, so this finder takes its place.
"""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import layout

_LAUNCH_VARIABLES = {"RANK": "TRAINER_ID", "WORLD_SIZE": "TRAINERS_NUM", "LOCAL_RANK": "RANK_IN_NODE"}


def _paddle_twin(name: str) -> ModuleType | None:
    """The Paddle module that supplies the names which no provider of torch module `name` has."""
    if name not in layout.OPEN:
        return None
    paddle = import_module("paddle")
    twin: ModuleType = getattr(paddle, name.removeprefix("torch."), paddle)
    return twin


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
        if value is self or (isinstance(value, ModuleType) and path not in layout.OPEN):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r} on Paddle", name=name, obj=self)
        self.__dict__[name] = value
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if self.__name__.startswith("torch.backends.") and not name.startswith("_"):
            import_module(".settings", __package__).assigned(f"{self.__name__}.{name}", value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        twin = _paddle_twin(self.__name__)
        inherited = [name for name, value in vars(twin).items() if not isinstance(value, ModuleType)] if twin else []
        children = [path.rpartition(".")[2] for path in layout.MODULES if path.rpartition(".")[0] == self.__name__]
        return sorted({*self.__dict__, *(name for name in inherited if not name.startswith("__")), *children})


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "torch":
            return None
        if name not in layout.MODULES:
            raise ModuleNotFoundError(f"No module named {name!r} on Paddle", name=name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return TorchModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        for provider in layout.MODULES.get(module.__name__, ()):
            module.__dict__.update(_provided(provider, module.__name__))
        if module.__name__ == "torch":
            import_module(".triton", __package__).install(module)


def _provided(provider: str, module: str) -> dict[str, Any]:
    path, _, listed = provider.partition(":")
    source = import_module(f".{path}", __package__)
    if not listed and hasattr(source, "members"):
        return dict(source.members(module))
    names = listed.split() or source.__all__
    return {name.partition("=")[0]: getattr(source, name.rpartition("=")[2]) for name in names}


_FINDER = _Finder()


def install() -> None:
    """Make `import torch` give Paddle from now on. Paddle itself is not imported before that."""
    if _FINDER in sys.meta_path:
        return
    loaded = sys.modules.get("torch")
    if loaded is not None and not hasattr(loaded, "_original_module"):
        warnings.warn(
            "torch was imported before the first ported file. Code that already holds it keeps real torch, "
            "whose tensors do not mix with Paddle's. Port the entry point with `--target paddle` too.",
            stacklevel=2,
        )
    for name in [name for name in sys.modules if name.partition(".")[0] == "torch"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _FINDER)
    _name_ranks_as_torch_does()


def _name_ranks_as_torch_does() -> None:
    """Scripts read torchrun's variables, which `paddle.distributed.launch` sets under other names."""
    if "PADDLE_TRAINER_ID" in os.environ:
        host, _, port = os.environ.get("PADDLE_MASTER", "").rpartition(":")
        renamed = {name: os.environ.get(f"PADDLE_{source}") for name, source in _LAUNCH_VARIABLES.items()}
        for name, value in {**renamed, "MASTER_ADDR": host, "MASTER_PORT": port}.items():
            if value:
                os.environ.setdefault(name, value)
