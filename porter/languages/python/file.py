"""The view of a Python file that rules get."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...core.errors import FileError
from ...core.findings import Edit, Finding, Request
from ...core.lines import is_word
from ...core.profile import profile
from ...core.rules import Rule
from ...core.source import Change, SourceFile
from . import expressions, statements
from .constants import Constants, NeedsConstant
from .document import PythonDocument
from .guards import is_for_typing
from .imports import Imports, NeedsImport
from .moves import ImportMove, arranged, move_edits
from .neighbours import is_data
from .orphans import orphans
from .parse import compile_fault
from .parsed import ParsedFile
from .placement import first_statement
from .sites import sites
from .statements import Removal
from .tree import only

if TYPE_CHECKING:
    import libcst

_CONSTRAINING = frozenset({b"__future__", b"global", b"nonlocal", b"yield"})
"""The words of the statements that can make a fault of another one, such as `global a` of an earlier `a = 1`."""


class PythonFile(ParsedFile):
    """Nodes, what their names mean, and edits to them."""

    def open(self, path: str) -> PythonFile | None:
        """Another module of the project, as it is stored. None if it cannot be read, which its own port reports."""

        def read() -> PythonFile | None:
            with suppress(FileError):
                document = PythonDocument(self.project.read(path) or b"")
                document.check()
                file = PythonFile(document.data, path, self.language, self.options, self.project)
                return file if file.tree else None
            return None

        return self.project.memo((PythonFile, path), read)

    def is_for_typing(self, node: ast.AST) -> bool:
        """Whether only type checkers read `node`: below `if TYPE_CHECKING`, or in an annotation that stays text."""
        return is_for_typing(self, node)

    @property
    def is_data(self) -> bool:
        """Whether a loader may read the file as settings, so that no fix can add an import to it."""
        return self.memo(is_data)

    def first_statement(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        """The first statement of a function after its docstring."""
        return first_statement(function)

    def use(self, module: str, alias: str | None = None) -> str:
        """The name to spell `module` with. The engine adds the import if a fix that it applies uses the name."""
        return self._imports.name_for(module, alias)

    def constant(self, name: str, value: str, site: ast.AST) -> str | None:
        """`name`, which the engine sets to `value` below the framework's import. None if `site` could not see it."""
        return self._constants.name_for(name, value, site)

    @property
    def runtime(self) -> str:
        """The name to spell the runtime with: `f"{file.runtime}.log_"`."""
        return self.use(self.options.runtime_module, profile().framework.runtime_alias)

    # Edits

    def replace(self, where: Any, text: str | bytes) -> Edit:
        start, end, data = super().replace(where, text)
        if isinstance(where, ast.expr):
            # `else"cuda"` and `"cuda"if` need no space, but a name in the string's place does.
            data = b" " * (is_word(self.data[start - 1 : start]) and is_word(data[:1])) + data
            data += b" " * (is_word(self.data[end : end + 1]) and is_word(data[-1:]))
        return Edit(start, end, data)

    def wrap(self, where: Any, before: str, after: str) -> list[Edit]:
        start = self.span(where)[0]
        joins = is_word(self.data[start - 1 : start]) and before[:1].isidentifier()
        return super().wrap(where, " " * joins + before, after)

    def member_to_call(self, node: ast.Call | ast.Attribute, function: str, extra: str = "") -> list[Edit]:
        """Turn `x.name(a)` into `function(x, a)`, or `x.name` into `function(x)`. `extra` goes right after `x`."""
        return expressions.member_to_call(self, node, function, extra)

    def add_argument(self, call: ast.Call, text: str) -> list[Edit]:
        """Add a last argument. A `**mapping` in the call may already hold a keyword, so check for one first."""
        return expressions.add_argument(self, call, text)

    def reshape(self, node: ast.expr, change: Callable[[Any], libcst.CSTNode]) -> Edit:
        """Replace an expression with what `change` makes of its libcst tree, for what plain edits cannot do."""
        from .fragments import expression

        return self.replace(node, expression(self.text(node), change))

    def insert_before(self, statement: ast.stmt, text: str) -> Edit:
        """Add a statement before another. After a `;` or a `:` it joins that line, without its comment."""
        return statements.insert_before(self, statement, text)

    def insert_after(self, statement: ast.stmt, text: str) -> Edit:
        """Add simple statements, one to a line of `text`, after another. They join a line that it shares."""
        return statements.insert_after(self, statement, text)

    def put_under(self, statement: ast.stmt, test: str, edits: Sequence[Edit] = ()) -> Edit | None:
        """Indent a simple statement, with `edits` made in it, below `if test:`. None if it shares its line."""
        return statements.put_under(self, statement, test, edits)

    def remove(self, statement: ast.stmt) -> Request:
        """Remove a simple statement. A block that loses all of its statements gets `pass`."""
        return Removal(statement)

    def move_import(self, alias: ast.alias, module: str, name: str | None = None) -> Request:
        """Bind an imported name to `module`'s member `name`, or to `module` itself. One statement's moves merge."""
        return ImportMove(alias, module, name)

    def fix(self, where: Any, message: str, *changes: Change, unsafe: bool = False, remedy: str = "") -> Finding:
        finding = super().fix(where, message, *changes, unsafe=unsafe, remedy=remedy)
        site = where if isinstance(where, ast.AST) else self.syntax.innermost(finding.start)
        finding = self._imports.completed(self._constants.completed(finding), site)
        return expressions.fit_f_strings(self, finding, site) if finding.edits else finding

    # The engine's side

    def calls(self, rules: Sequence[Rule], prefilter: bool) -> Iterator[tuple[Rule, tuple[Any, ...]]]:
        return ((rule, (node, self)) for rule, node in sites(self, rules, prefilter))

    def implied_edits(self, findings: Sequence[Finding]) -> list[Edit]:
        requests = [edit for finding in findings for edit in finding.edits]
        moves = [request for request in requests if isinstance(request, ImportMove)]
        imports = [*self._imports.edits(request for request in requests if isinstance(request, NeedsImport))]
        constants = [*self._constants.edits(request for request in requests if isinstance(request, NeedsConstant))]
        edits = [*constants, *(request for request in requests if isinstance(request, Edit))]
        removals = [request for request in requests if isinstance(request, Removal)]
        leaving = {alias for removal in removals for alias in getattr(removal.statement, "names", ())}
        lost = [*orphans(self, edits, leaving | {move.alias for move in moves})]
        moves += (each for each in lost if isinstance(each, ImportMove))
        return [
            *arranged(self, [*imports, *move_edits(self, moves, removals)]),
            *(each for each in lost if isinstance(each, Edit)),
            *constants,
        ]

    def verify(self, original: SourceFile) -> None:
        assert isinstance(original, PythonFile)
        fault = self._may_not_compile() and compile_fault(self.tree, self.data)
        if fault and fault != compile_fault(original.tree, original.data):
            raise FileError(fault)

    def _may_not_compile(self) -> bool:
        """A quick test, which compiles only the changed statements and those that constrain them."""
        if any(word in self._added for word in _CONSTRAINING):
            return True
        lines = set(self._changed).union(*map(self.lines.holding, self.present(_CONSTRAINING)))
        with suppress(RecursionError):
            return compile_fault(only(self.tree, sorted(lines)), self.data) is not None
        return True

    @cached_property
    def _imports(self) -> Imports:
        return Imports(self)

    @cached_property
    def _constants(self) -> Constants:
        return Constants(self)
