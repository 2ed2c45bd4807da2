"""The runtime as a requirement of the build itself."""

import ast
import os
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS
from ._pyproject import REMEDY, RUNTIME, beside, build_requires, lists_runtime


@python_rule("build-requirement", targets=RUNTIME_TARGETS, triggers=[RUNTIME], nodes=[ast.Module], safety=Safety.MANUAL)
def build_requirement(node: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports a `setup.py` that imports the runtime, until `pyproject.toml` lists it as a build requirement.

    pip builds in a fresh environment that holds only `build-system.requires`, so the import would fail there.

    Reported (`setup.py`):

    ```python
    from porter_runtime.build import BuildExtension, CUDAExtension
    ```

    A project that is always built with `--no-build-isolation` can ignore this rule.
    """
    if os.path.basename(file.path) != "setup.py":
        return
    requires = build_requires(beside(file, "pyproject.toml"))
    # With unsafe fixes on, `build-system-requires` is adding it in this same run.
    if requires and (lists_runtime(requires) or file.options.unsafe_fixes):
        return
    for each in file.walk(node):
        modules = [alias.name for alias in each.names] if isinstance(each, ast.Import) else []
        modules += [each.module or ""] if isinstance(each, ast.ImportFrom) else []
        if any(module.partition(".")[0] == RUNTIME for module in modules):
            yield file.report(each, "setup.py needs porter-runtime, which an isolated build lacks", REMEDY)
            return
