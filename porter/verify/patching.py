"""Steps into the framework's functions, for the length of a verified run."""

from collections.abc import Callable
from functools import update_wrapper
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any


def around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Have `wrapper` called in place of a function or method, with that as its first argument."""
    original = getattr(owner, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    # TorchScript compiles the original's source, and looks its names up in the function that it was handed.
    names = getattr(original, "__globals__", globals())
    patched = update_wrapper(FunctionType(call.__code__, names, closure=call.__closure__), original)
    if isinstance(owner, ModuleType) and isinstance(original, BuiltinFunctionType):
        # pickle finds a function by these.
        patched.__module__, patched.__qualname__ = owner.__name__, name
    setattr(owner, name, patched)
