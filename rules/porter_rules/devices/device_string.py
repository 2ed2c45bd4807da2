import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS


@python_rule("device-string", targets=RUNTIME_TARGETS, triggers=["cuda"], nodes=[ast.Constant], safety=Safety.SAFE)
def device_string(node: ast.Constant, file: PythonFile) -> Iterator[Finding]:
    """Turns `"cuda"` and `"cuda:N"` into the device of whichever stack is present.

    Before:
    ```python
    import torch

    x = torch.ones(4, device="cuda")
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    x = torch.ones(4, device=prt.device())
    ```
    """
    from .. import _vendors

    if not isinstance(node.value, str):
        return
    kind, colon, index = node.value.partition(":")
    if kind != "cuda" or (colon and not index.isdigit()) or _vendors.keeps(file, node):
        return
    parent = file.parent(node)
    call = file.parent(parent) if isinstance(parent, ast.keyword) else parent
    callee = (file.resolve(call.func) or "") if isinstance(call, ast.Call) else ""
    method = getattr(getattr(call, "func", None), "attr", "")
    if method == "to" or (getattr(parent, "arg", "") == "device" and callee.startswith("torch.")):
        text = f"{file.runtime}.device({index})"
    elif (
        callee in ("torch.device", "torch.autocast", "torch.amp.autocast", "torch.amp.GradScaler")
        or (isinstance(parent, ast.IfExp) and "is_available" in file.text(parent.test))
        or (isinstance(parent, ast.Compare) and getattr(parent.left, "attr", "") == "type")
    ):
        text = f"{file.runtime}.card({index})" if colon else _vendors.device_type(file, node)
    else:
        return
    yield file.fix(node, f"`{file.text(node)}` names CUDA", file.replace(node, text))
