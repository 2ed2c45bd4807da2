"""`.cuda()` and `.is_cuda`."""

import ast
from collections.abc import Iterator

from porter.rule import Edit, Finding, PythonFile, Safety, python_rule

from . import TARGETS

_TAKES_A_COMPARISON = (ast.BoolOp, ast.IfExp, ast.comprehension, ast.GeneratorExp, ast.ListComp)


@python_rule("stock-method", targets=TARGETS, triggers=["cuda"], nodes=[ast.Attribute], safety=Safety.SAFE)
def stock_method(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Turns `.cuda()` into `.to(...)`, and `.is_cuda` into a test of the device's type.

    Before:

    ```python
    import torch

    model = torch.nn.Linear(4, 4).cuda()
    batch = batch.cuda(0, non_blocking=True)
    assert batch.is_cuda
    ```

    After:

    ```python
    import torch

    model = torch.nn.Linear(4, 4).to(torch.accelerator.current_accelerator().type)
    batch = batch.to(0, non_blocking=True)
    assert batch.device.type == getattr(torch.accelerator.current_accelerator(), "type", None)
    ```

    The fix is unsafe for `.cuda(value)` where the value may be `None`, since `.to(None)` moves nothing. It is unsafe
    too in a file that defines a `cuda` method or sets an `is_cuda` attribute, whose objects may be no tensors.
    """
    if node.attr not in ("cuda", "is_cuda"):
        return
    from ..devices.cuda_method import cuda_method
    from ..devices.is_cuda import is_cuda
    from ._context import plain_fix

    call = file.parent(node)
    if node.attr == "is_cuda":
        if found := plain_fix(is_cuda, node, file):
            yield _test(file, node, found.message)
    elif isinstance(call, ast.Call) and call.func is node and (found := plain_fix(cuda_method, node, file)):
        yield from _move(file, node, call, found.message)


def _fix(file: PythonFile, site: ast.expr, name: str, message: str, doubt: str, edits: list[Edit]) -> Finding:
    if any(_defines(node, name) for node in file.nodes_with(name)):
        doubt = f"this file gives `{name}` to objects of its own; the fix is right only for a tensor or a module"
    return file.fix(site, message, edits, unsafe=bool(doubt), remedy=doubt)


def _defines(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == name and isinstance(node.ctx, ast.Store)
    return isinstance(node, ast.FunctionDef) and node.name == name


def _test(file: PythonFile, node: ast.Attribute, message: str) -> Finding:
    from ._context import device_type, stands_alone

    start, end = file.span(node)
    parent, kind = file.parent(node), device_type(file, node, otherwise="None")
    name = (end - len("is_cuda"), end)
    if isinstance(parent, ast.UnaryOp) and file.text((file.span(parent)[0], start)) == "not ":
        edits = [file.replace((start - len("not "), start), ""), file.replace(name, f"device.type != {kind}")]
    elif isinstance(parent, _TAKES_A_COMPARISON) or stands_alone(file, node):
        edits = [file.replace(name, f"device.type == {kind}")]
    else:
        edits = [file.insert(start, "("), file.replace(name, f"device.type == {kind})")]
    return _fix(file, node, "is_cuda", message, "", edits)


def _move(file: PythonFile, method: ast.Attribute, call: ast.Call, message: str) -> Iterator[Finding]:
    from .._sites import argument
    from ._context import device_type

    if len(call.args) > 1 or any(isinstance(each, ast.Starred) for each in call.args):
        return
    if any(keyword.arg is None for keyword in call.keywords):
        return
    end = file.span(method)[1]
    edits = [file.replace((end - len("cuda"), end), "to")]
    given, kind = argument(call, 0, "device"), device_type(file, call, may_raise=True)
    doubt = ""
    if given is None:
        edits += file.add_argument(call, f"device={kind}" if call.keywords else kind)
    elif isinstance(given, ast.Constant) and given.value is None:
        edits.append(file.replace(given, kind))
    elif not _names_a_card(file, given):
        doubt = f"the fix is right unless `{file.text(given)}` can be `None`, for which `.to` moves nothing"
    yield _fix(file, call, "cuda", message, doubt, edits)


def _names_a_card(file: PythonFile, value: ast.expr) -> bool:
    """Whether a value is never `None`, to judge by how it is made, or else by its name."""
    bindings = file.bindings(value) if isinstance(value, ast.Name) else []
    values = [binding.value for binding in bindings]
    if any(isinstance(each, ast.Constant) and each.value is None for each in values):
        return False
    is_assigned = bool(bindings) and all(isinstance(binding.node, ast.Name) for binding in bindings)
    return _is_a_card(value) or (is_assigned and all(each and _is_a_card(each) for each in values))


def _is_a_card(value: ast.expr) -> bool:
    from .._vendor_tests import identifier

    name = identifier(value).lower()
    is_made = isinstance(value, ast.Call) and name in ("int", "device", "current_device", "current_device_index")
    return is_made or name.endswith("rank") or isinstance(value, ast.Constant | ast.BinOp | ast.JoinedStr)
