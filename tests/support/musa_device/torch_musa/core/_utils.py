import torch

from .._native import accelerator


def _get_musa_device_index(device, optional=False, allow_cpu=False):
    if isinstance(device, int):
        return device
    if isinstance(device, torch.musa.device):
        return device.idx
    optional = optional or device is None or isinstance(device, str)
    if device is not None:
        device = torch.device(device)
        if device.type == "cpu" and allow_cpu:
            return -1
        if device.type != "musa":
            raise ValueError(f"Expected a musa device, but got: {device}")
        if device.index is not None:
            return device.index
    if not optional:
        raise ValueError(f"Expected a torch.device with a specified index or an integer, but got: {device}")
    return accelerator.current_device_index()
