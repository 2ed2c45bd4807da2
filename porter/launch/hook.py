"""Ports each module as it is imported.

The code keeps its file's name and line numbers, so tracebacks and whatever finds files by a frame are as before.
"""

from __future__ import annotations

import atexit
import builtins
import json
import os
import runpy
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType
from typing import Any

from . import script, sources
from .ports import CELL, Port, Ports

VARIABLE = "PORTER_RUN"
_RUNTIME = "porter_runtime"
_PYTEST = "_pytest.assertion.rewrite"
_INSTALLED = ("site-packages", "dist-packages")
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
_MOST_BLOCKERS = 20

_hook: Hook | None = None


def install() -> Hook | None:
    """Turn the hook on, if the environment asks for it. A second call does nothing."""
    global _hook
    if _hook is None and VARIABLE in os.environ:
        _hook = Hook(json.loads(os.environ[VARIABLE]))
    return _hook


def is_installed(path: str) -> bool:
    """Whether a file belongs to an installed package."""
    return any(folder in path for folder in _INSTALLED)


def is_standard(path: str) -> bool:
    """Whether a file belongs to Python's own library."""
    return path.startswith(_STANDARD) and not is_installed(path)


def serve_pytest(module: Any) -> None:
    """pytest compiles test files itself, to rewrite their assertions. Give it the ported tree."""
    original = module.AssertionRewritingHook.exec_module

    def exec_module(rewriter: Any, test: Any) -> None:
        __tracebackhide__ = True
        path = test.__spec__.origin
        port = _hook.port(test.__name__, path) if _hook else None
        if port is None:
            original(rewriter, test)
            return
        if not port.pickled_tree and port.code:
            exec(port.code, vars(test))
            return
        tree = port.tree()
        with open(path, "rb") as stream:
            module.rewrite_asserts(tree, stream.read(), path, rewriter.config)
        rewriter._rewritten_names[test.__name__] = module.Path(path)
        exec(compile(tree, path, "exec", dont_inherit=True), vars(test))

    module.AssertionRewritingHook.exec_module = exec_module


class Hook:
    """One process's hook."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._ports = Ports(plan)
        self._skipped = frozenset(plan["skip"])
        self._never = frozenset(plan["never"])
        self.rewrite: Callable[[str, str, Port | None], Port | None] = lambda name, path, port: port
        """Has the last word on each module."""
        self._blockers: dict[str, None] = {}
        self._has_failed = False
        sys.meta_path.insert(0, self)
        self._take_over_loading()
        script.take_over(lambda path: self.code("__main__", path))
        self._watch_for_failure()
        if _PYTEST in sys.modules:
            serve_pytest(sys.modules[_PYTEST])

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Ported code gets the runtime that came with the rules, whether or not one is installed."""
        if name != _RUNTIME or not self._plan["is_needed"]:
            return None
        return spec_from_file_location(name, os.path.join(self._plan["runtime"], "__init__.py"))

    def port(self, name: str, path: str) -> Port | None:
        """The port of a module. None if it is to load as it is."""
        return self.rewrite(name, path, self._ready(path, self._ports.of(path) if self._wants(name, path) else None))

    def source_port(self, source: str) -> Port | None:
        """The port of a notebook's cell."""
        return self._ready(CELL, self._ports.of(CELL, source.encode()))

    def _ready(self, path: str, port: Port | None) -> Port | None:
        self._blockers |= dict.fromkeys(port.blockers if port else ())
        if port is None or port.code is None:
            return None
        helpers, alias = self._plan["names"]
        if helpers not in vars(builtins):
            # TorchScript looks for a class's names where it is scripted, which may be in any module.
            vars(builtins)[helpers] = import_module(f"{_RUNTIME}.launched")
            vars(builtins).setdefault(alias, import_module(_RUNTIME))
        sources.remember(path, port)
        return port

    def code(self, name: str, path: str) -> CodeType | None:
        """The ported code of a module."""
        port = self.port(name, path)
        return port.code if port else None

    def _wants(self, name: str, path: str) -> bool:
        parts = name.split(".")
        names = {".".join(parts[: count + 1]) for count in range(len(parts))}
        if not self._plan["is_needed"] or not names.isdisjoint(self._skipped) or is_standard(path):
            return False
        # What the framework imports for itself runs before the runtime could.
        if getattr(getattr(sys.modules.get(self._plan["framework"]), "__spec__", None), "_initializing", False):
            return False
        is_own = name == "__main__" or (not is_installed(path) and os.path.abspath(path).startswith(self._plan["root"]))
        # A project's `warp.py` is not the library of that name, though a package of that name may be a copy of it.
        if parts[0] in self._never and not (is_own and os.path.basename(path) == f"{name}.py"):
            return False
        return is_own or not self._plan["only"] or not names.isdisjoint(self._plan["only"])

    def _take_over_loading(self) -> None:
        """Every finder ends in Python's loader of source files, so that is the one place that reaches them all."""
        get_code, from_file = SourceFileLoader.get_code, vars(runpy)["_get_code_from_file"]

        def get_ported_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if name == _PYTEST:
                call = f"\n__import__('sys').modules[{__name__!r}].serve_pytest(__import__('sys').modules[__name__])\n"
                return loader.source_to_code(loader.get_data(loader.path) + call.encode(), loader.path)
            is_plain = type(loader).source_to_code is SourceFileLoader.source_to_code
            return (self.code(name or loader.name, loader.path) if is_plain else None) or get_code(loader, name)

        def from_ported_file(*arguments: Any) -> Any:
            # This is how a spawned process loads the script. Before Python 3.12 it gives the path back too.
            found = from_file(*arguments)
            code = self.code("__main__", os.path.abspath(arguments[-1]))
            return found if code is None else (code, found[1]) if isinstance(found, tuple) else code

        SourceFileLoader.get_code = get_ported_code  # type: ignore[assignment]
        vars(runpy)["_get_code_from_file"] = from_ported_file

    def _watch_for_failure(self) -> None:
        leave = sys.exit

        def exit(status: Any = None, /) -> Any:
            __tracebackhide__ = True
            self._has_failed = bool(status)
            leave(status)

        sys.exit = exit
        atexit.register(self._show_blockers)

    def _show_blockers(self) -> None:
        if self._blockers and (self._has_failed or hasattr(sys, "last_value")):
            # The module that was loaded last is the likeliest cause, and the project's own are likelier still.
            lines = sorted(self._blockers, key=lambda line: not is_installed(line))[::-1]
            more = [f"and {len(lines) - _MOST_BLOCKERS} more"] * (len(lines) > _MOST_BLOCKERS)
            print(
                "porter: the modules that were loaded have blockers:",
                *lines[:_MOST_BLOCKERS],
                *more,
                sep="\n  ",
                file=sys.stderr,
            )
