"""Finds the nodes that each rule is called with."""

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from ...core.rules import Rule
from .parsed import ParsedFile
from .scopes import imported_names, loaded_module
from .tree import first_line


def sites(file: ParsedFile, rules: Sequence[Rule], prefilter: bool) -> Iterator[tuple[Rule, ast.AST]]:
    """Each rule with each node of its types that spans one of its trigger lines."""
    triggers = _TriggerLines(file, rules if prefilter else ())
    # Each rule has a bit, which is set on its trigger lines.
    wanted: dict[type, list[tuple[Rule, int]]] = {}
    masks: dict[int, int] = {}
    everywhere = 0
    for index, rule in enumerate(rules):
        bit = 1 << index
        for kind in rule.nodes:
            wanted.setdefault(kind, []).append((rule, bit))
        if rule.nodes == (ast.Module,):
            continue
        if prefilter and rule.triggers:
            for line in triggers.of(rule):
                masks[line] = masks.get(line, 0) | bit
        else:
            everywhere |= bit
    lines = sorted(masks)
    node: Any
    for node in file.syntax.walk(file.tree, None if everywhere else lines):
        if (interested := wanted.get(type(node))) is None:
            continue
        mask = everywhere
        if hasattr(node, "lineno"):
            for line in lines[bisect_left(lines, first_line(node)) : bisect_right(lines, node.end_lineno)]:
                mask |= masks[line]
        else:
            mask = -1
        for rule, bit in interested:
            if mask & bit:
                yield rule, node


class _TriggerLines:
    """After `from a.word import b as c`, a line with `c` is a trigger line of `word`."""

    def __init__(self, file: ParsedFile, rules: Sequence[Rule]) -> None:
        self._file = file
        self._words = {
            word: file.lines.holding(word.removesuffix(b"$"), ends=word.endswith(b"$"))
            for word in file.present(frozenset().union(*(rule.triggers for rule in rules)))
        }
        self._aliases: dict[int, list[str]] = {}
        self._reach: dict[bytes, set[int]] = {}
        self._seen: set[int] = set()
        self._find_aliases({line for lines in self._words.values() for line in lines})

    def of(self, rule: Rule) -> set[int]:
        return set().union(*(self._reached_by(word) for word in rule.triggers if word in self._words))

    def _reached_by(self, word: bytes) -> set[int]:
        if word not in self._reach:
            lines = self._reach[word] = set(self._words[word])
            fresh, followed = lines, set[str]()
            while names := {name for line in fresh & self._aliases.keys() for name in self._aliases[line]} - followed:
                followed |= names
                fresh = {line for name in names if word not in name.encode() for line in self._file.lines_with(name)}
                self._find_aliases(fresh)
                lines |= fresh
        return self._reach[word]

    def _find_aliases(self, lines: set[int]) -> None:
        fresh = lines - self._seen
        self._seen |= fresh
        for node in self._file.syntax.walk(self._file.tree, sorted(fresh), statements=True) if fresh else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                # `import a.word` binds `a`, through which the trigger word must be spelt again.
                names = [n for n, alias, _ in imported_names(node) if alias.asname or isinstance(node, ast.ImportFrom)]
            elif isinstance(node, ast.Assign | ast.AnnAssign) and self._is_import_alias(node.value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                names = [
                    name.id
                    for target in targets
                    for name in getattr(target, "elts", [target])
                    if type(name) is ast.Name
                ]
            else:
                continue
            for line in fresh.intersection(range(node.lineno, (node.end_lineno or 0) + 1)):
                self._aliases.setdefault(line, []).extend(names)

    def _is_import_alias(self, value: ast.expr | None) -> bool:
        if isinstance(value, ast.Tuple):
            return any(map(self._is_import_alias, value.elts))
        return bool(
            self._file.candidates(value) if isinstance(value, ast.Name | ast.Attribute) else loaded_module(value)
        )
