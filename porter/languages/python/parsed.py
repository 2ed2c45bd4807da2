"""A Python file, for reading."""

import ast
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from ...core.profile import profile
from ...core.source import SourceFile
from .scopes import Binding, Scopes
from .tree import Tree


class ParsedFile(SourceFile):
    """Nodes, and what their names mean.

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
        return Scopes(self.syntax, self.data, self.lines, self.framework, profile().framework.runtime_alias)

    @property
    def tree(self) -> ast.Module:
        """The module's node."""
        return self.syntax.root

    @property
    def module_name(self) -> str:
        """The last part of the name by which the file is imported."""
        folder, stem = os.path.split(os.path.splitext(self.path)[0])
        return os.path.basename(folder) if stem == "__init__" else stem

    @property
    def framework(self) -> str:
        """The package beside whose import the runtime's goes."""
        return profile().framework.name

    @property
    def uses_framework(self) -> bool:
        """Whether the file names the framework, or the runtime, which a port may have left in its place."""
        return self.framework.encode() in self.data or self.options.runtime_module.encode() in self.data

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
            self._memos[word, within] = self.nodes_on(self.lines_with(word), within)
        nodes: list[ast.AST] = self._memos[word, within]
        return nodes

    def nodes_on(
        self, lines: Sequence[int], within: ast.AST | None = None, *, statements: bool = False
    ) -> list[ast.AST]:
        """The nodes, or only the statements, that span one of some sorted lines."""
        return self.syntax.walk(within or self.tree, lines, statements=statements) if lines else []

    def lines_with(self, word: str) -> list[int]:
        """The lines that hold the whole word `word`."""
        if word not in self._word_lines:
            self._word_lines[word] = self.lines.holding(word.encode(), starts=True, ends=True)
        return self._word_lines[word]

    # Names

    def resolve(self, node: ast.AST, *, aliases: bool = True) -> str | None:
        """The dotted name that a name or attribute chain surely means, such as `os.path.join` or `builtins.len`.

        It follows imports and shadowing, and with `aliases` also assignments such as `paths = os.path`.
        """
        meanings = self.scopes.meanings(node, aliases)
        return next(iter(meanings)) if len(meanings) == 1 else None

    def candidates(self, node: ast.AST, *, aliases: bool = True) -> list[str]:
        """Every dotted name that it may mean, for a name that is bound in more than one way."""
        return sorted(filter(None, self.scopes.meanings(node, aliases)))

    def names_in(self, scope: ast.AST) -> Mapping[str, list[Binding]]:
        """Every name that a module, class or function binds. The key `*` holds its star imports."""
        return self.scopes.table(scope)

    def bindings(self, name: ast.Name, at: ast.AST | None = None) -> list[Binding]:
        """The places that give this name a value, here or `at` another node. None do for a builtin or `import *`."""
        return self.scopes.lookup(name.id, at or name)

    def in_comment(self, offset: int) -> bool:
        node = self.syntax.innermost(offset)
        if not isinstance(node, ast.Constant | ast.JoinedStr):
            return True
        piece = self.syntax.piece_at(node, offset)
        return not piece or offset >= piece.end

    @cached_property
    def _word_lines(self) -> dict[str, list[int]]:
        return {}
