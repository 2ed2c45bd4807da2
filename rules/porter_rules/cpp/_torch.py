"""torch's own CUDA names in C++, and what torch_musa calls them. On ROCm torch keeps them all."""

import re
from collections.abc import Callable

from porter.cpp.word import Word
from porter.rule import CppFile

from ._declared import Role, declared, sources
from ._known import MUSA
from ._musa_names import with_musa

NAMESPACES = (b"at", b"c10", b"torch")
_HEADER = re.compile(r"(?:ATen|c10|torch|torch_musa|THC|THH)/")

# torch_musa declares each of these with MUSA in the place of CUDA.
_DISTINCT = """
    AT_CUDA_CHECK AT_CUDA_DRIVER_CHECK C10_CUDA_API C10_CUDA_CHECK C10_CUDA_CHECK_WARN C10_CUDA_DRIVER_CHECK
    C10_CUDA_ERROR_HANDLED C10_CUDA_IGNORE_ERROR C10_CUDA_KERNEL_LAUNCH_CHECK CUDACachingAllocator CUDAGeneratorImpl
    OptionalCUDAGuard OptionalCUDAStreamGuard PhiloxCudaState REGISTER_CUDA_DISPATCH TORCH_CUDABLAS_CHECK
    aoti_torch_get_current_cuda_stream c10_cuda_check_implementation createCUDAGenerator getCUDADeviceAllocator
    getCurrentCUDABlasHandle getCurrentCUDABlasLtHandle getCurrentCUDAStream getDefaultCUDAGenerator
    getDefaultCUDAStream philox_cuda_state setCurrentCUDAStream torch_cuda_stream_synchronize
    torch_get_cuda_stream_from_pool torch_get_current_cuda_blas_handle torch_set_current_cuda_stream
"""
# Other libraries use these too, so they count only in a file that includes torch, or after its namespace.
_COMMON = "CUDAAllocator CUDAEvent CUDAGraph CUDAGuard CUDAMultiStreamGuard CUDAStream CUDAStreamGuard"
_KEYS = "CUDA AutocastCUDA AutogradCUDA NestedTensorCUDA QuantizedCUDA SparseCUDA SparseCsrCUDA"
_WITHOUT_COUNTERPART = """
    AT_CUDA_NVRTC_CHECK AT_CUDNN_CHECK C10_CUDA_CLEAR_ERROR CUDAGuardHandle CUDAStreamGuardHandle THCState THCudaCheck
    TORCH_CUDASPARSE_CHECK aoti_torch_create_cuda_guard aoti_torch_create_cuda_stream_guard
    aoti_torch_delete_cuda_guard aoti_torch_delete_cuda_stream_guard aoti_torch_device_type_cuda
    getCurrentCUDASolverDnHandle getCudaDataType ScalarTypeToCudaDataType STD_CUDA_CHECK STD_CUDA_KERNEL_LAUNCH_CHECK
"""
DISPATCH_KEYS = frozenset(_KEYS.encode().split())
# A macro called `CUDA` would break torch's own enums, so the portable target spells that one key differently.
PORTABLE_KEY = "PORTER_CUDA"
ON_MUSA: dict[bytes, str | None] = {
    **{name.encode(): with_musa(name) for name in (_DISTINCT + _COMMON).split()},
    **{key.encode(): key.replace("CUDA", "PrivateUse1") for key in _KEYS.split()},
    **dict.fromkeys(_WITHOUT_COUNTERPART.encode().split()),
    b"TORCH_CUSOLVER_CHECK": "TORCH_MUSOLVER_CHECK",
    PORTABLE_KEY.encode(): "PrivateUse1",
    b"is_cuda": "is_privateuseone",
    b"kCUDA": "kPrivateUse1",
}
# A project's own enum of one of these names has its own `CUDA`.
_ENUMS = frozenset({b"Backend", b"DeviceType", b"DispatchKey"})


def uses_torch(file: CppFile) -> bool:
    """Whether the file, or one of the project's headers that it includes, shows a sign of torch."""
    return any(each.shared(_mentions_torch) for each in sources(file))


def is_torchs(file: CppFile, word: Word, owners: Callable[[bytes], frozenset[str]]) -> bool:
    """Whether a word of `ON_MUSA` means torch's. `owners` says on which vendors a name is the project's own."""
    qualifier = file.qualifier(word)
    if word.text in DISPATCH_KEYS:
        if qualifier is None or qualifier.text not in _ENUMS:
            return _is_registered_key(file, word)
        is_bare = not file.qualifier(qualifier)
        return _in_torch(file, qualifier) or (is_bare and MUSA not in owners(qualifier.text) and uses_torch(file))
    if _in_torch(file, word):
        return True
    if word.text == b"is_cuda":
        is_method = file.before(word.start).text in (b".", b"->") and file.after(word.end).text == b"("
        return is_method and not any(each.role is Role.FUNCTION for each in declared(file, word.text))
    if MUSA in owners(word.text):
        return False
    if word.text == b"kCUDA" or word.text.decode() in _COMMON.split():
        return qualifier is None and uses_torch(file)
    return True


def leads_to_stream(file: CppFile, namespace: Word) -> bool:
    """Whether a `torch::cuda` leads to the one part of it that torch_musa has."""
    member = file.member(namespace)
    return member is not None and b"Stream" in member.text


def _mentions_torch(file: CppFile) -> bool:
    if any(_HEADER.match(include.path) for include in file.preprocessor.includes):
        return True
    return any(file.member(word) for word in file.find(NAMESPACES)) or b"TORCH_CHECK" in file.words


def _in_torch(file: CppFile, word: Word) -> bool:
    qualifier = file.qualifier(word)
    for _ in range(4):
        if qualifier is None or qualifier.text in NAMESPACES:
            break
        qualifier = file.qualifier(qualifier)
    return qualifier is not None and qualifier.text in NAMESPACES


def _is_registered_key(file: CppFile, word: Word) -> bool:
    """Whether `word` is the second argument of `TORCH_LIBRARY_IMPL`, of its stable form, or of a macro around them."""
    head = file.code[max(word.start - 300, 0) : word.start]
    return re.search(rb"LIBRARY_IMPL\w*\s*\(\s*\w+\s*,\s*\Z", head) is not None
