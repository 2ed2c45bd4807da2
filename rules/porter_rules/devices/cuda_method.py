import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_UNBOUND = ("torch.Tensor.cuda", "torch.nn.Module.cuda", "torch.nn.modules.module.Module.cuda")
_MESSAGE = "`.cuda()` moves to CUDA only"


@python_rule("cuda-method", targets=RUNTIME_TARGETS, triggers=["cuda"], nodes=[ast.Attribute], safety=Safety.SAFE)
def cuda_method(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Turns `.cuda()` into a move to whichever stack is present.

    The helper takes the same arguments, and on CUDA it is the same call. An object that is not torch's, or whose class
    the project gave a `cuda` method, gets that method.

    Before:
    ```python
    import torch

    model = torch.nn.Linear(4, 4).cuda()
    batch = batch.cuda(rank, non_blocking=True)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    model = prt.to_device(torch.nn.Linear(4, 4))
    batch = prt.to_device(batch, rank, non_blocking=True)
    ```
    """
    if node.attr != "cuda" or not isinstance(node.ctx, ast.Load):
        return
    call = file.parent(node)
    is_called = isinstance(call, ast.Call) and call.func is node
    is_unbound = isinstance(node.value, ast.Attribute | ast.Name) and file.resolve(node) in _UNBOUND
    if not is_called and not is_unbound:
        return
    from . import _sites

    if _sites.is_off_limits(file, node) or (not is_unbound and _sites.is_no_tensor(file, node.value)):
        return
    holders = [parent for parent in file.ancestors(node) if isinstance(parent, ast.FunctionDef)]
    override = next((holder for holder in holders if holder.name == "cuda"), None)
    if override and any(node in file.walk(decorator) for decorator in override.decorator_list):
        return
    if override and (is_unbound or _names_a_base(file, node.value)):
        # The helper would hand the object back to this very method.
        yield file.report(node, _MESSAGE, "call `porter_runtime.to_device(super(), ...)` in its place")
    elif is_unbound:
        yield file.fix(node, _MESSAGE, file.replace(node, f"{file.runtime}.to_device"))
    elif isinstance(call, ast.Call):
        yield file.fix(call, _MESSAGE, file.member_to_call(call, f"{file.runtime}.to_device"))


def _names_a_base(file: PythonFile, receiver: ast.expr) -> bool:
    classes = (parent for parent in file.ancestors(receiver) if isinstance(parent, ast.ClassDef))
    return any(file.text(base) == file.text(receiver) for owner in classes for base in owner.bases)
