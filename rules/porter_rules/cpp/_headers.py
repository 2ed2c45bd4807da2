"""CUDA's headers, and where each vendor keeps the same declarations."""

import re
from functools import cache
from typing import NamedTuple

from porter.cpp.preprocessor import Include

from ._known import ROCM
from ._musa_names import with_musa

SAME = "="
_RUNTIME = "hip/hip_runtime.h"
_RUNTIME_API = "hip/hip_runtime_api.h"
_RAND_KERNEL = "hiprand/hiprand_kernel.h"
_SOLVER = "hipsolver/hipsolver.h"
_CORE = "torch_musa/csrc/core/"
_ATEN = "torch_musa/csrc/aten/musa/"

# Paths, then ROCm's and MUSA's. "*" is the vendor's own spelling of the same path, and None says that it has none.
_TABLE: tuple[tuple[str, str | None, str | None], ...] = (
    ("cuda.h cuda_runtime.h", _RUNTIME, "*"),
    ("cuda_runtime_api.h cuda_profiler_api.h cudaProfiler.h cuda_device_runtime_api.h", _RUNTIME_API, "*"),
    (
        "builtin_types.h common_functions.h crt/host_defines.h device_atomic_functions.h device_double_functions.h "
        "device_launch_parameters.h device_types.h driver_functions.h host_defines.h math_functions.h "
        "sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h sm_32_intrinsics.h "
        "sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h surface_functions.h surface_types.h "
        "texture_fetch_functions.h texture_indirect_functions.h texture_types.h vector_functions.h",
        _RUNTIME,
        SAME,
    ),
    ("channel_descriptor.h", "hip/channel_descriptor.h", SAME),
    ("cooperative_groups.h", "hip/hip_cooperative_groups.h", SAME),
    ("cooperative_groups/memcpy_async.h cooperative_groups/reduce.h cooperative_groups/scan.h", None, SAME),
    ("device_functions.h", "hip/device_functions.h", SAME),
    ("driver_types.h", "hip/driver_types.h", SAME),
    ("library_types.h", "hip/library_types.h", SAME),
    ("math_constants.h", "hip/hip_math_constants.h", SAME),
    ("vector_types.h", "hip/hip_vector_types.h", SAME),
    ("cuComplex.h", "hip/hip_complex.h", "*"),
    ("cuda_bf16.h cuda_bf16.hpp", "hip/hip_bf16.h", "*"),
    ("cuda_fp16.h cuda_fp16.hpp", "hip/hip_fp16.h", "*"),
    ("cuda_fp8.h", "hip/hip_fp8.h", "*"),
    ("cuda_gl_interop.h cudaGL.h", "hip/hip_gl_interop.h", "*"),
    ("cuda_surface_types.h", "hip/surface_types.h", "*"),
    ("cuda_texture_types.h", "hip/hip_texture_types.h", "*"),
    (
        "cudaEGL.h cudaTypedefs.h cudaVDPAU.h cuda_awbarrier.h cuda_awbarrier_primitives.h cuda_egl_interop.h "
        "cuda_occupancy.h cuda_pipeline.h cuda_pipeline_primitives.h cuda_vdpau_interop.h",
        None,
        "*",
    ),
    (
        "cuda_fp4.h cuda_fp6.h cudla.h cufile.h cusparseLt.h cutensor.h nvJitLink.h nvml.h nvshmem.h nvshmemx.h",
        None,
        None,
    ),
    ("cublas_v2.h", "hipblas/hipblas.h", "mublas.h"),
    ("cublas.h cublas_api.h", "hipblas/hipblas.h", "*"),
    ("cublasLt.h", "hipblaslt/hipblaslt.h", "*"),
    ("cublasXt.h cudnn.h cufftw.h cupti.h cupti_activity.h cupti_callbacks.h cusolverMg.h", None, "*"),
    ("cudnn_frontend.h npp.h nppdefs.h nppi.h npps.h nvcuvid.h NvInfer.h optix.h", None, None),
    ("cufft.h", "hipfft/hipfft.h", "*"),
    ("cufftXt.h", "hipfft/hipfftXt.h", "*"),
    ("curand.h", "hiprand/hiprand.h", "*"),
    (
        "curand_discrete.h curand_discrete2.h curand_globals.h curand_kernel.h curand_lognormal.h curand_mrg32k3a.h "
        "curand_mtgp32.h curand_mtgp32_kernel.h curand_normal.h curand_normal_static.h curand_poisson.h "
        "curand_precalc.h curand_uniform.h",
        _RAND_KERNEL,
        "*",
    ),
    ("curand_philox4x32_x.h", _RAND_KERNEL, "murand_philox4x32_10.h"),
    ("curand_mtgp32_host.h", "hiprand/hiprand_mtgp32_host.h", "*"),
    ("curand_mtgp32dc_p_11213.h", "rocrand/rocrand_mtgp32_11213.h", "*"),
    ("cusolverDn.h cusolverRf.h cusolverSp.h cusolverSp_LOWLEVEL_PREVIEW.h cusolver_common.h", _SOLVER, "*"),
    ("cusparse.h cusparse_v2.h", "hipsparse/hipsparse.h", "*"),
    ("nccl.h", "rccl/rccl.h", "mccl.h"),
    ("nvjpeg.h", None, "mtjpeg.h"),
    ("nvrtc.h", "hip/hiprtc.h", None),
    ("nvToolsExt.h nvtx3/nvToolsExt.h", "roctracer/roctx.h", None),
    ("nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h nvtx3/nvtx3.hpp nvToolsExtCuda.h nvToolsExtCudaRt.h", None, None),
    ("torch/cuda.h ATen/CUDAFunctions.h", SAME, "*"),
    ("ATen/CUDAGeneratorImpl.h", SAME, _ATEN + "MUSAGeneratorImpl.h"),
)
_PATHS = {path: (rocm, musa) for paths, rocm, musa in _TABLE for path in paths.split()}

