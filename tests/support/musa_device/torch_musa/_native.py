"""The compiled device."""

import ctypes
import os

library = ctypes.CDLL(os.environ["MUSA_DEVICE_LIBRARY"])
library.musa_allocated.restype = library.musa_peak.restype = ctypes.c_int64

# As on real hardware, visibility counts only if it was set before torch was imported.
_visible = os.environ.get("MUSA_VISIBLE_DEVICES", "0,1")
CARDS = sum(card.strip() in ("0", "1") for card in _visible.split(","))
library.musa_start(CARDS)
