import torch

from .._native import CARDS

_state = {"started": False}


def _lazy_init():
    if not CARDS:
        raise RuntimeError("No MUSA GPUs are available")
    _state["started"] = True
    # Only now, as in the real package.
    torch.musa.default_generators = (torch.default_generator,) * CARDS


def _lazy_call(callable, **kwargs):
    callable()


def _is_in_bad_fork():
    return False


def is_initialized():
    return _state["started"]


class _Runtime:
    def musaProfilerStart(self):
        return 0

    def musaProfilerStop(self):
        return 0


def musart():
    return _Runtime()
