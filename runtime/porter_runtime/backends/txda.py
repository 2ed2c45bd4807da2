"""Tsingmicro, through torch_txda."""

from ..tables import TRITON_LACKS
from .base import Backend


class Txda(Backend):
    """Has no native fills, and no `get_device_properties`."""

    lacks = TRITON_LACKS["txda"] | {"fill_"}
    cores = 16


BACKEND = Txda
