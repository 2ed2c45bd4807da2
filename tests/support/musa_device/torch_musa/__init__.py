"""A stand-in for torch_musa. Its public names are a subset of the real package's, with the same signatures."""

import os
import sys

import torch


def _autoload():
    """torch calls this entry point on import; importing the package has done the work by then."""


if os.environ["MUSA_DEVICE_VERSION"]:
    __version__ = os.environ["MUSA_DEVICE_VERSION"]

torch.utils.rename_privateuse1_backend("musa")
torch._register_device_module("musa", sys.modules[__name__])

from . import _faults, _native, _patches, _setup, graphs
from .core import amp, mccl, memory
from .core._lazy_init import _is_in_bad_fork, _lazy_call, _lazy_init, is_initialized, musart
from .core.amp import amp_definitely_not_available, get_amp_supported_dtype
from .core.device import *
from .core.memory import *
from .core.random import *
from .core.stream import *
from .core.tensor_types import *
from .graphs import *

OutOfMemoryError = torch._C.OutOfMemoryError

_setup.install()
_faults.install(_native.RELEASE)
if _native.RELEASE.release < (2, 9):
    _patches.install()
