import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.syntax import call_taking, identifier, in_runtime
from .._facts.targets import RUNTIME_TARGETS

_WORD = b"set_default_tensor_type"
_SETS_A_TYPE = rb"(?m)^[^#\n]*\bset_default_tensor_type\(\s*(?![\"']?torch\.\w+Tensor\b|\))"
_NAMES_A_GPU_TYPE = rb"\b(?:cuda|gpu)\.\w+Tensor|\.tensor_type\("
_MOVES = ("cpu", "cuda", "to", "type_as")


@python_rule("tensor-constructor", targets=RUNTIME_TARGETS, triggers=["Tensor("], nodes=[ast.Call], safety=Safety.SAFE)
def tensor_constructor(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Keeps `torch.Tensor(...)` on the GPU, in a project that makes one of CUDA's tensor types the default.

    On other backends that choice becomes torch's default device, which this constructor alone ignores. On CUDA the
    helper returns its argument. A tensor that is moved at once needs nothing.

    Before:
    ```python
    import torch

    torch.set_default_tensor_type("torch.cuda.FloatTensor")
    far = torch.Tensor([1e10])
    target = torch.Tensor(image).to(device)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    torch.set_default_tensor_type("torch.cuda.FloatTensor")
    far = prt.to_default_device(torch.Tensor([1e10]))
    target = torch.Tensor(image).to(device)
    ```
    """
    if identifier(call) != "Tensor" or file.resolve(call.func) != "torch.Tensor" or _is_placed(file, call):
        return
    if file.memo(_gpu_is_default) and may_call_runtime(file, call):
        message = "`torch.Tensor` follows the default tensor type only on CUDA"
        yield file.fix(call, message, file.wrap(call, f"{file.runtime}.to_default_device(", ")"))


def _gpu_is_default(file: PythonFile) -> bool:
    """Whether any module gives `set_default_tensor_type` what may be a GPU's type. For `file.memo`."""
    own = re.finditer(_SETS_A_TYPE, file.data) if _WORD in file.data else ()
    found = (*own, *file.project.search("python", _SETS_A_TYPE, _WORD))
    return any(re.search(_NAMES_A_GPU_TYPE, match.string) for match in found)


def _is_placed(file: PythonFile, call: ast.Call) -> bool:
    taker = call_taking(file, call)
    is_moved = getattr(file.parent(call), "attr", "") in _MOVES or any(each.arg == "device" for each in call.keywords)
    return is_moved or (taker is not None and in_runtime(file, taker) and identifier(taker).startswith("to_"))
