"""The faults of each torch_musa release. The thresholds are stated here, apart from the runtime's table under test."""

import torch
from packaging.version import Version

from .core import memory

blocking_calls = []
"""The name of each call so far that would have blocked the host."""

_library = torch.library.Library("aten", "IMPL")
_ACCELERATOR_MEMORY = {
    "empty_cache": memory.empty_cache,
    "empty_host_cache": memory.empty_cache,
    "get_memory_info": memory.mem_get_info,
    "max_memory_allocated": memory.max_memory_allocated,
    "max_memory_reserved": memory.max_memory_reserved,
    "memory_allocated": memory.memory_allocated,
    "memory_reserved": memory.memory_reserved,
    "memory_stats": memory.memory_stats,
    "reset_accumulated_memory_stats": memory.reset_accumulated_memory_stats,
    "reset_peak_memory_stats": memory.reset_peak_memory_stats,
}


def _log_without_float64(tensor):
    if tensor.dtype == torch.float64:
        raise RuntimeError("log_: MUSA does not support Double")
    return torch.log(tensor, out=tensor)


def _blocking_isfinite(tensor):
    blocking_calls.append("isfinite")
    return torch.isfinite(tensor.cpu()).to(tensor.device)


def _broken_memory_call(*args, **kwargs):
    raise RuntimeError("Allocator for musa is not a DeviceAllocator.")


def _register_product(name, wrong_value):
    def product(left, right, out_dtype):
        if out_dtype != left.dtype and (out_dtype != torch.float32 or left.element_size() != 2):
            raise RuntimeError("out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs")
        result = getattr(torch, name)(left.to(out_dtype), right.to(out_dtype))
        return result if wrong_value is None else result.fill_(wrong_value)

    def product_into(left, right, out_dtype, *, out):
        result = product(left, right, out_dtype)
        return out.resize_(result.shape).copy_(result)

    _library.impl(f"{name}.dtype", product, "PrivateUse1")
    _library.impl(f"{name}.dtype_out", product_into, "PrivateUse1")


def install(release):
    old = release < Version("2.11.0.post2")
    if old:
        _library.impl("log_", _log_without_float64, "PrivateUse1")
    for name, call in _ACCELERATOR_MEMORY.items() if hasattr(torch, "accelerator") else ():
        setattr(torch.accelerator, name, _broken_memory_call if old else call)
    wrong_products = release < Version("2.13.0")
    if hasattr(torch.ops.aten.mm, "dtype"):
        _register_product("mm", 0 if wrong_products else None)
        _register_product("bmm", 12345 if wrong_products else None)
    _library.impl("isfinite", _blocking_isfinite, "PrivateUse1")
