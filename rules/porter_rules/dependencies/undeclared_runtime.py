"""Code that imports the runtime, in a project that would be installed without it."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from porter.rule import FileError, Finding, Project, PythonFile, Safety, manifests, python_rule

from .._analysis.modules import is_own_package, vendored_copy
from .._analysis.syntax import imports
from .._facts.targets import RUNTIME_TARGETS

_RUNTIME = "porter_runtime"
# By its name, or as a wheel, a folder or a repository.
_MENTION = rb"(?im)^[^#\r\n]*(?:\bporter[-_./]runtime\b|#subdirectory=runtime\b)"
_IN_SETUP_PY = rb"""(?im)^[^#\r\n]*["']porter[-_.]runtime(?![\w.])"""
_IN_PLACE = rb"""(?m)install_requires\s*=\s*\[\s*["']|^install_requires\s*=\s*$"""
_LISTS = (("project", "dependencies"), ("project", "optional-dependencies"), ("tool", "poetry", "dependencies"))
_OTHERS = {
    "setup.py": rb"\bsetup\s*\(",
    "setup.cfg": rb"(?m)^install_requires",
    **dict.fromkeys(("requirements.txt", "requirements.in", "environment.yml", "environment.yaml"), rb"\S"),
}
_REMEDY = (
    "copy it into your package with `porter vendor DIR`, and add the setting that this prints; or, since it is not on "
    "PyPI, require `porter-runtime @ git+URL#subdirectory=runtime`, with the URL of Porter's repository"
)


@python_rule(
    "undeclared-runtime",
    targets=RUNTIME_TARGETS,
    triggers=[_RUNTIME, " as prt"],
    nodes=[ast.Import, ast.ImportFrom],
    safety=Safety.MANUAL,
)
def undeclared_runtime(node: ast.Import | ast.ImportFrom, file: PythonFile) -> Iterator[Finding]:
    """Reports an import of the runtime, until the project declares that dependency or holds a copy.

    A fresh install would fail on that import, on NVIDIA too. Porter does not add the requirement, since porter-runtime
    is not on PyPI and its bare name could fetch a stranger's package. A project that lists no dependencies anywhere,
    such as a folder of scripts, is not reported. If yours gets the runtime by other means, ignore this rule.

    Given (`pyproject.toml`):
    ```toml
    [project]
    name = "tool"
    dependencies = ["torch"]
    ```
    Reported:
    ```python
    import porter_runtime as prt
    ```
    """
    runtime, project = file.options.runtime_module, file.project
    # What setup.py itself imports is a requirement of the build.
    if file.options.at_import or not imports(node, runtime) or os.path.basename(file.path) == "setup.py":
        return
    if runtime != _RUNTIME:
        if "." in runtime and is_own_package(file, runtime) and not _is_copied(file):
            message = f"the code imports `{runtime}`, and the project has no such copy of the runtime"
            remedy = "make it with `porter vendor DIR`, or correct the `runtime-module` setting"
            yield file.report(node, message, remedy, blocker=True).once_for(f"{project.root} {message}")
    elif (manifest := _lacking(project, os.path.dirname(file.path))) and not _is_copied(file):
        message = f"ported code imports porter-runtime, which `{manifest}` does not declare, so a fresh install fails"
        yield file.report(node, message, _REMEDY).once_for(f"{project.root} {message}")


def _is_copied(file: PythonFile) -> bool:
    def search() -> bool:
        stem = os.path.join(os.sep, *file.options.runtime_module.split("."))
        ends = (f"{stem}.py", os.path.join(stem, "__init__.py"))
        return bool(vendored_copy(file)) or any(path.endswith(ends) for path in file.project.files("python"))

    return file.project.memo((_is_copied, file.options.runtime_module), search)


def _lacking(project: Project, folder: str) -> str | None:
    """The nearest file that lists the dependencies of a folder's code, unless it or one above has the runtime."""
    lacking = None
    while True:
        name, is_declared = project.memo((_manifest, folder), partial(_manifest, project, folder))
        if is_declared:
            return None
        lacking = lacking or (name and os.path.relpath(os.path.join(folder, name), project.root).replace(os.sep, "/"))
        if len(folder) <= len(project.root):
            return lacking
        folder = os.path.dirname(folder)


def _manifest(project: Project, folder: str) -> tuple[str | None, bool]:
    """The file in a folder that lists dependencies, and whether they hold the runtime."""
    toml = project.read(os.path.join(folder, "pyproject.toml")) or b""
    is_package = re.search(rb"(?ms)^[ \t]*\[(?:project|tool\.poetry)[].].*?=", toml) is not None
    if is_package and _declares(toml):
        return "pyproject.toml", True
    contents = {name: project.read(os.path.join(folder, name)) or b"" for name in _OTHERS}
    present = [name for name, sign in _OTHERS.items() if re.search(sign, contents[name])]
    is_dynamic = re.search(rb"""(?m)^[ \t]*dynamic\s*=[^]]*["']dependencies""", toml)
    if is_package and not is_dynamic and (re.search(rb"\bdependencies\s*[]=]", toml) or not present):
        return "pyproject.toml", False
    if not (present or is_package):
        return None, False
    # Where the list is not in place, a build or a person reads it from one of the requirement files.
    if re.search(_IN_PLACE, contents["setup.py"] + b"\n" + contents["setup.cfg"]):
        lists = [contents["setup.cfg"]]
    else:
        paths = (path for path in project.files("requirements") if path.startswith(os.path.join(folder, "")))
        lists = [project.read(path) or b"" for path in paths if not path.endswith(".toml")]
    is_declared = re.search(_IN_SETUP_PY, contents["setup.py"]) or any(re.search(_MENTION, each) for each in lists)
    return next(iter(present), "pyproject.toml"), bool(is_declared)


def _declares(toml: bytes) -> bool:
    with suppress(FileError):
        entries = manifests.entries(toml, "pyproject.toml") if re.search(_MENTION, toml) else []
        listed = (each for each in entries if any(each.keys[: len(table)] == table for table in _LISTS))
        # Poetry has the names as keys.
        return any(re.search(_MENTION, "\n".join((*each.keys, each.text)).encode()) for each in listed)
    return False
