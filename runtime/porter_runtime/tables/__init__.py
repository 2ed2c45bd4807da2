"""The facts that the runtime shares with Porter's rules. Nothing here imports the rest of the runtime."""

import re
from collections.abc import Mapping
from typing import NamedTuple

OLDEST_PYTHON = (3, 10)
OLDEST_TORCH = (2, 5)
"""On every backend but CUDA and Paddle."""


def series(version: str) -> tuple[int, ...]:
    """`2.5.1+cpu` as `(2, 5)`. Empty if it starts with no number."""
    found = re.match(r"(\d+)(?:\.(\d+))?", version)
    return (int(found[1]), int(found[2] or 0)) if found else ()


def dotted(version: tuple[int, ...]) -> str:
    """`(2, 5)` as `2.5`."""
    return ".".join(map(str, version))


class Compiler(NamedTuple):
    """A vendor's device compiler."""

    name: str
    language: str
    """What follows `-x`."""
    libraries: Mapping[str, str]
    """Its names for CUDA's libraries."""
    flush_denormals: str = "-fgpu-flush-denormals-to-zero"


_MUSA_LIBRARIES = {
    **{f"cu{stem}": f"mu{stem}" for stem in ("blas", "blasLt", "dnn", "fft", "rand", "solver", "sparse")},
    **dict.fromkeys(("c10_cuda", "torch_cuda"), "musa_python"),
    **dict.fromkeys(("cudart", "cudart_static"), "musart"),
    "cuda": "musa",
    "nccl": "mccl",
    "nvjpeg": "mtjpeg",
}
_ROCM_LIBRARIES = {
    **{f"cu{stem}": f"hip{stem.lower()}" for stem in ("blas", "blasLt", "fft", "rand", "solver", "sparse")},
    **dict.fromkeys(("cuda", "cudart", "cudart_static"), "amdhip64"),
    "c10_cuda": "c10_hip",
    "nccl": "rccl",
    "nvrtc": "hiprtc",
    "torch_cuda": "torch_hip",
}
COMPILERS = {
    "musa": Compiler("mcc", "musa", _MUSA_LIBRARIES, "-fmusa-flush-denormals-to-zero"),
    "rocm": Compiler("hipcc", "hip", _ROCM_LIBRARIES),
}

LOADABLE_LIBRARIES = ("cublas", "cudart", "curand", "nccl")
"""Those that `load_library` swaps for the backend's own."""

DEVICE_KEYWORDS = ("device", "device_type", "map_location")
"""Those under which torch takes a device."""

DEVICE_KEY = r"(?i)device|(?<![a-z])dev$|map_location"
"""Found in the keys of a configuration whose values are devices."""

TRITON_LACKS = {
    "musa": frozenset({"float64"}),
    **dict.fromkeys(("npu", "mlu"), frozenset({"float64", "warps"})),
    **dict.fromkeys(("gcu", "txda"), frozenset({"float64", "int64", "warps"})),
}
"""For each device type, what its Triton kernels cannot use. From FlagGems 5.0.2."""

MOST_THREADS = 1024
"""In a block, on NVIDIA's, AMD's and Moore Threads' GPUs alike."""

MOST_MUSA_GRAPHS = 2000
"""torchada saw the driver fail at about 2,043 captured graphs, on an S5000."""

TORCH_VARIABLES = (
    *("NCCL_ASYNC_ERROR_HANDLING", "NCCL_BLOCKING_WAIT", "NCCL_DESYNC_DEBUG"),
    *("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING"),
)
"""Those that torch itself reads, and that each plug-in has kept under its own name."""


def respelt(names: tuple[str, ...], cuda: str, nccl: str) -> dict[str, str]:
    """CUDA's environment variables, each with a vendor's words in the place of `CUDA` and `NCCL`."""
    return {name: name.replace("CUDA", cuda).replace("NCCL", nccl) for name in names}


_MUSA_VARIABLES = (
    *("CUDA_HOME", "CUDA_LAUNCH_BLOCKING", "CUDA_PATH", "CUDA_VISIBLE_DEVICES", "NCCL_DEBUG", "NCCL_ENABLE_TIMING"),
    *("PYTORCH_CUDA_DSA_STACKTRACING", "TORCH_NCCL_CUDA_EVENT_CACHE", "TORCH_NCCL_RETHROW_CUDA_ERRORS", "TORCH_NCCL_"),
)
MUSA_VARIABLES = {
    **respelt((*TORCH_VARIABLES, *_MUSA_VARIABLES), "MUSA", "MCCL"),
    "CUBLAS_WORKSPACE_CONFIG": "MUBLAS_WORKSPACE_CONFIG",
}


