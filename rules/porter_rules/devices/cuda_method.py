import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS


@python_rule("cuda-method", targets=RUNTIME_TARGETS, triggers=["cuda"], nodes=[ast.Attribute], safety=Safety.SAFE)
def cuda_method(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Turns `.cuda()` into a move to whichever stack is present.

    Before:
    ```python
    import torch

    x = torch.ones(4).cuda()
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    x = prt.to_device(torch.ones(4))
    ```
    """
    from .. import _vendors

    call = file.parent(node)
    if node.attr != "cuda" or not isinstance(call, ast.Call) or call.func is not node or file.resolve(node):
        return
    if not _vendors.keeps(file, node) and not file.text(node.value).startswith("super("):
        yield file.fix(call, "`.cuda()` moves to CUDA only", file.member_to_call(call, f"{file.runtime}.to_device"))
