"""Runs git in a work tree."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..errors import UsageError
from .paths import nearest

_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX")
"""git sets these for a hook, and they would send a call in any other repository to the hook's."""


class GitError(UsageError):
    """git failed, or could not be run."""

    def __init__(self, cause: str, status: int = 128) -> None:
        super().__init__(f"git failed: {cause}")
        self.cause = cause
        self.status = status


class Git(NamedTuple):
    """git in the work tree whose top is `root`, with `variables` added to its environment."""

    root: str
    variables: Mapping[str, str] = {}
    start: str = ""
    """The folder that it starts in, if not the top. git removes a folder that it has emptied, but not this one."""

    def __call__(self, *arguments: str, given: bytes = b"") -> bytes:
        """The output of a command that gets `given` as its input."""
        import subprocess

        is_own = self.root == nearest(os.getcwd(), ".git")
        kept = {k: v for k, v in os.environ.items() if k not in _OF_A_HOOK or (is_own and k == "GIT_INDEX_FILE")}
        environment = {**kept, "GIT_CEILING_DIRECTORIES": os.path.dirname(self.root), **self.variables}
        # A file system monitor is a program that the repository names, and even a listing would start it.
        command = ["git", "-c", "core.fsmonitor=", *arguments]
        folder = self.start or self.root
        try:
            done = subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True)
        except OSError as error:
            raise GitError(f"it cannot be run: {error.strerror}") from error
        if done.returncode:
            raise GitError(" ".join(done.stderr.decode(errors="replace").split()), done.returncode)
        return done.stdout

    def line(self, *arguments: str) -> str:
        """The output of a command as text, such as an object's name."""
        return os.fsdecode(self(*arguments)).strip()

    def holds(self, *arguments: str) -> bool:
        """Whether a command that answers with its status says yes."""
        return self._answer(*arguments) is not None

    def _answer(self, *arguments: str) -> bytes | None:
        """The output of such a command, or None for no."""
        try:
            return self(*arguments)
        except GitError as error:
            if error.status != 1:
                raise
            return None

    def commit(self, revision: str) -> str | None:
        """The commit that a revision names."""
        found = self._answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return None if found is None else os.fsdecode(found).strip()

    def paths(self, command: str, *arguments: str) -> list[str]:
        """The absolute paths that a command lists. Those among its arguments are names, and not patterns."""
        names = os.fsdecode(self("--literal-pathspecs", command, "-z", *arguments)).split("\0")[:-1]
        return [os.path.normpath(os.path.join(self.root, name)) for name in names]

    def name(self, path: str) -> str:
        """What git calls an absolute path."""
        return os.path.relpath(path, self.root).replace(os.sep, "/")

    def stage(self, paths: Iterable[str]) -> None:
        """Put files in the index as they now are, whatever `.gitignore` says."""
        names = b"".join(os.fsencode(self.name(path)) + b"\0" for path in paths)
        self("update-index", "--add", "--remove", "-z", "--stdin", given=names)


def is_linked_work_tree(folder: str) -> bool:
    """Whether `git worktree add` made the folder. A submodule has a `.git` file too, but a repository of its own."""
    try:
        with open(os.path.join(folder, ".git"), "rb") as stream:
            home = os.fsdecode(stream.readline(8192).removeprefix(b"gitdir:").strip())
    except OSError:
        return False
    return os.path.exists(os.path.join(folder, home, "commondir"))
