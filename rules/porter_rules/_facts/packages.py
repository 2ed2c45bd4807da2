"""Packages that need CUDA, and what to do about each."""

from typing import NamedTuple


class Package(NamedTuple):
    """One package, or a family with one remedy."""

    modules: tuple[str, ...]
    distributions: str
    """A pattern for its names on PyPI and in conda, in lower case with hyphens."""
    instead: str


_SDPA = "fall back to `torch.nn.functional.scaled_dot_product_attention`"
_BEYOND = "for what `library-equivalent` does not port, "
_TRITON = "write the kernel in Triton, or fall back to torch's operators"
_PLAIN = "fall back to torch's own operators"
_OWN_TOOLKIT = "each backend's torch brings its own toolkit"

PACKAGES = (
    Package(
        ("flash_attn", "flash_attn_2_cuda", "flash_attn_3", "flash_attn_3_cuda"), r"flash-attn(-\d)?", _BEYOND + _SDPA
    ),
    Package(("flash_attn_interface",), "", f"MUSA's `mate` package offers most of it; elsewhere {_SDPA}"),
    Package(("flashinfer", "flash_mla", "sageattention"), r"flashinfer(-.+)?|flash-mla|sageattention", _SDPA),
    Package(("xformers",), "xformers", _BEYOND + _SDPA),
    Package(
        ("apex", "amp_C", "apex_C", "fused_layer_norm_cuda", "fused_weight_gradient_mlp_cuda"),
        "(nvidia-)?apex",
        _BEYOND + "fall back to `torch.amp`, `torch.nn.LayerNorm` and `torch.optim.AdamW(fused=True)`",
    ),
    Package(
        ("scaled_softmax_cuda", "scaled_masked_softmax_cuda", "scaled_upper_triang_masked_softmax_cuda"),
        "",
        "fall back to `torch.softmax`",
    ),
    Package(
        ("transformer_engine", "transformer_engine_torch"),
        "transformer-engine(-.+)?",
        "use the vendor's fork, or fall back to `torch.nn` layers in bf16",
    ),
    Package(
        ("bitsandbytes",),
        "bitsandbytes",
        "check that it supports the GPU, or fall back to unquantised layers",
    ),
    Package(("cupy", "cupyx"), r"cupy(-cuda\w+)?", "use torch's tensors, and Triton for raw kernels"),
    Package(("pycuda", "numba.cuda"), "pycuda|numba-cuda", _TRITON),
    Package(("cutlass", "cutlass_library", "cuda.tile"), "nvidia-cutlass(-.+)?|cuda-tile", _TRITON),
    Package(("cuda",), "cuda-(python|bindings|core)", "use torch's device, stream and memory calls"),
    Package(
        ("pynvml", "py3nvml", "nvidia_smi", "GPUtil", "gpustat", "nvitop"),
        "pynvml|py3nvml|nvidia-ml-py3?|gputil|gpustat|nvitop",
        "read memory and properties through torch, or use the vendor's monitor",
    ),
    Package(("nvtx",), "nvtx", "mark ranges with `torch.profiler.record_function`"),
    Package(("cudnn",), "nvidia-cudnn-frontend", _PLAIN),
    Package(("mamba_ssm", "causal_conv1d"), "mamba-ssm|causal-conv1d", f"port its sources too, or {_PLAIN}"),
    Package(("deep_gemm", "grouped_gemm", "tinycudann"), "deep-gemm|(nv-)?grouped-gemm|tinycudann", _PLAIN),
    Package(("deep_ep", "nvshmem"), r"deep-ep|nvshmem4py(-cu\d+)?", "fall back to `torch.distributed.all_to_all`"),
    Package(
        ("tensorrt", "tensorrt_llm", "torch_tensorrt", "modelopt"),
        "(torch-)?tensorrt(-.+)?|nvidia-modelopt",
        "fall back to eager torch or `torch.compile`",
    ),
    Package(("nvidia.dali",), "nvidia-dali(-.+)?", "fall back to `torch.utils.data.DataLoader`"),
    Package(("cudf", "cuml", "cugraph", "rmm"), "(cudf|cuml|cugraph|rmm)(-.+)?", "fall back to pandas or scikit-learn"),
    Package((), "faiss-gpu(-.+)?|onnxruntime-gpu", "offer its CPU build"),
    Package(
        (),
        r"cuda|cudatoolkit(-dev)?|pytorch-cuda|cuda-.+|cudnn|nccl|libcu(blas|fft|rand|solver|sparse).*",
        _OWN_TOOLKIT,
    ),
    Package(
        ("nvidia", "nvidia_resiliency_ext", "nvidia_kitchen"),
        r"nvidia-.+|[\w-]+-(cu|cuda)1\d+(x|-\d)?",
        "do without it on other backends",
    ),
)

# Each module of `PACKAGES` holds one of these. They are few because every file is searched for each.
IMPORT_WORDS = (
    *("cuda", "cudnn", "cudf", "cuml", "cugraph", "cupy", "cutlass", "rmm", "flash", "sageattention", "xformers"),
    *("apex", "amp_C", "transformer_engine", "bitsandbytes", "nvml", "nvidia", "nvtx", "nvshmem", "GPUtil", "gpustat"),
    *("mamba_ssm", "causal_conv1d", "_gemm", "deep_ep", "tensorrt", "modelopt", "nvitop"),
)

KERNEL_PACKAGES = (
    *("torch_sparse", "torch_scatter", "torch_cluster", "torch_spline_conv", "pyg_lib", "dgl", "mmcv.ops", "spconv"),
    *("MinkowskiEngine", "torchsparse", "nvdiffrast", "diff_gaussian_rasterization", "gsplat", "nerfacc", "natten"),
)
"""Extensions of torch that compile CUDA kernels. Unlike `PACKAGES`, most of them import without CUDA."""
PARTLY_KERNEL_PACKAGES = ("detectron2", "kaolin", "pytorch3d")
"""Much of these runs without their kernels."""

_BY_MODULE = {module: package for package in PACKAGES for module in package.modules}


def by_module(dotted: str) -> tuple[str, Package] | None:
    """The longest start of a dotted name that is one of the packages, and that package."""
    while dotted and dotted not in _BY_MODULE:
        dotted = dotted.rpartition(".")[0]
    return (dotted, _BY_MODULE[dotted]) if dotted else None
