"""The view of a Python file that rules get."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import FileError
from ..findings import Edit, Finding, Request
from ..lines import is_word
from ..source import Change, SourceFile
from . import expressions, statements
from .imports import Imports, NeedsImport
from .parse import compile_fault, fragment
from .scopes import Binding, Scopes
from .sites import sites
from .statements import ImportMove, Removal
from .tree import Tree, only

if TYPE_CHECKING:
    import libcst

    from ..declare import Rule

T = TypeVar("T")


class PythonFile(SourceFile):
    """Nodes, what their names mean, and edits to them.

    Nothing is walked or resolved before a rule asks. Prefer `walk` and `nodes_with` to `ast.walk`: they are quick,
    and they put right the positions inside f-strings, which `ast` gets wrong before Python 3.12.
    """

    @cached_property
    def syntax(self) -> Tree:
        """The engine's side of the tree."""
        return Tree(self.data, self.lines)

    @cached_property
    def scopes(self) -> Scopes:
        """The engine's side of name look-up."""
        return Scopes(self.syntax, self.data, self.lines)

    @property
    def tree(self) -> ast.Module:
        """The module's node."""
        return self.syntax.root

    # Finding nodes

    def span(self, where: Any) -> tuple[int, int]:
        return self.syntax.span(where) if isinstance(where, ast.AST) else super().span(where)

    def parent(self, node: ast.AST) -> ast.AST | None:
        """The node that holds this one."""
        return self.syntax.parent(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold this one, from its parent out to the module."""
        return self.syntax.ancestors(node)

    def statement(self, node: ast.AST) -> ast.stmt:
        """The nearest statement that is or holds `node`."""
        return node if isinstance(node, ast.stmt) else next(p for p in self.ancestors(node) if isinstance(p, ast.stmt))

    def scope(self, node: ast.AST) -> ast.AST:
        """The module, class, function, lambda or comprehension in which `node` is evaluated."""
        return self.scopes.visible(node)[0]

    def walk(self, node: ast.AST) -> list[ast.AST]:
        """`node` and all below it, each after its parent, less operators and the literal parts of f-strings."""
        return self.syntax.walk(node)

    def nodes_with(self, word: str, within: ast.AST | None = None) -> list[ast.AST]:
        """The nodes that span a line with the whole word `word`: the quick way to a name's uses."""
        if (word, within) not in self._memos:
            lines = self.lines_with(word)
            self._memos[word, within] = self.syntax.walk(within or self.tree, lines) if lines else []
        nodes: list[ast.AST] = self._memos[word, within]
        return nodes

    def lines_with(self, word: str) -> list[int]:
        """The lines that hold the whole word `word`."""
        if word not in self._word_lines:
            self._word_lines[word] = self.lines.holding(word.encode(), starts=True, ends=True)
        return self._word_lines[word]

    def memo(self, analysis: Callable[[PythonFile], T]) -> T:
        """`analysis(self)`, computed once for all the rules that ask."""
        if analysis not in self._memos:
            self._memos[analysis] = analysis(self)
        result: T = self._memos[analysis]
        return result

    # Names

    def resolve(self, node: ast.AST, *, aliases: bool = True) -> str | None:
        """The dotted name that a name or attribute chain surely means, such as `torch.cuda.Event` or `builtins.len`.

        It follows imports and shadowing, and with `aliases` also assignments such as `gpu = torch.cuda`.
        """
        meanings = self.scopes.meanings(node, aliases)
        return next(iter(meanings)) if len(meanings) == 1 else None

    def candidates(self, node: ast.AST, *, aliases: bool = True) -> list[str]:
        """Every dotted name that it may mean, for a name that is bound in more than one way."""
        return sorted(filter(None, self.scopes.meanings(node, aliases)))

    def bindings(self, name: ast.Name) -> list[Binding]:
        """The places that give this name a value. Empty for a builtin, or a name from `import *`."""
        return self.scopes.lookup(name.id, name)

    def use(self, module: str, alias: str | None = None) -> str:
        """The name to spell `module` with. The engine adds the import if a fix that it applies uses the name."""
        return self._imports.name_for(module, alias)

    @property
    def runtime(self) -> str:
        """The name to spell the runtime with: `f"{file.runtime}.log_"`."""
        return self.use(self.options.runtime_module, "prt")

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
        module, statement = fragment(f"({self.text(node)})")
        bare = statement.value.with_changes(lpar=statement.value.lpar[1:], rpar=statement.value.rpar[:-1])
        return self.replace(node, module.code_for_node(change(bare)))

    def insert_before(self, statement: ast.stmt, text: str) -> Edit:
        """Add a one-line statement before another."""
        return statements.insert_before(self, statement, text)

    def remove(self, statement: ast.stmt) -> Request:
        """Remove a simple statement. A block that loses all of its statements gets `pass`."""
        return Removal(statement)

    def move_import(self, alias: ast.alias, module: str, name: str | None = None) -> Request:
        """Bind an imported name to `module`'s member `name`, or to `module` itself. One statement's moves merge."""
        return ImportMove(alias, module, name)

    def fix(self, where: Any, message: str, *changes: Change, unsafe: bool = False, remedy: str = "") -> Finding:
        finding = super().fix(where, message, *changes, unsafe=unsafe, remedy=remedy)
        site = where if isinstance(where, ast.AST) else self.syntax.innermost(finding.start)
        finding = self._imports.completed(finding, site)
        return expressions.fit_f_strings(self, finding, site) if finding.edits else finding

    # The engine's side

    def calls(self, rules: Sequence[Rule], prefilter: bool) -> Iterator[tuple[Rule, tuple[Any, ...]]]:
        return ((rule, (node, self)) for rule, node in sites(self, rules, prefilter))

    def implied_edits(self, findings: Sequence[Finding]) -> list[Edit]:
        requests = [edit for finding in findings for edit in finding.edits]
        return [
            *self._imports.edits(request for request in requests if isinstance(request, NeedsImport)),
            *statements.move_edits(self, (request for request in requests if isinstance(request, ImportMove))),
            *statements.removal_edits(self, (request for request in requests if isinstance(request, Removal))),
        ]

    def verify(self, original: SourceFile) -> None:
        assert isinstance(original, PythonFile)
        old = set(original.data.splitlines())
        changed = [number for number, line in enumerate(self.data.splitlines(), 1) if line not in old]
        fault = compile_fault(only(self.tree, changed), self.data)
        if fault and fault != compile_fault(original.tree, original.data):
            raise FileError(fault)

    def in_comment(self, offset: int) -> bool:
        node = self.syntax.innermost(offset)
        if not isinstance(node, ast.Constant | ast.JoinedStr):
            return True
        piece = self.syntax.piece_at(node, offset)
        return not piece or offset >= piece.end

    @cached_property
    def _imports(self) -> Imports:
        return Imports(self)

    @cached_property
    def _memos(self) -> dict[object, Any]:
        return {}

    @cached_property
    def _word_lines(self) -> dict[str, list[int]]:
        return {}
