"""Tells torch code from Paddle code. docs/paddle-operators.md states the rule.

A module is judged by its imports, or by its package's if it has none of either. Failing that, its caller decides.
"""

import ast
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, TypeAlias

Globals: TypeAlias = dict[str, Any]

KNOWN: dict[int, bool] = {}
"""Whether a module is torch code, by the `id` of its globals, for those that can be answered for good."""

_RUNTIME = __name__.removesuffix(".paddle.callers")
_OVERRIDE, _SET_UP = "__torch_code__", "prefer_paddle"
_AT_THE_MARGIN = re.compile(rb"(?m)^(?:import|from) +(torch|paddle)\b")
_INSIDE_PADDLE = (f"{_RUNTIME}.paddle.dispatch", f"{_RUNTIME}.paddle.tracing")
_CONTAINERS = f"{_RUNTIME}.paddle.pytree"
_MOST_REMEMBERED = 20_000
# Each entry keeps its globals alive, so that their `id` is not used again. The number is their size when judged.
_judged: dict[int, tuple[Globals, bool | None, int | None]] = {}
# For a module that imports a framework only inside functions: the lines of those, and the verdict on the rest.
_parts: dict[int, tuple[list[tuple[range, bool]], bool | None]] = {}


def is_torch_frame(frame: FrameType | None) -> bool:
    """Whether the nearest frame that belongs to either framework is torch code.

    Paddle and the runtime mean Paddle's own in what they do themselves. But a user's function that the runtime calls
    back, such as a hook, was handed to torch. One that Paddle calls back runs for whoever called Paddle.
    """
    is_called_back = is_through_paddle = False
    while frame is not None:
        names = frame.f_globals
        found = verdict_at(names, frame.f_lineno)
        if found is None:
            is_called_back = is_called_back or not _is_generic(names)
        elif not is_called_back or found:
            return found
        elif _is_within(module := str(names.get("__name__")), "paddle") or module in _INSIDE_PADDLE:
            is_through_paddle = True
        else:
            return _is_within(module, f"{_RUNTIME}.paddle")
        frame = frame.f_back
    main = verdict(vars(sys.modules["__main__"]))
    return not is_through_paddle if main is None else main


def verdict_at(names: Globals, line: int | None) -> bool | None:
    """`verdict` for one line of a module, which may import a framework for one function alone."""
    found = verdict(names)
    if found is None and id(names) in _parts:
        parts, rest = _parts[id(names)]
        return next((is_torch for lines, is_torch in parts if line in lines), rest)
    return found


def verdict(names: Globals) -> bool | None:
    """Whether the module with these globals is torch code. None leaves it to the caller."""
    entry = _judged.get(id(names))
    if entry is not None and (entry[2] is None or entry[2] == len(names)):
        return entry[1]
    found = _judge(names)
    # A notebook may import a framework in any cell.
    _remember(names, found, is_final=source_of(names) is not None or _fixed(names) is not None)
    return found


def inherit(copy: Globals, function: Any) -> None:
    """Let a copy of a function's globals stand for the function."""
    line = function.__code__.co_firstlineno if hasattr(function, "__code__") else None
    _remember(copy, verdict_at(getattr(function, "__globals__", {}), line), is_final=True)


def _remember(names: Globals, found: bool | None, is_final: bool) -> None:
    if len(_judged) > _MOST_REMEMBERED:
        for key in [key for key, entry in list(_judged.items()) if entry[2] is not None]:
            _judged.pop(key, None)
    _judged[id(names)] = names, found, None if is_final else len(names)
    if is_final and found is not None:
        KNOWN[id(names)] = found


def is_ported(names: Globals) -> bool:
    """Whether a module has the set-up line, or is the runtime's own."""
    return _is_within(str(names.get("__name__")), _RUNTIME) or _SET_UP in _imports(names)[1]


def _is_within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def _fixed(names: Globals) -> bool | None:
    module = str(names.get("__name__"))
    if _is_within(module, "paddle") or _is_within(module, f"{_RUNTIME}.paddle"):
        return False
    listed = os.environ.get("PORTER_TORCH_CODE", "").replace(",", " ").split()
    matching = [entry for entry in listed if _is_within(module, entry.lstrip("-"))]
    return not max(matching, key=lambda entry: len(entry.lstrip("-"))).startswith("-") if matching else None


