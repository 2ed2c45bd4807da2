"""`--out`: a copy of the tree, which gets the ported files. What somebody has changed in the copy is never replaced."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b

from .. import store
from ..errors import FileError, UsageError
from ..findings import REMOVED
from .paths import is_inside
from .walk import Entry, walk
from .write import spare_of

_EDITED = "has changed in the copy since Porter wrote it, or was never Porter's"


class Copy:
    """One folder's contents land in `out`. Several paths keep their places below their common folder.

    The store remembers what each file of the copy was given, which tells a hand edit from an older port.
    """

    def __init__(self, paths: Sequence[str], out: str) -> None:
        self._paths = [os.path.realpath(path) for path in paths]
        self.out = os.path.realpath(out)
        self.base = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in self._paths])
        if any(is_inside(path, self.out) for path in self._paths):
            raise UsageError(f"--out {out} holds the files to port; name another folder")
        if os.path.exists(self.out) and not os.path.isdir(self.out):
            raise UsageError(f"--out {out} is not a folder")
        self.kept: list[tuple[str, str]] = []
        """The edited files for which there was nothing new, each with a word on that."""
        self._given: dict[str, str] = json.loads(store.load(f"copy {self.out}") or "{}")
        self._done: set[str] = set()

    def open(self) -> None:
        """Make the folder."""
        try:
            os.makedirs(self.out, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--out {self.out} cannot be made: {error.strerror}") from error

    def write(self, path: str, _old: bytes | None, new: bytes) -> None:
        """Give the copy of `path` its ported content."""

        def make(spare: str) -> None:
            with open(spare, "xb") as stream:
                stream.write(new)
            with suppress(FileNotFoundError):
                shutil.copymode(path, spare)

        self._done.add(path)
        self._place(path, "" if new is REMOVED else blake2b(new).hexdigest(), make)

    def copy_the_rest(self, failed: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Copy every file that was not ported, and yield the path and cause of each failure.

        A file whose port has `failed` keeps the one that it had.
        """
        self._done.update(path for path in failed if os.path.join(self.out, self._name(path)) in self._given)
        for top in self._paths:
            entries = walk(top, lambda path, _: path == self.out, gitignore=False, empty_folders=True)
            for entry in entries if os.path.isdir(top) else [Entry(top)]:
                try:
                    if entry.path not in self._done and not entry.fault:
                        self._copy(entry)
                except FileError as error:
                    yield entry.path, str(error)
                except OSError as error:
                    yield entry.path, f"cannot be copied: {error.strerror or error}"

    def close(self) -> None:
        """Remember what was written."""
        store.save(f"copy {self.out}", json.dumps(self._given))

    def _copy(self, entry: Entry) -> None:
        path = entry.path
        if entry.is_link:
            real = os.path.realpath(path)
            target = os.path.relpath(real, os.path.dirname(path)) if is_inside(real, self.base) else real
            self._place(path, f"link {target}", lambda spare: os.symlink(target, spare))
        elif os.path.isdir(path):
            os.makedirs(self._twin(path), exist_ok=True)
        elif os.path.isfile(path):
            self._place(path, _state(path), lambda spare: shutil.copy2(path, spare))

    def _name(self, path: str) -> str:
        return os.path.relpath(path, self.base)

    def _twin(self, path: str) -> str:
        twin = os.path.join(self.out, self._name(path))
        if not is_inside(os.path.realpath(os.path.dirname(twin)), self.out):
            raise FileError("its place in the copy is a link that leads out of it")
        return twin

    def _place(self, path: str, wanted: str, make: Callable[[str], object]) -> None:
        """Bring the copy of `path` to the state `wanted`, with a file that `make` writes."""
        twin = self._twin(path)
        spare, given = spare_of(twin), self._given.get(twin)
        try:
            present = _state(twin)
            if present not in ("", wanted, given):
                if wanted != given:
                    raise FileError(f"{twin} {_EDITED}, and was left; delete it to have it written anew")
                self.kept.append((twin, "was edited in the copy, and is kept"))
            elif not wanted and present:
                os.unlink(twin)
            elif wanted:
                os.makedirs(os.path.dirname(twin), exist_ok=True)
                with suppress(FileNotFoundError):
                    os.unlink(spare)
                make(spare)
                os.replace(spare, twin)
        except OSError as error:
            raise FileError(f"cannot be written to the copy: {error.strerror or error}") from error
        finally:
            with suppress(OSError):
                os.unlink(spare)
        self._given[twin] = wanted


def _state(path: str) -> str:
    """What is at a path, as a word that changes when that does. Empty for nothing."""
    if os.path.islink(path):
        return f"link {os.readlink(path)}"
    if not os.path.isfile(path):
        return "other" if os.path.exists(path) else ""
    digest = blake2b()
    with open(path, "rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
