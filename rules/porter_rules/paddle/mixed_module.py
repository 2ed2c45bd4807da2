import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import imports
from . import TARGETS


@python_rule("paddle-mixed-module", targets=TARGETS, triggers=["paddle"], nodes=[ast.Module], safety=Safety.MANUAL)
def mixed_module(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports a file that imports both torch and Paddle, and does not say which it is written in.

    On Paddle a tensor's methods and operators take one meaning throughout a file. Once ported, this one gets torch's,
    so `x.split(2)` in its Paddle code would make pieces of two. `__torch_code__ = True` or `False` settles it.

    Reported:
    ```python
    import paddle
    import torch
    ```
    """
    if not file.lines_with("paddle"):
        return
    statements = file.nodes_on(file.lines_with("import"), statements=True)
    paddle, torch = ([node for node in statements if imports(node, name)] for name in ("paddle", "torch"))
    if paddle and torch and b"__torch_code__" not in file.data:
        yield file.report(
            paddle[0],
            "this file imports both `paddle` and `torch`, and its tensor methods can have only one's meanings",
            "set `__torch_code__ = True` or `False` in it, and move the other framework's code to a file of its own",
        )
