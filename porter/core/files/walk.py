"""Walks a tree as git sees it, less environments and caches."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .git import Git, GitError, is_linked_work_tree
from .paths import ROOT_MARKERS, nearest, parents
from .patterns import GitIgnore

_NEVER = frozenset(
    {
        *(".git", ".hg", ".svn", ".tox", ".nox", ".venv", ".eggs", ".ipynb_checkpoints", "__pycache__"),
        *(".mypy_cache", ".ruff_cache", ".pytest_cache", "node_modules", "site-packages"),
    }
)
_ANY_FILE = "-.py"


class Entry(NamedTuple):
    """A file, a link, or a folder that is empty, could not be listed, or comes with a warning."""

    path: str
    is_link: bool = False
    fault: str = ""
    warning: str = ""


class _Sight(NamedTuple):
    """Which entries of a folder count: all but those that git ignores, or else those that the ignore files leave."""

    git: Git | None = None
    ignored: frozenset[str] = frozenset()
    """Its list of the other files would miss those that it spells otherwise, and the folders that it cannot read."""
    tracked: frozenset[str] = frozenset()
    """In a folder that git ignores: its files there, and the folders that lead to them."""
    ignores: Sequence[GitIgnore] | None = ()
    """Nearest first. None where git's list is the whole answer."""
    refusal: str = ""
    """Why git gave no list, in a repository."""

    def shows(self, path: str, is_folder: bool) -> bool:
        if self.ignores is None:
            return path not in self.ignored
        if path in self.tracked:
            return True
        verdicts = (patterns.verdict(path, is_folder) for patterns in self.ignores)
        return not next((verdict for verdict in verdicts if verdict is not None), False)


def walk(
    top: str, skip: Callable[[str, bool], bool] | None = None, *, gitignore: bool = True, empty_folders: bool = False
) -> Iterator[Entry]:
    """The entries below `top`, sorted, less those that `skip(path, is_folder)` names. Links are not followed."""
    stack = [(top, _sight_at(top) if gitignore else _Sight())]
    warned = set()
    while stack:
        folder, sight = stack.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            yield Entry(folder, fault=f"cannot be listed: {error.strerror}")
            continue
        if empty_folders and not entries and folder != top:
            yield Entry(folder)
        if folder != top and ("pyvenv.cfg" in entries or "conda-meta" in entries):
            continue
        if gitignore and folder != top and ".git" in entries:
            if is_linked_work_tree(folder):
                yield Entry(folder, warning="skipped: it is another branch's work tree; name it to port it")
                continue
            sight = _sight_at(folder)
        if gitignore and sight.ignores is not None and not {".git", ".gitignore"}.isdisjoint(entries):
            sight = sight._replace(ignores=[*_ignores_in(folder), *sight.ignores])
        below = []
        for name, entry in sorted(entries.items()):
            is_folder = entry.is_dir(follow_symlinks=False)
            if name in _NEVER:
                continue
            if not sight.shows(entry.path, is_folder):
                if sight.git and sight.refusal and sight.git.root not in warned:
                    warned.add(sight.git.root)
                    said = f"what .gitignore matches is skipped even if git tracks it, since {sight.refusal}"
                    yield Entry(sight.git.root, warning=said)
            elif skip and skip(entry.path, is_folder):
                continue
            elif is_folder:
                below.append((entry.path, sight))
            else:
                yield Entry(entry.path, entry.is_symlink())
        stack += reversed(below)


def _sight_at(top: str) -> _Sight:
    """A tree that was asked for by name is walked even if git ignores it."""
    root, any_file = nearest(top, ".git"), os.path.join(top, _ANY_FILE)
    sight = _Sight(Git(root) if root else None)
    if git := sight.git:
        try:
            if top == root or not git.holds("check-ignore", "--quiet", "--no-index", "--", f"./{git.name(any_file)}"):
                flags = ("--others", "--ignored", "--exclude-standard", "--directory")
                return _Sight(git, frozenset(git.paths("ls-files", *flags, "--", git.name(top))), ignores=None)
            files = git.paths("ls-files", "--", git.name(top))
            folders = {above for folder in set(map(os.path.dirname, files)) for above in parents(folder)}
            sight = sight._replace(tracked=frozenset(folders.union(files)))
        except GitError as error:
            sight = sight._replace(refusal=str(error))
    return sight._replace(ignores=[each for each in _ignores_above(top, root) if not each.verdict(any_file)])


def _ignores_in(folder: str) -> list[GitIgnore]:
    found = []
    for name in (".gitignore", ".git/info/exclude"):
        try:
            with open(os.path.join(folder, name), encoding="utf-8-sig", errors="surrogateescape") as stream:
                found.append(GitIgnore(folder, stream.read().splitlines()))
        except OSError:
            continue
    return found


def _ignores_above(top: str, repository: str | None) -> list[GitIgnore]:
    """Nearest first, up to the repository's root. Outside a repository, up to the project's."""
    last = repository or nearest(top, *ROOT_MARKERS) or nearest(top, ".gitignore") or top
    chain = list(parents(top))
    return [patterns for above in chain[1 : chain.index(last) + 1] for patterns in _ignores_in(above)]
