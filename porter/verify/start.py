"""Starts the check or the trace in one Python process, once the program has imported torch."""

import builtins
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from ..launch.hook import Hook
from .process import Process

VARIABLE = "PORTER_VERIFY"


def begin(hook: Hook) -> None:
    """Follow the plan in the file that the environment names."""
    try:
        with open(os.environ[VARIABLE], "rb") as stream:
            process = Process(json.load(stream))
    except FileNotFoundError:
        # The program has outlived the command.
        return
    if process.plan["traces"]:
        from .traces.sources import Sources

        sources = Sources(process)
        hook.rewrite = sources.rewrite
        _after_import("torch", lambda: _trace(process, sources))
    else:
        _after_import("torch", lambda: _check(process))


def _trace(process: Process, sources: Any) -> None:
    from .traces import draws, recorder

    process.start()
    draws.make_alike(int(os.environ.get("RANK", 0)))
    sources.send_to(recorder.Recorder(process, sources))


def _check(process: Process) -> None:
    process.start()
    if process.has_dispatcher:
        from .operators.watch import Watch

        Watch(process).start()


def _after_import(package: str, then: Callable[[], None]) -> None:
    """By the statement, since on Paddle no finder but the runtime's is asked for torch."""
    original = builtins.__import__
    waiting = [then]

    def watched(name: str, *args: Any, **kwargs: Any) -> Any:
        module = original(name, *args, **kwargs)
        if waiting and name.partition(".")[0] == package:
            spec = getattr(sys.modules.get(package), "__spec__", None)
            if package in sys.modules and not getattr(spec, "_initializing", False):
                if builtins.__import__ is watched:
                    builtins.__import__ = original
                waiting.pop()()
        return module

    builtins.__import__ = watched
