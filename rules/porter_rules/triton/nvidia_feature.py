import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia
from .._analysis.syntax import argument, called, meaning
from .._analysis.vendor_branches import is_vendor_specific
from .._facts.targets import ALL_TARGETS
from ._launches import is_config, is_launch

_ASSEMBLY = "triton.language.inline_asm_elementwise"
_NVIDIAS = (
    r"triton\.(?:language\.extra\.cuda\.(?!libdevice)\w+|backends\.nvidia|experimental\.gluon\.(?:language\.)?nvidia"
    r"|language\._experimental_(?:descriptor_\w+|make_tensor_descriptor)|tools\.experimental_descriptor"
    r"|runtime\.(?:jit\.get_cuda_stream|driver\.Cuda(?:Driver|Utils)))"
)
_OPTIONS = ("launch_pdl", "maxnreg")
# AMD's assembly has vector and scalar registers as constraints, where PTX has `r`, `l`, `f` and `h`.
_AMD_CONSTRAINTS = r"=&?[vsa]\b"


@python_rule(
    "triton-nvidia",
    targets=ALL_TARGETS,
    triggers=[
        *("inline_asm", "extra.cuda", "extra import", ".nvidia", "import nvidia", "._experimental_"),
        *("import _experimental_", "experimental_descriptor", "get_cuda_stream", "CudaDriver", "CudaUtils", *_OPTIONS),
    ],
    nodes=[ast.Attribute, ast.Name, ast.alias, ast.keyword],
    safety=Safety.MANUAL,
)
def triton_nvidia(node: ast.Attribute | ast.Name | ast.alias | ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports inline PTX in Triton kernels, and the features that only Triton's NVIDIA backend has.

    Those are the rest of `tl.extra.cuda`, the experimental TMA descriptors, Gluon's NVIDIA layers, the CUDA driver's
    own classes, and the launch options `maxnreg` and `launch_pdl`. PTX is a blocker: no other compiler reads it.

    Reported:
    ```python
    import triton
    import triton.language as tl

    @triton.jit
    def fast_log2(x):
        tl.extra.cuda.gdc_wait()
        return tl.inline_asm_elementwise("lg2.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)
    ```
    """
    if b"triton" not in file.data:
        return

    if isinstance(node, ast.keyword):
        is_option = node.arg in _OPTIONS and getattr(node.value, "value", True)
        is_option = is_option and (is_launch(file.parent(node)) or is_config(file, file.parent(node)))
        if is_option and not is_vendor_specific(file, node.value) and not is_for_nvidia(file, node):
            remedy = "pass it only where Triton's target is `cuda`, since other backends reject it"
            yield file.report(node, f"`{node.arg}` is an option of Triton's NVIDIA backend", remedy)
        return
    name = meaning(file, node)
    if not name.startswith("triton.") or is_vendor_specific(file, node) or is_for_nvidia(file, node):
        return
    if name == _ASSEMBLY and (call := called(file, node)):
        constraints = argument(call, 1, "constraints")
        if constraints is None or not re.search(_AMD_CONSTRAINTS, file.text(constraints)):
            remedy = "write it with `tl` operations, and keep the PTX under a `tl.constexpr` test for NVIDIA"
            yield file.report(node, "inline PTX assembles for NVIDIA alone", remedy, blocker=True)
    # A dotted name is reported once: where it is imported, or where it first becomes NVIDIA's.
    elif not isinstance(node, ast.Name) and (re.match if isinstance(node, ast.alias) else re.fullmatch)(_NVIDIAS, name):
        remedy = "use it only where Triton's target is `cuda`, and give the kernel another path"
        yield file.report(node, f"`{name}` exists for NVIDIA alone", remedy)
