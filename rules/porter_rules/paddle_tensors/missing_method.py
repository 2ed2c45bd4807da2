import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import is_self
from . import TARGETS

_QUANTIZED = "Paddle has no quantized tensors; keep the integers and the scale apart, or use `fake_quantize_*`"
_SPARSE = "Paddle has only the COO and CSR layouts, and few kernels for them; use `to_dense()`"
UNSUPPORTED_METHODS = {
    **dict.fromkeys(["int_repr", "q_scale", "q_zero_point", "qscheme", "q_per_channel_axis"], _QUANTIZED),
    **dict.fromkeys(["q_per_channel_scales", "q_per_channel_zero_points"], _QUANTIZED),
    **dict.fromkeys(
        ["to_sparse_bsc", "to_sparse_bsr", "to_sparse_csc", "ccol_indices", "row_indices", "smm", "sspaddmm"], _SPARSE
    ),
    **dict.fromkeys(["sparse_resize_", "sparse_resize_and_clear_", "resize_as_sparse_"], _SPARSE),
    "chalf": "Paddle has no complex32; use `cfloat()`",
    "hash_tensor": "hash the bytes of `numpy()`",
    "is_shared": "keep track of `share_memory_()` yourself",
    "storage_type": "use `dtype`",
    "to_mkldnn": "drop the call; Paddle picks its own CPU layouts",
    "to_padded_tensor": "Paddle has no nested tensors; use `torch.nn.utils.rnn.pad_sequence`",
}


@python_rule(
    "paddle-missing-method", targets=TARGETS, triggers=[*UNSUPPORTED_METHODS], nodes=[ast.Call], safety=Safety.MANUAL
)
def missing_method(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports the tensor methods that neither Paddle nor the runtime has.

    These are the methods of quantized and nested tensors, of the sparse layouts other than COO and CSR, and a few
    others. On Paddle each raises `AttributeError`.

    Reported:
    ```python
    import torch

    columns = torch.eye(3).to_sparse_csc()
    ```
    """
    member = call.func
    if not isinstance(member, ast.Attribute) or member.attr not in UNSUPPORTED_METHODS or not file.uses_framework:
        return
    # A function of that name in a module, such as `torch.smm`, is no method.
    if not file.resolve(member) and not is_self(member.value):
        yield file.report(member, f"Paddle's tensors have no `{member.attr}`", UNSUPPORTED_METHODS[member.attr])
