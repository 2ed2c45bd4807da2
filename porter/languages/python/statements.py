"""Adds, removes and guards whole statements.

libcst builds whatever splits, joins or re-indents statements. A line that is only added or swapped whole, such as the
runtime's import, is spliced in: nearly every port has one, and loading libcst would make a hook several times slower.
"""

import ast
import re
from collections.abc import Iterable, Iterator

from ...core.findings import Edit, Request
from ...core.splice import Splice
from .parsed import ParsedFile

_ABOUT_NEXT_LINE = rb"\s*#(?!!).*(?:-next|next-line|pyre-|pyrefly:)"


class Removal(Request):
    """A simple statement must go."""

    def __init__(self, statement: ast.stmt) -> None:
        self.statement = statement


def is_docstring(node: ast.stmt) -> bool:
    """Whether a statement is a bare string."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def block_of(file: ParsedFile, statement: ast.stmt) -> list[ast.stmt]:
    """The list of statements that holds this one."""
    parent = file.parent(statement)
    blocks = [block for name in ("body", "orelse", "finalbody") if (block := getattr(parent, name, None))]
    start = file.span(statement)[0]
    return next(block for block in blocks if file.span(block[-1])[1] > start)  # type: ignore[no-any-return]


def _start(file: ParsedFile, statement: ast.stmt) -> int:
    decorators = getattr(statement, "decorator_list", None)
    return file.data.rindex(b"@", 0, file.span(decorators[0])[0]) if decorators else file.span(statement)[0]


def _starts_line(file: ParsedFile, offset: int) -> bool:
    start = file.lines.start(offset)
    is_continued = file.data[max(start - 3, 0) : start].rstrip(b"\r\n").endswith(b"\\")
    previous = file.data[file.lines.start(start - 1) : start] if is_continued else b"#"
    return not file.data[start:offset].strip() and b"#" in previous


def indent_of(file: ParsedFile, start: int) -> str | None:
    """The indentation of the statement at `start`. None if it follows a `;` or a `:`."""
    return file.lines.indent(start).decode() if _starts_line(file, start) else None


def insert_before(file: ParsedFile, statement: ast.stmt, text: str, *, gap: bool = False) -> Edit:
    """Add a statement before another, with a blank line between them if `gap`."""
    start = _start(file, statement)
    indent = indent_of(file, start)
    if indent is None or "\n" in text:
        from .fragments import laid_out

        text = laid_out(text, indent)
    if indent is None:
        return file.insert(start, f"{text}; ")
    at = file.lines.start(start)
    above = file.lines.start(max(at - 1, 0))
    if re.match(_ABOUT_NEXT_LINE, file.data[above:at]) and file.in_comment(file.data.index(b"#", above)):
        at = above
    return file.insert(at, f"{indent}{text}\n" + "\n" * gap)


def insert_after(file: ParsedFile, statement: ast.stmt, text: str) -> Edit:
    """Add simple statements, one to a line of `text`, after another."""
    end = file.span(statement)[1]
    indent, line_end = indent_of(file, _start(file, statement)), file.lines.end(end)
    shares_line = file.data[end:line_end].partition(b"#")[0].strip(b" \t\r\n;")
    if indent is None or shares_line:
        return file.insert(end, "".join(f"; {line}" for line in text.splitlines()))
    lines, ending = [(indent + line).encode() for line in text.splitlines()], file.lines.ending(end)
    is_ended = file.data[line_end - 1 : line_end] in b"\r\n"
    return Edit(line_end, line_end, b"".join(line + ending if is_ended else ending + line for line in lines))


def insert_between(file: ParsedFile, statement: ast.stmt, following: ast.stmt, text: str, *, gap: bool) -> Edit:
    """Add a one-line statement between two at the top level, next to the first."""
    end = file.span(statement)[1]
    if not _starts_line(file, _start(file, following)):
        return insert_before(file, following, text)
    return Edit(at := file.lines.end(end), at, (ending := file.lines.ending(end)) * gap + text.encode() + ending)


def put_under(file: ParsedFile, statement: ast.stmt, test: str, edits: Iterable[Edit]) -> Edit | None:
    """Make the edits in a simple statement, and run it only if `test` holds. None if it shares its line."""
    from .fragments import under_if

    start, end = file.span(statement)
    indent = indent_of(file, start)
    if indent is None or file.data[end : file.lines.end(end)].partition(b"#")[0].strip():
        return None
    source = Splice(file.data[:end], sorted(edits)).data[start:].decode()
    return file.replace(statement, under_if(file, source, indent, test))


def removal_edits(file: ParsedFile, requests: Iterable[Removal]) -> Iterator[Edit]:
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
