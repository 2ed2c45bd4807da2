"""Porter's own copy of the runtime.

The two distributions install apart, yet `porter vendor` copies the runtime and some rules read its tables. So the wheel
of porter-codemod carries the same source as `porter._runtime`, which cannot clash with an installed `porter_runtime`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

COPY_MARK = "Part of porter-runtime"
"""Starts the comment that opens each file of a vendored copy."""


def runtime_module(name: str = "") -> Any:
    """The runtime's package, or its module `name`."""
    return import_module(f"{runtime_package()}.{name}".rstrip("."))


def runtime_package() -> str:
    """The name under which the runtime is imported. A checkout that is not installed has it under its usual one."""
    return "porter._runtime" if find_spec("porter._runtime") else "porter_runtime"


def runtime_tables(name: str = "") -> Any:
    """The facts that the runtime shares with rules: its package `tables`, or a module of that."""
    return runtime_module(f"tables.{name}".rstrip("."))
