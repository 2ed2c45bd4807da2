"""The compiled device."""

import ctypes
import os

import torch
from packaging.version import InvalidVersion, Version

try:
    RELEASE = Version(os.environ["MUSA_DEVICE_VERSION"].partition("+")[0])
except InvalidVersion:
    RELEASE = Version("0")

library = ctypes.CDLL(os.environ["MUSA_DEVICE_LIBRARY"])
library.musa_allocated.restype = library.musa_peak.restype = ctypes.c_int64

# As on real hardware, visibility counts only if it was set before torch was imported.
_visible = os.environ.get("MUSA_VISIBLE_DEVICES", "0,1")
CARDS = sum(card.strip() in ("0", "1") for card in _visible.split(","))
library.musa_start(CARDS)


class _Accelerator:
    """What the stand-in needs of `torch.accelerator`, which came with torch 2.6."""

    def current_device_index(self):
        return library.musa_current()

    def set_device_index(self, index):
        if index >= CARDS:
            raise RuntimeError("MUSA error: invalid device ordinal")
        library.musa_select(index)

    def current_stream(self, device):
        kind = int(torch._C._autograd.DeviceType.PrivateUse1)
        return torch.Stream(stream_id=library.musa_stream(device.index), device_index=device.index, device_type=kind)

    def set_stream(self, stream):
        library.musa_select(stream.device_index)
        library.musa_set_stream(stream.stream_id)


accelerator = getattr(torch, "accelerator", None) or _Accelerator()
