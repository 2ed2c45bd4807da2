"""Lets TorchScript and Dynamo compile calls to helpers whose own bodies they cannot compile."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def scripted_as(twin: Callable[..., Any]) -> Callable[[F], F]:
    """Have TorchScript compile `twin` wherever scripted code calls the decorated helper."""

    def attach(helper: F) -> F:
        helper.__dict__["__prepare_scriptable__"] = lambda: twin
        return helper

    return attach


def traced_as_constant(helper: F) -> F:
    """Have Dynamo run it while tracing. This is `assume_constant_result`, without the seconds of importing Dynamo."""
    helper.__dict__["_dynamo_marked_constant"] = True
    return helper
