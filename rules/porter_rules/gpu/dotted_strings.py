import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.mocks import is_patched
from .._analysis.syntax import identifier, is_in_annotation, is_static
from .._analysis.values import is_only_shown
from .._facts.targets import RUNTIME_TARGETS
from .._facts.torch_cuda import TENSOR_TYPES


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

    The target of a mock becomes the runtime's module, which on CUDA is the same object. Any other dotted path is
    reported. Prose stays.

    Reported:
    ```python
    probe = locate("torch.cuda.is_available")
    ```
    """
    if not isinstance(node.value, str) or "torch.cuda" not in node.value:
        return

    if not may_call_runtime(file, node) or isinstance(file.parent(node), ast.Expr):
        return
    text, name = file.text(node), node.value.removeprefix("torch.cuda.")
    if _is_annotation(node, file):
        ported = re.sub(r"(?<![\w.])torch\.cuda\b", f"{file.runtime}.gpu", text)
        if ported != text:
            yield file.fix(node, "`torch.cuda` is CUDA's alone", file.replace(node, ported))
    elif name in TENSOR_TYPES and node.value in text and not is_static(file, node):
        ported = f"{file.runtime}.tensor_type({text.replace('torch.cuda.', '')})"
        yield file.fix(node, f"`{text}` names a type of CUDA's", file.replace(node, ported))
    elif (patched := re.fullmatch(r"(?:[\w.]+\.)?torch\.cuda((?:\.\w+)*)", node.value)) and is_patched(file, node):
        ported = text.replace(node.value, f"{file.options.runtime_module}.gpu{patched[1]}")
        if ported != text:
            yield file.fix(node, f"`{text}` patches what ported code no longer reads", file.replace(node, ported))
    elif re.fullmatch(r"torch\.cuda\.[\w.]*", node.value) and not is_only_shown(file, node):
        remedy = f"on another backend ported code uses `{file.options.runtime_module}.gpu`; name that as well"
        yield file.report(node, f"`{text}` names CUDA's module", remedy)


def _is_annotation(node: ast.Constant, file: PythonFile) -> bool:
    holders = takewhile(lambda parent: not isinstance(parent, ast.stmt), file.ancestors(node))
    names = (identifier(parent.value) if isinstance(parent, ast.Subscript) else type(parent) for parent in holders)
    return is_in_annotation(file, node) and {"Literal", "Annotated", ast.Call}.isdisjoint(names)
