"""Enflame, through torch_gcu."""

from ..tables import TRITON_LACKS
from .base import Backend


class Gcu(Backend):
    """Its Triton has no 64-bit types."""

    lacks = TRITON_LACKS["gcu"]


BACKEND = Gcu
