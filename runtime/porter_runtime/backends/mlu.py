"""Cambricon, through torch_mlu."""

from .base import Backend


class Mlu(Backend):
    """Its Triton has no float64."""

    lacks = frozenset({"float64", "warps"})


BACKEND = Mlu
