"""What torch_musa 2.7.1 changes in torch itself. Later releases' sources for these have not been read."""

import functools

import torch

from .core._lazy_init import _lazy_call, _lazy_init


def _on_musa_by_default(call, arguments):
    """Like the real ones, these are Python functions of any arguments, which TorchScript cannot compile."""

    def patched(*args, **kwargs):
        return call("musa", *args, **kwargs) if len(args) + len(kwargs) == arguments else call(*args, **kwargs)

    return patched


def _no_device_wide_wait(device=None, /):
    raise RuntimeError("Backend doesn't support synchronizing all streams on device.")


def _in_python(method):
    return lambda self, *args, **kwargs: method(self, *args, **kwargs)


def install():
    for name in ("is_pinned", "pin_memory", "to"):
        setattr(torch.Tensor, name, _in_python(getattr(torch.Tensor, name)))
    torch.is_autocast_enabled = _on_musa_by_default(torch.is_autocast_enabled, 0)
    torch.set_autocast_enabled = _on_musa_by_default(torch.set_autocast_enabled, 1)
    torch.random.fork_rng = functools.partial(torch.random.fork_rng, device_type="musa")
    torch.cuda._lazy_init, torch.cuda._lazy_call = _lazy_init, _lazy_call
    if hasattr(torch, "accelerator"):
        torch.accelerator.synchronize = _no_device_wide_wait
