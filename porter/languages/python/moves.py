"""Moves imported names to other modules, or drops them, and keeps the imports in a sorter's order."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ...core.findings import Edit, Request
from .order import Import, section
from .parsed import ParsedFile
from .placement import Placement
from .statements import Removal, block_of, indent_of, removal_edits

_BLANK = b" \t\r\n"


class ImportMove(Request):
    """The name that `alias` binds must come from `module`: its member `name`, or else the module itself.

    With no module, the name must go.
    """

    def __init__(self, alias: ast.alias, module: str | None, name: str | None = None) -> None:
        self.alias = alias
        self.module = module
        self.name = name


def move_edits(file: ParsedFile, requests: Iterable[ImportMove], removals: Iterable[Removal]) -> Iterator[Edit]:
    """Rewrite each import statement once, however many of its names move, and remove statements with those that go."""
    by_statement: dict[Any, dict[ast.alias, ImportMove]] = {}
    for request in requests:
        by_statement.setdefault(file.statement(request.alias), {}).setdefault(request.alias, request)
    dropped = [*removals]
    for statement, moves in by_statement.items():
        added = _added(moves.values())
        kept = [index for index, alias in enumerate(statement.names) if alias not in moves]
        if kept or added:
            yield from _rewritten(file, statement, moves, kept, added)
        else:
            dropped.append(Removal(statement))
    yield from removal_edits(file, dropped)


def _added(moves: Iterable[ImportMove]) -> list[tuple[str, str]]:
    """The module and the text of each new import."""
    members: dict[str, list[str]] = {}
    added = []
    for move in moves:
        bound, module = move.alias.asname or move.alias.name, move.module
        if module and move.name is None:
            added.append((module, f"import {module}" if bound == module else f"import {module} as {bound}"))
        elif module:
            is_plain = bound == move.name and not move.alias.asname
            members.setdefault(module, []).append(bound if is_plain else f"{move.name} as {bound}")
    return added + [(module, f"from {module} import {', '.join(names)}") for module, names in members.items()]


def _rewritten(
    file: ParsedFile,
    statement: Import,
    moves: dict[ast.alias, ImportMove],
    kept: list[int],
    added: list[tuple[str, str]],
) -> list[Edit]:
    first, last = file.span(statement)
    start, end = file.lines.start(first), file.lines.end(last)
    is_alone = start == first and not file.data[last:end].partition(b"#")[0].strip() and file.data[end - 1] in b"\r\n"
    is_split = bool(kept) or len(added) > 1
    # A comment among the names has to go where its own name does.
    if file.parent(statement) is not file.tree or not is_alone or (is_split and "#" in file.text(statement)):
        return [_in_place(file, statement, moves, kept, added)]
    placement = Placement(file)
    if is_split:
        left, leaving = ([], added) if kept else (added[-1:], added[:-1])
        placed = [placement.sorted_in(statement, module, text, len(file.data)) for module, text in leaving]
        return [*placed, _in_place(file, statement, moves, kept, left)]
    edit = _in_place(file, statement, moves, kept, added)
    lines = (file.data[start : edit.start] + edit.text + file.data[edit.end : end]).decode().splitlines()
    moved = placement.sorted_in(statement, added[0][0], "\n".join(lines), len(file.data))
    stays = moved.start in (start, end) and len(moved.text.splitlines()) == len(lines)
    return [edit] if stays else [moved, Edit(start, end, b"")]


def _in_place(
    file: ParsedFile,
    statement: Import,
    moves: dict[ast.alias, ImportMove],
    kept: list[int],
    added: list[tuple[str, str]],
) -> Edit:
    start, text = file.span(statement)[0], "".join(f"{line}\n" for _, line in added)
    if not kept and len(added) == 1:
        keeps_names = isinstance(statement, ast.ImportFrom) and all(to.name == at.name for at, to in moves.items())
        head = re.compile(rb"from[\s\\]*(.*?)[\s\\]*\bimport\b", re.DOTALL).match(file.data, start)
        if keeps_names and head:
            return file.replace(head.span(1), added[0][0])
        if "#" not in file.text(statement):
            return file.replace(statement, text.strip())
    from .fragments import split_import

    return file.replace(statement, split_import(file, statement, kept, text, indent_of(file, start)))


def arranged(file: ParsedFile, edits: Iterable[Edit]) -> list[Edit]:
    """The edits to a file's imports, with the lines that meet at one place sorted, and no empty section left."""
    added: list[Edit] = []
    others: list[Edit] = []
    for edit in edits:
        is_import = edit.text.lstrip().startswith((b"import ", b"from ")) and edit.text.endswith((b"\n", b"\r"))
        (added if edit.start == edit.end and is_import else others).append(edit)
    added = [_joined([*together]) for _, together in groupby(sorted(added), key=lambda edit: edit.start)]
    others = [_without_filler(file, edit, added) for edit in others]
    removed = {edit.start for edit in others if not edit.text}
    for statement in file.tree.body if removed else ():
        run = section(file, block_of(file, statement), statement) if file.span(statement)[0] in removed else []
        if run[:1] == [statement] and all(file.span(each)[0] in removed for each in run):
            _close_up(file, file.span(statement)[0], file.lines.end(file.span(run[-1])[1]), added, others)
    return added + others


def _without_filler(file: ParsedFile, edit: Edit, added: list[Edit]) -> Edit:
    """A block needs no `pass` in the place of a line above which it gains an import."""
    start, end = file.lines.start(edit.start), file.lines.end(edit.end)
    indent, rest = file.data[start : edit.start], file.data[edit.end : end]
    is_filled = any(each.start == start and each.text.startswith(indent) for each in added)
    return Edit(start, end, b"") if edit.text == b"pass" and is_filled and not (indent + rest).strip() else edit


def _joined(edits: list[Edit]) -> Edit:
    """The imports that go to one place. Those that end with a blank line, or start with one, are a section."""
    sections: list[list[bytes]] = [[], [], []]
    ending = b""
    for _, _, text in edits:
        lines = text.splitlines(keepends=True)
        sections[2 if not lines[0].strip() else 1 if not lines[-1].strip() else 0].append(text)
        ending = lines[-1][len(lines[-1].rstrip(b"\r\n")) :]
    plain, above, below = (
        b"".join(sorted((text.strip(b"\r\n") + ending for text in texts), key=_order)) for texts in sections
    )
    return edits[0]._replace(text=(above and above + ending) + plain + (below and ending + below))


def _order(text: bytes) -> tuple[bool, bytes]:
    keyword, module, *_ = text.lower().split()
    return keyword == b"from", module


def _close_up(file: ParsedFile, start: int, end: int, added: list[Edit], others: list[Edit]) -> None:
    """Take a blank line away with a section of imports that loses all its lines, unless it gains others."""
    arrivals = [edit for edit in added if start <= edit.start <= end]
    above, below = file.lines.start(max(start - 1, 0)), file.lines.end(end)
    if arrivals:
        if not file.data[above:start].strip(_BLANK):
            added[added.index(arrivals[0])] = arrivals[0]._replace(text=arrivals[0].text.lstrip(b"\r\n"))
    elif start and not file.data[above:start].strip(_BLANK):
        others.append(Edit(above, start, b""))
    elif not start and not file.data[end:below].strip(_BLANK):
        others.append(Edit(end, below, b""))
