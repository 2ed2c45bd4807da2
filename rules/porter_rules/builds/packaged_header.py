"""Packages that ship their CUDA sources for a JIT build."""

import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, SourceFile, python_rule, text_rule

_TARGETS = ("portable", "rocm")
_SECTION = rb"(?m)^\[[\w.]*\.package[-_]data\]((?:.*\n(?!\[))*.*)"


@python_rule("packaged-header", targets=_TARGETS, triggers=["package_data"], nodes=[ast.keyword], safety=Safety.MANUAL)
def packaged_header(node: ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports `package_data` that ships CUDA sources without the portable header that they come to include.

    The wheel would install, and its JIT build would then fail, on NVIDIA too.

    Reported (`setup.py`):

    ```python
    setup(name="ops", package_data={"ops": ["csrc/*.cu", "csrc/*.cpp"]})
    ```
    """
    if node.arg == "package_data":
        yield from _check(file, *file.span(node.value))


@text_rule(
    "packaged-header-config",
    languages=["requirements"],
    targets=_TARGETS,
    triggers=["package-data", "package_data"],
    safety=Safety.MANUAL,
)
def packaged_header_config(file: SourceFile) -> Iterator[Finding]:
    """Reports what `packaged-header` does, in `pyproject.toml` and `setup.cfg`.

    Reported:

    ```toml
    [tool.setuptools.package-data]
    ops = ["csrc/*.cu"]
    ```
    """
    for section in re.finditer(_SECTION, file.data):
        yield from _check(file, *section.span(1))


def _check(file: SourceFile, start: int, end: int) -> Iterator[Finding]:
    source = re.compile(rb"[\w*/.-]+\.cuh?\b").search(file.data, start, end)
    if source and not re.search(rb"(?:\*|porter_gpu)\.h\b|\*\.\*|/\*(?![\w.*/])", file.data[start:end]):
        message = "the package ships its CUDA sources, but not the `porter_gpu.h` that ported ones include"
        yield file.report(source, message, "add `*.h` for each folder that holds one")
