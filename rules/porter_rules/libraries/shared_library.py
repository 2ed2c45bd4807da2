import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

_LOADERS = ("ctypes.CDLL", "ctypes.cdll.LoadLibrary")
_WITH_A_TWIN = ("cublas", "cudart", "curand", "nccl")
_STEM = (
    r"cu(?:da|dart|blas|blasLt|dnn\w*|fft|file|pti|rand|solver|sparse)|nccl|nv(?:rtc|idia-ml|ToolsExt|jpeg|shmem\w*)"
)


@python_rule(
    "shared-library",
    targets=["portable", "musa", "rocm", "triton"],
    triggers=["libcu", "libnccl", "libnv", "find_library", "nvcuda"],
    nodes=[ast.Constant, ast.JoinedStr],
    safety=Safety.SAFE,
)
def shared_library(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Loads the stack's own library where ctypes loads CUDA's runtime, NCCL, cuBLAS or cuRAND.

    On MUSA `libcudart` becomes `libmusart`, and looking up `cudaMalloc` in it finds `musaMalloc`. A stack with no such
    library raises an `OSError` that says so.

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
    if b"ctypes" not in file.data:
        return
    from .. import _sites

    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(str(part.value) if isinstance(part, ast.Constant) else "_" for part in parts)
    taker = _sites.call_taking(file, node)
    is_searched = taker is not None and file.resolve(taker.func) == "ctypes.util.find_library"
    match = re.fullmatch(f"({_STEM})" if is_searched else rf"(?:\S*/)?lib({_STEM})\.so\S*|(nvcuda)\.dll", text)
    if not match or _sites.is_static(file, node) or not _sites.is_ours(file, node):
        return
    library = match[1] or match[2]
    message = f"`{library}` is a library of NVIDIA's"
    takers = [call for call in _takers(node, file) if call.args]
    loads = [call for call in takers if file.resolve(call.func) in _LOADERS]
    if library not in _WITH_A_TWIN or file.target == "rocm":
        yield file.report(node, message, "load it only on NVIDIA, and do without it elsewhere")
    elif loads and not is_searched:
        edits = [file.replace(call.func, f"{file.runtime}.load_library") for call in loads]
        yield file.fix(node, message, edits)
    elif not any(_sites.in_runtime(file, call) for call in takers):
        yield file.report(node, message, f'load it with `prt.load_library("lib{library}.so")`')


def _takers(node: ast.expr, file: PythonFile) -> Iterator[ast.Call]:
    """The calls that are given the name, as it is or joined to a folder."""
    from .. import _sites

    for end in _sites.arrivals(file, node):
        if (call := _sites.call_taking(file, end)) is not None:
            yield from _takers(call, file) if file.resolve(call.func) == "os.path.join" else [call]
