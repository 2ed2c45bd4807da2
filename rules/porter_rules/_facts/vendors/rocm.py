"""AMD's ROCm. Its torch answers to the name `cuda`."""

from ..cuda import BUILT_IN_HEADERS, RAND_HEADERS, header_kind
from ..runtime import tables
from ..vendor import FNUZ_FP8, OCP_FP8, Dialect, Gpu, Toolchain, Vendor
from ._hip_names import hip_name

_HEADERS = {
    **dict.fromkeys(("cuda.h", "cuda_runtime.h", *BUILT_IN_HEADERS), "hip/hip_runtime.h"),
    **dict.fromkeys(("cuda_runtime_api.h", "cuda_device_runtime_api.h"), "hip/hip_runtime_api.h"),
    **dict.fromkeys(("cuda_profiler_api.h", "cudaProfiler.h"), "hip/hip_runtime_api.h"),
    **{
        f"{stem}.h": f"hip/{stem}.h"
        for stem in ("channel_descriptor", "device_functions", "driver_types", "library_types")
    },
    **{f"{stem}.h": f"hip/hip_{stem}.h" for stem in ("cooperative_groups", "math_constants", "vector_types")},
    **{f"cuda_{stem}.h": f"hip/hip_{stem}.h" for stem in ("bf16", "fp16", "fp8", "gl_interop", "texture_types")},
    **{f"cuda_{stem}.hpp": f"hip/hip_{stem}.h" for stem in ("bf16", "fp16")},
    **{f"cu{stem}.h": f"hip{stem}/hip{stem}.h" for stem in ("blas", "fft", "rand", "sparse")},
    **dict.fromkeys(("cublas_api.h", "cublas_v2.h"), "hipblas/hipblas.h"),
    **dict.fromkeys(RAND_HEADERS, "hiprand/hiprand_kernel.h"),
    **{f"cusolver{part}.h": "hipsolver/hipsolver.h" for part in ("Dn", "Rf", "Sp", "Sp_LOWLEVEL_PREVIEW", "_common")},
    **dict.fromkeys(("nvToolsExt.h", "nvtx3/nvToolsExt.h"), "roctracer/roctx.h"),
    **{path: path for path in ("torch/cuda.h", "ATen/CUDAFunctions.h", "ATen/CUDAGeneratorImpl.h")},
    **{f"cooperative_groups/{part}.h": "hip/hip_cooperative_groups.h" for part in ("memcpy_async", "reduce", "scan")},
    "cuComplex.h": "hip/hip_complex.h",
    "cudaGL.h": "hip/hip_gl_interop.h",
    "cuda_surface_types.h": "hip/surface_types.h",
    "cublasLt.h": "hipblaslt/hipblaslt.h",
    "cufftXt.h": "hipfft/hipfftXt.h",
    "curand_mtgp32_host.h": "hiprand/hiprand_mtgp32_host.h",
    "curand_mtgp32dc_p_11213.h": "rocrand/rocrand_mtgp32_11213.h",
    "cusparse_v2.h": "hipsparse/hipsparse.h",
    "nccl.h": "rccl/rccl.h",
    "nvrtc.h": "hip/hiprtc.h",
}

_HIP_API = "HIP_INCLUDE_HIP_HIP_RUNTIME_API_H"
_MACROS = {
    "__CUDA_ARCH__": "__HIP_DEVICE_COMPILE__",
    "__CUDACC_RDC__": "__CLANG_RDC__",
    # The include guards. HIP declares its driver and runtime calls in one header.
    **dict.fromkeys(
        ("__cuda_cuda_h__", "__CUDA_RUNTIME_H__", "__CUDA_RUNTIME_API_H__", "__DRIVER_TYPES_H__"), _HIP_API
    ),
    **dict.fromkeys(("__CUDA_FP16_H__", "__CUDA_FP16_TYPES_EXIST__"), "HIP_INCLUDE_HIP_HIP_FP16_H"),
    **dict.fromkeys(("__CUDA_BF16_H__", "__CUDA_BF16_TYPES_EXIST__"), "_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_BF16_H_"),
    **dict.fromkeys(("CUBLAS_API_H_", "CUBLAS_V2_H_"), "HIPBLAS_H"),
    **dict.fromkeys(("CUSOLVER_COMMON_H_", "CUSOLVERDN_H_"), "HIPSOLVER_H"),
    **dict.fromkeys(("CUSPARSE_H_", "CUSPARSEAPI"), "HIPSPARSE_H"),
    "__VECTOR_TYPES_H__": "HIP_INCLUDE_HIP_HIP_VECTOR_TYPES_H",
    "CU_COMPLEX_H_": "HIP_INCLUDE_HIP_HIP_COMPLEX_H",
    "_CUFFT_H_": "HIPFFT_H_",
    "CURAND_H_": "HIPRAND_H_",
    "CURAND_KERNEL_H_": "HIPRAND_KERNEL_H_",
}

# Triton's limits are those of its release 3.9, which emulates the fp8 formats that a GPU lacks.
_GPU = Gpu(64, 64, triton_lacks=frozenset({"float8e4b15", "num_ctas", "tf32", "tf32x3"}))
_SHAPES = "(?:[123]D|Cubemap)(?:Layered)?"
_MIPMAPS_AND_GATHERS = f"tex{_SHAPES}(?:Lod|Grad|gather)"
_TEXTURES = f"tex{_SHAPES}(?:Lod|Grad|gather|fetch)?|surf{_SHAPES}(?:read|write)"


