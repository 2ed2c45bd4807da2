from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from porter.rule import Finding, PythonFile, Safety, python_rule

if TYPE_CHECKING:
    from .._vendors import Fork

_TAKES_A_CONDITIONAL = (ast.Return, ast.Assign, ast.AnnAssign, ast.Call, ast.keyword, ast.IfExp)


@python_rule(
    "vendor-branch",
    targets=["portable", "musa", "triton"],
    triggers=["cuda", "nccl", "CUDA", "NCCL"],
    nodes=[ast.Module],
    safety=Safety.SAFE,
)
def vendor_branch(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Speaks for the CUDA tests that stay as they are, because other vendors have arms after them.

    A ported `is_available()` is true on every accelerator, so it would take the work of those arms. Where the chain
    only picks a device and ends in the CPU, any other accelerator is offered just before the CPU.

    Before:
    ```python
    import torch

    def pick():
        if torch.cuda.is_available():
            return "cuda"
        if torch.xpu.is_available():
            return "xpu"
        return "cpu"
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    def pick():
        if torch.cuda.is_available():
            return "cuda"
        if torch.xpu.is_available():
            return "xpu"
        return prt.DEVICE_TYPE if prt.gpu.is_available() else "cpu"
    ```

    Any other such chain is reported, unless it already has an arm for MUSA.

    Reported:
    ```python
    import torch

    if torch.cuda.is_available():
        torch.cuda.synchronize()
    elif torch.xpu.is_available():
        torch.xpu.synchronize()
    ```
    """
    from .. import _vendors

    survey = file.memo(_vendors.survey) if b"torch" in file.data else None
    for fork in survey.forks if survey else ():
        if "musa" in fork.rivals or any(_asks_the_runtime(node, file) for node in fork.otherwise):
            continue
        message = f"this tells CUDA from {', '.join(sorted(fork.rivals))}, and has no arm for another stack"
        if (cpu := _cpu_of_a_picker(fork, file)) is None:
            yield file.report(fork.node, message, "add one after theirs, under `prt.gpu.is_available()`")
            continue
        offer = f"{file.runtime}.DEVICE_TYPE if {file.runtime}.gpu.is_available() else "
        is_bare = isinstance(file.parent(cpu), _TAKES_A_CONDITIONAL)
        yield file.fix(
            fork.node, message, file.insert(file.span(cpu)[0], offer) if is_bare else file.wrap(cpu, f"({offer}", ")")
        )


def _asks_the_runtime(root: ast.AST, file: PythonFile) -> bool:
    asks = f"{file.options.runtime_module}.gpu.is_available"
    return any(isinstance(node, ast.Attribute) and file.resolve(node) == asks for node in file.walk(root))


def _arms(node: ast.If | ast.IfExp, rest: Sequence[ast.AST]) -> tuple[Sequence[ast.AST], Sequence[ast.AST]]:
    if isinstance(node, ast.IfExp):
        return [node.body], [node.orelse]
    return node.body, node.orelse or (rest if isinstance(node.body[-1], ast.Return) else [])


def _cpu_of_a_picker(fork: Fork, file: PythonFile) -> ast.Constant | None:
    """The `"cpu"` of a chain whose last arm is its CUDA arm with that string in place of `"cuda"`."""
    if not isinstance(fork.owner, ast.If | ast.IfExp) or not isinstance(fork.node, ast.Call):
        return None
    if file.resolve(fork.node.func) != "torch.cuda.is_available":
        return None
    first, last = _arms(fork.owner, ())[0], fork.otherwise
    while last and isinstance(last[0], ast.If | ast.IfExp) and _asks_only_for_a_vendor(last[0].test):
        last = _arms(last[0], last[1:])[1]
    if len(first) != 1 or len(last) != 1:
        return None
    shape = ast.dump(first[0]).replace("value='cuda:0'", "value='cpu'").replace("value='cuda'", "value='cpu'")
    cpus = [node for node in file.walk(last[0]) if isinstance(node, ast.Constant) and node.value == "cpu"]
    return cpus[0] if len(cpus) == 1 and shape == ast.dump(last[0]) else None


def _asks_only_for_a_vendor(test: ast.expr) -> bool:
    """A test with any other condition, such as a `--no-mps` flag, can be false where its vendor is present."""
    from .._vendor_tests import rivals

    parts = test.values if isinstance(test, ast.BoolOp) else [test]
    return all(isinstance(part, ast.Call) and rivals(part) for part in parts)
