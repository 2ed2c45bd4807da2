"""Every card draws from the CPU's generator, so that a seeded run equals the CPU's."""

import torch

from ._utils import _get_musa_device_index
from .device import device_count

__all__ = [
    "get_rng_state", "get_rng_state_all", "initial_seed", "manual_seed", "manual_seed_all", "seed", "seed_all",
    "set_rng_state", "set_rng_state_all",
]  # fmt: skip


def get_rng_state(device="musa"):
    _get_musa_device_index(device, optional=True)
    return torch.get_rng_state()


def set_rng_state(new_state, device="musa"):
    _get_musa_device_index(device, optional=True)
    torch.set_rng_state(new_state)


def get_rng_state_all():
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states):
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def manual_seed(seed):
    torch.default_generator.manual_seed(int(seed))


def seed():
    torch.default_generator.seed()


def initial_seed():
    return torch.initial_seed()


manual_seed_all, seed_all = manual_seed, seed