def _judge(names: Globals) -> bool | None:
    if names.get("__name__") == _CONTAINERS:
        return None
    if (fixed := _fixed(names)) is not None:
        return fixed
    if _OVERRIDE in names:
        return bool(names[_OVERRIDE])
    if _is_generic(names):
        return None
    outer, every = _imports(names)
    used, path = (outer - {_SET_UP}) or _held(names), source_of(names)
    if len(used) == 1:
        return "torch" in used
    if len(outer - {_SET_UP}) == 2 or (used and not path):
        warnings.warn(
            f"{names.get('__name__')} imports both torch and paddle, and its tensor methods take "
            f"{'torch' if _SET_UP in every else 'Paddle'}'s meanings. Set `{_OVERRIDE}` in it to say which it needs.",
            stacklevel=5,
        )
        return _SET_UP in every
    rest: bool | None
    if _SET_UP in (outer if path else every):
        rest = True
    elif len(kinds := _kinds_of_layers(names)) == 1:
        rest = kinds.pop()
    else:
        rest = _of_package(Path(path).parent) if path else None
    parts = list(_parts_with_one_framework(parsed(path))) if path and every - {_SET_UP} else []
    if all(is_torch is rest for _, is_torch in parts):
        return rest
    _parts[id(names)] = parts, rest
    return None


def _is_generic(names: Globals) -> bool:
    """Whether a module is one that Paddle and the runtime themselves pass tensors to."""
    module = str(names.get("__name__"))
    if module.partition(".")[0] in sys.stdlib_module_names:
        # A project's own module may have such a name.
        return str(names.get("__file__", os.__file__)).startswith(os.path.dirname(os.__file__))
    return module == _CONTAINERS or _is_within(module, "numpy")


def _kinds_of_layers(names: Globals) -> set[bool]:
    """For the layer classes that a module defines, whether they are torch's modules."""
    classes = (value for value in list(names.values()) if issubclass(type(value), type))
    own = (kind for kind in classes if kind.__module__ == names.get("__name__"))
    lineages = ({base.__module__ for base in kind.__mro__} for kind in own)
    return {f"{_RUNTIME}.paddle.nn.module" in homes for homes in lineages if "paddle.nn.layer.layers" in homes}


def source_of(names: Globals) -> str | None:
    """The file that holds a module's source."""
    path = names.get("__file__")
    return path if isinstance(path, str) and path.endswith(".py") and os.path.isfile(path) else None


def parsed(path: str) -> ast.Module | None:
    """The tree of a source file or a notebook's cell, unless it has since been spoilt."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(Path(path).read_bytes() if os.path.isfile(path) else "".join(linecache.getlines(path)))
    except (OSError, SyntaxError, ValueError):
        return None


def _imports(names: Globals) -> tuple[frozenset[str], frozenset[str]]:
    """Which of torch, Paddle and the set-up a module imports: outside its functions, and anywhere."""
    if path := source_of(names):
        return _in_file(path)
    root = sys.modules.get(_RUNTIME.partition(".")[0])
    return frozenset(), frozenset({_SET_UP} if any(value is root for value in list(names.values())) else ())


@cache
def _in_file(path: str) -> tuple[frozenset[str], frozenset[str]]:
    found = list(_imported(parsed(path), is_outer=True))
    return frozenset(name for name, is_outer in found if is_outer), frozenset(name for name, _ in found)


def _parts_with_one_framework(scope: ast.AST | None) -> Iterator[tuple[range, bool]]:
    """The functions that import a framework. What `__init__` imports holds for its class, as in einops' backends."""
    for part in ast.iter_child_nodes(scope) if scope else ():
        if not isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            yield from _parts_with_one_framework(part)
        elif len(used := {name for name, _ in _imported(part, is_outer=False)} - {_SET_UP}) == 1:
            whole: Any = scope if isinstance(scope, ast.ClassDef) and getattr(part, "name", "") == "__init__" else part
            start = min(node.lineno for node in (whole, *whole.decorator_list))
            yield range(start, whole.end_lineno + 1), "torch" in used


def _imported(node: ast.AST | None, is_outer: bool) -> Iterator[tuple[str, bool]]:
    for child in ast.iter_child_nodes(node) if node else ():
        if isinstance(child, ast.Import | ast.ImportFrom):
            start = "" if isinstance(child, ast.Import) else f"{'.' * child.level}{child.module or ''}."
            for dotted in (start + alias.name for alias in child.names):
                name = _SET_UP if f".{_SET_UP}" in dotted else dotted.partition(".")[0]
                if name in ("torch", "paddle", _SET_UP):
                    yield name, is_outer
        elif not isinstance(child, ast.expr):
            yield from _imported(child, is_outer and not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef))


def _held(names: Globals) -> frozenset[str]:
    """The frameworks whose modules are among the globals, as after `import *` or in a notebook."""
    modules = (value for value in list(names.values()) if issubclass(type(value), ModuleType))
    return frozenset(module.__name__.partition(".")[0] for module in modules) & {"torch", "paddle"}


@cache
def _of_package(folder: Path) -> bool | None:
    """The one framework that the files of a package import, or else those of the package around it."""
    if not (folder / "__init__.py").is_file():
        return None
    readable = (path for path in folder.glob("*.py") if path.is_file() and os.access(path, os.R_OK))
    used = {name for path in readable for name in _AT_THE_MARGIN.findall(path.read_bytes())}
    if not used:
        return _of_package(folder.parent) if folder.parent != folder else None
    return b"torch" in used if len(used) == 1 else None
