import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_FUNCTIONS = ("torch.log_", "torch.Tensor.log_")
_MESSAGE = "`log_` rejects float64 on torch_musa below 2.11.0.post2"


@python_rule(
    "inplace-log", targets=RUNTIME_TARGETS, triggers=["log_$"], nodes=[ast.Attribute, ast.Name], safety=Safety.SAFE
)
def inplace_log(node: ast.Attribute | ast.Name, file: PythonFile) -> Iterator[Finding]:
    """Sends `Tensor.log_()` and `torch.log_` through the runtime.

    torch_musa below 2.11.0.post2 rejects float64 in `log_`. There the helper computes out of place and copies back,
    with the right gradient. Everywhere else it is the native call. An object that is not a tensor gets its own method.

    Before:
    ```python
    import torch

    noise = torch.rand(4, dtype=torch.float64).log_().neg_()
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    noise = prt.log_(torch.rand(4, dtype=torch.float64)).neg_()
    ```
    """
    if not isinstance(node.ctx, ast.Load) or (isinstance(node, ast.Attribute) and node.attr != "log_"):
        return
    call = file.parent(node)
    if file.resolve(node, aliases=False) in _FUNCTIONS:
        yield file.fix(node, _MESSAGE, file.replace(node, f"{file.runtime}.log_"))
    elif not isinstance(node, ast.Attribute) or not _may_be_tensor(node.value, file):
        return
    elif isinstance(call, ast.Call) and call.func is node and not call.args and not call.keywords:
        yield file.fix(call, _MESSAGE, file.member_to_call(call, f"{file.runtime}.log_"))


def _may_be_tensor(receiver: ast.expr, file: PythonFile) -> bool:
    """A module or a class is none, and an override's `super().log_()` must stay the native call."""
    if isinstance(receiver, ast.Call):
        return file.resolve(receiver.func) != "builtins.super"
    name = file.resolve(receiver, aliases=False) or ""
    is_module = isinstance(receiver, ast.Name) and "." not in name and bool(name)
    return not is_module and name != file.options.runtime_module and not name.startswith("torch.")
