import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS


@python_rule(
    "torch-cuda-string", targets=RUNTIME_TARGETS, triggers=["torch.cuda"], nodes=[ast.Constant], safety=Safety.SAFE
)
def torch_cuda_string(node: ast.Constant, file: PythonFile) -> Iterator[Finding]:
    """Ports `torch.cuda` inside strings: the names of tensor types, and quoted annotations.

    `Tensor.type()` gives `"torch.musa.HalfTensor"` on MUSA, so a comparison with CUDA's name is silently false.

    Before:
    ```python
    import torch

    def is_half(x, stream: "torch.cuda.Stream"):
        return x.type() == "torch.cuda.HalfTensor"
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    def is_half(x, stream: "prt.gpu.Stream"):
        return x.type() == prt.tensor_type("HalfTensor")
    ```

    Any other dotted path, such as the target of a mock, is reported. Prose stays.

    Reported:
    ```python
    from unittest import mock

    no_gpu = mock.patch("torch.cuda.is_available", return_value=False)
    ```
    """
    if not isinstance(node.value, str) or "torch.cuda" not in node.value:
        return
    from .. import _sites
    from ._api import TENSOR_TYPES

    if not _sites.is_ours(file, node) or isinstance(file.parent(node), ast.Expr):
        return
    text, name = file.text(node), node.value.removeprefix("torch.cuda.")
    if _is_annotation(node, file):
        ported = re.sub(r"(?<![\w.])torch\.cuda\b", f"{file.runtime}.gpu", text)
        if ported != text:
            yield file.fix(node, "`torch.cuda` is CUDA's alone", file.replace(node, ported))
    elif name in TENSOR_TYPES and node.value in text and not _sites.is_static(file, node):
        ported = f"{file.runtime}.tensor_type({text.replace('torch.cuda.', '')})"
        yield file.fix(node, f"`{text}` names a type of CUDA's", file.replace(node, ported))
    elif re.fullmatch(r"torch\.cuda\.[\w.]*", node.value) and not _sites.is_only_shown(file, node):
        remedy = f"on another stack ported code uses `{file.options.runtime_module}.gpu`; name that as well"
        yield file.report(node, f"`{text}` names CUDA's module", remedy)


def _is_annotation(node: ast.Constant, file: PythonFile) -> bool:
    child: ast.AST = node
    for parent in file.ancestors(node):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return True
        if isinstance(parent, ast.stmt | ast.Call):
            break
        if isinstance(parent, ast.Subscript) and file.text(parent.value).endswith(("Literal", "Annotated")):
            break
        child = parent
    return False
