import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.device_literals import read_literal, translated
from .._analysis.flow import entries
from .._analysis.flow.saved import is_saved_device
from .._analysis.flow.verdicts import Verdict
from .._analysis.syntax import statements_after
from .._facts.targets import RUNTIME_TARGETS
from ._entries import entry_finding, is_translated


@python_rule(
    "device-input",
    targets=RUNTIME_TARGETS,
    triggers=["argv", "environ", "getenv", "FLAGS", "DEFINE_", "DEVICE.value", "exec(", "globals()", "input("],
    nodes=[ast.Call, ast.Subscript, ast.Attribute, ast.Expr, ast.For, ast.If, ast.With, ast.Try, ast.FunctionDef],
    safety=Safety.SAFE,
)
def device_input(node: ast.expr | ast.stmt, file: PythonFile) -> Iterator[Finding]:
    """Translates a device's name as it comes from `sys.argv`, `input`, the environment, absl's flags or an `exec`.

    Before:
    ```python
    import sys

    import torch

    device = "cpu"
    exec(open("configurator.py").read())
    x = torch.ones(4, device=device).to(sys.argv[1])
    ```
    After:
    ```python
    import sys

    import porter_runtime as prt
    import torch

    device = "cpu"
    exec(open("configurator.py").read())
    device = prt.translate(device)
    x = torch.ones(4, device=device).to(prt.translate(sys.argv[1]))
    ```
    """
    if isinstance(node, ast.stmt):
        yield from _globals(node, file) if file.parent(node) is file.tree else ()
    elif is_saved_device(file, node):
        return
    elif (judgement := entries.of_read(file, node)).verdict is not Verdict.KEEP and not is_translated(file, node):
        # `device-string` translates a look-up together with its default.
        edits = [translated(file, node)]
        if not any(read_literal(file, part) for part in file.walk(node)):
            yield from entry_finding(file, node, judgement, "this value", edits)


def _globals(statement: ast.stmt, file: PythonFile) -> Iterator[Finding]:
    variables = entries.overwritten_globals(file, statement)
    if not variables:
        return
    setters, edits = entries.global_setters(file, statement), []
    for setter in setters:
        if any(each in setters for each in statements_after(file, setter)[:1]):
            continue
        spelling = "{}" if file.scope(setter) is file.tree else 'globals()["{}"]'
        rest = file.text((file.span(setter)[1], len(file.data)))
        names = [spelling.format(variable.id) for variable in variables]
        if names := [name for name in names if not re.search(rf"{re.escape(name)} = [\w.]+\.translate\(", rest)]:
            lines = "\n".join(f"{name} = {file.runtime}.translate({name})" for name in names)
            edits.append(file.insert_after(setter, lines))
    if edits:
        yield file.fix(statement, f"this may set `{variables[0].id}` to `cuda`", edits)
