"""What the runtime needs to know about a stack."""

from typing import Any

from ..errors import NO_ACCELERATOR, NoAcceleratorError


class Backend:
    """Any torch device type. A stack that differs from these defaults subclasses it in a module of its own name."""

    lacks: frozenset[str] = frozenset()
    """Operators with no sound native kernel (`"fill_"` covers every fill), and what its Triton kernels cannot use:
    `"float64"`, `"int64"` or `"warps"`."""

    cores: int | None = None
    """A card's core count, where its properties have no `multi_processor_count`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.device_type = name

    def load(self) -> None:
        """Import what makes the stack's device type known to torch, without starting a device."""
        import torch

        if not hasattr(getattr(torch, self.device_type, None), "is_available"):
            raise NoAcceleratorError(
                f"PORTER_BACKEND={self.name} names no stack that this torch has. "
                "Use cuda, musa, paddle, cpu, or the device type of an installed torch plug-in."
            )

    @property
    def module(self) -> Any:
        """The stack's twin of `torch.cuda`."""
        import torch

        return getattr(torch, self.device_type)

    def is_available(self) -> bool:
        """Whether a card is present."""
        return bool(self.module.is_available())

    def require(self) -> None:
        """Raise unless a card is present."""
        if not self.is_available():
            raise NoAcceleratorError(NO_ACCELERATOR)

    def card(self, index: int | str) -> str:
        """The device string of one card."""
        return f"{self.device_type}:{index}"
