"""Ports a commit's files as a whole project, and stores the result in git."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..core.files.git import Git
from ..core.files.write import replace_file
from ..engine.passes import Mode
from .plan import Plan
from .run import Run
from .settings import SettingsFinder
from .work import Worker

# Each of these would leave files out of the scratch checkout, or make its index depend on the repository's.
_WHOLE = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "index.sparse=false")


class Request(NamedTuple):
    """How a fork is ported."""

    paths: Sequence[str]
    """Absolute, in the work tree."""
    overrides: Mapping[str, Any]
    plugins: bool = True
    processes: int | None = None


class PortedTree(NamedTuple):
    """A tree object, and git's names of the files that the port added to it."""

    name: str
    added: frozenset[str]


def ported_tree(git: Git, commit: str, request: Request) -> PortedTree:
    """The port has the work tree's settings and plugins, so none of the commit's own code is run.

    A file that cannot be ported stays as it is.
    """
    with tempfile.TemporaryDirectory(prefix="porter-merge-") as scratch:
        # Rules may take the folder's name for a package's, and the walk asks its `.git` which files are tracked.
        root = os.path.join(os.path.realpath(scratch), os.path.basename(git.root))
        os.mkdir(root)
        Git(root)("init", "--quiet", "--template=", f"--object-format={git.line('rev-parse', '--show-object-format')}")
        index = os.path.join(root, ".git", "index")
        there = Git(git.root, {"GIT_INDEX_FILE": index, "GIT_WORK_TREE": root, "GIT_LFS_SKIP_SMUDGE": "1"})
        there(*_WHOLE, "read-tree", commit)
        there(*_WHOLE, "checkout-index", "--all")

        settings = SettingsFinder(request.overrides, plugins=request.plugins, mirror=(git.root, root))
        paths = (os.path.normpath(os.path.join(root, git.name(path))) for path in request.paths)
        plan = Plan(list(filter(os.path.lexists, paths)), settings)
        added = set()

        def write(path: str, old: bytes | None, new: bytes) -> None:
            replace_file(path, old, new)
            added.update([Git(root).name(path)] if old is None else [])

        run = Run(Worker(Mode.APPLY), write, request.processes)
        run.go(plan.jobs)
        names = b"".join(os.fsencode(Git(root).name(change.job.path)) + b"\0" for change in run.changes)
        there(*_WHOLE, "update-index", "--add", "--remove", "-z", "--stdin", given=names)
        return PortedTree(there.line(*_WHOLE, "write-tree"), frozenset(added))
