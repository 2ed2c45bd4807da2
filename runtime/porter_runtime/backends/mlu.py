"""Cambricon, through torch_mlu."""

from types import MappingProxyType

from ..tables import TORCH_VARIABLES, TRITON_LACKS, respelt
from .base import Backend


class Mlu(Backend):
    """Its Triton has no float64."""

    lacks = TRITON_LACKS["mlu"]
    variables = MappingProxyType(
        respelt((*TORCH_VARIABLES, "CUDA_VISIBLE_DEVICES", "TORCH_NCCL_AVOID_RECORD_STREAMS"), "MLU", "CNCL")
    )
    tf32 = MappingProxyType({"matmul": ("backends.mlu.matmul.allow_tf32",), "conv": ("backends.cnnl.allow_tf32",)})

    @property
    def collectives(self) -> str:
        return "cncl"


BACKEND = Mlu
