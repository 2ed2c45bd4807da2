"""Intel, through torch's own `xpu`."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from .base import Backend

_PROPERTIES = {
    "L2_cache_size": "last_level_cache_size",
    "is_integrated": "is_integrated_gpu",
    "max_threads_per_block": "max_work_group_size",
    "multi_processor_count": "gpu_subslice_count",
    "shared_memory_per_block": "local_mem_size",
}


class Xpu(Backend):
    """oneDNN does its products and convolutions, under one switch."""

    variables = MappingProxyType({"CUDA_VISIBLE_DEVICES": "ZE_AFFINITY_MASK"})
    tf32 = MappingProxyType(dict.fromkeys(("matmul", "conv"), ("backends.mkldnn.allow_tf32",)))

    def card_properties(self, own: Mapping[str, Any]) -> dict[str, Any]:
        known = {name: own[theirs] for name, theirs in _PROPERTIES.items() if theirs in own}
        return known | {"warp_size": max(own.get("sub_group_sizes") or [32])}


BACKEND = Xpu
