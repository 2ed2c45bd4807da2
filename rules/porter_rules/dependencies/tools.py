"""NVIDIA's programs and folders in Python code."""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_reached_as_cuda
from .._analysis.syntax import identifier, string_text
from .._analysis.values import arrivals, is_only_shown
from .._analysis.vendor_branches import is_vendor_specific
from .._facts.cuda import HOME
from .._facts.targets import ALL_TARGETS, target_of
from ._commands import OPTION, calls
from ._tools import TOOL, TOOLS, tool, toolkit

# `ncu` is part of too many words, and `cuda` is on too many lines, to be searched for bare.
_TRIGGERS = (
    *(name for name in TOOLS if name != "ncu" and not name.startswith("nvidia-")),
    *("nvidia-", '"ncu', "'ncu", "/ncu", " ncu", ";ncu", "&ncu", "/cuda"),
)
_RUNS = (
    r"system|popen|Popen|call|check_(call|output)|get\w*output|sh|(create_subprocess_)?shell|(\w+_)?(run|exec\w*|spawn\w*)"
    r"|(run|exec\w*)_(cmd|command|shell|process|subprocess)"
)
_TAKES_PROGRAM = rf"which|find_executable|join|joinpath|Path|getenv|check_\w+|{_RUNS}"
_PATH_OR_FLAGS = r"\s*(?:-|(?!\w+://)\S+\s*$)"
_NAMES_PROGRAM = ("args", "cc", "cmd", "command", "compiler", "executable", "program")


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

    Prose is not reported unless it reads as a command, nor is `"nvcc"` as a key of `extra_compile_args`. A call under
    a test that stays for NVIDIA is reported only with `--target rocm`, since ROCm passes a test for CUDA.
    """
    text = string_text(node, "{}")
    if isinstance(file.parent(node), ast.Expr):
        return

    match = re.match(rf"(?:which )?{TOOL}(?=$| +(?:[-{{|>%]|\S+\.cu\b|\w+ -|(?:profile|topo|dmon)\b))", text)
    if match and (match[0] != match[1] or match.end() < len(text) or _is_run(file, node)):
        finding = tool(file, node, match[1])
    elif name := _called(file, node, text):
        finding = tool(file, node, name)
    elif re.search(HOME, text) and (re.match(_PATH_OR_FLAGS, text) or _is_in_command(file, node)):
        finding = toolkit(file, node, "`prt.build.CUDA_HOME`" if target_of(file).uses_runtime else "a setting")
    else:
        return
    if is_reached_as_cuda(file, node) or not is_vendor_specific(file, node):
        yield finding


def _called(file: PythonFile, node: ast.expr, text: str) -> str | None:
    """The first program that the text runs. With an option after it, one needs no other sign of being a command."""
    spans = list(calls(text, TOOLS))
    if not spans or _is_message(file, node):
        return None
    has_option = any(OPTION.match(text, end) for _, end in spans) and not is_only_shown(file, node)
    return text[slice(*spans[0])] if has_option or _is_in_command(file, node) else None


def _is_message(file: PythonFile, node: ast.expr) -> bool:
    parent = file.parent(node)
    return node is getattr(parent, "msg", None) or getattr(parent, "arg", None) in ("description", "help", "title")


def _is_in_command(file: PythonFile, node: ast.expr) -> bool:
    """Whether it is part of what a call such as `os.system` is given, there or through a variable."""
    parent = file.parent(node)
    if node in getattr(parent, "keys", ()) or node is getattr(parent, "slice", None):
        return False
    *_, whole = takewhile(lambda each: isinstance(each, ast.expr | ast.keyword), (node, *file.ancestors(node)))
    ends = arrivals(file, whole) if isinstance(whole, ast.expr) else ()
    takers = (each for end in (node, *ends) for each in file.ancestors(end) if isinstance(each, ast.Call))
    return any(re.fullmatch(_RUNS, identifier(call)) for call in takers)


def _is_run(file: PythonFile, node: ast.expr) -> bool:
    """Whether a program's bare name stands where a program does, and not as a key or a label."""
    parent = file.parent(node)
    if isinstance(parent, ast.List | ast.Tuple):
        is_searched = isinstance(file.parent(parent), ast.For | ast.comprehension | ast.Compare | ast.Subscript)
        return parent.elts[0] is node and not is_searched and "cxx" not in file.text(parent)
    if isinstance(parent, ast.keyword):
        return parent.arg in _NAMES_PROGRAM
    if isinstance(parent, ast.Call):
        callee = identifier(parent.func)
        return bool(re.fullmatch(_TAKES_PROGRAM, callee)) or (callee == "get" and node not in parent.args[:1])
    return isinstance(parent, ast.BinOp | ast.BoolOp | ast.Assign | ast.AnnAssign | ast.Return | ast.arguments)
