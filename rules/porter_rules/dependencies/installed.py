"""Installed packages that assume CUDA."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.modules import is_own_package
from .._analysis.syntax import imported_names
from .._facts.libraries import NOT_PORTED
from .._facts.packages import by_module
from .._facts.targets import targets

_SITE = rb"""(?m)^[^#\n>]*?(?:torch\.cuda\.|\.cuda\(|\.is_cuda\b|["']cuda["':]|["']nccl["'])"""


@python_rule(
    "cuda-dependency",
    targets=targets(lambda target: target.plugins or target.framework != "torch"),
    triggers=["import"],
    nodes=[ast.Import, ast.ImportFrom],
    safety=Safety.MANUAL,
)
def cuda_dependency(node: ast.Import | ast.ImportFrom, file: PythonFile) -> Iterator[Finding]:
    """Reports each installed package that the project imports and that assumes CUDA. It runs with `--dependencies`.

    The package is read, and not imported. A port of the project does not reach it, but `porter run` does.
    """
    for package in dict.fromkeys(name.partition(".")[0] for name in imported_names(node)):
        if not package or package in sys.stdlib_module_names or package in NOT_PORTED or by_module(package):
            continue
        if not is_own_package(file, package) and not file.is_for_typing(node) and any(found := _count(package)):
            message = f"the installed `{package}` assumes CUDA on {found[0]:,} line(s) in {found[1]:,} file(s)"
            remedy = "start the program with `porter run`, which ports it as it is imported"
            yield file.report(node, message, remedy).once_for(f"installed {package}")


@cache
def _count(package: str) -> tuple[int, int]:
    counts = []
    with suppress(ImportError, ValueError, OSError):
        spec = find_spec(package)
        folders = spec.submodule_search_locations or () if spec else ()
        paths = [path for folder in folders for path in Path(folder).rglob("*.py")]
        single = [Path(spec.origin)] if spec and spec.origin and spec.origin.endswith(".py") else []
        sources = [path.read_bytes() for path in paths or single]
        if any(b"torch" in data for data in sources):
            counts = [len(re.findall(_SITE, data)) for data in sources if b"cuda" in data or b"nccl" in data]
    return sum(counts), sum(map(bool, counts))
