"""The ports of modules: from the cache, or else from a process that makes them."""

from __future__ import annotations

import atexit
import json
import marshal
import os
import sys
import time
from contextlib import suppress
from threading import RLock
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core import store

if TYPE_CHECKING:
    import ast
    from subprocess import Popen

CELL = "<cell>"
_PATIENCE = 0.5
"""The seconds of porting after which a terminal is told."""


class Port(NamedTuple):
    """What became of one module."""

    code: CodeType | None = None
    """None if it needs no change."""
    text: str = ""
    """What the rules made of it, if they changed it."""
    origins: tuple[int, ...] = ()
    """For each line of the text, the line of the file that it comes from."""
    pickled_tree: bytes = b""
    """Only where it is changed again: in a cell, in a file of tests by pytest, and by `porter verify`."""
    blockers: tuple[str, ...] = ()
    fault: str = ""

    def tree(self) -> ast.Module:
        """The tree from which `code` was compiled."""
        import pickle

        tree: ast.Module = pickle.loads(self.pickled_tree)
        return tree


class Ports:
    """Safe for threads, forks, and many processes that share one cache."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._words = [word.encode() for word in plan["words"]]
        self._spent = 0.0
        self._forget_worker()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_worker)

    def of(self, path: str, source: bytes | None = None) -> Port | None:
        """The port of the file at `path`, or of `source` in its place."""
        if source is None:
            try:
                with open(path, "rb") as stream:
                    source = stream.read()
            except OSError:
                return None
        if not any(word in source for word in self._words):
            return None
        target, keeps_trees = self._plan["options"]["target"], self._plan["keeps_trees"]
        key = f"run {sys.implementation.cache_tag} {sys.flags.optimize} {target} {keeps_trees} {path}"
        stamp = store.digest(self._plan["stamp"].encode() + source).encode()
        kept = store.load_bytes(key)
        if kept.startswith(stamp):
            port = Port(*marshal.loads(kept[len(stamp) :]))
        else:
            port = self._made(path, source)
            if not port.fault:
                store.save_bytes(key, stamp + marshal.dumps(tuple(port)))
        if port.fault:
            outcome = "" if port.code else "; it is loaded as it is"
            print(f"porter: warning: {path}: {port.fault}{outcome}", file=sys.stderr)
        return port

    def _forget_worker(self) -> None:
        self._worker: Popen[bytes] | None = None
        self._lock = RLock()

    def _made(self, path: str, source: bytes) -> Port:
        start = time.monotonic()
        is_shown = self._spent > _PATIENCE and os.isatty(2)
        with self._lock:
            try:
                if is_shown:
                    os.write(2, f"\rporter: porting {path[-60:]}\x1b[K".encode(errors="replace"))
                return self._ask(path, source)
            except BaseException as error:
                # Its answer would be taken for the next module's.
                self._end_worker()
                if not isinstance(error, OSError | EOFError):
                    raise
                return Port(fault="the process that ports modules died")
            finally:
                self._spent += time.monotonic() - start
                if is_shown:
                    os.write(2, b"\r\x1b[K")

    def _ask(self, path: str, source: bytes) -> Port:
        if self._worker is None:
            from subprocess import PIPE, Popen

            # Apart from the program, so that neither sees the other's modules or signals.
            command = [sys.executable, "-I", os.path.join(os.path.dirname(__file__), "start", "worker.py")]
            self._worker = Popen([*command, json.dumps(self._plan)], stdin=PIPE, stdout=PIPE, start_new_session=True)
            atexit.register(self._end_worker)
        assert self._worker.stdin and self._worker.stdout
        marshal.dump((path, source, sys.flags.optimize, self._plan["keeps_trees"]), self._worker.stdin)
        self._worker.stdin.flush()
        return Port(*marshal.load(self._worker.stdout))

    def _end_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(OSError), worker:
                worker.kill()
