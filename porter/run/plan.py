"""Turns the paths of a call into one job a file."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ..core.errors import UsageError
from ..core.files.paths import ROOT_MARKERS, is_inside, nearest, parents
from ..core.files.walk import Entry, walk
from ..core.filetypes import is_bulk_data, language_of, language_of_script
from ..core.options import Options
from .settings import SettingsFinder


class Job(NamedTuple):
    """One file to port."""

    path: str
    """Absolute, with no link in it."""
    language: str
    options: Options
    root: str
    is_outside: bool = False
    """Reached by a link that leads out of the given tree, so never written."""


class Problem(NamedTuple):
    """Something to tell the user about a path."""

    path: str
    cause: str


class Plan:
    """The jobs, and what stood in the way of others. For `--out`, a project ends at `base`, and `out` is skipped.

    A write `in_place` reaches all of a file's hard links, so they are one job.
    """

    def __init__(
        self,
        paths: Sequence[str],
        settings: SettingsFinder,
        *,
        in_place: bool = False,
        base: str | None = None,
        out: str | None = None,
    ) -> None:
        self.jobs: list[Job] = []
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self.unread: list[str] = []
        """The files in the given folders that are in no language of Porter's."""
        self._settings = settings
        self._in_place = in_place
        self._base = base
        self._out = out
        self._seen: set[object] = set()
        self._root_of = cache(self._find_root)
        self._is_root = cache(_is_root)
        for path in paths:
            if not os.path.lexists(path):
                self.errors.append(Problem(os.path.abspath(path), "no such file or folder"))
        self._tops = [os.path.realpath(path) for path in paths if os.path.lexists(path)]
        for top in self._tops:
            if not is_inside(top, os.getcwd()):
                settings.also_exclude_below(self._root_of(top if os.path.isdir(top) else os.path.dirname(top)))
        for top in self._tops:
            self._add_top(top)
        self.warnings += (
            Problem(path, f"ran the code of its plugins ({', '.join(names)}); `--no-plugins` would not")
            for path, names in settings.loaded.items()
            if self._is_unseen(os.path.dirname(path))
        )

    def job_for_stdin(self, name: str | None) -> Job | None:
        """The job for text that stands for the file `name`, or None if that is excluded."""
        path = os.path.realpath(name or "stdin.py")
        language = language_of(path) or ("python" if "." not in os.path.basename(path) else None)
        if language is None:
            raise UsageError(f"--stdin-filename {name}: Porter does not read this kind of file")
        settings = self._settings.at(os.path.dirname(path))
        if settings.force_exclude and settings.excluded(path):
            return None
        return Job(path, language, settings.options_for(path), self._root_of(os.path.dirname(path)))

    def inner_repositories(self, jobs: Iterable[Job]) -> list[str]:
        """The repositories of these jobs that lie inside a given folder or inside the current repository."""
        outer = [*self._tops, *filter(None, [nearest(os.getcwd(), ".git")])]
        found = {nearest(root, ".git") for root in {job.root for job in jobs}}
        return sorted(at for at in found if at and any(at != top and is_inside(at, top) for top in outer))

    def _is_unseen(self, folder: str) -> bool:
        """Whether the user may not know of a folder's settings: it lies below where they pointed Porter."""
        given = [top if os.path.isdir(top) else os.getcwd() for top in self._tops]
        return not any(is_inside(top, folder) for top in given) and any(is_inside(folder, top) for top in given)

    def _add_top(self, top: str) -> None:
        is_folder = os.path.isdir(top)
        settings = self._settings.at(top if is_folder else os.path.dirname(top))
        if settings.force_exclude and settings.excluded(top, is_folder):
            return
        if not is_folder:
            if not self._add_file(top, top):
                self.warnings.append(Problem(top, "skipped: Porter does not read this kind of file"))
            return
        is_asked_for = settings.excluded(top, True)

        def skip(path: str, is_folder: bool) -> bool:
            inner = self._settings.at(os.path.dirname(path))
            return path == self._out or (not (is_asked_for and inner is settings) and inner.excluded(path, is_folder))

        for entry in walk(top, skip):
            if entry.fault:
                self.errors.append(Problem(entry.path, entry.fault))
            elif entry.warning:
                self.warnings.append(Problem(entry.path, entry.warning))
            elif entry.is_link:
                self._add_link(entry)
            elif not self._add_file(entry.path, entry.path):
                self.unread.append(entry.path)

    def _add_link(self, link: Entry) -> None:
        real = os.path.realpath(link.path)
        is_outside = not any(is_inside(real, top) for top in self._tops)
        if not os.path.exists(real):
            if language_of(link.path):
                self.warnings.append(Problem(link.path, "skipped: the link leads nowhere"))
        elif os.path.isdir(real):
            if is_outside:
                self.warnings.append(Problem(link.path, "skipped: the link leads out of the given tree"))
        elif is_outside:
            self._add_file(link.path, link.path, is_outside=True)
        elif not language_of(real):
            self._add_file(real, link.path)

    def _add_file(self, path: str, name: str, is_outside: bool = False) -> bool:
        language = language_of(name) or language_of_script(name)
        if language is None or is_bulk_data(path, language):
            return False
        identity: object = path
        with suppress(OSError):
            if self._in_place and not is_outside and (status := os.stat(path)).st_nlink > 1:
                identity = (status.st_dev, status.st_ino)
        if identity not in self._seen:
            self._seen.add(identity)
            folder = os.path.dirname(path)
            options = self._settings.at(folder).options_for(path)
            self.jobs.append(Job(path, language, options, self._root_of(folder), is_outside))
        return True

    def _find_root(self, folder: str) -> str:
        root = next(filter(self._is_root, parents(folder)), None)
        if root is None:
            root = min((top for top in self._tops if is_inside(folder, top)), key=len, default=folder)
        return self._base if self._base and not is_inside(root, self._base) else root


def _is_root(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in ROOT_MARKERS)
