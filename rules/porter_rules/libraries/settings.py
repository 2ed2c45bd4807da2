import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.redirect import redirect_listed
from .._facts.targets import RUNTIME_TARGETS

_PATHS = (
    "cuda.is_built",
    "cuda.matmul.allow_tf32",
    "cudnn.allow_tf32",
    "cudnn.flags",
    "cudnn.is_available",
    "cudnn.version",
)
_TWINS = {f"torch.backends.{path}": f"libs.{path}" for path in _PATHS} | {
    "torch.has_cuda": "libs.cuda.is_built()",
    "torch._C._has_cuda": "libs.cuda.is_built()",
    "torch.has_cudnn": "libs.cudnn.is_available()",
}


@python_rule(
    "backend-setting",
    targets=RUNTIME_TARGETS,
    triggers=["cudnn", "allow_tf32", "is_built", "has_cuda"],
    nodes=[ast.Attribute, ast.Name],
    safety=Safety.SAFE,
)
def backend_setting(node: ast.Attribute | ast.Name, file: PythonFile) -> Iterator[Finding]:
    """Ports the parts of `torch.backends` that have an equivalent, such as `cudnn.allow_tf32`.

    On MUSA they reach `torch.backends.mudnn` and `torch.backends.musa`. On CUDA they are torch's own.

    Before:
    ```python
    import torch

    torch.backends.cudnn.allow_tf32 = True
    torch.backends.cudnn.benchmark = True
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    prt.libs.cudnn.allow_tf32 = True
    torch.backends.cudnn.benchmark = True
    ```

    `benchmark`, `deterministic`, `enabled` and the other settings of `torch.backends.cuda` stay. Every build of torch
    takes them, and they do no harm where there is no cuDNN.
    """

    yield from redirect_listed(file, node, _TWINS, "speaks of CUDA's libraries alone")
