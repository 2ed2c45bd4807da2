"""The CPU's `torch.cuda`: one GPU, which every index names, and on which all work is done at once."""

import os
import platform
import time
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from .host_card import CURRENT_CARD
from .tracing import is_compiling

_CPU = torch.device("cpu")


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> Any:
    return "cpu" if is_compiling() else CURRENT_CARD


def _ignore_device(device: Any = None) -> None:
    """There is nothing to select, wait for or reset."""


set_device = synchronize = reset_peak_memory_stats = reset_accumulated_memory_stats = _ignore_device


def device(device: Any) -> AbstractContextManager[None]:
    return nullcontext()


def _memory(pages: str) -> int:
    return os.sysconf(pages) * os.sysconf("SC_PAGE_SIZE") if pages in getattr(os, "sysconf_names", ()) else 0


def get_device_name(device: Any = None) -> str:
    return f"{platform.machine()} CPU"


def get_device_properties(device: Any = None) -> SimpleNamespace:
    sizes = {"total_memory": _memory("SC_PHYS_PAGES"), "multi_processor_count": os.cpu_count() or 1, "warp_size": 32}
    return SimpleNamespace(name=get_device_name(), major=0, minor=0, is_integrated=1, is_multi_gpu_board=0, **sizes)


def get_amp_supported_dtype() -> list[Any]:
    return [torch.float16, torch.bfloat16]


# torch keeps no account of host memory.


def memory_allocated(device: Any = None) -> int:
    return 0


max_memory_allocated = memory_reserved = max_memory_reserved = memory_allocated


def memory_stats(device: Any = None) -> dict[str, int]:
    return defaultdict(int)


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    return "The CPU plays the accelerator, and torch keeps no account of its memory."


def mem_get_info(device: Any = None) -> tuple[int, int]:
    return _memory("SC_AVPHYS_PAGES"), _memory("SC_PHYS_PAGES")


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    """Host memory has no such limit."""


# Work on the GPU draws from the CPU's generator.

default_generators = (torch.default_generator,)
initial_seed = torch.initial_seed


def manual_seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


def seed() -> None:
    torch.default_generator.seed()


def get_rng_state(device: Any = None) -> Any:
    return torch.get_rng_state()


def set_rng_state(new_state: Any, device: Any = None) -> None:
    torch.set_rng_state(new_state)


def make_graphed_callables(callables: Any, sample_args: Any, *args: Any, **kwargs: Any) -> Any:
    """The callables themselves give the same results."""
    return callables


class Event:
    """The time at which it was recorded."""

    device = _CPU
    cuda_event = 0

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False, external: bool = False
    ) -> None:
        self._time: float | None = None

    def record(self, stream: "Stream | None" = None) -> None:
        if not is_compiling():
            self._time = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        if self._time is None or end_event._time is None:
            raise RuntimeError("record both events before asking for the time between them")
        return (end_event._time - self._time) * 1000

    def query(self) -> bool:
        return True

    def wait(self, stream: "Stream | None" = None) -> None:
        """It has happened."""

    def synchronize(self) -> None:
        """It has happened."""


class Stream:
    """A queue that is always empty."""

    device = _CPU
    device_index = cuda_stream = 0

    def __init__(self, device: Any = None, priority: int = 0) -> None:
        self.priority = priority

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, 0

    def record_event(self, event: Event | None = None) -> Event:
        event = Event() if event is None else event
        event.record(self)
        return event

    def query(self) -> bool:
        return True

    def wait_event(self, event: Event) -> None:
        """It has happened."""

    def wait_stream(self, stream: "Stream") -> None:
        """It is empty."""

    def synchronize(self) -> None:
        """It is empty."""

    def __enter__(self) -> "Stream":
        _entered.append(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _entered.pop()


_DEFAULT = Stream()
_entered = [_DEFAULT]


class StreamContext:
    """Makes a stream the current one for a block."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        _entered.append(_entered[-1] if self.stream is None else self.stream)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _entered.pop()


def current_stream(device: Any = None) -> Stream:
    return _entered[-1]


def default_stream(device: Any = None) -> Stream:
    return _DEFAULT


def set_stream(stream: Stream | None) -> None:
    if stream is not None:
        _entered[-1] = stream
