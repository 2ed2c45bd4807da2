"""Tells whose function is called, and has the framework's makers of unwritten memory give zeros."""

from collections.abc import Callable, Container
from functools import partial
from typing import Any

import torch

from .instrument import Expression

__torch_code__ = True

FRAMEWORKS = ("torch", "paddle", "porter_runtime")
_NOT_FILLED = ("empty", "empty_like", "empty_strided", "new_empty", "new", "Tensor", "FloatTensor", "LongTensor")


def home(callee: Any) -> str:
    """The package that defines a function or class. None does for a method of a tensor."""
    callee = callee.args[0] if isinstance(callee, partial) and callee.func is _filled else callee
    return str(getattr(callee, "__module__", None) or "").partition(".")[0]


def may_not_fill(expression: Expression) -> bool:
    """Whether a callee has the name of one that leaves memory as it was, which differs between any two runs."""
    return expression.kind == "callee" and expression.name in _NOT_FILLED


def filling(callee: Any, plumbing: Container[str]) -> Any:
    """A callee that zeroes what it makes. The program's own `new` or `empty` stays as it is."""
    package = home(callee)
    return partial(_filled, callee) if package in ("", *FRAMEWORKS) or package in plumbing else callee


def _filled(make: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    made = make(*args, **kwargs)
    is_sized = bool(args) and all(isinstance(each, int | torch.Size) for each in args)
    if isinstance(made, torch.Tensor) and ("empty" in getattr(make, "__name__", "") or is_sized):
        with torch.no_grad():
            made.zero_()
    return made
