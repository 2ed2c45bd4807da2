"""Picks the modules whose values are traced, and has them loaded with `instrument`'s changes."""

from __future__ import annotations

import ast
import builtins
import os
import pickle
import sys
import warnings
from threading import Lock
from typing import TYPE_CHECKING, Any

from ...core import store
from ...launch.ports import Port
from ..places import is_own
from .instrument import SEE, Expression, instrument

if TYPE_CHECKING:
    from ..process import Process


class Sources:
    """The project's modules, and the packages that `--trace` names."""

    def __init__(self, process: Process) -> None:
        self._process, self._plan = process, process.plan["traces"]
        self._lock = Lock()
        self.expressions: list[Expression] = []
        self.paths: set[str] = set()
        vars(builtins)[SEE] = lambda _, value: value

    def send_to(self, recorder: Any) -> None:
        """From now on."""
        vars(builtins)[SEE] = recorder.see

    def rewrite(self, name: str, path: str, port: Port | None) -> Port | None:
        """A module as it is to load."""
        is_named = any(f"{name}.".startswith(f"{package}.") for package in self._plan["packages"])
        if not (is_named or is_own(path)) or self._process.places.is_plumbing(name, path):
            return port
        module = os.path.basename(path) if name == "__main__" else name
        try:
            with open(path, "rb") as stream, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                source = stream.read()
                tree = port.tree() if port else ast.parse(source)
                self._hold_to_recording(module, path, store.digest(b"\n".join(source.splitlines())))
                with self._lock:
                    instrument(tree, module, os.path.abspath(path), self.expressions, self._plan["helpers"])
                code = compile(tree, path, "exec", dont_inherit=True)
        except SyntaxError:
            # Python tells of that itself.
            return port
        except RecursionError:
            self._process.journal.write_once("unchecked", name=module, reason="nested too deeply to trace")
            return port
        self.paths.add(path)
        return (port or Port())._replace(code=code, pickled_tree=pickle.dumps(tree) if b"assert" in source else b"")

    def _hold_to_recording(self, module: str, path: str, digest: str) -> None:
        self._process.journal.write_once("source", module=module, digest=digest)
        if digest not in self._plan["sources"].get(module, [digest]):
            self._process.journal.write("changed", path=os.path.abspath(path))
            sys.stdout.flush()
            os._exit(2)
