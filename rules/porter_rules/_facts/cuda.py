"""CUDA's own headers, macros, libraries, folders and environment variables."""

_BUILT_IN = """
    builtin_types.h common_functions.h crt/host_defines.h device_atomic_functions.h device_double_functions.h
    device_launch_parameters.h device_types.h driver_functions.h host_defines.h math_functions.h
    sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h sm_32_intrinsics.h
    sm_35_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h surface_functions.h surface_types.h
    texture_fetch_functions.h texture_indirect_functions.h texture_types.h vector_functions.h
"""
_RAND = """
    curand_discrete.h curand_discrete2.h curand_globals.h curand_kernel.h curand_lognormal.h curand_mrg32k3a.h
    curand_mtgp32.h curand_mtgp32_kernel.h curand_normal.h curand_normal_static.h curand_poisson.h curand_precalc.h
    curand_uniform.h curand_philox4x32_x.h
"""
_OTHERS = """
    cuda.h cuda_runtime.h cuda_runtime_api.h cuda_profiler_api.h cudaProfiler.h cuda_device_runtime_api.h
    channel_descriptor.h cooperative_groups.h cooperative_groups/memcpy_async.h cooperative_groups/reduce.h
    cooperative_groups/scan.h device_functions.h driver_types.h library_types.h math_constants.h vector_types.h
    cuComplex.h cuda_bf16.h cuda_bf16.hpp cuda_fp16.h cuda_fp16.hpp cuda_fp8.h cuda_gl_interop.h cudaGL.h
    cuda_surface_types.h cuda_texture_types.h cudaEGL.h cudaTypedefs.h cudaVDPAU.h cuda_awbarrier.h
    cuda_awbarrier_primitives.h cuda_egl_interop.h cuda_occupancy.h cuda_pipeline.h cuda_pipeline_primitives.h
    cuda_vdpau_interop.h cuda_fp4.h cuda_fp6.h cudla.h cufile.h cusparseLt.h cutensor.h nvJitLink.h nvml.h nvshmem.h
    nvshmemx.h cublas_v2.h cublas.h cublas_api.h cublasLt.h cublasXt.h cudnn.h cufftw.h cupti.h cupti_activity.h
    cupti_callbacks.h cusolverMg.h cudnn_frontend.h npp.h nppdefs.h nppi.h npps.h nvcuvid.h NvInfer.h optix.h
    cufft.h cufftXt.h curand.h curand_mtgp32_host.h curand_mtgp32dc_p_11213.h cusolverDn.h cusolverRf.h cusolverSp.h
    cusolverSp_LOWLEVEL_PREVIEW.h cusolver_common.h cusparse.h cusparse_v2.h nccl.h nvjpeg.h nvrtc.h nvToolsExt.h
    nvtx3/nvToolsExt.h nvtx3/nvToolsExtCuda.h nvtx3/nvToolsExtCudaRt.h nvtx3/nvtx3.hpp nvToolsExtCuda.h
    nvToolsExtCudaRt.h torch/cuda.h ATen/CUDAFunctions.h ATen/CUDAGeneratorImpl.h
"""
BUILT_IN_HEADERS, RAND_HEADERS = _BUILT_IN.split(), _RAND.split()
HEADERS = frozenset((_BUILT_IN + _RAND + _OTHERS).split())
_WITH_RUNTIME = (
    "channel_descriptor.h cuda_runtime_api.h device_functions.h driver_types.h library_types.h vector_types.h"
)
IMPLICIT_HEADERS = frozenset((_BUILT_IN + _WITH_RUNTIME).split())
"""Those that come with the runtime's."""
_STANDARD = """
    algorithm array bit cassert cfloat climits cmath complex cstddef cstdint cstdlib cstring functional
    initializer_list limits optional ratio tuple type_traits utility
"""
STANDARD_HEADERS = frozenset(f"cuda/std/{name}" for name in _STANDARD.split())
"""The part of libcu++ that the host's standard library can stand in for."""
TORCH_FOLDERS = (
    "ATen/cuda",
    "ATen/cuda/detail",
    "ATen/cuda/tunable",
    "ATen/native/cuda",
    "c10/cuda",
    "c10/cuda/impl",
    "THC",
)
CUB_FOLDERS = ("cub", "cub/block", "cub/device", "cub/grid", "cub/iterator", "cub/thread", "cub/warp")
THRUST_FOLDER = "thrust/system/cuda"
_INTERNALS = ("cub/", f"{THRUST_FOLDER}/", "ATen/cudnn/", "ATen/native/cuda/", "torch/csrc/cuda/", "THC/THC.h")

