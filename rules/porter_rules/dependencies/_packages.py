"""Packages that need NVIDIA's stack, and what to do about each."""

import re
from typing import NamedTuple

from porter.rule import Finding, SourceFile


class Package(NamedTuple):
    """One package, or a family with one remedy."""

    modules: tuple[str, ...]
    distributions: str
    """A pattern for its names on PyPI and in conda, in lower case with hyphens."""
    instead: str
    on_rocm: str = ""
    """What AMD offers under the same import name."""


_SDPA = "fall back to `torch.nn.functional.scaled_dot_product_attention`"
_TRITON = "write the kernel in Triton, or fall back to torch's operators"
_PLAIN = "fall back to torch's own operators"
_ROCM_BUILD = "install its ROCm build"
_OWN_TOOLKIT = "each stack's torch brings its own toolkit"

PACKAGES = (
    Package(
        ("flash_attn", "flash_attn_2_cuda", "flash_attn_3", "flash_attn_3_cuda"),
        r"flash-attn(-\d)?",
        _SDPA,
        _ROCM_BUILD,
    ),
    Package(("flash_attn_interface",), "", f"MUSA's `mate` package offers most of it; elsewhere {_SDPA}"),
    Package(("flashinfer", "flash_mla", "sageattention"), r"flashinfer(-.+)?|flash-mla|sageattention", _SDPA),
    Package(("xformers",), "xformers", _SDPA, _ROCM_BUILD),
    Package(
        ("apex", "amp_C", "apex_C", "fused_layer_norm_cuda", "fused_weight_gradient_mlp_cuda"),
        "(nvidia-)?apex",
        "fall back to `torch.amp`, `torch.nn.LayerNorm` and `torch.optim.AdamW(fused=True)`",
        "install ROCm's fork of apex",
    ),
    Package(
        ("scaled_softmax_cuda", "scaled_masked_softmax_cuda", "scaled_upper_triang_masked_softmax_cuda"),
        "",
        "fall back to `torch.softmax`",
        "install ROCm's fork of apex",
    ),
    Package(
        ("transformer_engine", "transformer_engine_torch"),
        "transformer-engine(-.+)?",
        "use the vendor's fork, or fall back to `torch.nn` layers in bf16",
        "install ROCm's fork of Transformer Engine",
    ),
    Package(
        ("bitsandbytes",),
        "bitsandbytes",
        "check that it has a backend for the stack, or fall back to unquantised layers",
        _ROCM_BUILD,
    ),
    Package(("cupy", "cupyx"), r"cupy(-cuda\w+)?", "use torch's tensors, and Triton for raw kernels", _ROCM_BUILD),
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
    Package(
        ("mamba_ssm", "causal_conv1d"), "mamba-ssm|causal-conv1d", f"port its sources too, or {_PLAIN}", _ROCM_BUILD
    ),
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
        r"nvidia-.+|.+-(cu|cuda)1\d+x?",
        "do without it on other stacks",
    ),
)

_BY_MODULE = {module: package for package in PACKAGES for module in package.modules}
_REQUIREMENT = r"\s*([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(?:$|[<>=!~@;(\d*])"


def by_module(dotted: str) -> tuple[str, Package] | None:
    """The longest start of a dotted name that is one of the packages, and that package."""
    while dotted and dotted not in _BY_MODULE:
        dotted = dotted.rpartition(".")[0]
    return (dotted, _BY_MODULE[dotted]) if dotted else None


def remedy(file: SourceFile, package: Package, step: str) -> str:
    """What to do, for the target at hand."""
    return package.on_rocm if file.target == "rocm" and package.on_rocm else f"{step}: {package.instead}"


def is_for_cuda(group: str) -> bool:
    """Whether the name of an extra or a file says that what it lists is for CUDA."""
    return re.search(r"(?i)(?<![a-z])(?:cuda|cu\d|nvidia)", group) is not None


def requirement(file: SourceFile, where: object, text: str, extra: str = "") -> Finding | None:
    """The finding for one requirement, if it is for CUDA alone. `text` may be an option or a URL, as for pip."""
    if index := re.search(r"/(?:whl|wheels)/(?:\w+/)?(cu\d+)\b", text):
        return file.report(where, f"this index serves builds for CUDA (`{index[1]}`)", "let each stack name its own")
    if "://" in text and "@" not in text.partition("://")[0]:
        named = re.search(r"#egg=([\w.-]+)|/([\w.]+)-\d[^/]*\.whl|/([\w-]+)(?:\.git)?(?:@[^/]*)?/?$", text.strip())
        text = named[named.lastindex or 0].replace("flash-attention", "flash-attn") if named else ""
    match = re.match(_REQUIREMENT, text)
    if not match:
        return None
    name = re.sub(r"[-_.]+", "-", match[1]).lower()
    if package := next((each for each in PACKAGES if re.fullmatch(each.distributions, name)), None):
        step = f"on other stacks install without `{extra}`" if extra else "move it to an extra named `cuda`"
        return file.report(where, f"`{match[1]}` is a CUDA-only dependency", remedy(file, package, step))
    if build := re.search(r"\+cu\d+|\[(?:[^\]]*,\s*)?(?:and-)?cu(?:da|\d)[^\]]*\]|=\S*cuda\d\S*", text):
        message = f"`{build[0]}` selects a build of `{match[1]}` for CUDA"
        return file.report(where, message, "drop it, and let each stack install its own build")
    return None
