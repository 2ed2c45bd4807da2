import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule


@python_rule(
    "out-dtype",
    targets=["portable", "musa", "triton"],
    triggers=["mm(", "mm as ", "torch.mm", "torch.bmm"],
    nodes=[ast.Call],
    safety=Safety.SAFE,
)
def out_dtype(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Sends `torch.mm` and `torch.bmm` through the runtime where they are given an `out_dtype`.

    On torch_musa below 2.13.0 `mm` then silently gives zeros, and `bmm` garbage. There, and on the CPU, the helper
    casts the inputs and multiplies in the wider type. Everywhere else it is torch's own function.

    Before:
    ```python
    import torch

    logits = torch.mm(hidden, weight.t(), out_dtype=torch.float32)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    logits = prt.mm(hidden, weight.t(), out_dtype=torch.float32)
    ```

    A call with `*args` or `**options` may hold an `out_dtype`, so it is ported too.
    """
    may_have_it = (
        len(call.args) > 2
        or any(keyword.arg in ("out_dtype", None) for keyword in call.keywords)
        or any(isinstance(argument, ast.Starred) for argument in call.args)
    )
    if not may_have_it or (name := file.resolve(call.func)) not in ("torch.mm", "torch.bmm"):
        return
    from .. import _sites

    if _sites.is_ours(file, call):
        message = f"`{name}` with `out_dtype` is silently wrong on torch_musa below 2.13.0"
        yield file.fix(call.func, message, file.replace(call.func, f"{file.runtime}.{name.removeprefix('torch.')}"))