_MACROS = """
    __CUDA_ARCH__ __CUDA__ __CUDACC__ __CUDACC_RDC__ __CUDACC_RTC__ CUDA_API_PER_THREAD_DEFAULT_STREAM
    __CUDA_NO_HALF_OPERATORS__ __CUDA_NO_HALF2_OPERATORS__ __CUDA_NO_HALF_CONVERSIONS__
    __CUDA_NO_BFLOAT16_OPERATORS__ __CUDA_NO_BFLOAT162_OPERATORS__ __CUDA_NO_BFLOAT16_CONVERSIONS__ __cuda_cuda_h__
    __CUDA_RUNTIME_H__ __CUDA_RUNTIME_API_H__ __DRIVER_TYPES_H__ __VECTOR_TYPES_H__ __CUDA_FP16_H__
    __CUDA_FP16_TYPES_EXIST__ __CUDA_BF16_H__ __CUDA_BF16_TYPES_EXIST__ CU_COMPLEX_H_ CUBLAS_API_H_ CUBLAS_V2_H_
    _CUFFT_H_ CURAND_H_ CURAND_KERNEL_H_ CUSOLVER_COMMON_H_ CUSOLVERDN_H_ CUSPARSE_H_ CUSPARSEAPI
"""
MACROS = frozenset(_MACROS.split())
"""The macros and include guards that every vendor has an equivalent of."""

LIBRARY = (
    r"cuda(?:rt|devrt)?|cu(?:blas(?:Lt)?|rand|fftw?|sparse(?:Lt)?|solver|dnn\w*|libos|pti|tensor|file)|nccl|nvrtc"
    r"|nvjpeg|nvToolsExt|nvJitLink|nvidia-ml|nvinfer|nvshmem\w*"
)
HOME = r"/(?:usr/local|usr/lib|opt)/cuda(?:[-_]?\d[\w.-]*|[-_])?(?![\w.-])"
"""The toolkit's folder, with as much of its version as is written out."""
HOME_VARIABLE = r"CUDA_(?:HOME|PATH|ROOT)"
VARIABLE = (
    rf"{HOME_VARIABLE}|CUDA_(?:VISIBLE_DEVICES|LAUNCH_BLOCKING|AUTO_BOOST|MODULE_LOADING|(?:CACHE|DEVICE|MPS)_\w+)|CUDACXX"
    r"|PYTORCH_(?:NO_)?CUDA_\w+|TORCH_(?:CUDA|CUDNN|NCCL|NVCC)_\w+"
    r"|(?:NCCL|CUBLAS|CUDNN|NVTE|NVSHMEM)_\w+|NVIDIA_(?:VISIBLE_DEVICES|TF32_OVERRIDE)"
)
VARIABLE_PREFIXES = ("CUDA_", "NCCL_", "CUBLAS_", "CUDNN_", "NVIDIA_", "NVTE_", "NVSHMEM_", "CUDACXX", "TORCH_NVCC_")
"""Every match of `VARIABLE` holds one."""
ARCHITECTURES_VARIABLE = "TORCH_CUDA_ARCH_LIST"


def header_kind(path: str) -> str | None:
    """`listed`, `standard`, `torch`, `cub`, `thrust` or `internal`. None for a header that is not CUDA's."""
    folder, _, name = path.rpartition("/")
    if path in HEADERS:
        return "listed"
    if path in STANDARD_HEADERS:
        return "standard"
    if folder in TORCH_FOLDERS and name != "THC.h":
        return "torch"
    if folder in CUB_FOLDERS and name.endswith(".cuh"):
        return "cub"
    return "thrust" if folder == THRUST_FOLDER else "internal" if path.startswith(_INTERNALS) else None
