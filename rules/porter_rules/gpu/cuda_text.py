import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.device_literals import read_literal
from .._analysis.mocks import is_patched
from .._analysis.syntax import call_taking, identifier, is_static, string_text
from .._analysis.values import arrivals, is_only_shown
from .._facts.targets import PLUGIN_TARGETS

_ERRORS = r"""CUDA(?= (?:out of memory|error)|["'])"""
_LIBRARY_ERRORS = r"(?i)cudnn(?: error|_status)|cublas_status|cuda.{0,9}(?:out of memory|error)"
_RAISES = rb"""(?:\braise [\w.]+|Error|Exception)\(\s*f?["'][^"'\n]*%b"""
_BY_HAND = "catch `torch.OutOfMemoryError`, or look for the backend's words too"
_SEARCHES = ("count", "find", "match", "search", "startswith", "endswith", "raises", "assertIn", "assertRaisesRegex")
_CODE = r"""torch\.cuda\.\w+[(.]|\.cuda\(|(?:device ?= ?|\.to\(|device\()["']cuda"""


@python_rule(
    "cuda-text",
    targets=PLUGIN_TARGETS,
    triggers=["cuda", "CUDA", "_STATUS", "cuDNN"],
    nodes=[ast.Constant, ast.JoinedStr],
    safety=Safety.SAFE,
)
def cuda_text(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Ports CUDA's name inside a longer string: a tensor type that is built, and a test of an error's text.

    MUSA says "MUSA out of memory", so a handler that looks for CUDA's words lets the error through. Where the project
    raises those words itself, the test looks for both.

    Before:
    ```python
    import torch

    half = x.type(f"torch.cuda.{kind}Tensor")
    is_full = "CUDA out of memory" in str(error)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    half = x.type(prt.tensor_type(f"{kind}Tensor"))
    is_full = f"{prt.DEVICE_TYPE.upper()} out of memory" in str(error)
    ```

    Code in a string, a list of devices in one, and a test for an error of cuDNN or cuBLAS are reported.

    Reported:
    ```python
    import timeit

    seconds = timeit.timeit("x.cuda(); torch.cuda.synchronize()", globals=globals())
    ```
    """
    if isinstance(node, ast.Constant) and not isinstance(node.value, str):
        return
    text, source = string_text(node, "_"), file.text(node)
    if not re.search("(?i)cuda|cudnn|cublas", text) or is_static(file, node) or not may_call_runtime(file, node):
        return
    if isinstance(node, ast.JoinedStr) and re.fullmatch(r"torch\.cuda\.\w*_\w*", text) and "torch.cuda." in source:
        yield from () if is_only_shown(file, node) else _built_name(node, source, file)
    elif (re.search(_LIBRARY_ERRORS, text) or _is_sought_in_error(node, file)) and _is_searched_for(node, file):
        yield from _error_text(node, source, file)
    elif re.fullmatch(r"torch\.cuda\.(%s|\{\w*\})\w*|torch\.cuda|\.cuda\.", text) and _is_about_types(node, file):
        yield file.report(node, f"`{source}` is in the names of CUDA's types alone", "use `prt.tensor_type(name)`")
    elif re.fullmatch(r"(?:cpu[, ]+)?cuda(?::\d+)?(?:[, ]+(?:cuda(?::\d+)?|cpu))+|cpu,cuda", text):
        if not read_literal(file, node) and not all(is_only_shown(file, end) for end in arrivals(file, node)):
            yield file.report(node, f"`{source}` lists CUDA's devices", "send each through `prt.translate`")
    elif re.search(_CODE, text) and _is_code(text) and _may_be_run(node, file):
        yield file.report(node, "the code in this string assumes CUDA", "port it by hand, or move it to a module")


def _built_name(node: ast.expr, source: str, file: PythonFile) -> Iterator[Finding]:
    """`f"torch.cuda.{name}"`: a tensor type, the target of a mock, or a path that is looked up in some other way."""
    module = f"{file.options.runtime_module}.gpu"
    if is_patched(file, node):
        ported = source.replace("torch.cuda", module, 1)
        yield file.fix(node, f"`{source}` patches what ported code no longer reads", file.replace(node, ported))
    elif any(_is_about_types(end, file) for end in (node, *arrivals(file, node))):
        ported = f"{file.runtime}.tensor_type({source.replace('torch.cuda.', '', 1)})"
        yield file.fix(node, f"`{source}` names a type of CUDA's", file.replace(node, ported))
    else:
        yield file.report(node, f"`{source}` names CUDA's module", f"use `prt.tensor_type`, or look in `{module}`")


def _error_text(node: ast.expr, source: str, file: PythonFile) -> Iterator[Finding]:
    message = "other backends' errors do not say this"
    plain = re.fullmatch(rf"""(["'])([^"'{{}}\\]*){_ERRORS}([^"'{{}}\\]*)\1""", source)
    others = (each for each in file.walk(file.statement(node)) if isinstance(each, ast.Constant))
    if any(str(each.value).lower().strip(" .") == "out of memory" for each in others):
        return
    if not plain:
        yield file.report(node, message, _BY_HAND)
        return
    quote, before, after = plain.groups()
    ported = f"f{quote}{before}{{{file.runtime}.DEVICE_TYPE.upper()}}{after}{quote}"
    test, raises = file.parent(node), _RAISES % re.escape(f"{before}CUDA{after}".encode())
    if not re.search(raises, file.data) and not file.project.search("python", raises, b"CUDA"):
        yield file.fix(node, message, file.replace(node, ported))
    elif not isinstance(test, ast.Compare) or test.left is not node or not isinstance(test.ops[-1], ast.In | ast.NotIn):
        yield file.report(node, f"{message}, and the project's own do", _BY_HAND)
    elif ported not in file.text(file.statement(node)):
        word, searched = "or" if isinstance(test.ops[-1], ast.In) else "and", file.span(node)[1]
        other = f" {word} {ported}{file.text((searched, file.span(test)[1]))}"
        stands_alone = isinstance(file.parent(test), ast.stmt)
        edits = [file.insert(file.span(test)[1], other)] if stands_alone else file.wrap(test, "(", f"{other})")
        yield file.fix(node, message, edits)


def _is_searched_for(node: ast.expr, file: PythonFile) -> bool:
    for end in arrivals(file, node):
        call, parent = call_taking(file, end), file.parent(end)
        if isinstance(parent, ast.Compare | ast.comprehension) or (call and identifier(call) in _SEARCHES):
            return True
    return False


def _is_sought_in_error(node: ast.expr, file: PythonFile) -> bool:
    """`"CUDA" in str(error)`, in a handler."""
    test, handlers = file.parent(node), (at for at in file.ancestors(node) if isinstance(at, ast.ExceptHandler))
    is_word = getattr(node, "value", None) == "CUDA" and isinstance(test, ast.Compare)
    return is_word and any(f"str({handler.name})" in file.text(test) for handler in handlers)


def _is_about_types(node: ast.expr, file: PythonFile) -> bool:
    return "Tensor" in file.text(node) or re.search(r"\.type\(|typename", file.text(file.statement(node))) is not None


def _is_code(text: str) -> bool:
    with suppress(SyntaxError, ValueError):
        return bool(ast.parse(dedent(text).strip()).body)
    return re.search(r"python\d? -c", text) is not None


def _may_be_run(node: ast.expr, file: PythonFile) -> bool:
    ends = arrivals(file, node)
    is_said = any(isinstance(parent, ast.Raise | ast.Assert) for parent in file.ancestors(node))
    return not is_said and not all(is_only_shown(file, end) for end in ends)
