import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.syntax import call_taking, in_runtime, is_static, string_text
from .._analysis.values import arrivals
from .._facts.cuda import LIBRARY
from .._facts.runtime import tables
from .._facts.targets import TORCH_TARGETS, answers_to_cuda

_LOADERS = ("ctypes.CDLL", "ctypes.cdll.LoadLibrary")


@python_rule(
    "shared-library",
    targets=TORCH_TARGETS,
    triggers=["libcu", "libnccl", "libnv", "find_library", "nvcuda"],
    nodes=[ast.Constant, ast.JoinedStr],
    safety=Safety.SAFE,
)
def shared_library(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Loads the backend's own library where ctypes loads CUDA's runtime, NCCL, cuBLAS or cuRAND.

    On MUSA `libcudart` becomes `libmusart`, and looking up `cudaMalloc` in it finds `musaMalloc`. A backend with no
    such library raises an `OSError` that says so.

    Before:
    ```python
    import ctypes

    import torch

    runtime = ctypes.CDLL("libcudart.so.12")
    ```
    After:
    ```python
    import ctypes

    import porter_runtime as prt
    import torch

    runtime = prt.load_library("libcudart.so.12")
    ```

    NVIDIA's other libraries are reported, and so is a name that cannot be followed to its load.

    Reported:
    ```python
    import ctypes

    management = ctypes.CDLL("libnvidia-ml.so.1")
    ```
    """
    if b"ctypes" not in file.data and b"prt.load_library" not in file.data:
        return

    text = string_text(node, "_")
    taker = call_taking(file, node)
    is_searched = taker is not None and file.resolve(taker.func) == "ctypes.util.find_library"
    match = re.fullmatch(f"({LIBRARY})" if is_searched else rf"(?:\S*/)?lib({LIBRARY})\.so\S*|(nvcuda)\.dll", text)
    if not match or is_static(file, node) or not may_call_runtime(file, node):
        return
    library = match[1] or match[2]
    message = f"`{library}` is a library of NVIDIA's"
    takers = [call for call in _takers(node, file) if call.args]
    loads = [call for call in takers if file.resolve(call.func) in _LOADERS]
    if library not in tables.LOADABLE_LIBRARIES or answers_to_cuda(file):
        yield file.report(node, message, "load it only on NVIDIA, and do without it elsewhere")
    elif loads and not is_searched:
        edits = [file.replace(call.func, f"{file.runtime}.load_library") for call in loads]
        yield file.fix(node, message, edits)
    elif not any(in_runtime(file, call) for call in takers):
        yield file.report(node, message, f'load it with `prt.load_library("lib{library}.so")`')


def _takers(node: ast.expr, file: PythonFile) -> Iterator[ast.Call]:
    """The calls that are given the name, as it is or joined to a folder."""

    for end in arrivals(file, node):
        if (call := call_taking(file, end)) is not None:
            yield from _takers(call, file) if file.resolve(call.func) == "os.path.join" else [call]
