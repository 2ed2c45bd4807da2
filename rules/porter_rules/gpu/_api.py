"""Which names of `torch.cuda` the runtime can serve on MUSA and on Paddle.

The facts are from torch_musa 2.7.1 and the `__init__.py` of 2.13.0.post1.
"""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from .. import _twins

if TYPE_CHECKING:
    from porter.rule import PythonFile

SUBMODULES = frozenset(
    {"_utils", "amp", "amp.autocast_mode", "amp.common", "amp.grad_scaler", "graphs", "memory", "nccl", "nvtx"}
    | {"profiler", "random", "streams"}
)
"""The submodules that `prt.gpu` has on every stack."""

TENSOR_TYPES = frozenset(
    f"{kind}Tensor" for kind in ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
)

_ON_MUSA = """
    CUDAGraph CUDAPluggableAllocator Event ExternalStream MemPool MemPoolContext OutOfMemoryError Stream StreamContext
    can_device_access_peer change_current_allocator cudart current_blas_handle current_device current_stream
    default_stream device device_count device_of empty_cache get_allocator_backend get_arch_list get_device_capability
    get_device_name get_device_properties get_rng_state get_rng_state_all graph graph_pool_handle initial_seed
    ipc_collect is_available is_bf16_supported is_current_stream_capturing is_initialized is_tf32_supported
    make_graphed_callables manual_seed manual_seed_all max_memory_allocated max_memory_reserved mem_get_info
    memory_allocated memory_reserved memory_snapshot memory_stats memory_stats_as_nested_dict memory_summary
    reset_accumulated_memory_stats reset_max_memory_allocated reset_max_memory_cached reset_peak_memory_stats seed
    seed_all set_device set_per_process_memory_fraction set_rng_state set_rng_state_all set_stream stream synchronize
    use_mem_pool
"""
_PRIVATE_ON_MUSA = """
    _DeviceGuard _dump_snapshot _exchange_device _maybe_exchange_device _record_memory_history _set_allocator_settings
    _sleep _snapshot
"""
_FROM_THE_RUNTIME = """
    AcceleratorError _device_count_nvml _get_device_index _is_compiled _is_in_bad_fork _lazy_call _lazy_init
    default_generators has_half has_magma init max_memory_cached memory_cached
    amp.GradScaler amp.OptState amp.amp_definitely_not_available amp.autocast amp.custom_bwd amp.custom_fwd
    nccl.version nvtx.mark nvtx.range nvtx.range_end nvtx.range_pop nvtx.range_push nvtx.range_start
    profiler.profile profiler.start profiler.stop
"""
ON_MUSA = frozenset(_ON_MUSA.split()) | TENSOR_TYPES
FROM_THE_RUNTIME = frozenset(_FROM_THE_RUNTIME.split())
_SERVED = ON_MUSA | FROM_THE_RUNTIME | frozenset(_PRIVATE_ON_MUSA.split())

_NOT_ON_PADDLE = """
    CUDAGraph CUDAPluggableAllocator ExternalStream MemPool MemPoolContext can_device_access_peer
    change_current_allocator current_blas_handle get_allocator_backend graph graph_pool_handle memory_snapshot
    memory_stats_as_nested_dict use_mem_pool AcceleratorError amp.OptState has_half has_magma
"""
NOT_ON_PADDLE = frozenset((_NOT_ON_PADDLE + _PRIVATE_ON_MUSA).split())

SINCE_2_13 = frozenset({"get_gencode_flags", "get_stream_from_external", "get_sync_debug_mode", "set_sync_debug_mode"})

SCRIPTABLE = frozenset({"current_device", "device_count", "set_device", "synchronize"})
"""What TorchScript can compile on every stack. Its streams, events and autocast are CUDA's alone."""

CARD_PROPERTIES = frozenset(
    {"is_integrated", "is_multi_gpu_board", "major", "minor", "multi_processor_count", "name", "total_memory"}
    | {"warp_size"}
)


def member(file: PythonFile, node: ast.AST) -> str | None:
    """The path below `torch.cuda` that a site means, before or after its port: `nvtx.range_push`."""
    name = _twins.imported(file, node) if isinstance(node, ast.alias) else file.resolve(node) or ""
    for root in ("torch.cuda.", f"{file.options.runtime_module}.gpu."):
        if name.startswith(root):
            return name.removeprefix(root)
    return None


def canonical(path: str) -> str:
    """A path without the submodules that only regroup names: `memory.MemPool` is `MemPool`."""
    module, _, name = path.rpartition(".")
    top = module.partition(".")[0]
    return f"{top}.{name}" if top in ("amp", "nccl", "nvtx", "profiler") else name


def is_served(path: str, stack: str) -> bool:
    """Whether a module, or a direct member of one, works on MUSA or on Paddle."""
    if stack == "Paddle" and canonical(path) in NOT_ON_PADDLE:
        return False
    return path in SUBMODULES or path.endswith(("*", "__")) or canonical(path) in _SERVED
