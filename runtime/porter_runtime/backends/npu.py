"""Huawei Ascend, through torch_npu."""

from collections.abc import Mapping
from importlib import import_module
from types import MappingProxyType
from typing import Any

from .._twin import lookup
from ..tables import TORCH_VARIABLES, TRITON_LACKS, respelt
from .base import Backend


class Npu(Backend):
    """Its Triton has no float64, and runs on the vector cores. HF32 is its TF32."""

    lacks = TRITON_LACKS["npu"]
    cores = 40
    variables = MappingProxyType(
        {
            **respelt((*TORCH_VARIABLES, "TORCH_NCCL_"), "NPU", "HCCL"),
            "CUDA_LAUNCH_BLOCKING": "ASCEND_LAUNCH_BLOCKING",
            "CUDA_VISIBLE_DEVICES": "ASCEND_RT_VISIBLE_DEVICES",
        }
    )
    tf32 = MappingProxyType({"matmul": ("npu.matmul.allow_hf32",), "conv": ("npu.conv.allow_hf32",)})

    @property
    def collectives(self) -> str:
        return "hccl"

    @property
    def process_group(self) -> Any:
        return lookup(import_module("torch_npu"), "_C._distributed_c10d.ProcessGroupHCCL")

    def card_properties(self, own: Mapping[str, Any]) -> dict[str, Any]:
        # It has no warps. torch_npu's Inductor counts 32 lanes to one.
        cores = own.get("vector_core_num") or self.cores
        return {"multi_processor_count": cores, "warp_size": 32, "is_integrated": 0}


BACKEND = Npu
