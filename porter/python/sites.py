"""Finds the nodes that each rule is called with."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .scopes import imported_names
from .tree import spans

if TYPE_CHECKING:
    from ..declare import Rule
    from .file import PythonFile


def sites(file: PythonFile, rules: Sequence[Rule], prefilter: bool) -> Iterator[tuple[Rule, ast.AST]]:
    """Each rule with each node of its types that spans one of its trigger lines."""
    triggers = _TriggerLines(file, rules if prefilter else ())
    wanted: dict[type, list[tuple[Rule, list[int] | None]]] = {}
    everywhere = False
    union: set[int] = set()
    for rule in rules:
        lines = triggers.of(rule) if prefilter and rule.triggers else None
        if set(rule.nodes) != {ast.Module}:
            everywhere |= lines is None
            union.update(lines or ())
        for kind in rule.nodes:
            wanted.setdefault(kind, []).append((rule, lines))
    for node in file.syntax.walk(file.tree, None if everywhere else sorted(union)):
        for rule, lines in wanted.get(type(node), ()):
            if lines is None or spans(node, lines):
                yield rule, node


class _TriggerLines:
    """After `from torch.cuda import synchronize as wait`, a line with `wait` is a trigger line of `cuda`."""

    def __init__(self, file: PythonFile, rules: Sequence[Rule]) -> None:
        self._file = file
        self._words = {word: file.lines.holding(word) for word in {w for rule in rules for w in rule.triggers}}
        self._aliases: dict[int, list[str]] = {}
        self._uses: dict[str, list[int]] = {}
        self._reach: dict[bytes, set[int]] = {}
        self._seen: set[int] = set()
        self._find_aliases({line for lines in self._words.values() for line in lines})

    def of(self, rule: Rule) -> list[int]:
        return sorted(set().union(*map(self._reached_by, rule.triggers)))

    def _reached_by(self, word: bytes) -> set[int]:
        if word not in self._reach:
            lines = self._reach[word] = set(self._words[word])
            fresh, followed = lines, set[str]()
            while names := {name for line in fresh & self._aliases.keys() for name in self._aliases[line]} - followed:
                followed |= names
                fresh = {line for name in names if word not in name.encode() for line in self._lines_with(name)}
                self._find_aliases(fresh)
                lines |= fresh
        return self._reach[word]

    def _lines_with(self, name: str) -> list[int]:
        if name not in self._uses:
            self._uses[name] = self._file.lines_with(name)
        return self._uses[name]

    def _find_aliases(self, lines: set[int]) -> None:
        fresh = lines - self._seen
        self._seen |= fresh
        for node in self._file.syntax.walk(self._file.tree, sorted(fresh), statements=True) if fresh else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                # `import torch.cuda` binds `torch`, through which the trigger word must be spelt again.
                names = [n for n, alias, _ in imported_names(node) if alias.asname or isinstance(node, ast.ImportFrom)]
            elif isinstance(node, ast.Assign | ast.AnnAssign) and self._is_import_alias(node.value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names = [target.id for target in targets if isinstance(target, ast.Name)]
            else:
                continue
            for line in fresh.intersection(range(node.lineno, (node.end_lineno or 0) + 1)):
                self._aliases.setdefault(line, []).extend(names)

    def _is_import_alias(self, value: ast.expr | None) -> bool:
        return isinstance(value, ast.Name | ast.Attribute) and bool(self._file.candidates(value))