# torch_musa writes these itself. Its build makes a renamed copy of torch's other CUDA headers.
_IN_ATEN = "Blas Context ContextLight GeneratorImpl Graph"
_IN_CORE = (
    "AllocatorConfig CachingAllocator DeviceAssertionHost Event Exception Functions GraphsC10Utils Guard MiscFunctions "
    "Stream"
)
_TORCH_MUSA = {
    **{f"ATen/cuda/CUDA{name}.h": f"{_ATEN}MUSA{name}.h" for name in _IN_ATEN.split()},
    **{f"c10/cuda/CUDA{name}.h": f"{_CORE}MUSA{name}.h" for name in _IN_CORE.split()},
    "ATen/cuda/CUDADataType.h": _ATEN + "MUSADtype.muh",
    "ATen/cuda/CUDADevice.h": _CORE + "Device.h",
    "ATen/cuda/CUDAEvent.h": _CORE + "MUSAEvent.h",
    "ATen/cuda/CUDAGraphsUtils.cuh": _ATEN + "MUSAGraphsUtils.muh",
    "ATen/cuda/CachingHostAllocator.h": _CORE + "CachingHostAllocator.h",
    "ATen/cuda/Exceptions.h": _ATEN + "Exceptions.h",
    "ATen/cuda/PhiloxCudaState.h": "ATen/musa/PhiloxCudaState.h",
    "ATen/cuda/PinnedMemoryAllocator.h": _CORE + "PinnedMemoryAllocator.h",
    "ATen/cuda/detail/PhiloxCudaStateRaw.cuh": _ATEN + "PhiloxMusaStateRaw.muh",
    "ATen/cuda/detail/UnpackRaw.cuh": _ATEN + "UnpackRaw.muh",
    "c10/cuda/impl/CUDAGuardImpl.h": _CORE + "GuardImpl.h",
}
_TORCH_FOLDERS = (
    "ATen/cuda",
    "ATen/cuda/detail",
    "ATen/cuda/tunable",
    "ATen/native/cuda",
    "c10/cuda",
    "c10/cuda/impl",
    "THC",
)
_CUB_FOLDERS = ("cub", "cub/block", "cub/device", "cub/grid", "cub/iterator", "cub/thread", "cub/warp")
_THRUST_FOLDERS = ("thrust/system/cuda",)
_FOLDERS = sorted(
    {*_TORCH_FOLDERS, *_CUB_FOLDERS, *_THRUST_FOLDERS, *(path.rpartition("/")[0] for path in _PATHS)},
    key=len,
    reverse=True,
)
_INTERNALS = ("cub/", "thrust/system/cuda/", "ATen/cudnn/", "ATen/native/cuda/", "torch/csrc/cuda/")

MACRO_PREFIX = "PORTER_"


class Header(NamedTuple):
    """One of CUDA's or torch's CUDA headers. A vendor's path is None if it has no such header."""

    path: str
    rocm: str | None
    musa: str | None

    def on(self, vendor: str) -> str | None:
        return self.rocm if vendor == ROCM else self.musa

    @property
    def macro(self) -> str:
        """What stands for the header in a portable `#include`. `path_of` leads back."""
        return MACRO_PREFIX + re.sub(r"\W", "_", self.path)


@cache
def header(path: str) -> Header | None:
    folder, _, name = path.rpartition("/")
    if path in _PATHS:
        rocm, musa = _PATHS[path]
        spelled = re.sub("^cu", "mu", with_musa(path))
        return Header(path, path if rocm == SAME else rocm, {SAME: path, "*": spelled}.get(musa or "", musa))
    if folder in _TORCH_FOLDERS and name != "THC.h":
        on_rocm = path.replace("cuda", "hip").replace("CUDA", "HIP").replace("THC", "THH")
        return Header(path, on_rocm, _TORCH_MUSA.get(path) or with_musa(path).replace(".cuh", ".muh"))
    if folder in _CUB_FOLDERS and name.endswith(".cuh"):
        # hipCUB's single header has all of it, under paths that differ from release to release.
        return Header(path, "hipcub/hipcub.hpp", path)
    if folder in _THRUST_FOLDERS:
        return Header(path, path.replace("cuda", "hip"), with_musa(path))
    if path.startswith(_INTERNALS) or path == "THC/THC.h":
        return Header(path, None, path if path.startswith("cub/") else None)
    return None


def path_of(macro: str) -> str:
    """The path that `Header.macro` was made from."""
    stem, _, suffix = macro.removeprefix(MACRO_PREFIX).rpartition("_")
    if f"{stem}.{suffix}" not in _PATHS:
        for folder in _FOLDERS:
            if folder and stem.startswith(folder.replace("/", "_") + "_"):
                return f"{folder}/{stem[len(folder) + 1 :]}.{suffix}"
    return f"{stem}.{suffix}"


def may_be_own(include: Include) -> bool:
    """Whether an include means the project's file of that path, if there is one.

    `<cuda_runtime.h>` means CUDA's, even beside a vendored copy or a stub. `<math_functions.h>` could be anyone's.
    """
    return include.quoted or header(include.path) is None or not re.search(r"(?i)cu|nv|nccl|THC", include.path)