def equivalent_variable(name: str, variables: Mapping[str, str]) -> str | None:
    """What a table makes of one of CUDA's environment variables. A key that ends in `_` is a prefix."""
    keys = (key for key in variables if name == key or (key.endswith("_") and name.startswith(key)))
    return next((variables[key] + name.removeprefix(key) for key in keys), None)


class Gate(NamedTuple):
    """One fault, and what Porter does about it."""

    fixed_in: str | None
    fault: str
    remedy: str | None
    """None where the runtime can do nothing, so that only an upgrade helps."""
    package: str = "torch_musa"
    """The package whose version `fixed_in` is."""
    rule: str | None = None
    """The rule that reports code which meets the fault."""


GATES = {
    "log_": Gate("2.11.0.post2", "`log_` rejects float64", "computes out of place and copies back"),
    "accelerator_memory": Gate(
        "2.11.0.post2", "the memory calls of `torch.accelerator` fail", "makes the same call on `torch.musa`"
    ),
    "graph_kernels": Gate(
        "2.11.0.post2", "`multinomial`, `log` and `log_` lack kernels that a graph can replay", None, rule="musa-limit"
    ),
    "inductor_templates": Gate(
        "2.11.0.post2", "Inductor has no template heuristics for `musa`", None, rule="inductor-setting"
    ),
    "out_dtype": Gate(
        "2.13.0",
        "`mm` with `out_dtype` silently gives zeros, and `bmm` garbage",
        "drops an `out_dtype` equal to the inputs', and casts half-precision inputs for a float32 product",
    ),
    "isfinite": Gate(None, "`isfinite` blocks the host", "compares `abs()` with infinity, for real floating types"),
    "live_graphs": Gate(
        None,
        "the driver holds about 2,040 captured graphs, and then fails with an illegal memory access",
        f"warns at the capture that passes {MOST_MUSA_GRAPHS:,}",
    ),
    "build_lock": Gate(
        None,
        "a JIT build that is killed leaves a lock, on which the next waits for ever",
        "builds under a lock that ends with its process, and removes the stale one",
    ),
    "stable_abi": Gate(
        "2.11",
        "the stable-ABI headers lack Tensor accessors, `TORCH_BOX` and `THO_DISPATCH`",
        None,
        "torch",
        "stable-abi",
    ),
}

_FMHA = ("xformers.ops", "xformers.ops.fmha")
EQUIVALENTS: Mapping[str, Mapping[str, tuple[str, ...]]] = {
    "apex": {
        "FusedAdam": ("apex.optimizers", "apex.optimizers.fused_adam"),
        **dict.fromkeys(
            ("FusedLayerNorm", "FusedRMSNorm"), ("apex.normalization", "apex.normalization.fused_layer_norm")
        ),
    },
    "flash_attn": dict.fromkeys(
        (
            *(f"flash_attn_{form}{pack}func" for form in ("", "varlen_") for pack in ("", "kvpacked_", "qkvpacked_")),
            "flash_attn_with_kvcache",
        ),
        ("flash_attn", "flash_attn.flash_attn_interface"),
    ),
    "flex": dict.fromkeys(
        ("create_block_mask", "create_mask", "flex_attention"), ("torch.nn.attention.flex_attention",)
    ),
    "xformers": {
        "memory_efficient_attention": _FMHA,
        "unbind": ("xformers.ops",),
        **dict.fromkeys(
            (
                *("AttentionBias", "BlockDiagonalCausalMask", "BlockDiagonalMask", "LowerTriangularMask"),
                *("LocalAttentionFromBottomRightMask", "LowerTriangularFromBottomRightMask"),
                *("BlockDiagonalCausalWithOffsetPaddedKeysMask", "LowerTriangularMaskWithTensorBias"),
            ),
            (*_FMHA, "xformers.ops.fmha.attn_bias"),
        ),
    },
}
"""For each module of `equivalents`, its names, and the modules from which a library exports each."""
