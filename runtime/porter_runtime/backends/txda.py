"""Tsingmicro, through torch_txda."""

from .base import Backend


class Txda(Backend):
    """Has no native fills, and no `get_device_properties`."""

    lacks = frozenset({"fill_", "float64", "int64", "warps"})
    cores = 16


BACKEND = Txda
