"""What the runtime needs to know about a backend."""

import atexit
import os
import sys
import warnings
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import MappingProxyType
from typing import Any

from ..errors import NO_ACCELERATOR, NoAcceleratorError
from ..tables import OLDEST_TORCH, dotted, equivalent_variable, series
from . import _installed

# A job's script sets these. Launchers and images set NCCL's and the toolkit's unasked.
_JOB_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING", "PYTORCH_CUDA_ALLOC_CONF")


def _explain_a_crash(message: str) -> None:
    """What an old torch lacks shows as any error, long after the warning."""
    if hasattr(sys, "last_value"):
        print(message, file=sys.stderr)


class Backend:
    """Any torch device type. A backend that differs from these defaults subclasses it in a module of its own name."""

    lacks: frozenset[str] = frozenset()
    """Operators with no sound native kernel (`"fill_"` covers every fill), and what its Triton kernels cannot use:
    `"float64"`, `"int64"` or `"warps"`."""

    cores: int | None = None
    """A GPU's core count, where its properties have no `multi_processor_count`."""

    variables: Mapping[str, str] = MappingProxyType({})
    """The backend's names for CUDA's environment variables. A key that ends in `_` is a prefix."""

    libraries: Mapping[str, tuple[str, str]] = MappingProxyType({})
    """For each CUDA library, such as `cudart`, the backend's library and the prefix of its symbols."""

    tf32: Mapping[str, tuple[str, ...]] | None = None
    """For `"matmul"` and `"conv"`, the switches in torch that allow less than float32's precision. The first that
    exists is used. Empty if the backend has no such mode, and None if that is not known."""

    most_graphs: int | None = None
    """How many captured graphs a process can hold."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.device_type = name

    def load(self) -> None:
        """See that torch knows the backend's device type once it is imported. This starts no device."""
        package = f"torch_{self.name}"
        comes_with_torch = self.name in _installed.BUILT_IN or package in _installed.autoloaded()
        self.check_torch()
        if "torch" in sys.modules or not comes_with_torch:
            self._import(package)
        for name in _JOB_VARIABLES:
            own = equivalent_variable(name, self.variables)
            if own and name in os.environ and own not in os.environ:
                warnings.warn(f"{name} has no effect on {self.name}. Set {own} instead.", stacklevel=2)

    def check_torch(self) -> None:
        """Say so if torch is too old. The simpler helpers work all the same, so this does not raise."""
        version = _installed.torch_version()
        if version and () < series(version) < OLDEST_TORCH:
            message = (
                f"on {self.name} porter_runtime needs torch {dotted(OLDEST_TORCH)} or later, and this is {version}"
            )
            warnings.warn(message, stacklevel=2)
            atexit.register(_explain_a_crash, message)

    def _import(self, package: str) -> None:
        torch = import_module("torch")
        if not hasattr(torch, self.device_type) and package.isidentifier() and find_spec(package):
            try:
                import_module(package)
            except Exception as error:  # A plug-in without its SDK, or beside the wrong torch, raises what it likes.
                raise NoAcceleratorError(f"{package} is installed, but cannot be imported: {error}") from error
        if not hasattr(getattr(torch, self.device_type, None), "is_available"):
            raise NoAcceleratorError(
                f"this torch has no backend `{self.name}`, and no package {package} adds it. "
                "PORTER_BACKEND takes cuda, paddle, cpu, or the device type of torch's accelerator or of a plug-in"
            )

    @property
    def module(self) -> Any:
        """The backend's equivalent of `torch.cuda`."""
        import torch

        return getattr(torch, self.device_type)

    def is_available(self) -> bool:
        """Whether a GPU is present."""
        return bool(self.module.is_available())

    def may_have_cards(self) -> bool:
        """False only if there is surely no GPU. Unlike `is_available`, this never starts NVIDIA's driver."""
        return self.is_available()

    def require(self) -> None:
        """Raise unless a GPU is present."""
        if not self.is_available():
            raise NoAcceleratorError(NO_ACCELERATOR)

    def card(self, index: int | str) -> str:
        """The device string of one GPU."""
        return f"{self.device_type}:{index}"

    @property
    def collectives(self) -> str:
        """The `torch.distributed` backend that takes the place of `"nccl"`."""
        import torch.distributed as dist

        registered = getattr(getattr(dist, "Backend", None), "default_device_backend_map", {})
        return str(registered.get(self.device_type, "nccl" if self.device_type == "cuda" else "gloo"))

    @property
    def process_group(self) -> Any:
        """The equivalent of `ProcessGroupNCCL`, or None."""
        return getattr(import_module("torch.distributed"), f"ProcessGroup{self.collectives.upper()}", None)

    @property
    def toolkit_version(self) -> str | None:
        """The equivalent of `torch.version.cuda`."""
        import torch

        version = getattr(getattr(torch, "version", None), self.device_type, None)
        return None if version is None else str(version)

    def card_properties(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """The properties of CUDA's that are known for a GPU, though its `own` may lack them or leave them None."""
        return {"multi_processor_count": self.cores} if self.cores else {}
