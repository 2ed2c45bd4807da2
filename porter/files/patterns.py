"""Path patterns in the syntax of `.gitignore`."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..errors import UsageError


def is_inside(path: str, folder: str) -> bool:
    """Whether an absolute path is `folder` or lies below it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


class Patterns:
    """Patterns that apply below one folder, and never to the folders above it."""

    def __init__(self, folder: str, lines: Sequence[str], *, strict: bool = True) -> None:
        self._prefix = os.path.join(folder, "")
        self._lines = lines
        self._strict = strict

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if a pattern names `path`, False if a `!` pattern takes it back, and None if none speaks of it."""
        if not self._lines or not path.startswith(self._prefix):
            return None
        verdict: bool | None = self._spec.check_file(path[len(self._prefix) :] + "/" * is_folder).include
        return verdict

    @cached_property
    def _spec(self) -> Any:
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for line in self._lines:
            try:
                patterns += GitIgnoreSpec.from_lines([line]).patterns
            except ValueError as error:
                # git passes over a pattern that it cannot read.
                if self._strict:
                    raise UsageError(f"`{line}` is not a valid path pattern") from error
        return GitIgnoreSpec(patterns)
