"""`build-system.requires`, with its place in the file, which no TOML reader gives."""

import os
import re

from porter.rule import SourceFile

RUNTIME = "porter_runtime"
REMEDY = (
    "porter-runtime is not on PyPI: install it, then build with `--no-build-isolation`; or name it in "
    "`build-system.requires` and give pip its wheel with `--find-links`"
)

_REQUIRES = (
    rb"(?ms)^[ \t]*\[build-system\](?:(?!^[ \t]*\[\w).)*?^[ \t]*requires[ \t]*=[ \t]*"
    rb"""\[((?:"[^"]*"|'[^']*'|#[^\r\n]*[\r\n]|[^]"'#])*)\]"""
)


def build_requires(data: bytes) -> re.Match[bytes] | None:
    """The list. Group 1 is what lies between its brackets."""
    return re.search(_REQUIRES, data)


def lists_runtime(requires: re.Match[bytes]) -> bool:
    """Whether the list names the runtime."""
    return re.search(rb"""(?im)^[^#\r\n]*["']porter[-_.]runtime\b""", requires[1]) is not None


def beside(file: SourceFile, name: str) -> bytes:
    """A file in the same folder. Empty if there is none."""
    return file.project.read(os.path.join(os.path.dirname(file.path), name)) or b""
