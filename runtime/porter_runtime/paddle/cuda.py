"""`torch.cuda`, where Paddle's module of that name differs. Streams, events and memory figures are Paddle's own."""

from collections.abc import Callable
from contextlib import contextmanager
from typing import Any

import paddle

from . import places

__all__ = """
    OutOfMemoryError current_device device device_count get_device_capability get_device_name get_device_properties
    init is_available is_bf16_supported is_initialized manual_seed manual_seed_all max_memory_reserved set_device
    synchronize
""".split()

OutOfMemoryError = MemoryError
device_count = places.card_count


def is_available() -> bool:
    return device_count() > 0


is_initialized = is_available


def init() -> None:
    if not is_available():
        raise AssertionError("this build of Paddle has no accelerator")


def current_device() -> int:
    init()
    return places.current_card()


def set_device(device: Any) -> None:
    if not (isinstance(device, int) and device < 0):
        paddle.device.set_device(places.place(device))


@contextmanager
def device(device: Any) -> Any:
    before = places.place()
    set_device(-1 if device is None else device)
    try:
        yield
    finally:
        paddle.device.set_device(before)


def _on_card(name: str) -> Callable[..., Any]:
    def call(device: Any = None) -> Any:
        init()
        return getattr(paddle.device, name)(places.place("cuda" if device is None else device))

    return call


get_device_capability, get_device_name, get_device_properties, max_memory_reserved, synchronize = map(
    _on_card,
    ("get_device_capability", "get_device_name", "get_device_properties", "max_memory_reserved", "synchronize"),
)


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return is_available() and bool(paddle.amp.is_bfloat16_supported())


def manual_seed(seed: int) -> None:
    if is_available():
        paddle.device.manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    if is_available():
        paddle.device.manual_seed_all(int(seed))
