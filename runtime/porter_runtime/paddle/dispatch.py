"""Members of Paddle's classes that have torch's meaning for torch code, and their own for all other code."""

import weakref
from collections.abc import Callable
from sys import _getframe
from types import FrameType
from typing import Any

from .callers import KNOWN, is_torch_frame

Function = Callable[..., Any]
ABSENT = object()
"""Stands for a member that one of the frameworks lacks."""
_known = KNOWN.get


class _Method:
    __slots__ = ("__weakref__", "_paddle", "_torch")

    def __init__(self, name: str, torch: Any, paddle: Any) -> None:
        self._torch, self._paddle = _binder(name, torch), _binder(name, paddle)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        is_torch = _known(id(_getframe(1).f_globals))
        if is_torch or (is_torch is None and is_torch_frame(_getframe(1))):
            return self._torch(instance, owner)
        return self._paddle(instance, owner)


class _Attribute(_Method):
    """Assignment is Paddle's for every caller."""

    __slots__ = ("_own",)

    def __init__(self, name: str, torch: Any, paddle: Any) -> None:
        super().__init__(name, torch, paddle)
        self._own = paddle

    def __set__(self, instance: Any, value: Any) -> None:
        self._own.__set__(instance, value)

    def __delete__(self, instance: Any) -> None:
        self._own.__delete__(instance)


def _binder(name: str, member: Any) -> Function:
    def missing(instance: Any, owner: Any) -> Any:
        raise AttributeError(f"{(owner or type(instance)).__name__!r} object has no attribute {name!r}")

    return missing if member is ABSENT else getattr(member, "__get__", lambda instance, owner: member)


def member(owner: type, name: str, torch: Any, otherwise: Any = ABSENT) -> None:
    """Give torch code the function or property `torch` as `owner.name`.

    For a special method that `owner` lacks, `otherwise` is what Python does without it.
    """
    _install(owner, name, torch, next((vars(base)[name] for base in owner.__mro__ if name in vars(base)), otherwise))


def _install(owner: type, name: str, torch: Any, paddle: Any, chooser: Any = None) -> None:
    chooser = chooser or (_Attribute if hasattr(paddle, "__set__") else _Method)(name, torch, paddle)
    # A class tells nobody of an assignment, but it lets go of what it held.
    weakref.finalize(chooser, lambda: _adopt(owner, name, torch, paddle, _getframe(1))).atexit = False
    setattr(owner, name, chooser)


def _adopt(owner: type, name: str, torch: Any, paddle: Any, author: FrameType) -> None:
    """Keep what was assigned to `owner.name` for its author's kind of code, and give the other kind its own back."""
    assigned = vars(owner).get(name, ABSENT)
    if not isinstance(assigned, _Method):
        _install(owner, name, *((assigned, paddle) if is_torch_frame(author) else (torch, assigned)))


def operator(owner: type, name: str, torch: Function, paddle: Function) -> None:
    """`member` for an operator with two operands. As a plain function it costs Paddle's code half as much."""
    last_paddle_code, members = None, vars(owner)

    def apply(self: Any, other: Any) -> Any:
        if _getframe(1).f_globals is last_paddle_code:
            return paddle(self, other)
        return choose(_getframe(1))(self, other)

    def choose(caller: FrameType) -> Function:
        nonlocal last_paddle_code
        if members.get(name) is not itself():
            # A replacement has kept this function, to call it.
            _adopt(owner, name, torch, paddle, caller)
        is_torch = _known(id(caller.f_globals))
        if is_torch or (is_torch is None and is_torch_frame(caller)):
            return torch
        if is_torch is not None:
            last_paddle_code = caller.f_globals
        return paddle

    itself = weakref.ref(apply)
    apply.__name__ = apply.__qualname__ = name
    _install(owner, name, torch, paddle, apply)
