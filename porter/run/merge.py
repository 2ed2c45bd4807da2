"""`porter merge`: a three-way merge of ported trees, so that only what people changed can conflict.

A filter for single files would not do: a decision spans files, and the generated header is made from all of them.
"""

import os
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from ..core.errors import UsageError
from ..core.files.git import Git, GitError
from ..core.files.paths import is_inside, shown
from ..core.files.write import replace_file, uninterrupted
from ..core.findings import Finding
from ..engine.history import is_wanted
from ..engine.passes import Mode
from .plan import Job, Plan
from .run import Run
from .settings import SettingsFinder
from .since import Since
from .trees import Request, ported_tree
from .work import Worker

_UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
}


class Merge:
    """One revision, on its way into a clean work tree. Raises `UsageError` if it cannot start."""

    def __init__(self, git: Git, revision: str, request: Request) -> None:
        self._git = git
        self._here = git._replace(start=os.getcwd())
        self._revision = revision
        self._request = request
        for path in request.paths:
            if not is_inside(path, git.root) or not os.path.lexists(path):
                raise UsageError(f"{path}: no such file or folder in this repository")
        self._theirs = self._commit(revision, f"git knows no revision `{revision}`; fetch it first")
        self._ours = self._commit("HEAD", "this branch has no commit yet")
        self._require_clean()
        self._hidden = self._hidden_files()
        if not git.holds("merge-base", self._ours, self._theirs):
            raise UsageError(f"`{revision}` has no history in common with this branch; deepen a shallow clone first")
        self._bases = git.line("merge-base", "--all", self._ours, self._theirs).split()
        self._require_room()
        self._settings = SettingsFinder(request.overrides, plugins=request.plugins)
        self.steps = len(self._bases) + 3
        self._jobs: list[Job] = []
        self.conflicts: list[str] = []
        self.run = Run(Worker(Mode.APPLY), replace_file, request.processes)
        """The port of the merged files."""

    @property
    def is_needless(self) -> bool:
        """Whether this branch holds the revision already."""
        return self._theirs in self._bases

    def make(self, tick: Callable[[], None]) -> None:
        """Leave a merge in progress, as `git merge --no-commit` does. If that fails, all is as it was."""
        git, trees = self._git, {}
        # The settings are read now, so that the merged files cannot change them or bring plugins of their own.
        Plan(self._request.paths, self._settings)
        self._settings.freeze()
        for commit in dict.fromkeys([self._ours, *self._bases, self._theirs]):
            trees[commit] = ported_tree(git, commit, self._request)
            tick()
        ours, theirs = trees[self._ours].name, trees[self._theirs].name
        bases = [trees[base].name for base in self._bases]
        self._require_clean()
        try:
            # Cut short, these steps would leave a merge that can be committed, and that lacks upstream's changes.
            with uninterrupted():
                # This strategy changes no file, and leaves all that `git commit` and `git merge --abort` go by.
                git("merge", "--quiet", "--strategy=ours", "--no-ff", "--no-commit", "--end-of-options", self._revision)
                git("read-tree", "-m", "-u", self._ours, ours)
                labelled = self._here._replace(
                    variables={f"GITHEAD_{ours}": "HEAD", f"GITHEAD_{theirs}": self._revision}
                )
                labelled.holds("merge-recursive", *bases, "--", ours, theirs)
                for path in self._unmerged():
                    self._resolve(path, trees[self._theirs].added | trees[self._bases[0]].added)
            self.conflicts = self._unmerged()
            self._port_result()
            tick()
        except BaseException:
            with uninterrupted(), suppress(GitError):
                git("merge", "--abort")
            raise

    def new_findings(self) -> list[Finding]:
        """What is left to do on the lines that the merge changed."""
        jobs = Since(self._ours, [self._git.root]).narrow(self._jobs)
        options = {shown(job.path, os.getcwd()): job.options for job in jobs}
        return [each for each in self.run.remaining if each.path in options and is_wanted(each, options[each.path])]

    def _commit(self, revision: str, otherwise: str) -> str:
        if commit := self._git.commit(revision):
            return commit
        raise UsageError(otherwise)

    def _require_clean(self) -> None:
        git = self._git
        home = os.path.join(git.root, git.line("rev-parse", "--git-dir"))
        for name, what in _UNDER_WAY.items():
            if os.path.exists(os.path.join(home, name)):
                raise UsageError(f"{what} is under way; finish or abort it first")
        if changed := git("status", "--porcelain", "-z", "--untracked-files=no", "--ignore-submodules=dirty"):
            first = os.fsdecode(changed[3:].partition(b"\0")[0])
            raise UsageError(f"the work tree has changes, such as to {first}; commit or stash them first")

    def _require_room(self) -> None:
        """git would replace an untracked file that it ignores, and an abort would not bring it back."""
        git = self._git
        brought = git.paths("diff-tree", "-r", "--name-only", "--diff-filter=d", self._bases[0], self._theirs)
        names = [git.name(path) for path in set(brought).difference(git.paths("ls-files")) if os.path.isfile(path)]
        if names and (untracked := git.paths("ls-files", "--others", "--", *names)):
            raise UsageError(f"the merge would replace the untracked file {git.name(untracked[0])}; move it first")

    def _hidden_files(self) -> set[str]:
        """The tracked files whose changes git has been told to overlook. They may hold what is not to be committed."""
        rows = os.fsdecode(self._git("ls-files", "-v", "-z")).split("\0")[:-1]
        paths = {os.path.normpath(os.path.join(self._git.root, row[2:])) for row in rows if row[0] != "H"}
        if absent := [path for path in paths if not os.path.lexists(path)]:
            name = self._git.name(min(absent))
            raise UsageError(
                f"a port needs every file, and this checkout lacks {name}; try `git sparse-checkout disable`"
            )
        return paths

    def _unmerged(self) -> list[str]:
        return list(dict.fromkeys(self._git.paths("diff-files", "--name-only", "--diff-filter=U")))

    def _resolve(self, path: str, generated: Collection[str]) -> None:
        """Settle a conflict that the port made, and leave any other."""
        if os.path.islink(path) or not os.path.isfile(path) or len(self._bases) > 1:
            return
        git, name = self._git, self._git.name(path)
        base, ours, theirs = (self._blob(commit, name) for commit in (self._bases[0], self._ours, self._theirs))
        if base == theirs and (base is not None or name in generated):
            # Upstream's people left the file alone, and the last port brings it up to date.
            merged = ours
        elif base is None or ours is None or theirs is None or not (merged := _merged(git, name, base, ours, theirs)):
            return
        if merged is None:
            self._here("--literal-pathspecs", "rm", "--quiet", "--force", "--", path)
            return
        blob = os.fsdecode(git("hash-object", "-w", "--stdin", given=merged)).strip()
        mode = "100755" if os.stat(path).st_mode & 0o100 else "100644"
        git("update-index", "--add", "--cacheinfo", mode, blob, name)
        git("checkout-index", "--force", "-u", "--", name)

    def _blob(self, commit: str, name: str) -> bytes | None:
        with suppress(GitError):
            return self._git("cat-file", "blob", f"{commit}:{name}")
        return None

    def _port_result(self) -> None:
        """Each side's port has not seen the other's changes. This one does, and writes the generated files anew."""
        git, request = self._git, self._request
        tracked = set(git.paths("ls-files")).difference(self.conflicts, self._hidden)
        marked = list(filter(_has_markers, self.conflicts))
        plan = Plan(list(filter(os.path.lexists, request.paths)), self._settings, in_place=True)
        self.run.warnings += plan.warnings
        self._jobs = [job for job in plan.jobs if job.path in tracked]
        try:
            self.run.go(self._jobs)
        finally:
            with uninterrupted():
                # Where both sides had committed a generated file, it has now been written anew.
                settled = [path for path in marked if path in self.run.wanted and not _has_markers(path)]
                self.conflicts = [path for path in self.conflicts if path not in settled]
                git.stage({change.job.path for change in self.run.changes}.difference(self.conflicts, self._hidden))


def _has_markers(path: str) -> bool:
    return os.path.isfile(path) and b"\n>>>>>>> " in Path(path).read_bytes()


def _merged(git: Git, name: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """A merge of the files as people left them. It can be clean where an added import stands beside a hand edit."""
    # An attribute may give the file a driver of its own, or none, and then the conflict stands.
    if git("check-attr", "-z", "merge", "--", name).split(b"\0")[2] not in (b"unspecified", b"set", b"text"):
        return None
    with tempfile.TemporaryDirectory() as scratch, suppress(GitError):
        paths = [Path(scratch, side) for side in ("ours", "base", "theirs")]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            path.write_bytes(content)
        return git("merge-file", "--stdout", *map(str, paths))
    return None
