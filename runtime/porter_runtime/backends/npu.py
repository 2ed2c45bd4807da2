"""Huawei Ascend, through torch_npu."""

from types import MappingProxyType

from .base import Backend


class Npu(Backend):
    """Its Triton has no float64, and runs on the vector cores."""

    lacks = frozenset({"float64", "warps"})
    cores = 40
    variables = MappingProxyType({"CUDA_VISIBLE_DEVICES": "ASCEND_RT_VISIBLE_DEVICES"})


BACKEND = Npu
