import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS


@python_rule("is-cuda", targets=RUNTIME_TARGETS, triggers=["is_cuda"], nodes=[ast.Attribute], safety=Safety.SAFE)
def is_cuda(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Turns `.is_cuda` into a test for whichever stack is present.

    Before:
    ```python
    import torch

    assert x.is_cuda
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    assert prt.on_device(x)
    ```
    """
    from .. import _vendors

    if node.attr == "is_cuda" and isinstance(node.ctx, ast.Load) and not _vendors.keeps(file, node):
        yield file.fix(
            node, "`.is_cuda` is false on other stacks", file.member_to_call(node, f"{file.runtime}.on_device")
        )
