"""What the names that programmers choose say about a string."""

from functools import cache

from .syntax import words
from .vendor_tests import RIVAL_WORDS

_DEVICE_WORDS = {"dev", "device", "devices"}
_DEVICE_SUFFIXES = "arg choices id ids list map name names opt options spec str string type types"
_SETTINGS = "arg args arguments cfg conf config configs flags hp hparams hps ns opt options opts settings"
_DEVICE_VALUES = {"auto", "cpu", "cuda", "default", "disk", "gpu", "meta", "none"} | {"", *RIVAL_WORDS}
DEVICE_NAME_PARTS = frozenset({b"dev", b"Dev", b"DEV", b"location", b"Location", b"LOCATION"})
"""Every name that `names_device` accepts holds one of these."""


@cache
def names_device(name: str) -> bool:
    """Whether a variable, key or option is called what a device is: `device`, `DEVICE_TYPE`, `--eval-device`."""
    parts = words(name)
    if parts[-2:] == ("map", "location"):
        return True
    while parts and parts[-1] in _DEVICE_SUFFIXES.split():
        parts = parts[:-1]
    return bool(parts) and (parts[-1] in _DEVICE_WORDS or (parts[0] == "device" and len(parts) == 2))


def names_settings(name: str) -> bool:
    """Whether an object is called what parsed arguments and configurations are: `args`, `train_cfg`."""
    return not set(_SETTINGS.split()).isdisjoint(words(name)[-1:])


def may_be_device(text: str) -> bool:
    """Whether a string can stand where a device does. `"triton"` cannot, so a `"cuda"` beside it is a label."""
    kind = text.partition(":")[0].lower()
    return kind in _DEVICE_VALUES or not any(map(str.isalpha, kind))
