from dataclasses import dataclass

from .._native import CARDS, accelerator, library
from ._utils import _get_musa_device_index

__all__ = [
    "can_device_access_peer", "current_device", "device", "device_count", "device_of", "get_arch_list",
    "get_device_capability", "get_device_name", "get_device_properties", "is_available", "is_bf16_supported",
    "is_tf32_supported", "set_device", "synchronize",
]  # fmt: skip


@dataclass(frozen=True)
class _MusaDeviceProperties:
    name: str = "MTT S5000"
    major: int = 3
    minor: int = 1
    total_memory: int = 80 << 30
    multi_processor_count: int = 56
    is_integrated: int = 0
    is_multi_gpu_board: int = 0


class device:
    def __init__(self, device):
        self.idx = _get_musa_device_index(device, optional=True)

    def __enter__(self):
        self.prev_idx = current_device()
        set_device(self.idx)

    def __exit__(self, *error):
        set_device(self.prev_idx)


class device_of(device):
    def __init__(self, obj):
        super().__init__(obj.get_device() if obj.device.type == "musa" else -1)


def is_available():
    return CARDS > 0


def device_count():
    return CARDS


def current_device():
    return accelerator.current_device_index()


def set_device(device):
    index = _get_musa_device_index(device)
    if index >= 0:
        accelerator.set_device_index(index)


def synchronize(device=None):
    # Like the real one, this ends in native code that Dynamo cannot trace.
    library.musa_synchronize(_get_musa_device_index(device, optional=True))


def get_device_properties(device):
    if not 0 <= _get_musa_device_index(device, optional=True) < CARDS:
        raise AssertionError("Invalid device id")
    return _MusaDeviceProperties()


def get_device_name(device=None):
    return get_device_properties(device).name


def get_device_capability(device=None):
    properties = get_device_properties(device)
    return properties.major, properties.minor


def get_arch_list():
    return ["31"]


def can_device_access_peer(device, peer_device):
    return _get_musa_device_index(device, optional=True) != _get_musa_device_index(peer_device)


def is_bf16_supported(including_emulation=True):
    return True


def is_tf32_supported():
    return True
