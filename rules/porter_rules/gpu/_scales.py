"""Follows a number on NVIDIA's scale, such as a capability or a version, to the decisions that rest on it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .. import _sites

if TYPE_CHECKING:
    from porter.rule import PythonFile


def decisions(file: PythonFile, ends: Iterable[ast.expr]) -> tuple[list[ast.expr], bool]:
    """The comparisons in which a value ends up, and whether it also goes anywhere else but into text."""
    comparisons: dict[ast.expr, None] = {}
    escapes = False
    for end in ends:
        parent = file.parent(end)
        if isinstance(parent, ast.Compare):
            comparisons[parent] = None
        elif not _sites.is_only_shown(file, end):
            escapes = True
    return list(comparisons), escapes


def is_for_nvidia(file: PythonFile, node: ast.AST) -> bool:
    """Whether a test around `node`, or before it in an `and`, says that this is about NVIDIA, or asks for the stack."""
    for parent in file.ancestors(node):
        if isinstance(parent, ast.BoolOp):
            guards = [value for value in parent.values if file.span(value)[1] <= file.span(node)[0]]
        elif isinstance(parent, ast.If | ast.IfExp) and file.span(parent.test)[1] <= file.span(node)[0]:
            guards = [parent.test]
        else:
            continue
        texts = [file.text(guard).lower() for guard in guards]
        if any("nvidia" in text or (".device_type" in text and "cuda" in text) for text in texts):
            return True
    return False