def _header(path: str) -> str | None:
    kind = header_kind(path)
    if kind == "torch":
        return path.replace("cuda", "hip").replace("CUDA", "HIP").replace("THC", "THH")
    if kind == "standard":
        return path.rpartition("/")[2]
    if kind == "cub":
        # hipCUB's single header has all of it, under paths that differ from release to release.
        return "hipcub/hipcub.hpp"
    return path.replace("cuda", "hip") if kind == "thrust" else _HEADERS.get(path)


_FROM_SOURCE = "build it from source, with ROCm's torch installed"

VENDOR = Vendor(
    "rocm",
    "ROCm",
    "AMD: portable Python, and HIP's names in C++",
    Dialect(
        prefixes=("hip",),
        compiler_macro="__HIP__",
        build_macro="__HIP_PLATFORM_AMD__",
        macro_words=("HIP", "ROCM", "HCC", "AMDGCN"),
        runtime_headers=("hip/hip_runtime.h", "assert.h", "math.h", "string.h"),
        name=hip_name,
        header=_header,
        macro=lambda name: _MACROS.get(name) or name.replace("CUDA", "HIP"),
        lanes="64 lanes on AMD's data-centre GPUs",
        cub="hipcub",
        suffixes=(".hip",),
        own_names="HIP|roc|ROC",
        instead={
            "libcu++": "use libhipcxx, or HIP's own builtins",
            "CUTLASS": "rewrite it on Composable Kernel or hipBLASLt",
            "tensor-core code": "rewrite it on rocWMMA",
        },
        gpus={
            "gfx90a": _GPU._replace(lacks=_MIPMAPS_AND_GATHERS),
            **dict.fromkeys(("gfx900", "gfx906", "gfx908"), _GPU),
            "gfx942": _GPU._replace(fp8=FNUZ_FP8, triton_lacks=_GPU.triton_lacks - {"tf32"}, lacks=_TEXTURES),
            "gfx950": _GPU._replace(shared_kib=160, fp8=OCP_FP8, lacks=_TEXTURES),
            **{f"gfx{number}": _GPU._replace(lanes=32) for number in (1030, 1100, 1101, 1102, 1150, 1151)},
            **dict.fromkeys(("gfx1200", "gfx1201"), _GPU._replace(lanes=32, fp8=OCP_FP8)),
        },
    ),
    Toolchain(
        tables.COMPILERS["rocm"],
        home="/opt/rocm",
        home_variable="ROCM_PATH",
        architecture_flag="--offload-arch=gfx90a",
        mention=r"(?:hip(?:cc|blas)?|rocm|amd)(?!\d)",
        cmake_language="HIP",
        cmake_names=(
            (r"(CMAKE_|)CUDA_(STANDARD|STANDARD_REQUIRED|EXTENSIONS)", r"\1HIP_\2"),
            (r"CMAKE_CUDA_(FLAGS\w*|COMPILER|COMPILER_LAUNCHER|COMPILER_LOADED|VISIBILITY_PRESET)", r"CMAKE_HIP_\1"),
            (r"cuda_std_(\d+)", r"hip_std_\1"),
            (r"CUDAToolkit_(FOUND|INCLUDE_DIRS)", r"hip_\1"),
            (r"CUDA::(?:cudart|cudart_static|cuda_driver)", "hip::host"),
            (r"CUDA::cublasLt(?:_static)?", "roc::hipblaslt"),
            (r"CUDA::cu(blas|sparse|solver)(?:_static)?", r"roc::hip\1"),
            (r"CUDA::cu(rand|fft)(?:_static)?", r"hip::hip\1"),
        ),
        cmake_packages={"CUDAToolkit": "hip"},
        cmake_remedies=(
            (r"\w*ARCH(ITECTURES|_LIST)", "set `CMAKE_HIP_ARCHITECTURES` to the GPUs' names, such as `gfx90a`"),
            (r"\w*(SEPARABLE_COMPILATION|DEVICE_SYMBOLS)", "compile and link the target with `-fgpu-rdc`"),
            (
                r"(?i)cuda(_\w+)?",
                "HIP has no FindCUDA: use `enable_language(HIP)` and `find_package(hip)`, with plain targets",
            ),
            (r".*\.cu", "give the .cu files `LANGUAGE HIP` where their target is"),
        ),
        build_words=("version.hip", "IS_HIP_EXTENSION", "ROCM_HOME", "HIP_HOME"),
        monitor="rocm-smi",
        environment={"HIP_PLATFORM": "amd"},
    ),
    variables={
        **{
            name: name for name in ("CUDA_VISIBLE_DEVICES", "PYTORCH_CUDA_", "PYTORCH_NO_CUDA_", "NCCL_", "TORCH_NCCL_")
        },
        **dict.fromkeys(("CUDA_HOME", "CUDA_PATH"), "ROCM_PATH"),
        "CUDA_LAUNCH_BLOCKING": "HIP_LAUNCH_BLOCKING",
    },
    architectures_variable="PYTORCH_ROCM_ARCH",
    packages={
        **dict.fromkeys(("bitsandbytes", "cupy", "flash_attn", "mamba_ssm", "xformers"), "install its ROCm build"),
        **dict.fromkeys(("apex", "scaled_softmax_cuda"), "install ROCm's fork of apex"),
        "transformer_engine": "install ROCm's fork of Transformer Engine",
        **dict.fromkeys(("torch_sparse", "torch_scatter", "torch_cluster", "torch_spline_conv"), _FROM_SOURCE),
        **dict.fromkeys(("detectron2", "mmcv.ops", "nerfacc", "pytorch3d"), _FROM_SOURCE),
    },
    capabilities="ROCm's capabilities overlap NVIDIA's: an MI200 is (9, 0)",
    rank=0,
)
