"""The CUDA settings of `torch.backends`. On CUDA, each name here is torch's own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch

from . import _precision, backends
from ._twin import lookup

_STACK = backends.current()
_PRECISIONS = {"matmul": "cuda.matmul.fp32_precision", "conv": "cudnn.conv.fp32_precision"}


class _Settings:
    """One of CUDA's modules of settings. What it says of TF32 for these kinds of work also reaches the backend."""

    def __init__(self, path: str, *kinds: str, **members: Any) -> None:
        vars(self).update(members, _cudas=lookup(torch.backends, path), _kinds=kinds)

    def __getattr__(self, name: str) -> Any:
        allows = _precision.allows(self._kinds[0]) if name == "allow_tf32" else None
        return getattr(self._cudas, name) if allows is None else allows

    def __setattr__(self, name: str, value: Any) -> None:
        with warnings.catch_warnings():
            # torch_mlu says that CUDA's switch has no effect, though its own is set next.
            warnings.filterwarnings("ignore", "When using MLU")
            setattr(self._cudas, name, value)
        if name == "allow_tf32":
            _precision.allow(self._kinds[0], value)
        elif name == "fp32_precision":
            for kind in self._kinds:
                # torch works out which of the levels decides.
                _precision.allow(kind, (lookup(torch.backends, _PRECISIONS[kind]) or value) == "tf32")


class _Cudnn(_Settings):
    def is_available(self) -> bool:
        return hasattr(torch.backends, "mudnn")

    def version(self) -> Any:
        return getattr(torch.backends, "mudnn", self._cudas).version()

    @contextmanager
    def flags(self, *args: Any, **settings: Any) -> Iterator[None]:
        before = _precision.allows("conv")
        with self._cudas.flags(*args, **settings):
            if before is not None or settings.keys() & {"allow_tf32", "fp32_precision"}:
                is_exact = settings.get("fp32_precision") == "ieee"
                _precision.allow(
                    "conv", not is_exact and settings.get("allow_tf32", args[4] if len(args) > 4 else True)
                )
            try:
                yield
            finally:
                if before is not None:
                    _precision.allow("conv", before)


class _Recurrent(_Settings):
    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "fp32_precision" and value == "ieee" and _precision.allows("conv"):
            message = f"on {_STACK.name} recurrent layers have no switch for TF32 of their own; set that of `cudnn`"
            warnings.warn(message, stacklevel=2)


class _Cuda:
    matmul = _Settings("cuda.matmul", "matmul")

    @staticmethod
    def is_built() -> bool:
        return True


def _set_float32_matmul_precision(precision: str) -> None:
    torch.set_float32_matmul_precision(precision)
    _precision.allow("matmul", precision != "highest")


if TYPE_CHECKING:
    from torch import set_float32_matmul_precision as set_float32_matmul_precision
    from torch.backends import cuda as cuda
    from torch.backends import cudnn as cudnn

    generic = torch.backends
elif _STACK.device_type == "cuda":
    cuda, cudnn, generic = torch.backends.cuda, torch.backends.cudnn, torch.backends
    set_float32_matmul_precision = lookup(torch, "set_float32_matmul_precision")
else:
    cuda, generic = _Cuda(), _Settings("", *_precision.KINDS)
    cudnn = _Cudnn("cudnn", "conv", "matmul", conv=_Settings("cudnn.conv", "conv"), rnn=_Recurrent("cudnn.rnn"))
    set_float32_matmul_precision = _set_float32_matmul_precision

TOOLKIT_VERSION: str | None = _STACK.toolkit_version
"""`torch.version.cuda`, for display. Each vendor has its own scale."""
