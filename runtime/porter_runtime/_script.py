"""Lets TorchScript compile calls to helpers whose own bodies it cannot compile."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def scripted_as(twin: Callable[..., Any]) -> Callable[[F], F]:
    """Have TorchScript compile `twin` wherever scripted code calls the decorated helper."""

    def attach(helper: F) -> F:
        helper.__dict__["__prepare_scriptable__"] = lambda: twin
        return helper

    return attach
