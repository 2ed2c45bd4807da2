"""The allocator caches nothing, so reserved memory is allocated memory."""

from .._native import library
from ._utils import _get_musa_device_index
from .device import get_device_properties

__all__ = [
    "MemPool",
    "empty_cache",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_snapshot",
    "memory_stats",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
]  # fmt: skip


def memory_allocated(device=None):
    return library.musa_allocated(_get_musa_device_index(device, optional=True))


def max_memory_allocated(device=None):
    return library.musa_peak(_get_musa_device_index(device, optional=True))


def reset_peak_memory_stats(device=None):
    library.musa_reset_peak(_get_musa_device_index(device, optional=True))


def reset_accumulated_memory_stats(device=None):
    _get_musa_device_index(device, optional=True)


def memory_stats(device=None):
    figures = {"current": memory_allocated(device), "peak": max_memory_allocated(device)}
    return {f"{kind}_bytes.all.{when}": size for kind in ("allocated", "reserved") for when, size in figures.items()}


def mem_get_info(device=None):
    total = get_device_properties(device).total_memory
    return total - memory_allocated(device), total


def memory_snapshot():
    return []


class MemPool:
    def __init__(self, allocator=None):
        self.allocator = allocator


def empty_cache():
    pass


memory_reserved, max_memory_reserved = memory_allocated, max_memory_allocated
reset_max_memory_allocated = reset_peak_memory_stats
