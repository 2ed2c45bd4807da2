"""Versions, `torch.backends`, and the other switches of the process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from types import SimpleNamespace
from typing import Any

import paddle

from ..gates import version_key
from . import namespace, places

_ON_NVIDIA = paddle.is_compiled_with_cuda()
_FLAGS = {
    "torch.backends.cudnn.benchmark": "FLAGS_cudnn_exhaustive_search",
    "torch.backends.cudnn.deterministic": "FLAGS_cudnn_deterministic",
    "torch.backends.cudnn.allow_tf32": "FLAGS_cudnn_allow_tf32",
    "torch.backends.cuda.matmul.allow_tf32": "FLAGS_cublas_allow_tf32",
}


def assigned(path: str, value: Any) -> None:
    """Pass an assignment to the torch name `path` on to Paddle's flag for it."""
    if _ON_NVIDIA and path in _FLAGS and _FLAGS[path] in paddle.base.core.globals().keys():  # noqa: SIM118
        paddle.set_flags({_FLAGS[path]: bool(value)})


class TorchVersion(str):
    """Compares as a version, with a string or a tuple."""

    def _against(self, other: Any) -> tuple[Any, Any]:
        return version_key(self), version_key(".".join(map(str, other)) if isinstance(other, tuple) else other)

    def __lt__(self, other: Any) -> bool:
        return bool(min(pair := self._against(other)) == pair[0] != pair[1])

    def __gt__(self, other: Any) -> bool:
        return bool(max(pair := self._against(other)) == pair[0] != pair[1])

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other


class _Matmul(SimpleNamespace):
    def __setattr__(self, name: str, value: Any) -> None:
        assigned(f"torch.backends.cuda.matmul.{name}", value)
        super().__setattr__(name, value)


class SDPBackend(Enum):
    ERROR, MATH, FLASH_ATTENTION, EFFICIENT_ATTENTION, CUDNN_ATTENTION = range(-1, 4)


@contextmanager
def _any_kernel(*args: Any, **kwargs: Any) -> Iterator[None]:
    """Paddle picks its kernels itself. The choice does not change what is computed."""
    yield


def _no(*args: Any) -> bool:
    return False


def _remembered(getter: str, setter: str, default: Any, effect: Any = None, keyword: str = "enabled") -> dict[str, Any]:
    """A getter and its setter, which also takes the value as `keyword`."""
    value = default

    def store(*given: Any, **options: Any) -> None:
        nonlocal value
        [value] = given or [options[keyword]]
        if effect:
            effect(value)

    return {getter: lambda: value, setter: store}


_determinism = SimpleNamespace(mode=False, warn_only=False)


def _use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    _determinism.mode, _determinism.warn_only = mode, warn_only
    assigned("torch.backends.cudnn.deterministic", mode)


def _device_module(device: Any = None) -> Any:
    on_cpu = not places.card_count() if device is None else places.device(device).type == "cpu"
    return namespace.module("torch.cpu" if on_cpu else "torch.cuda")


_matmul = _Matmul(allow_tf32=False, allow_fp16_reduced_precision_reduction=True)
# The release whose behaviour is reproduced. Paddle's own number would open every version check.
_VERSION = TorchVersion(f"2.13.0+paddle{paddle.__version__}")
_ABSENT = {"is_available": _no, "is_built": _no, "device_count": int}

_MEMBERS: dict[str, dict[str, Any]] = {
    "torch": {
        "__version__": _VERSION,
        "get_device_module": _device_module,
        "OutOfMemoryError": MemoryError,
        "use_deterministic_algorithms": _use_deterministic_algorithms,
        "are_deterministic_algorithms_enabled": lambda: _determinism.mode,
        "is_deterministic_algorithms_warn_only_enabled": lambda: _determinism.warn_only,
        **_remembered(
            "get_float32_matmul_precision",
            "set_float32_matmul_precision",
            "highest",
            lambda level: setattr(_matmul, "allow_tf32", level != "highest"),
            "precision",
        ),
        **_remembered("get_num_interop_threads", "set_num_interop_threads", 1),
        **_remembered("get_num_threads", "set_num_threads", os.cpu_count(), paddle.base.core.set_num_threads),
    },
    "torch.utils.dlpack": {
        "from_dlpack": lambda ext_tensor, **options: paddle.from_dlpack(ext_tensor, **options),
        "to_dlpack": paddle.to_dlpack,
    },
    "torch.torch_version": {"TorchVersion": TorchVersion},
    "torch.version": {
        "__version__": _VERSION,
        "cuda": paddle.version.cuda() if _ON_NVIDIA and not paddle.is_compiled_with_rocm() else None,
        "hip": getattr(paddle.version, "hip", None) if paddle.is_compiled_with_rocm() else None,
        "xpu": None,
    },
    "torch.backends.cudnn": {
        "enabled": True,
        "benchmark": False,
        "deterministic": False,
        "allow_tf32": True,
        "is_available": lambda: _ON_NVIDIA,
        "version": paddle.device.get_cudnn_version,
        "flags": _any_kernel,
    },
    "torch.backends.cuda": {
        "matmul": _matmul,
        "is_built": lambda: _ON_NVIDIA,
        "sdp_kernel": _any_kernel,
        **_remembered("flash_sdp_enabled", "enable_flash_sdp", True),
        **_remembered("math_sdp_enabled", "enable_math_sdp", True),
        **_remembered("mem_efficient_sdp_enabled", "enable_mem_efficient_sdp", True),
        **_remembered("cudnn_sdp_enabled", "enable_cudnn_sdp", True),
    },
    "torch.nn.attention": {"SDPBackend": SDPBackend, "sdpa_kernel": _any_kernel},
    "torch.__config__": {"show": lambda: f"PyTorch {_VERSION}, run by PaddlePaddle\n"},
    "torch.backends.cpu": {"get_cpu_capability": lambda: "DEFAULT"},
    "torch.backends.mps": _ABSENT,
    "torch.backends.mkldnn": {**_ABSENT, "enabled": False},
    "torch.mps": _ABSENT,
    "torch.xpu": _ABSENT,
    "torch.cpu": {"is_available": lambda: True, "device_count": lambda: 1, "current_device": lambda: "cpu"},
    "torch.accelerator": {
        "current_accelerator": lambda check_available=False: places.device("cuda") if places.card_count() else None
    },
}


def members(module: str) -> dict[str, Any]:
    """What this provides to the torch module `module`."""
    return _MEMBERS[module]
