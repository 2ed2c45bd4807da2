"""NVIDIA's programs and folders in Python code."""

import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import identifier, string_text
from .._analysis.vendor_branches import is_vendor_specific
from .._facts.cuda import HOME
from .._facts.targets import ALL_TARGETS, target_of
from ._tools import TOOL, TOOLS, tool, toolkit

# `ncu` is part of too many words, and `cuda` is on too many lines, to be searched for bare.
_TRIGGERS = (
    *(name for name in TOOLS if name != "ncu" and not name.startswith("nvidia-")),
    *("nvidia-", '"ncu', "'ncu", "/ncu", "which ncu", "/cuda"),
)
_TAKES_PROGRAM = r"which|find_executable|join|joinpath|Path|system|popen|Popen|run|call|check_\w+|get\w*output|getenv"


@python_rule(
    "cuda-tool", targets=ALL_TARGETS, triggers=_TRIGGERS, nodes=[ast.Constant, ast.JoinedStr], safety=Safety.MANUAL
)
def cuda_tool(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Reports Python code that runs nvcc, nvidia-smi or another of NVIDIA's programs, or names the toolkit's folder.

    A `setup.py` often reads CUDA's version this way. On MUSA `prt.build.CUDA_HOME` is the MUSA SDK, which has no nvcc.

    Reported:

    ```python
    import subprocess

    version = subprocess.check_output([home + "/bin/nvcc", "-V"])
    ```

    Prose, and `"nvcc"` as a key of `extra_compile_args`, are not reported.
    """
    text = string_text(node, "{}")
    if isinstance(file.parent(node), ast.Expr):
        return

    match = re.match(rf"(?:which )?{TOOL}(?=$| +(?:[-{{|>%]|\S+\.cu\b|\w+ -|(?:profile|topo|dmon)\b))", text)
    if match and (match[0] != match[1] or match.end() < len(text) or _is_run(file, node)):
        finding = tool(file, node, match[1])
    elif re.match(rf"(?:-[IL]|-Wl,-rpath,)?{HOME}\S*$", text):
        finding = toolkit(file, node, "`prt.build.CUDA_HOME`" if target_of(file).uses_runtime else "a setting")
    else:
        return
    if not is_vendor_specific(file, node):
        yield finding


def _is_run(file: PythonFile, node: ast.expr) -> bool:
    """Whether a program's bare name stands where a program does, and not as a key or a label."""
    parent = file.parent(node)
    if isinstance(parent, ast.List | ast.Tuple):
        is_searched = isinstance(file.parent(parent), ast.For | ast.comprehension | ast.Compare | ast.Subscript)
        return parent.elts[0] is node and not is_searched and "cxx" not in file.text(parent)
    if isinstance(parent, ast.Call):
        callee = identifier(parent.func)
        return bool(re.fullmatch(_TAKES_PROGRAM, callee)) or (callee == "get" and node not in parent.args[:1])
    return isinstance(parent, ast.BinOp | ast.BoolOp | ast.Assign | ast.AnnAssign | ast.Return | ast.arguments)
