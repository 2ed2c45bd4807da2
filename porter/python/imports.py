"""Names and places the imports that fixes need."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ..findings import Edit, Request
from .scopes import FUNCTIONS, imported_names
from .statements import block_of, insert_after, insert_before, is_docstring

if TYPE_CHECKING:
    from .file import PythonFile

_FRAMEWORK = "torch"


class NeedsImport(Request):
    """`module` must be bound to `name` where `site` runs."""

    def __init__(self, module: str, name: str, site: ast.AST) -> None:
        self.module = module
        self.name = name
        self.site = site


class Imports:
    """An added import goes just before the framework's, so it is optional or lazy wherever the framework is."""

    def __init__(self, file: PythonFile) -> None:
        self._file = file
        self._names: dict[str, str] = {}

    def name_for(self, module: str, alias: str | None) -> str:
        """The name under which the file has `module`, or one that is free for it."""
        if module not in self._names:
            existing = [
                name
                for node in self._statements(module.rpartition(".")[2])
                for name, _, dotted in imported_names(node)
                if dotted == module
            ]
            name = alias or module.rpartition(".")[2]
            choices = (*existing, *(name + "_" * count for count in range(99)))
            self._names[module] = next(choice for choice in choices if self._is_free(choice, module))
        return self._names[module]

    def needed_by(self, edits: Iterable[Edit | Request], site: ast.AST) -> list[NeedsImport]:
        """A request for each name from `name_for` that the edits use."""
        text = b" ".join(edit.text for edit in edits if isinstance(edit, Edit))
        return [
            NeedsImport(module, name, site)
            for module, name in self._names.items()
            if re.search(rb"(?<![\w.])" + name.encode() + rb"\.\w", text) and not self._is_bound(module, name, site)
        ]

    def would_become_mandatory(self, site: ast.AST) -> bool:
        """Whether the framework is optional here, and `site` runs on import even where it is missing."""
        if self._plain_anchor or not self._guarded_anchors or self._is_deferred(site):
            return False
        file = self._file
        if any(isinstance(parent, ast.If | ast.IfExp | ast.Try | ast.BoolOp) for parent in file.ancestors(site)):
            return False
        statement = file.statement(site)
        scope = site if isinstance(statement, (*FUNCTIONS, ast.ClassDef)) else statement
        names = (file.resolve(node) or "" for node in file.walk(scope) if isinstance(node, ast.Name))
        return not any(name.partition(".")[0] == _FRAMEWORK for name in names)

    def edits(self, requests: Iterable[NeedsImport]) -> Iterator[Edit]:
        """One import for each place that needs one."""
        places: dict[tuple[str, str], dict[ast.stmt | None, None]] = {}
        for request in requests:
            places.setdefault((request.module, request.name), {}).update(dict.fromkeys(self._anchors_for(request.site)))
        for (module, name), anchors in sorted(places.items()):
            text = f"import {module}" if name == module else f"import {module} as {name}"
            if None in anchors:
                yield self._at_top(module, text)
            else:
                yield from (insert_before(self._file, anchor, text) for anchor in anchors if anchor)

    def _statements(self, word: str) -> list[ast.Import | ast.ImportFrom]:
        file = self._file
        lines = file.lines.holding(word.encode())
        nodes = file.syntax.walk(file.tree, lines, statements=True) if lines else []
        return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]

    def _is_free(self, name: str, module: str) -> bool:
        file = self._file
        lines = file.lines_with(name)
        is_used = is_imported = False
        for node in file.syntax.walk(file.tree, lines) if lines else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                meanings = {dotted for bound, _, dotted in imported_names(node) if bound == name}
                if meanings - {module}:
                    return False
                is_imported |= bool(meanings)
            elif isinstance(node, ast.Name) and node.id == name:
                is_used = True
                if isinstance(node.ctx, ast.Store) and file.resolve(node) != module:
                    return False
            elif not isinstance(node, ast.alias) and name == getattr(
                node, "arg" if type(node) is ast.arg else "name", 0
            ):
                return False
        return is_imported or not is_used

    def _is_bound(self, module: str, name: str, site: ast.AST) -> bool:
        file = self._file
        for binding in file.scopes.lookup(name, site):
            if binding.imported != module:
                continue
            statement = file.statement(binding.node)
            if self._is_for_typing(statement):
                continue
            is_outer = binding.scope is not file.scope(site) and self._is_deferred(site)
            if is_outer or file.span(statement)[1] <= file.span(site)[0]:
                is_sure = self._reaches(statement, site) or binding.scope is not file.scope(statement)
                if is_sure or self._is_guard_for(statement, site):
                    return True
        return False

    @cached_property
    def _anchors(self) -> list[ast.stmt]:
        return [
            node
            for node in self._statements(_FRAMEWORK)
            if any(dotted.partition(".")[0] == _FRAMEWORK for _, _, dotted in imported_names(node))
            and not self._is_for_typing(node)
        ]

    @cached_property
    def _plain_anchor(self) -> ast.stmt | None:
        return next((node for node in self._anchors if self._file.parent(node) is self._file.tree), None)

    @cached_property
    def _guarded_anchors(self) -> list[ast.stmt]:
        file = self._file
        return [node for node in self._anchors if file.scope(node) is file.tree and self._is_optional(node)]

    def _anchors_for(self, site: ast.AST) -> list[ast.stmt | None]:
        file = self._file
        start = file.span(site)[0]
        if self._plain_anchor:
            return [self._plain_anchor if file.span(self._plain_anchor)[0] < start else None]
        for anchor in self._anchors:
            is_before = file.span(anchor)[0] < start or (anchor in self._guarded_anchors and self._is_deferred(site))
            if is_before and (self._reaches(anchor, site) or self._is_guard_for(anchor, site)):
                # First in a `try`, the name is bound even if a neighbouring import fails.
                block = block_of(file, anchor)
                return [block[0] if isinstance(file.parent(anchor), ast.Try) else anchor]
        return [None]

    def _reaches(self, statement: ast.stmt, site: ast.AST) -> bool:
        """Whether `site` is in the block of `statement`, or below it."""
        file = self._file
        holder = file.parent(statement)
        if holder is file.tree:
            return True
        inner = next((node for node in (site, *file.ancestors(site)) if file.parent(node) is holder), None)
        return inner in block_of(file, statement)

    def _is_guard_for(self, statement: ast.stmt, site: ast.AST) -> bool:
        guard = self._file.parent(statement)
        return isinstance(guard, ast.stmt) and self._is_optional(statement) and self._reaches(guard, site)

    def _is_optional(self, statement: ast.stmt) -> bool:
        """Whether a statement is in a `try`, or under a test for the framework."""
        guard = self._file.parent(statement)
        if isinstance(guard, ast.Try):
            return statement in guard.body
        if isinstance(guard, ast.With):
            return any("suppress" in self._file.text(item.context_expr) for item in guard.items)
        if not isinstance(guard, ast.If) or statement not in guard.body:
            return False
        test = self._file.text(guard.test).lower()
        return _FRAMEWORK in test and "version" not in test

    def _is_for_typing(self, statement: ast.stmt) -> bool:
        guard = self._file.parent(statement)
        return (
            isinstance(guard, ast.If)
            and statement in guard.body
            and self._file.text(guard.test).endswith("TYPE_CHECKING")
        )

    def _is_deferred(self, site: ast.AST) -> bool:
        return any(isinstance(scope, (*FUNCTIONS, ast.Lambda)) for scope in self._file.scopes.visible(site))

    def _at_top(self, module: str, text: str) -> Edit:
        """Among the imports that open the file, where a sorter would put it."""
        file = self._file
        last = None
        for index, node in enumerate(file.tree.body):
            if isinstance(node, ast.Import | ast.ImportFrom):
                first = next(imported_names(node))[2]
                is_standard = first.partition(".")[0] in sys.stdlib_module_names
                if not is_standard and (isinstance(node, ast.ImportFrom) or first > module):
                    return insert_before(file, node, text, gap=first.startswith("."))
            elif index == 0 and is_docstring(node):
                is_standard = True
            elif last is None:
                return insert_before(file, node, text, gap=True)
            else:
                return insert_after(file, last, node, text, gap=is_standard)
            last = node
        return insert_before(file, file.tree.body[-1], text)
