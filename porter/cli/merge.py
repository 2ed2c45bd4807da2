"""`porter merge`."""

import os
import sys
from argparse import Namespace

from ..core.errors import UsageError
from ..core.files.git import Git, GitError
from ..core.files.paths import nearest, shown
from ..output.wording import plural
from ..run.merge import Merge
from ..run.trees import Request
from . import CLEAN, FINDINGS
from .arguments import overrides
from .streams import output_for


def merge(arguments: Namespace) -> int:
    """Merge a revision, and commit unless there are conflicts."""
    root = nearest(os.getcwd(), ".git")
    if root is None:
        raise UsageError("the current folder is not in a git repository")
    git, revision, status = Git(root), arguments.revision, output_for(sys.stderr)
    paths = [os.path.realpath(path) for path in arguments.paths or [root]]
    work = Merge(git, revision, Request(paths, overrides(arguments), not arguments.no_plugins, arguments.jobs))
    if work.is_needless:
        status.line("Already up to date.", "bold")
        return CLEAN
    with status.progress(work.steps) as tick:
        work.make(tick)

    brought = work.new_findings()
    output_for(sys.stdout).findings(brought)
    sys.stdout.flush()
    status.problems([*work.run.warnings, *work.run.errors], [])
    if brought:
        status.line(f"The merge brings {plural(len(brought), 'finding')}, which Porter does not fix by itself.")
    if work.conflicts:
        for path in work.conflicts:
            status.line(f"conflict: {shown(path, os.getcwd())}", "red")
        status.line(f"Merged {revision}, with conflicts in {plural(len(work.conflicts), 'file')}.", "bold")
        status.line("Resolve them, run `porter apply`, then `git add` and `git commit`. `git merge --abort` goes back.")
        return FINDINGS
    if arguments.no_commit:
        status.line(f"Merged {revision}. `git commit` concludes, and `git merge --abort` goes back.", "bold")
        return CLEAN
    try:
        git("commit", "--quiet", "--no-edit", "--cleanup=strip")
    except GitError as error:
        status.line(f"Merged {revision} with no conflict, but git did not commit: {error.cause}", "bold")
        status.line("`git commit` concludes, and `git merge --abort` goes back.")
        return FINDINGS
    status.line(f"Merged {revision} with no conflict, as {git.line('rev-parse', '--short', 'HEAD')}.", "bold")
    return CLEAN
