"""`--since`: which lines have changed since a git revision.

git only says which files changed and what they were. The lines are compared here, as findings number them, which
also holds for notebooks, standard input and line endings that git converts.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ..core.diff import changes
from ..core.document import Line
from ..core.errors import FileError, UsageError
from ..core.files.git import Git, GitError
from ..core.files.paths import nearest
from ..core.files.read import read_file
from ..languages.readers import open_document
from .plan import Job


class Since:
    """One revision, in the repositories that hold `paths`."""

    def __init__(self, revision: str, paths: Sequence[str]) -> None:
        self._repositories: dict[str, _Repository] = {}
        for path in paths:
            root = nearest(os.path.realpath(path), ".git")
            if root is None:
                raise UsageError(f"--since: {path} is not in a git repository")
            if root not in self._repositories:
                self._repositories[root] = _Repository(root, _base(Git(root), revision))

    def narrow(self, jobs: Sequence[Job]) -> list[Job]:
        """The jobs of new and changed files, each limited to its changed lines."""
        narrowed = []
        for job in jobs:
            if self._repository(os.path.dirname(job.path)).has_changed(job.path):
                try:
                    narrowed.append(self.limit(job, read_file(job.path)))
                except FileError:
                    narrowed.append(job)
        return narrowed

    def limit(self, job: Job, raw: bytes) -> Job:
        """A job that speaks only of the lines of `raw` that its file did not have."""
        old = self._repository(os.path.dirname(job.path)).content(job.path)
        if old is None:
            return job
        try:
            before, after = (open_document(data, job.path, job.language).numbered_lines() for data in (old, raw))
        except FileError:
            # Either all of the file is new, or porting it will say what is wrong.
            return job
        return job._replace(options=job.options._replace(lines=_changed(before, after)))

    def _repository(self, folder: str) -> "_Repository":
        root = nearest(folder, ".git") or folder
        if root not in self._repositories:
            # A submodule is compared with the commit that the revision records for it.
            parent = os.path.dirname(root)
            is_nested = parent != root and nearest(parent, ".git")
            self._repositories[root] = _Repository(root, self._repository(parent).object(root) if is_nested else None)
        return self._repositories[root]


class _Repository:
    """A work tree beside one commit. With no commit, every file is new."""

    def __init__(self, root: str, commit: str | None) -> None:
        self._git = Git(root)
        self._commit = commit

    def has_changed(self, path: str) -> bool:
        return self.object(path) is None or self._name(path) in self._former_names

    def object(self, path: str) -> str | None:
        name = self._name(path)
        return self._objects.get(self._former_names.get(name, name))

    def content(self, path: str) -> bytes | None:
        blob = self.object(path)
        return self._git("cat-file", "blob", blob) if blob else None

    def _name(self, path: str) -> bytes:
        return os.fsencode(self._git.name(path))

    @cached_property
    def _objects(self) -> dict[bytes, str]:
        listing = self._git("ls-tree", "-r", "-z", self._commit) if self._commit else b""
        rows = (row.split(b"\t", 1) for row in listing.split(b"\0")[:-1])
        return {name: facts.split()[2].decode() for facts, name in rows}

    @cached_property
    def _former_names(self) -> dict[bytes, bytes]:
        """Each changed file, with the name that it had."""
        if not self._commit:
            return {}
        flags = ("--name-status", "-z", "--find-renames", "--ignore-submodules", "--no-ext-diff")
        fields = iter(self._git("diff", *flags, self._commit, "--").split(b"\0")[:-1])
        names = {}
        for status in fields:
            former = next(fields)
            names[next(fields) if status[:1] in b"RC" else former] = former
        return names


def _base(git: Git, revision: str) -> str | None:
    """Where HEAD left the revision's line, so that what others have done there since does not count."""
    commit, head = git.commit(revision), git.commit("HEAD")
    if commit is None:
        if head is None and revision in ("HEAD", "@", git.line("symbolic-ref", "--short", "HEAD")):
            return None
        raise UsageError(f"--since: git knows no revision `{revision}`; in a shallow clone, fetch it first")
    with suppress(GitError):
        return git.line("merge-base", commit, "HEAD")
    return commit


def _changed(before: list[Line], after: list[Line]) -> tuple[tuple[int, int, int], ...]:
    ranges: list[tuple[int, int, int]] = []
    for _, _, start, end in changes([line.text for line in before], [line.text for line in after]):
        for cell, number, _ in after[start:end]:
            is_next = ranges and (ranges[-1][0], ranges[-1][2] + 1) == (cell, number)
            ranges.append((cell, ranges.pop()[1] if is_next else number, number))
    return tuple(ranges)
