"""Moore Threads, through torch_musa."""

from contextlib import suppress

from .base import Backend


class Musa(Backend):
    """torch's PrivateUse1 device, renamed `musa`."""

    lacks = frozenset({"float64"})

    def load(self) -> None:
        # torch imports the plug-in by itself, unless TORCH_DEVICE_BACKEND_AUTOLOAD=0.
        with suppress(ImportError):
            import torch
            import torch_musa  # noqa: F401

            del torch
        super().load()


BACKEND = Musa
