import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from . import TRIGGERS


@python_rule(
    "paddle-unsupported-tensor", targets=["paddle"], triggers=TRIGGERS, nodes=[ast.Module], safety=Safety.MANUAL
)
def unsupported(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports the tensor functions, methods and dtypes that neither Paddle nor the runtime has.

    These are quantized tensors, the sparse layouts other than COO and CSR, complex32, and a few rare solvers. On Paddle
    each raises `AttributeError`.

    Reported:
    ```python
    import torch

    packed = torch.quantize_per_tensor(torch.ones(3), 0.1, 0, torch.quint8)
    ```
    """
    from ._names import UNSUPPORTED_FUNCTIONS, UNSUPPORTED_METHODS
    from ._sites import kind, nodes_at

    words = {name.rpartition(".")[2].encode() for name in (*UNSUPPORTED_FUNCTIONS, *UNSUPPORTED_METHODS)}
    present = words.intersection(re.findall(rb"\.(\w+)", file.data))
    for node in nodes_at((file.lines.starts[line - 1] for word in present for line in file.lines.holding(word)), file):
        if not isinstance(node, ast.Attribute) or node.attr.encode() not in present:
            continue
        dotted = file.resolve(node) or ""
        if dotted.startswith("torch.") and (remedy := UNSUPPORTED_FUNCTIONS.get(dotted.removeprefix("torch."))):
            yield file.report(node, f"Paddle has no `{dotted}`", remedy)
        elif node.attr in UNSUPPORTED_METHODS and kind(node.value, file).may_be_tensor:
            call = file.parent(node)
            if isinstance(call, ast.Call) and call.func is node:
                yield file.report(node, f"Paddle's tensors have no `{node.attr}`", UNSUPPORTED_METHODS[node.attr])
