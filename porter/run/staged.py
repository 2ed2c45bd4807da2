"""In a git hook: the files that ported code needs, and that the commit would lack."""

import os
from collections.abc import Iterator, Mapping, Sequence

from ..core.files.git import Git, GitError
from ..core.files.paths import is_inside, nearest, parents
from ..core.options import Options
from ..core.profile import profile
from .plan import Job


def is_in_hook() -> bool:
    """git names the index of the commit to its hooks, and pre-commit says when it runs them without one."""
    return "GIT_INDEX_FILE" in os.environ or "PRE_COMMIT" in os.environ


def unstaged(generated: Mapping[str, str], jobs: Sequence[Job]) -> Iterator[tuple[str, str]]:
    """Of the generated files, each with its rule, those that are not staged as they are. Likewise a runtime's copy."""
    modules = {job.options.runtime_module for job in jobs if job.language == "python"} - {Options().runtime_module}
    root = nearest(os.getcwd(), ".git")
    if root is None or not (generated or modules):
        return
    git = Git(root)
    names = [git.name(path) for path in generated if nearest(os.path.dirname(path), ".git") == root]
    # What git ignores counts only where the run's files would import it, and not in a `build` or a `.venv`.
    homes = {at for job in jobs for at in parents(os.path.dirname(job.path)) if is_inside(at, root)}
    beside = (os.path.join(home, base, *each.split(".")) for home in homes for base in ("", "src") for each in modules)
    imported = [git.name(path) for path in beside if os.path.isdir(path) and nearest(path, ".git") == root]
    try:
        behind = git.paths("ls-files", "--others", "--modified", "--", *names) if names else []
        changed = git.paths("ls-files", "--others", "--modified", "--exclude-standard") if modules else []
        changed += git.paths("ls-files", "--others", "--", *imported) if imported else []
    except GitError:
        return
    yield from ((path, generated[path]) for path in dict.fromkeys(behind) if path in generated)
    for module in sorted(modules):
        folder = os.path.join(os.sep, *module.split("."), "")
        copies = {path[: path.index(folder) + len(folder) - 1] for path in changed if _is_module_in(path, folder)}
        yield from ((copy, profile().runtime_rule) for copy in sorted(copies))


def _is_module_in(path: str, folder: str) -> bool:
    return folder in path and path.endswith(".py")
