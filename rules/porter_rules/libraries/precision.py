import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import assumes_cuda
from .._analysis.redirect import redirect_listed
from .._analysis.syntax import argument, called
from .._facts.targets import PLUGIN_TARGETS

_SETTER = "set_float32_matmul_precision"
_TWINS = {
    f"torch.{_SETTER}": f"libs.{_SETTER}",
    "torch.backends.fp32_precision": "libs.generic.fp32_precision",
    **{
        f"torch.backends.{owner}.fp32_precision": f"libs.{owner}.fp32_precision"
        for owner in ("cuda.matmul", "cudnn", "cudnn.conv", "cudnn.rnn")
    },
}


@python_rule(
    "float32-precision",
    targets=PLUGIN_TARGETS,
    triggers=[_SETTER, "fp32_precision"],
    nodes=[ast.Attribute, ast.Name, ast.alias],
    safety=Safety.SAFE,
)
def float32_precision(node: ast.Attribute | ast.Name | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Carries `set_float32_matmul_precision` and `fp32_precision` to the backend's own switches.

    torch's reach CUDA's libraries and no plug-in's. MUSA's products use TF32 unless they are told not to, and so do
    Ascend's convolutions.

    Before:
    ```python
    import torch

    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    prt.libs.set_float32_matmul_precision("highest")
    prt.libs.cudnn.conv.fp32_precision = "ieee"
    ```

    A file that does not speak of CUDA, and only ever allows less precision, stays as it is. So does a read.
    """
    is_read = isinstance(node, ast.Attribute) and node.attr == "fp32_precision" and isinstance(node.ctx, ast.Load)
    if not is_read and (file.memo(_may_demand_precision) or assumes_cuda(file)):
        yield from redirect_listed(file, node, _TWINS, "does not reach a plug-in's libraries")


def _may_demand_precision(file: PythonFile) -> bool:
    names = {_SETTER, *(each.asname or _SETTER for each in file.nodes_with(_SETTER) if isinstance(each, ast.alias))}
    uses = (node for name in names for node in file.nodes_with(name) if not isinstance(node, ast.alias))
    calls = (called(file, node) for node in uses if file.resolve(node) == f"torch.{_SETTER}")
    values = (getattr(call and argument(call, 0, "precision"), "value", None) for call in calls)
    return b"fp32_precision" in file.data or any(value not in ("high", "medium") for value in values)
