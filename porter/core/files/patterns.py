"""Path patterns in the syntax of `.gitignore`."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property
from typing import NamedTuple

from ..errors import UsageError
from .paths import is_inside, parents

_SPECIAL = re.compile(r"(?s)\\(.)|\[[!^]?.[^][]*\]")


def anchored(pattern: str, cwd: str) -> tuple[str, str] | None:
    """The folder and the pattern below it, for what a shell user types: `./old`, `../old` or an absolute path."""
    path = os.path.normpath(os.path.join(cwd, pattern))
    is_absolute = os.path.isabs(pattern) and (is_inside(path, cwd) or os.path.lexists(path.partition("*")[0]))
    if not is_absolute and pattern.replace(os.sep, "/").partition("/")[0] not in (".", ".."):
        return None
    folder = next(at for at in parents(os.path.dirname(path)) if os.path.isdir(at))
    name = os.path.relpath(path, folder).replace(os.sep, "/")
    return os.path.realpath(folder), "/" + (re.sub(r"[][*?\\]", r"\\\g<0>", name) if os.path.lexists(path) else name)


class Patterns:
    """Patterns that apply below one folder, and never to the folders above it."""

    def __init__(self, folder: str, lines: Sequence[str]) -> None:
        self._prefix = os.path.join(folder, "")
        self._lines = lines

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if a pattern names `path`, False if a `!` pattern takes it back, and None if none speaks of it."""
        if not self._lines or not path.startswith(self._prefix):
            return None
        return self._verdict(path[len(self._prefix) :].split(os.sep), is_folder)

    def _verdict(self, names: list[str], is_folder: bool) -> bool | None:
        """A pattern speaks of all that a folder holds, but a `!` on a folder yields to one that names the path."""
        verdict, is_named = None, False
        for pattern in self._patterns:
            depths = pattern.depths(names, is_folder)
            if depths and (len(names) in depths or not (pattern.takes_back and is_named)):
                verdict, is_named = not pattern.takes_back, len(names) in depths
        return verdict

    @cached_property
    def _patterns(self) -> list["_Pattern"]:
        patterns = []
        for line in filter(_is_pattern, self._lines):
            if (pattern := _read(re.sub(r"^(!?)\./", r"\1/", line))) is None:
                raise UsageError(f"`{line}` is not a valid path pattern")
            patterns.append(pattern)
        return patterns


class GitIgnore(Patterns):
    """The lines of one ignore file. As in git, a line speaks of the entry that it names and not of what that holds."""

    def _verdict(self, names: list[str], is_folder: bool) -> bool | None:
        for pattern in reversed(self._patterns):
            last = pattern.parts[-1]
            if last and last.match(names[-1]) and len(names) in pattern.depths(names, is_folder):
                return not pattern.takes_back
        return None

    @cached_property
    def _patterns(self) -> list["_Pattern"]:
        """git passes over a pattern that it cannot read."""
        return list(filter(None, map(_read, filter(_is_pattern, self._lines))))


class _Pattern(NamedTuple):
    """Matched name by name. One expression for the whole path would take exponential time on many stars."""

    parts: list[re.Pattern[str] | None]
    """None stands for any number of folders."""
    takes_back: bool
    needs_folder: bool

    def depths(self, names: list[str], is_folder: bool) -> set[int]:
        """The lengths of the leading parts of a path that it matches."""
        reached = {0}
        for part in self.parts:
            if part is None:
                reached = set(range(min(reached), len(names)))
            else:
                reached = {at + 1 for at in reached if at < len(names) and part.match(names[at])}
            if not reached:
                break
        return reached - {len(names)} if self.needs_folder and not is_folder else reached


def _is_pattern(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def _read(line: str) -> _Pattern | None:
    text = line.removeprefix("!").rstrip(" ")
    if (len(text) - len(text.rstrip("\\"))) % 2:
        if not line.endswith(" "):
            return None
        text += " "
    if not text:
        return None
    names = [name for name in text.split("/") if name]
    floating = [] if "/" in text.removesuffix("/") else ["**"]
    names = [*floating, *names, *(["*"] if names[-1:] in ([], ["**"]) else [])]
    parts = [None if name == "**" else re.compile(translate(_SPECIAL.sub(_for_fnmatch, name))) for name in names]
    return _Pattern(parts, line.startswith("!"), text.endswith("/"))


def _for_fnmatch(special: re.Match[str]) -> str:
    """fnmatch has no backslash, and only `!` negates a set."""
    if escaped := special[1]:
        return f"[{escaped}]" if escaped in "*?[" else escaped
    return special[0].replace("[^", "[!", 1)
