"""Cambricon, through torch_mlu."""

from types import MappingProxyType

from .base import Backend


class Mlu(Backend):
    """Its Triton has no float64."""

    lacks = frozenset({"float64", "warps"})
    variables = MappingProxyType({"CUDA_VISIBLE_DEVICES": "MLU_VISIBLE_DEVICES"})


BACKEND = Mlu
