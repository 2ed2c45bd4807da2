"""Where the paths start that a service lays over a checkout."""

import os

from ...core.files.paths import is_inside, nearest
from ...run.run import Run


def top_of(run: Run) -> str:
    """The top of the checkout that holds the run's files, wherever the step runs."""
    named = {finding.path for finding in run.remaining} | {problem.path for problem in run.errors}
    paths = [os.path.abspath(path) for path in named if path]
    # A path beyond the checkout, such as one that is missing, must not move the others.
    here = nearest(os.getcwd(), ".git")
    paths = [path for path in paths if here and is_inside(path, here)] or paths
    folder = os.path.commonpath(paths) if paths else os.getcwd()
    workspace = os.path.realpath(variable) if (variable := os.environ.get("GITHUB_WORKSPACE")) else None
    if workspace and not is_inside(folder, workspace):
        workspace = None
    if workspace and os.path.exists(os.path.join(workspace, ".git")):
        return workspace
    # From the current folder first, or else findings that all lie in a submodule would start there.
    for top in (here, nearest(folder, ".git")):
        if top and is_inside(folder, top) and is_inside(top, workspace or top):
            return top
    return workspace or os.getcwd()
