"""Named ranges, which show in Paddle's profiler."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import paddle

__all__ = ["record_function"]


@contextmanager
def record_function(name: str, args: Any = None) -> Iterator[None]:
    with paddle.profiler.RecordEvent(name):
        yield
