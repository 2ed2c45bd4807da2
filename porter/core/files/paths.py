"""Questions about absolute paths."""

import os
from collections.abc import Iterator
from functools import cache

ROOT_MARKERS = ("pyproject.toml", "setup.py", ".git")
"""A folder that holds one of these is a project's root."""


def is_inside(path: str, folder: str) -> bool:
    """Whether an absolute path is `folder` or lies below it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def parents(folder: str) -> Iterator[str]:
    """An absolute folder and each one above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        folder = parent
        yield folder


def nearest(folder: str, *markers: str) -> str | None:
    """The nearest of `parents(folder)` that holds one of these names."""
    return next((at for at in parents(folder) if any(os.path.exists(os.path.join(at, m)) for m in markers)), None)


@cache
def shown(path: str, cwd: str) -> str:
    """A path as the user would type it."""
    return os.path.relpath(path, cwd).replace(os.sep, "/") if is_inside(path, cwd) else path
