"""The calls of `torch.cuda` that stock torch has for every accelerator."""

from typing import NamedTuple

ACCELERATOR = "accelerator."
DEVICE_MODULE = "get_device_module()."
OLDEST = "2.7"


class Twin(NamedTuple):
    """The stock spelling of one call."""

    path: str
    """What follows `torch.`."""
    since: str = OLDEST
    """The first release of torch in which it does the same."""
    without_a_card: str | None = None
    """What the original gives where the equivalent raises, on a torch that was built for no accelerator."""


def _same(home: str, names: str, since: str = OLDEST, without_a_card: str | None = None) -> dict[str, Twin]:
    return {name: Twin(home + name, since, without_a_card) for name in names.split()}


CALLS = {
    **_same(ACCELERATOR, "is_available device_count synchronize"),
    "current_device": Twin(f"{ACCELERATOR}current_device_index"),
    "set_device": Twin(f"{ACCELERATOR}set_device_index"),
    "mem_get_info": Twin(f"{ACCELERATOR}get_memory_info", "2.10"),
    **_same(ACCELERATOR, "empty_cache", "2.9", "None"),
    **_same(ACCELERATOR, "memory_allocated max_memory_allocated memory_reserved max_memory_reserved", "2.9", "0"),
    **_same(ACCELERATOR, "memory_stats", "2.9", "{}"),
    **_same(ACCELERATOR, "reset_peak_memory_stats reset_accumulated_memory_stats", "2.9"),
    # `torch.Stream` and `torch.accelerator.current_stream` give objects that CUDA's own calls and libraries reject.
    **_same(DEVICE_MODULE, "Stream Event stream current_stream set_stream device"),
    **_same(DEVICE_MODULE, "get_device_name get_rng_state set_rng_state initial_seed"),
    **_same(DEVICE_MODULE, "manual_seed manual_seed_all seed seed_all set_rng_state_all", without_a_card="None"),
    **_same(DEVICE_MODULE, "get_rng_state_all", without_a_card="[]"),
}

GUARD = Twin(f"{ACCELERATOR}device_index", "2.8")
"""`torch.cuda.device` of a number."""

CLASSES = ("OutOfMemoryError",)
"""`torch.NAME` is the same object."""

ANNOTATIONS = ("Stream", "Event")
"""`torch.NAME` is the base class."""
