"""CUDA's environment variables and shared libraries, under this backend's names. Nothing here loads a plug-in."""

import os
import re
import warnings
from ctypes import CDLL
from typing import Any

from . import backends
from .errors import UnsupportedError
from .tables import LOADABLE_LIBRARIES, equivalent_variable


def env_name(name: str) -> str:
    """The backend's name for one of CUDA's environment variables, or `name` with a warning if it has none."""
    backend = backends.expected()
    own = equivalent_variable(name, backend.variables)
    if own is None and backend.name not in ("cpu", "cuda", "paddle") and re.search("CUDA|CUBLAS|NCCL", name):
        warnings.warn(f"{name} has no effect on {backend.name}, and no equivalent is known", stacklevel=2)
    return own or name


class MissingLibraryError(UnsupportedError, OSError):
    """Is caught by the handler that was written for a failed load."""

    def __str__(self) -> str:
        return str(self.args[0])


class _Respelt(CDLL):
    """A vendor's library that answers to CUDA's symbol names."""

    prefixes = ("", "")

    def __getitem__(self, name: Any) -> Any:
        cuda, own = self.prefixes
        is_cudas = isinstance(name, str) and name.startswith(cuda)
        return super().__getitem__(own + name.removeprefix(cuda) if is_cudas else name)


def load_library(name: Any, *args: Any, **kwargs: Any) -> CDLL:
    """`ctypes.CDLL(name, ...)`. A CUDA library becomes the backend's, in which `cudaMalloc` finds `musaMalloc`."""
    backend = backends.expected()
    stem = re.match(rf"lib({'|'.join(LOADABLE_LIBRARIES)})\.", os.path.basename(name or ""))
    if backend.name in ("cuda", "paddle") or not stem:
        return CDLL(name, *args, **kwargs)
    if stem[1] not in backend.libraries:
        raise MissingLibraryError(f"`{name}` has no equivalent on {backend.name}")
    own, prefix = backend.libraries[stem[1]]
    library = _Respelt(f"lib{own}.so", *args, **kwargs)
    library.prefixes = (stem[1].removesuffix("rt"), prefix)
    return library
