import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.runtime import affected
from .._facts.targets import targets
from .._facts.vendors import MUSA
from ._uses import cuda_uses

_NAMES = rb"\b(?:TORCH_BOX|THO_DISPATCH\w*|(?:Int)?HeaderOnlyArrayRef)\b"
_MEMBERS = rb"\bstable::(?:Device|contiguous|empty|flatten|from_blob)\b"
_ACCESSORS = rb"(?<=[.>])(?:const_data_ptr|element_size|mutable_data_ptr|sizes|storage_offset|strides)(?=\s*[(<])"


@cpp_rule(
    "stable-abi",
    targets=targets(lambda target: MUSA in target.compilers),
    triggers=["TORCH_BOX", "THO_DISPATCH", "HeaderOnlyArrayRef", "stable::"],
    safety=Safety.MANUAL,
)
def stable_abi(file: CppFile) -> Iterator[Finding]:
    """Reports the parts of torch's stable ABI that are missing from the headers of torch_musa below 2.11.

    Those are `TORCH_BOX`, `THO_DISPATCH`, `HeaderOnlyArrayRef`, `stable::Device`, a few factories, and accessors of
    `stable::Tensor` such as `sizes` and `mutable_data_ptr`. A run shows the first, with a count of the other files.

    Reported:
    ```cpp
    STABLE_TORCH_LIBRARY_IMPL(ops, CompositeExplicitAutograd, m) { m.impl("scale", TORCH_BOX(&scale)); }
    ```
    """
    has_only_stable_tensors = b"stable::Tensor" in file.code and not re.search(rb"\b(?:at|torch)::Tensor", file.code)
    pattern = b"|".join((_NAMES, _MEMBERS, *([_ACCESSORS] if has_only_stable_tensors else [])))
    uses = (each for each in re.finditer(pattern, file.code) if MUSA in cuda_uses(file).live(each.start()))
    if use := next(uses, None):
        message = f"on MUSA, the stable-ABI headers of {affected('stable_abi')} lack `{use[0].decode()}`"
        remedy = "build with torch_musa 2.11 or later, or through torchada, which adds to the installed headers"
        yield file.report(use, message, remedy).once_for("stable ABI")
