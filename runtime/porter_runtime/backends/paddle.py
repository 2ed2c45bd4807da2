"""PaddlePaddle, behind the name `torch`."""

import os
from importlib import import_module
from typing import Any

from ..errors import NoAcceleratorError
from .base import Backend


class Paddle(Backend):
    """Paddle's accelerator. Under `PORTER_BACKEND=paddle` a build without one lets the CPU play it."""

    def load(self) -> None:
        try:
            import_module("paddle")
        except ModuleNotFoundError as error:
            if error.name != "paddle":
                raise
            raise NoAcceleratorError("PORTER_BACKEND=paddle, but PaddlePaddle is not installed.") from error
        from ..paddle import namespace, places

        self._cpu_plays = not places.ACCELERATOR and os.environ.get("PORTER_BACKEND", "").strip().lower() == "paddle"
        self.device_type = "cpu" if self._cpu_plays else places.ACCELERATOR or "cuda"
        namespace.install()

    @property
    def module(self) -> Any:
        return import_module(".._gpu.host", __package__) if self._cpu_plays else import_module("torch.cuda")

    def is_available(self) -> bool:
        from ..paddle import places

        return self._cpu_plays or places.card_count() > 0

    def require(self) -> None:
        if not self.is_available():
            raise NoAcceleratorError(
                "this code needs an accelerator, and Paddle has none. Set PORTER_BACKEND=paddle to let the CPU play one."
            )

    @property
    def collectives(self) -> str:
        return "gloo" if self._cpu_plays else "nccl"

    def card(self, index: int | str) -> str:
        return "cpu" if self._cpu_plays else super().card(index)


BACKEND = Paddle
