"""Follows a number on NVIDIA's scale, such as a capability or a version, to the decisions that rest on it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .. import _sites

if TYPE_CHECKING:
    from porter.rule import PythonFile

_FOR_NVIDIA = r"""(?<![\w.])(?<!not )[\w.]*(?i:nvidia)|\.DEVICE_TYPE == ["']cuda"""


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
    """Whether `node` runs only after a test for NVIDIA, such as `IS_NVIDIA` or `prt.DEVICE_TYPE == "cuda"`, held."""
    child = node
    for parent in file.ancestors(node):
        guards: list[ast.expr] = []
        match parent:
            case ast.BoolOp(op=ast.And(), values=values):
                guards = [value for value in values if file.span(value)[1] <= file.span(node)[0]]
            case ast.If(test=test, body=body) if child in body:
                guards = [test]
            case ast.IfExp(test=test, body=arm) if child is arm:
                guards = [test]
        if any(re.search(_FOR_NVIDIA, file.text(guard)) for guard in guards):
            return True
        child = parent
    return False
