"""Follows a value through one file's own variables."""

import ast
from collections.abc import Iterable, Iterator
from itertools import chain

from porter.rule import PythonFile

from .syntax import call_taking, called, identifier, words

_CARRIERS = (ast.Tuple, ast.List, ast.Set, ast.Starred, ast.BinOp)
_CONVERSIONS = frozenset({"Version", "float", "int", "list", "map", "parse", "str", "tuple"})
_SHOWING = frozenset(
    {"critical", "debug", "echo", "error", "format", "info", "log", "print", "warn", "warning", "write"}
)


def values_of(file: PythonFile, node: ast.expr) -> list[ast.expr]:
    """The expression, and for a variable each one that is assigned to it."""
    bindings = file.bindings(node) if isinstance(node, ast.Name) else ()
    return [node, *(binding.value for binding in bindings if binding.value is not None)]


def arrivals(file: PythonFile, source: ast.expr, *, through_calls: bool = True) -> list[ast.expr]:
    """The expressions in which a value ends up, after indexing, arithmetic, conversion and the file's own variables."""
    found, seen, pending = [], {source}, [source]
    while pending:
        node = pending.pop()
        onward = list(_next_steps(file, node)) if through_calls or not called(file, node) else []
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
    known = file.memo(_reads_by_name)
    if name not in known:
        readers: dict[int, list[ast.Name]] = {}
        holders: dict[ast.AST, list[list[ast.Name]]] = {}
        for node in file.nodes_with(name):
            if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
                # All reads of one variable get the same list of bindings, and so share one list here.
                if (bindings := file.bindings(node)) and id(bindings) not in readers:
                    readers[id(bindings)] = []
                    for place in {binding.node for binding in bindings}:
                        holders.setdefault(place, []).append(readers[id(bindings)])
                readers.get(id(bindings), []).append(node)
        known[name] = holders
    lists = known[name].get(binder, [])
    return iter(lists[0] if len(lists) == 1 else sorted(chain(*lists), key=file.span))


def _reads_by_name(_: PythonFile) -> dict[str, dict[ast.AST, list[list[ast.Name]]]]:
    return {}


def is_only_shown(file: PythonFile, node: ast.expr) -> bool:
    """Whether a value goes into text: an f-string, a `print` or a log message."""
    call = call_taking(file, node)
    if call is not None:
        return not _SHOWING.isdisjoint(words(identifier(call)))
    return isinstance(file.parent(node), ast.FormattedValue)


def decisions(file: PythonFile, ends: Iterable[ast.expr]) -> tuple[list[ast.expr], bool]:
    """The comparisons in which a value ends up, and whether it also goes anywhere else but into text."""
    comparisons: dict[ast.expr, None] = {}
    escapes = False
    for end in ends:
        parent = file.parent(end)
        if isinstance(parent, ast.Compare):
            comparisons[parent] = None
        elif not is_only_shown(file, end):
            escapes = True
    return list(comparisons), escapes
