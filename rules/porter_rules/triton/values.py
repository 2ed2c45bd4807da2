import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.limits import NAME_THEM, gpus_that, listed
from .._analysis.syntax import call_taking, identifier, is_static
from .._analysis.values import arrivals, decisions
from .._facts.targets import TORCH_TARGETS
from ._launches import is_config, is_launch, numbers

_TYPES = {"float64": "float32", "float8e4b15": "float8e5", "float8e4nv": "float8e5"}
"""Each with the nearest that every backend has."""


@python_rule(
    "triton-value",
    targets=TORCH_TARGETS,
    triggers=[
        *("num_ctas", "tf32x3", '"tf32"', "'tf32'"),
        *("tl.float64", "language.float64", "float8e4b15", "float8e4nv", "float8_e4m3fn"),
    ],
    nodes=[ast.keyword, ast.Constant, ast.Attribute],
    safety=Safety.UNSAFE,
)
def triton_value(node: ast.keyword | ast.Constant | ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Finds the precisions, types and options that NVIDIA's Triton takes and the target's rejects.

    The `gpus` setting names the GPUs. AMD's backend has no `"tf32x3"`, and `"tf32"` only on gfx942. `"ieee"` is at
    least as exact everywhere. The fix is unsafe because it is slower on NVIDIA.

    Before:
    ```python
    import triton.language as tl

    def product(a, b):
        return tl.dot(a, b, input_precision="tf32x3")
    ```
    After:
    ```python
    import triton.language as tl

    def product(a, b):
        return tl.dot(a, b, input_precision="ieee")
    ```

    `num_ctas` above 1 is reported, and so are `tl.float64` and the fp8 types where a GPU lacks them. In a function that
    launches a kernel, that goes for a tensor of `torch.float8_e4m3fn` too.

    Reported:
    ```python
    import triton

    config = triton.Config({}, num_ctas=2)
    ```
    """
    if b"triton" not in file.data:
        return
    if isinstance(node, ast.keyword):
        is_option = is_launch(file.parent(node)) or is_config(file, file.parent(node))
        yield from _clusters(node, node.value, file) if node.arg == "num_ctas" and is_option else ()
    elif isinstance(node, ast.Constant) and node.value == "num_ctas":
        if isinstance(options := file.parent(node), ast.Dict) and node in options.keys:
            yield from _clusters(node, options.values[options.keys.index(node)], file)
    elif isinstance(node, ast.Constant):
        yield from _precision(node, file) if node.value in ("tf32", "tf32x3") else ()
    elif kind := _type(node, file):
        gpus = gpus_that(file, node, lambda gpu: kind in gpu.triton_lacks)
        if gpus and _is_used(node, file):
            remedy = f"use `tl.{_TYPES[kind]}` there if that is exact enough, or {NAME_THEM}"
            yield file.report(node, f"Triton has no `{kind}` on {listed(gpus)}", remedy)


def _type(node: ast.Attribute, file: PythonFile) -> str | None:
    """Triton's name for a type that a kernel gets, if some GPU lacks it."""
    if node.attr == "float8_e4m3fn" and file.resolve(node) == "torch.float8_e4m3fn":
        return "float8e4nv" if any(map(is_launch, file.walk(file.scope(node)))) else None
    return node.attr if node.attr in _TYPES and file.resolve(node) == f"triton.language.{node.attr}" else None


def _clusters(option: ast.AST, value: ast.expr, file: PythonFile) -> Iterator[Finding]:
    if max(numbers(file, value), default=1) == 1:
        return
    if gpus := gpus_that(file, value, lambda gpu: "num_ctas" in gpu.triton_lacks):
        remedy = "pass it only where Triton's target is `cuda`; even as a candidate, it stops the autotuner"
        yield file.report(option, f"Triton rejects `num_ctas` above 1 on {listed(gpus)}", remedy)


def _precision(value: ast.Constant, file: PythonFile) -> Iterator[Finding]:
    ends = arrivals(file, value)
    is_dots = any(identifier(call_taking(file, end) or end) == "dot" or _is_named(end, file) for end in ends)
    is_chosen = is_dots or (value.value == "tf32x3" and _is_used(value, file))
    if not is_chosen or is_static(file, value):
        return
    if gpus := gpus_that(file, value, lambda gpu: value.value in gpu.triton_lacks):
        message = f"`tl.dot` has no precision `{value.value!s}` on {listed(gpus)}"
        remedy = f'use `"ieee"` there, or {NAME_THEM}'
        edit = file.replace(value, file.text(value).replace(str(value.value), "ieee"))
        is_plain = isinstance(file.parent(value), ast.keyword | ast.Call) and is_dots
        yield (
            file.fix(value, message, edit, unsafe=True, remedy=remedy)
            if is_plain
            else file.report(value, message, remedy)
        )


def _is_named(end: ast.expr, file: PythonFile) -> bool:
    """Whether it is handed to a kernel as a precision."""
    keyword = file.parent(end)
    return (
        isinstance(keyword, ast.keyword) and "precision" in str(keyword.arg).lower() and is_launch(file.parent(keyword))
    )


def _is_used(node: ast.expr, file: PythonFile) -> bool:
    """Whether a value does more than stand in a test or a table, or follow a tensor that has that type already."""
    holder = file.parent(node)
    if isinstance(holder, ast.Dict) or not decisions(file, arrivals(file, node))[1]:
        return False
    tests = (each.test for each in file.ancestors(node) if isinstance(each, ast.If | ast.IfExp))
    return not isinstance(node, ast.Attribute) or not any(node.attr in file.text(test) for test in tests)
