"""What torch has and the runtime lacks. It can be imported, annotated with and subclassed, and raises when used.

Code that tests for it, with `hasattr`, `getattr`, `find_spec` or a `try`, does not find it.
"""

import ast
import dis
import re
import sys
from abc import ABCMeta
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from ..errors import UnsupportedError
from . import callers

_ASKS_IF_PRESENT = re.compile(r"_?is_(\w+_)?(available|built|supported)$")
_CATCHES = {"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}
_SPELT_OUT = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")


@cache
def _listed() -> dict[str, frozenset[str]]:
    """torch's modules by package, and the names that are missing from the runtime's. See `tests/paddle/names.py`."""
    blocks = (block.split() for block in Path(__file__).with_name("absent.txt").read_text().split("\n\n"))
    return {heading: frozenset(words) for heading, *words in blocks}


def is_module(path: str) -> bool:
    """Whether torch has a module of this name."""
    package, _, name = path.rpartition(".")
    return name in _listed().get(f"{package}/", ())


def is_name(module: str, name: str) -> bool:
    """Whether torch may have `name` in a module. Only the modules that the runtime provides have a list."""
    names = _listed().get(f"{module}:")
    return not name.startswith("__") if names is None else name in names


def refuse(path: str) -> Any:
    raise UnsupportedError(f"`{path}` is not available on Paddle. `porter check --target paddle` lists such uses.")


class _Absent(ABCMeta):
    """A subclass may have an abstract class as its other base."""

    _absent_path: str

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return False if _ASKS_IF_PRESENT.match(cls.__name__) else refuse(cls._absent_path)

    def __getattr__(cls, name: str) -> Any:
        # A member of an enumeration may be a default argument.
        if name.startswith("_") or "_absent_path" not in vars(cls) or not is_spelt_out(sys._getframe(1)):
            raise AttributeError(f"`{cls._absent_path}` is not available on Paddle, and so has no {name!r}")
        return placeholder(f"{cls._absent_path}.{name}")

    def __instancecheck__(cls, instance: Any) -> bool:
        # The runtime makes some classes, such as `torch.return_types.max`, without exporting them.
        return f"{type(instance).__module__}.{type(instance).__name__}" == cls._absent_path

    def __getitem__(cls, parameters: Any) -> Any:
        return cls

    def __iter__(cls) -> Any:
        return refuse(cls._absent_path)

    def __bool__(cls) -> bool:
        return "_absent_path" not in vars(cls)

    def __repr__(cls) -> str:
        return f"<{cls._absent_path}, which is not available on Paddle>"


@cache
def placeholder(path: str) -> type:
    """What stands for the name `path`. An error's can be caught."""
    module, _, name = path.rpartition(".")
    is_error = name.endswith(("Error", "Exception", "Warning"))
    bases = (Warning if name.endswith("Warning") else Exception,) if is_error else ()
    return _Absent(name, bases, {"_absent_path": path, "__module__": module})


def is_spelt_out(frame: FrameType) -> bool:
    """Whether the frame is at a dot or an import, and not in a call such as `hasattr`."""
    code, at = frame.f_code.co_code, frame.f_lasti
    while dis.opname[code[at]] == "CACHE":
        at -= 2
    while dis.opname[code[at]] == "EXTENDED_ARG":
        at += 2
    return dis.opname[code[at]] in _SPELT_OUT


def is_tested(frame: FrameType) -> bool:
    """Whether the frame is at a statement whose `try` or `suppress` is ready for a missing name."""
    path = frame.f_code.co_filename
    return any(frame.f_lineno in lines for lines in _tries(path)[0])


def is_fallback(frame: FrameType) -> bool:
    """Whether the frame is in the handler of such a `try`, which may name what only an older torch has."""
    return any(frame.f_lineno in lines for lines in _tries(frame.f_code.co_filename)[1])


@cache
def _tries(path: str) -> tuple[list[range], list[range]]:
    tree = callers.parsed(path)
    bodies, handlers = [], []
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Try) and (ready := [handler for handler in node.handlers if _is_ready(handler)]):
            bodies += _lines(node.body)
            handlers += [range(handler.lineno, (handler.end_lineno or 0) + 1) for handler in ready]
        elif isinstance(node, ast.With) and any(_suppresses(item.context_expr) for item in node.items):
            bodies += _lines(node.body)
    return bodies, handlers


def _lines(body: list[ast.stmt]) -> list[range]:
    # A function that is defined in the block runs outside it.
    plain = (part for part in body if not isinstance(part, ast.FunctionDef | ast.ClassDef))
    return [range(part.lineno, (part.end_lineno or 0) + 1) for part in plain]


def _suppresses(manager: ast.expr) -> bool:
    if not isinstance(manager, ast.Call) or ast.unparse(manager.func).rpartition(".")[2] != "suppress":
        return False
    return any(ast.unparse(error) in _CATCHES for error in manager.args)


def _is_ready(handler: ast.ExceptHandler) -> bool:
    caught = {node.id for node in ast.walk(handler.type) if isinstance(node, ast.Name)} if handler.type else _CATCHES
    return bool(caught & _CATCHES) and not isinstance(handler.body[-1], ast.Raise)
