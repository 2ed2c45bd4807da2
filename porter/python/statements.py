"""Adds, removes and splits whole statements."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ..findings import Edit, Request
from .parse import fragment

if TYPE_CHECKING:
    from .file import PythonFile

_ABOUT_NEXT_LINE = rb"\s*#(?!!).*(?:-next|next-line|pyre-|pyrefly:)"


class Removal(Request):
    """A simple statement must go."""

    def __init__(self, statement: ast.stmt) -> None:
        self.statement = statement


class ImportMove(Request):
    """The name that `alias` binds must come from `module`: its member `name`, or else the module itself."""

    def __init__(self, alias: ast.alias, module: str, name: str | None) -> None:
        self.alias = alias
        self.module = module
        self.name = name


def is_docstring(node: ast.stmt) -> bool:
    """Whether a statement is a bare string."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def block_of(file: PythonFile, statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that holds this one."""
    parent = file.parent(statement)
    blocks = [block for name in ("body", "orelse", "finalbody") if (block := getattr(parent, name, None))]
    start = file.span(statement)[0]
    return next(block for block in blocks if file.span(block[-1])[1] > start)  # type: ignore[no-any-return]


def _start(file: PythonFile, statement: ast.stmt) -> int:
    decorators = getattr(statement, "decorator_list", None)
    return file.data.rindex(b"@", 0, file.span(decorators[0])[0]) if decorators else file.span(statement)[0]


def _starts_line(file: PythonFile, offset: int) -> bool:
    start = file.lines.start(offset)
    is_continued = file.data[max(start - 3, 0) : start].rstrip(b"\r\n").endswith(b"\\")
    previous = file.data[file.lines.start(start - 1) : start] if is_continued else b"#"
    return not file.data[start:offset].strip() and b"#" in previous


def insert_before(file: PythonFile, statement: ast.stmt, text: str, *, gap: bool = False) -> Edit:
    """Add a one-line statement before another, with a blank line between them if `gap`."""
    start = _start(file, statement)
    if not _starts_line(file, start):
        return file.insert(start, f"{text}; ")
    indent = file.lines.indent(start).decode()
    at = file.lines.start(start)
    above = file.lines.start(max(at - 1, 0))
    if re.match(_ABOUT_NEXT_LINE, file.data[above:at]) and file.in_comment(file.data.index(b"#", above)):
        at = above
    return file.insert(at, f"{indent}{text}\n" + "\n" * gap)


def insert_after(file: PythonFile, statement: ast.stmt, following: ast.stmt, text: str, *, gap: bool) -> Edit:
    """Add a one-line statement between two at the top level, next to the first."""
    end = file.span(statement)[1]
    if not _starts_line(file, _start(file, following)):
        return insert_before(file, following, text)
    return Edit(at := file.lines.end(end), at, (ending := file.lines.ending(end)) * gap + text.encode() + ending)


def removal_edits(file: PythonFile, requests: Iterable[Removal]) -> Iterator[Edit]:
    """Drop each statement's lines. One that shares a line, or leaves its block empty, becomes `pass`."""
    doomed = dict.fromkeys(request.statement for request in requests)
    for statement in doomed:
        start, end = file.span(statement)
        block = block_of(file, statement)
        empties = statement is block[0] and file.parent(statement) is not file.tree and doomed.keys() >= set(block)
        if empties or not _starts_line(file, start) or file.data[end : file.lines.end(end)].strip():
            yield Edit(start, end, b"pass")
        else:
            yield Edit(file.lines.start(start), file.lines.end(end), b"")


def move_edits(file: PythonFile, requests: Iterable[ImportMove]) -> Iterator[Edit]:
    """Rewrite each import statement once, however many of its names move."""
    by_statement: dict[Any, dict[ast.alias, ImportMove]] = {}
    for request in requests:
        by_statement.setdefault(file.statement(request.alias), {}).setdefault(request.alias, request)
    for statement, moves in by_statement.items():
        homes = {move.module for move in moves.values()}
        keeps_names = all(move.name == alias.name for alias, move in moves.items())
        if isinstance(statement, ast.ImportFrom) and len(moves) == len(statement.names) and keeps_names:
            start = file.span(statement)[0]
            head = re.compile(rb"from[\s\\]*(.*?)[\s\\]*\bimport\b", re.DOTALL).match(file.data, start)
            if head and len(homes) == 1:
                yield file.replace(head.span(1), homes.pop())
                continue
        yield _split(file, statement, moves)


def _split(file: PythonFile, statement: ast.Import | ast.ImportFrom, moves: dict[ast.alias, ImportMove]) -> Edit:
    members: dict[str, list[str]] = {}
    lines = []
    for alias, move in moves.items():
        bound = alias.asname or alias.name
        if move.name is None:
            lines.append(f"import {move.module}" + (f" as {bound}" if bound != move.module else ""))
        else:
            is_plain = bound == move.name and not alias.asname
            members.setdefault(move.module, []).append(move.name if is_plain else f"{move.name} as {bound}")
    lines += [f"from {module} import {', '.join(names)}" for module, names in members.items()]
    start, end = file.span(statement)
    comments = re.findall(r"#[^\r\n]*", file.text(statement))
    kept = [index for index, alias in enumerate(statement.names) if alias not in moves]
    if kept:
        lines.append(_keeping(file.text(statement), kept))
        comments = [comment for comment in comments if comment not in lines[-1]]
    if not _starts_line(file, start):
        return file.replace((start, end), "; ".join(lines))
    return file.replace(
        (start, end), (file.lines.ending(start) + file.lines.indent(start)).decode().join(comments + lines)
    )


def _keeping(source: str, kept: list[int]) -> str:
    """An import statement with only some of its names, in its own layout."""
    module, node = fragment(source)
    names = [node.names[index] for index in kept]
    if kept[-1] != len(node.names) - 1:
        names[-1] = names[-1].with_changes(comma=node.names[-1].comma)
    return str(module.code_for_node(node.with_changes(names=names)))
