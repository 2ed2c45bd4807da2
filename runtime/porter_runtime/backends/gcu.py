"""Enflame, through torch_gcu."""

from .base import Backend


class Gcu(Backend):
    """Its Triton has no 64-bit types."""

    lacks = frozenset({"float64", "int64", "warps"})


BACKEND = Gcu
