"""Names and places the imports that fixes need."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from ...core.findings import Edit, Finding, Request, Safety
from ...core.profile import profile
from .neighbours import is_data, may_leak
from .parsed import ParsedFile
from .placement import Placement, first_statement, statements_with
from .scopes import FUNCTIONS, imported_names, loaded_module
from .statements import insert_before

_OPTIONAL = "{} is optional here, and this runs without it; move it under the same guard"
_DATA = "a loader may read this file as data, so it cannot import; translate the value where it is loaded"
_TOO_EARLY = "the fix imports {} before the environment or `sys.path` is set up; move this below that"


class NeedsImport(Request):
    """`module` must be bound to `name` where `site` runs."""

    def __init__(self, module: str, name: str, site: ast.AST) -> None:
        self.module = module
        self.name = name
        self.site = site


class Imports:
    """The modules that one file's fixes spell."""

    def __init__(self, file: ParsedFile) -> None:
        self._file = file
        self._placement = Placement(file)
        self._names: dict[str, str] = {}

    def name_for(self, module: str, alias: str | None) -> str:
        """The name under which the file has `module`, or one that is free for it."""
        if module not in self._names:
            existing = [
                name
                for node in statements_with(self._file, module.rpartition(".")[2])
                if isinstance(node, ast.Import | ast.ImportFrom)
                for name, _, dotted in imported_names(node)
                if dotted == module
            ]
            name = alias or module.rpartition(".")[2]
            fresh = (name + "_" * count for count in range(99))
            choices = chain(existing, (each for each in fresh if not alias or not may_leak(self._file, each, module)))
            self._names[module] = next(choice for choice in choices if self._is_free(choice, module))
        return self._names[module]

    def completed(self, finding: Finding, site: ast.AST) -> Finding:
        """A fix with a request for each import that it needs, or held back where that would change behaviour."""
        text = b" ".join(edit.text for edit in finding.edits if isinstance(edit, Edit))
        requests, framework = [], profile().framework
        for module, name in self._names.items():
            members = set(re.findall(rb"(?<![\w.])" + name.encode() + rb"\.(\w+)", text))
            if not members:
                continue
            if self._file.memo(is_data):
                return finding.withheld(_DATA)
            if self._placement.runs_without_framework(site):
                return finding.withheld(_OPTIONAL.format(framework.name))
            if {*map(bytes.decode, members)} - framework.early_helpers and self._placement.runs_before_set_up(site):
                finding = finding._replace(safety=Safety.UNSAFE, remedy=_TOO_EARLY.format(framework.name))
            if not self._is_bound(module, name, site):
                requests.append(NeedsImport(module, name, site))
        return finding._replace(edits=(*finding.edits, *requests))

    def edits(self, requests: Iterable[NeedsImport]) -> Iterator[Edit]:
        """One import for each place that needs one."""
        file = self._file
        sites: dict[tuple[str, str], list[ast.AST]] = {}
        for request in requests:
            sites.setdefault((request.module, request.name), []).append(request.site)
        for (module, name), users in sorted(sites.items()):
            text = f"import {module}" if name == module else f"import {module} as {name}"
            owners = {site: self._local_owner(name, site) for site in users}
            local = {first_statement(owner) for owner in owners.values() if owner}
            others = [site for site, owner in owners.items() if not owner]
            places = {self._placement.place(name, site) for site in others}
            limit = min(file.span(site)[0] for site in users)
            is_standard = places and module in sys.stdlib_module_names
            if is_standard and (edit := self._placement.among_standard(module, text, limit)):
                places.clear()
                yield edit
            elif None in places:
                places.clear()
                yield self._placement.at_top(module, text, min(file.span(site)[0] for site in others))
            yield from (self._placement.sorted_in(place, module, text, limit) for place in places - local if place)
            yield from (insert_before(file, place, text) for place in local)

    def _local_owner(self, name: str, site: ast.AST) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        """The function that imports `name` too late for `site` or on one path only, and so hides the module's."""
        scope = next((binding.scope for binding in self._file.scopes.lookup(name, site)), None)
        return scope if isinstance(scope, FUNCTIONS) and scope in self._file.scopes.visible(site) else None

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
                is_imported |= file.resolve(node) == module
                if isinstance(node.ctx, ast.Del) or (isinstance(node.ctx, ast.Store) and file.resolve(node) != module):
                    return False
            elif not isinstance(node, ast.alias) and name == getattr(
                node, "arg" if type(node) is ast.arg else "name", 0
            ):
                return False
        return is_imported or not is_used

    def _is_bound(self, module: str, name: str, site: ast.AST) -> bool:
        file = self._file
        for binding in file.scopes.lookup(name, site):
            statement = file.statement(binding.node)
            is_import = binding.imported == module or loaded_module(binding.value) == module
            # One that a function makes `global` is the project's own lazy import.
            is_lazy = binding.scope not in file.scopes.visible(site) and module == file.framework
            if is_import and (
                is_lazy or self._placement.serves(statement, site, as_it_stands=module != file.framework)
            ):
                return True
        return False
