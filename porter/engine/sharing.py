"""Shares the work on a Python file among the targets of a report.

Most rules and analyses never ask for the target. So the targets take turns on the same views of a file, and a result
is computed again only if the target was read while it was made.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ..core.options import Options
from ..core.project import Project
from ..core.source import SourceFile
from ..languages.readers import file_class

T = TypeVar("T")


class SharedProject(Project):
    """A project whose views all have the target that it is aimed at."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.views: dict[bytes, SourceFile] = {}
        """Each form that the present file has had, for any target."""
        self._path = self._target = ""
        self._reads = 0
        self._is_spoilt = False

    def aim(self, path: str, target: str) -> None:
        """Start on one file for one target. What was asked for its earlier targets still counts."""
        if path != self._path:
            for file in self.views.values():
                file.close()
            self.views.clear()
            self.asked.clear()
        elif self._is_spoilt:
            for file in self.views.values():
                file.forget()
        self._path, self._target, self._is_spoilt = path, target, False

    def target_of(self, options: Options) -> str:
        self._reads += 1
        return self._target

    def keep(self, store: dict[Any, Any], key: Hashable, compute: Callable[[], T], is_analysis: bool = False) -> T:
        value: T
        if key in store:
            value = store[key]
        elif (own := (SharedProject, self._target, key)) in store:
            value = store[own]
            self._reads += 1
            self._is_spoilt |= is_analysis
        else:
            before = self._reads
            value = compute()
            store[key if self._reads == before else own] = value
            # Another analysis may have kept a part of this one's answer in a table of its own.
            self._is_spoilt |= is_analysis and self._reads != before
        return value


def view(data: bytes, path: str, language: str, options: Options, project: Project) -> SourceFile:
    """The view of some bytes that rules get."""
    if not isinstance(project, SharedProject):
        return file_class(language)(data, path, language, options, project)
    if data not in project.views:
        project.views[data] = file_class(language)(data, path, language, options, project)
    project.views[data].options = options
    return project.views[data]


def release(file: SourceFile) -> None:
    """Be done with a view, unless another target may want it."""
    if not isinstance(file.project, SharedProject):
        file.close()
