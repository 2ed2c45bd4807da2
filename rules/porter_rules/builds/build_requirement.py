"""The runtime as a requirement of the build itself."""

import ast
import os
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import imports
from .._facts.targets import RUNTIME_TARGETS
from ._pyproject import REMEDY, RUNTIME, beside, build_requires, lists_runtime


@python_rule(
    "build-requirement", targets=RUNTIME_TARGETS, triggers=[RUNTIME, "setup("], nodes=[ast.Module], safety=Safety.MANUAL
)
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
    runtime = file.options.runtime_module
    site = next((each for each in file.walk(node) if imports(each, runtime)), None)
    if site is None:
        return
    if runtime != RUNTIME:
        remedy = "put its folder on `sys.path` here, and see that the packages above it import without the extension"
        yield file.report(site, f"setup.py needs `{runtime}` before the project is built", remedy)
        return
    requires = build_requires(beside(file, "pyproject.toml"))
    # With unsafe fixes on, `build-system-requires` is adding it in this same run.
    if not requires or not (lists_runtime(requires) or file.options.unsafe_fixes):
        yield file.report(site, "setup.py needs porter-runtime, which an isolated build lacks", REMEDY)
