"""A project that supports a Python or a torch which is too old for its ported code."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from porter.rule import FileError, Finding, PythonFile, Safety, manifests, python_rule

from .._analysis.syntax import imports
from .._facts.accelerator import CALLS, GUARD, OLDEST
from .._facts.runtime import tables
from .._facts.targets import ALL_TARGETS, target_of

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt", "environment.yml", "environment.yaml")
_PROJECTS = {"python": "Python", "pytorch": "torch", "torch": "torch"}
_SINCE = {f"torch.{twin.path}": twin.since for twin in (*CALLS.values(), GUARD)}

Supported = dict[str, list[tuple[str, str]]]
"""For Python and for torch, each manifest with the versions that it allows."""


@python_rule(
    "old-version",
    targets=ALL_TARGETS,
    triggers=["porter_runtime", " as prt", "torch.accelerator"],
    nodes=[ast.Import, ast.ImportFrom, ast.Attribute],
    safety=Safety.MANUAL,
)
def old_version(node: ast.Import | ast.ImportFrom | ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Reports a project that says it supports an older Python or torch than its ported code needs.

    The runtime needs Python 3.10, on CUDA too, and torch 2.5 on every backend but CUDA and Paddle. What `--target
    accelerator` writes needs torch 2.7 to 2.10. Porter reads the `pyproject.toml`, `setup.cfg`, `setup.py`,
    `requirements.txt` and `environment.yml` at the project's root. A run shows each limit once.

    Given (`pyproject.toml`):
    ```toml
    [project]
    requires-python = ">=3.8"
    ```
    Reported:
    ```python
    import porter_runtime as prt
    ```
    """
    target = target_of(file)
    needs: list[tuple[str, tuple[int, ...], str, str]]
    if target.uses_runtime and not isinstance(node, ast.Attribute) and imports(node, file.options.runtime_module):
        needs = [("Python", tables.OLDEST_PYTHON, "the runtime needs", "")]
        if target.plugins:
            needs.append(("torch", tables.OLDEST_TORCH, "off CUDA the runtime needs", " for those backends"))
    elif not target.uses_runtime and isinstance(node, ast.Attribute) and file.resolve(node) == "torch.accelerator":
        since = _SINCE.get(file.resolve(file.parent(node) or node) or "", OLDEST)
        needs = [("torch", tables.series(since), "this use of `torch.accelerator` needs", "")]
    else:
        return
    supported = file.project.memo(__name__, lambda: _supported(file)) if not file.options.at_import else {}
    for project, oldest, cause, where in needs:
        for manifest, versions in supported.get(project, ()):
            if _allows_older(versions, oldest):
                version = tables.dotted(oldest)
                message = f"{cause} {project} {version}, and {manifest} allows `{versions}`"
                yield file.report(node, message, f"require {project} `>={version}`{where}").once_for(message)
                break


def _supported(file: PythonFile) -> Supported:
    found: Supported = {}
    for name in _MANIFESTS:
        # Most name no old version, and are spared their parser.
        if re.search(
            rb"(?i)(?:python|torch)\S*\s*\W+(?:version\W+)?(?:3\.\d\b|[012]\b|3\b(?!\.))",
            file.project.read(name) or b"",
        ):
            with suppress(FileError):
                for project, versions in _of_setup(file) if name == "setup.py" else _of_manifest(file, name):
                    found.setdefault(_PROJECTS[project], []).append((name, versions))
    return found


def _of_manifest(file: PythonFile, name: str) -> Iterator[tuple[str, str]]:
    needed: list[tuple[str, str]] = []
    optional: list[tuple[str, str]] = []
    for entry in manifests.entries(file.project.read(name) or b"", name):
        match entry.keys:
            case ("project", "requires-python") | ("options", "python_requires"):
                yield "python", entry.text
            case ("tool", "poetry" | "pixi", "dependencies", key, *rest) if key in _PROJECTS:
                yield from [(key, entry.text)] if rest in ([], ["version"]) else ()
            case () | ("dependencies", *_) | ("project", "dependencies", *_) | ("options", "install_requires"):
                needed += _of_requirement(entry.text.rpartition("::")[2])
            case ("project", "optional-dependencies", *_):
                optional += _of_requirement(entry.text)
    # An extra cannot lower what the project itself needs.
    yield from needed if any(versions for _, versions in needed) else optional


def _of_setup(file: PythonFile) -> Iterator[tuple[str, str]]:
    setup = file.open(os.path.join(file.project.root, "setup.py"))
    for node in setup.walk(setup.tree) if setup else ():
        if setup and isinstance(node, ast.Constant) and isinstance(node.value, str):
            holder = setup.parent(node)
            names = (getattr(holder, "arg", None), *map(setup.text, getattr(holder, "targets", ())))
            if any("python" in str(name).lower() and "require" in str(name).lower() for name in names):
                yield "python", node.value
            elif re.match(r"torch(\[.*\])?[ (]*[<>=!~]+ *\d", node.value):
                yield from _of_requirement(node.value)


def _of_requirement(text: str) -> Iterator[tuple[str, str]]:
    wanted = manifests.requirement(text) if text.lower().startswith(tuple(_PROJECTS)) else None
    if wanted and wanted.project in _PROJECTS and "://" not in wanted.version:
        yield wanted.project, wanted.version.partition(";")[0].strip()


def _allows_older(versions: str, oldest: tuple[int, ...]) -> bool:
    """Whether the lowest version that it names is older. pip's, Poetry's and conda's operators all count."""
    clauses = re.findall(r"(?:^|[,|\s])([<>=!~^]*)\s*(\d[\d.]*)", versions)
    lows = [tables.series(version) for operator, version in clauses if not operator.startswith(("<", "!"))]
    highs = [tables.series(version) for operator, version in clauses if operator.startswith("<")]
    lowest = (min if "|" in versions else max)(lows, default=None)
    return any(high <= oldest for high in highs) if lowest is None else lowest < oldest
