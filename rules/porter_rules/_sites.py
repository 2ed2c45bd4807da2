"""Questions about a site that several families of rules ask."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import _vendors
from ._vendor_tests import identifier, words

if TYPE_CHECKING:
    from porter.rule import PythonFile

_CARRIERS = (ast.Tuple, ast.List, ast.Set, ast.Starred, ast.BinOp)
_CONVERSIONS = frozenset({"Version", "float", "int", "list", "map", "parse", "str", "tuple"})
_SHOWING = frozenset(
    {"critical", "debug", "echo", "error", "format", "info", "log", "print", "warn", "warning", "write"}
)


def is_ours(file: PythonFile, node: ast.AST) -> bool:
    """Whether a runtime helper may go at `node`: not in one vendor's own code, and not in a Triton kernel."""
    return not _vendors.keeps(file, node) and not is_decorated(file, node, "triton.", ".jit")


def is_decorated(file: PythonFile, node: ast.AST, prefix: str, suffix: str) -> bool:
    """Whether `node` is in the body of a definition with a decorator whose dotted name starts and ends so."""
    child = node
    for parent in file.ancestors(node):
        for decorator in getattr(parent, "decorator_list", ()) if isinstance(child, ast.stmt) else ():
            name = file.resolve(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
            if name.startswith(prefix) and name.endswith(suffix):
                return True
        child = parent
    return False


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    """The expression that a call gives for one parameter, if it is plain to see."""
    leading = [] if position is None else call.args[: position + 1]
    if len(leading) - 1 == position and not any(isinstance(each, ast.Starred) for each in leading):
        return leading[-1]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def call_taking(file: PythonFile, node: ast.AST) -> ast.Call | None:
    """The call of which `node` is an argument."""
    parent = file.parent(node)
    parent = file.parent(parent) if isinstance(parent, ast.keyword) else parent
    return parent if isinstance(parent, ast.Call) and parent.func is not node else None


def called(file: PythonFile, node: ast.AST) -> ast.Call | None:
    """The call of which `node` is the function."""
    parent = file.parent(node)
    return parent if isinstance(parent, ast.Call) and parent.func is node else None


def in_runtime(file: PythonFile, node: ast.AST) -> bool:
    """Whether an expression is a name of the runtime, or a call of one: a site that is already ported."""
    name = file.resolve(node.func if isinstance(node, ast.Call) else node) or ""
    return name.startswith(f"{file.options.runtime_module}.")


def is_static(file: PythonFile, node: ast.AST) -> bool:
    """Whether a string stands where no call can: in an annotation, a `Literal` or a pattern, or as a docstring."""
    child = node
    for parent in file.ancestors(node):
        if child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return True
        if isinstance(parent, ast.pattern) or (
            isinstance(parent, ast.Subscript) and identifier(parent.value) == "Literal"
        ):
            return True
        if isinstance(parent, ast.stmt):
            return isinstance(parent, ast.Expr) and child is node
        child = parent
    return False


def values_of(file: PythonFile, node: ast.expr) -> list[ast.expr]:
    """The expression, and for a variable each one that is assigned to it."""
    bindings = file.bindings(node) if isinstance(node, ast.Name) else ()
    return [node, *(binding.value for binding in bindings if binding.value is not None)]


def arrivals(file: PythonFile, source: ast.expr) -> list[ast.expr]:
    """The expressions in which a value ends up, after indexing, arithmetic, conversion and the file's own variables."""
    found, seen, pending = [], {source}, [source]
    while pending:
        node = pending.pop()
        onward = list(_next_steps(file, node))
        if not onward:
            found.append(node)
        pending += [step for step in onward if step not in seen]
        seen.update(onward)
    return sorted(found, key=file.span)


def _next_steps(file: PythonFile, node: ast.expr) -> Iterator[ast.expr]:
    parent = file.parent(node)
    match parent:
        case ast.Subscript(value=value) | ast.Attribute(value=value) | ast.Call(func=value) if value is node:
            yield parent
        case ast.Call(func=function) if identifier(function) in _CONVERSIONS:
            yield parent
        case ast.IfExp(test=test) if test is not node:
            yield parent
        case ast.BoolOp(op=ast.Or()) if not isinstance(file.parent(parent), ast.If | ast.Assert | ast.While):
            yield parent
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.For(target=target):
            for stored in file.walk(target):
                if isinstance(stored, ast.Name) and isinstance(stored.ctx, ast.Store):
                    yield from reads(file, stored, stored.id)
        case ast.arguments(args=positional, kwonlyargs=named, defaults=defaults, kw_defaults=named_defaults):
            pairs = (*zip(positional[::-1], defaults[::-1], strict=False), *zip(named, named_defaults, strict=True))
            for parameter, default in pairs:
                yield from reads(file, parameter, parameter.arg) if default is node else ()
        case _ if isinstance(parent, _CARRIERS):
            yield parent


def reads(file: PythonFile, binder: ast.AST, name: str) -> Iterator[ast.Name]:
    """Each read of the variable that `binder`, a stored name, a parameter or an import's alias, gives a value."""
    for node in file.nodes_with(name):
        if not isinstance(node, ast.Name) or node.id != name or not isinstance(node.ctx, ast.Load):
            continue
        if any(binding.node is binder for binding in file.bindings(node)):
            yield node


def is_only_shown(file: PythonFile, node: ast.expr) -> bool:
    """Whether a value goes into text: an f-string, a `print` or a log message."""
    call = call_taking(file, node)
    if call is not None:
        return not _SHOWING.isdisjoint(words(identifier(call)))
    return isinstance(file.parent(node), ast.FormattedValue)
