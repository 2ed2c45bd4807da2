"""Answers `import torch`.

A name in a torch module comes from the providers that `layout` lists for that module, in a few modules otherwise from
the Paddle module of the same path, and failing that from `absent`. Paddle's own proxy cannot hold modules which Paddle
lacks, and its answer depends on the form of the import, so this finder takes its place.
"""

import builtins
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from . import absent, callers, hooks, layout

_LAUNCH_VARIABLES = {"RANK": "TRAINER_ID", "WORLD_SIZE": "TRAINERS_NUM", "LOCAL_RANK": "RANK_IN_NODE"}
_modules: dict[str, "TorchModule"] = {}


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
            value = self.__dict__[name] = module(path)
            return value
        twin = None if name.startswith("__") else _paddle_twin(self.__name__)
        value = getattr(twin, name, self) if twin else self
        if value is not self and (not isinstance(value, ModuleType) or path in layout.OPEN):
            self.__dict__[name] = value
            return value
        caller = sys._getframe(1)
        is_special = name.startswith("__") and not absent.is_module(path)
        if not is_special and absent.is_spelt_out(caller) and not absent.is_tested(caller):
            if absent.is_module(path):
                return module(path)
            if absent.is_name(self.__name__, name) or absent.is_fallback(caller):
                return absent.placeholder(path)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r} on Paddle", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, AbsentModule):
            # The import system does this. `hasattr` must go on denying it.
            return
        if self.__name__.startswith("torch.backends.") and not name.startswith("_"):
            import_module(".settings", __package__).assigned(f"{self.__name__}.{name}", value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        twin = _paddle_twin(self.__name__)
        inherited = [name for name, value in vars(twin).items() if not isinstance(value, ModuleType)] if twin else []
        children = [path.rpartition(".")[2] for path in layout.MODULES if path.rpartition(".")[0] == self.__name__]
        return sorted({*self.__dict__, *(name for name in inherited if not name.startswith("__")), *children})


class AbsentModule(TorchModule):
    """A module that the runtime lacks. torch may have a function of the same name."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return absent.refuse(self.__name__)


def module(name: str) -> TorchModule:
    """The one module of this name, whether or not `sys.modules` holds it."""
    if name not in _modules:
        if name != "torch":
            module(name.rpartition(".")[0])
        made = (TorchModule if name in layout.MODULES else AbsentModule)(name)
        vars(made).update(__path__=[], __package__=name, __spec__=_spec(name))
        if name == "torch":
            _import_paddle()
            import_module(".host", __package__).check_version()
        for provider in layout.MODULES.get(name, ()):
            vars(made).update(_provided(provider, name))
        if name == "torch":
            import_module(".host", __package__).adapt()
        _modules.setdefault(name, made)
    return _modules[name]


def _import_paddle() -> None:
    """Paddle sets up the root logger, after which a program's own `logging.basicConfig` would do nothing."""
    level, handlers = logging.root.level, logging.root.handlers.copy()
    import_module("paddle")
    logging.root.setLevel(level)
    logging.root.handlers[:] = handlers


def _spec(name: str) -> ModuleSpec:
    return ModuleSpec(name, _FINDER, is_package=True)  # type: ignore[arg-type]


def _provided(provider: str, module: str) -> dict[str, Any]:
    path, _, listed = provider.partition(":")
    source = import_module(f".{path}", __package__)
    if not listed and hasattr(source, "members"):
        return dict(source.members(module))
    names = listed.split() or source.__all__
    return {name.partition("=")[0]: getattr(source, name.rpartition("=")[2]) for name in names}


def _can_import(name: str, importer: FrameType) -> bool:
    if name in layout.MODULES:
        return True
    return not absent.is_tested(importer) and (absent.is_module(name) or absent.is_fallback(importer))


class _Finder:
    porter_paddle_part = __package__

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.endswith(".paddle.namespace"):
            # An older copy of the runtime is about to answer for torch, and would leave methods Paddle's meanings.
            module("torch")
        if name.partition(".")[0] != "torch" or _is_real(sys.modules.get("torch")):
            return None
        importer, through = sys._getframe(1), []
        while importer.f_back and str(importer.f_globals.get("__name__")).startswith(("importlib", "_frozen_import")):
            through.append(importer.f_code.co_name)
            importer = importer.f_back
        # `find_spec` only asks, though it imports the parents, and `from torch.a import b` only tries `b` as a module.
        is_asked = "_find_and_load" not in through or "_handle_fromlist" in through
        return _spec(name) if name in layout.MODULES or (not is_asked and _can_import(name, importer)) else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """It is complete already."""


_FINDER = _Finder()


def _is_real(torch: ModuleType | None) -> bool:
    return torch is not None and "_C" in vars(torch) and type(torch).__name__ not in ("TorchModule", "ProxyModule")


def install() -> None:
    """Make `import torch` give Paddle from now on. Paddle itself is not imported before that."""
    if _FINDER in sys.meta_path:
        return
    sys.meta_path.insert(0, _FINDER)
    swapped_out = getattr(sys.modules.get("paddle.compat.proxy"), "TORCH_MODULES_CACHE", {})
    if _is_real(swapped_out.get("torch")):
        sys.modules.update(swapped_out)
    if _is_real(sys.modules.get("torch")):
        _serve_ported_modules_only()
    else:
        swapped_out.clear()
        for name in [name for name in sys.modules if name.partition(".")[0] == "torch"]:
            del sys.modules[name]
    hooks.after_import("paddle.compat.proxy", _replace_proxy)
    _name_ranks_as_torch_does()


def _replace_proxy(proxy: Any) -> None:
    """`paddle.enable_compat()` would swap in Paddle's own `torch`, whose functions have other meanings."""
    proxy._swap_torch_modules_to_cache = lambda: None
    proxy.TORCH_PROXY_FINDER._find_spec_for_torch_module = lambda name: None


def _serve_ported_modules_only() -> None:
    """Leave `sys.modules` to the real torch that the process uses, which would break without it."""
    plain_import = builtins.__import__

    def choosing_import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or name.partition(".")[0] != "torch" or not globals or not callers.is_ported(globals):
            return plain_import(name, globals, locals, fromlist, level)
        if not _can_import(name, sys._getframe(1)):
            raise ModuleNotFoundError(f"No module named {name!r} on Paddle", name=name)
        return module(name if fromlist else "torch")

    builtins.__import__ = choosing_import


def _name_ranks_as_torch_does() -> None:
    """Scripts read torchrun's variables, which `paddle.distributed.launch` sets under other names."""
    if "PADDLE_TRAINER_ID" in os.environ:
        host, _, port = os.environ.get("PADDLE_MASTER", "").rpartition(":")
        renamed = {name: os.environ.get(f"PADDLE_{source}") for name, source in _LAUNCH_VARIABLES.items()}
        for name, value in {**renamed, "MASTER_ADDR": host, "MASTER_PORT": port}.items():
            if value:
                os.environ.setdefault(name, value)
