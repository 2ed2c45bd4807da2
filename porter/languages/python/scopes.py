"""What a name means where it stands. A scope's table is built when a name is first looked up in it."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...core.lines import Lines
from .tree import BLOCKS, Tree

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DECLARATIONS = (ast.Global, ast.Nonlocal)
_BINDING_NOTHING = frozenset({ast.Expr, ast.If, ast.Return, ast.Raise, ast.Assert, ast.Try})
_MAX_ALIASES = 8
_LOADERS = r"(?i)__import__|_?(?:import_?(?:module|or_?skip)|(?:lazy|try|safe|optional)_?import(?:_module)?|LazyLoader)"


class Binding(NamedTuple):
    """One place that gives a name a value."""

    node: ast.AST
    """The `alias`, `arg`, stored `Name`, definition, handler or pattern."""
    scope: ast.AST
    value: ast.expr | None = None
    """The expression of a plain assignment, or a parameter's default."""
    imported: str | None = None
    """The dotted name of what an import binds. A relative one keeps its dots."""


class Scopes:
    """Name look-up for one file."""

    def __init__(self, tree: Tree, data: bytes, lines: Lines, framework: str, runtime: str) -> None:
        self._framework = framework
        self._common = (framework, runtime)
        self._only_global: dict[str, bool] = {}
        self._tree = tree
        self._data = data
        self._lines = lines
        self._declaring_lines = {ast.Global: lines.holding(b"global "), ast.Nonlocal: lines.holding(b"nonlocal ")}
        self._tables: dict[ast.AST, dict[str, list[Binding]]] = {}
        self._declared: dict[ast.AST, dict[str, type]] = {}
        self._walrus_lines = lines.holding(b":=")
        self._enclosing: dict[ast.AST, tuple[ast.AST, ...]] = {}
        self._meanings: dict[tuple[int, bool], frozenset[str | None]] = {}

    def visible(self, node: ast.AST) -> tuple[ast.AST, ...]:
        """The scopes whose names `node` can see, innermost first."""
        if node in self._enclosing:
            return self._enclosing[node]
        found: list[ast.AST] = []
        child, below = node, node
        alike = [node]
        for parent in self._tree.ancestors(node):
            # Each branch of an `elif` chain is nested in all those before it.
            if not found and isinstance(child, ast.stmt):
                if child in self._enclosing:
                    found += self._enclosing[child]
                    break
                alike.append(child)
            if isinstance(parent, FUNCTIONS):
                inside = isinstance(child, ast.stmt)
            elif isinstance(parent, ast.ClassDef):
                inside = isinstance(child, ast.stmt) and not found
            elif isinstance(parent, ast.Lambda):
                inside = child is parent.body
            elif isinstance(parent, _COMPREHENSIONS):
                inside = below is not parent.generators[0].iter
            else:
                inside = isinstance(parent, ast.Module)
            if inside:
                found.append(parent)
            child, below = parent, child
        scopes = tuple(found) or (self._tree.root,)
        self._enclosing.update(dict.fromkeys(alike, scopes))
        return scopes

    def lookup(self, name: str, at: ast.AST) -> list[Binding]:
        """The bindings of `name` in the nearest scope of `at` that has any."""
        if name in self._common and self._is_only_global(name):
            return self.table(self._tree.root).get(name, [])
        for scope in self.visible(at):
            table = self.table(scope)
            declared = self._declared[scope].get(name)
            if declared is ast.Global:
                return self.table(self._tree.root).get(name, [])
            if name in table and not declared:
                return table[name]
        return []

    def _is_only_global(self, name: str) -> bool:
        """Whether only the module binds a common name, which spares the table of each function that uses it."""
        if name not in self._only_global:
            lines, word = self._lines, name.encode()
            bare = {lines.number(match.start()) for match in re.finditer(rb"%b(?![\w.])" % re.escape(word), self._data)}
            # `import a.b` binds `a`, and may go on over several lines.
            imports = {line + more for line in lines.holding(b"\\") for more in (0, 1)}.union(lines.holding(b"import"))
            nodes = self._tree.walk(self._tree.root, sorted(bare | imports.intersection(lines.holding(word))))
            binders = (node for node in nodes if name in _names_bound_at(node))
            self._only_global[name] = all(
                not isinstance(node, ast.arg) and self.visible(node)[0] is self._tree.root for node in binders
            )
        return self._only_global[name]

    def meanings(self, node: ast.AST, aliases: bool, depth: int = 0) -> frozenset[str | None]:
        """Each dotted name that an expression may stand for, with None for anything else."""
        suffix = ""
        while isinstance(node, ast.Attribute):
            suffix = f".{node.attr}{suffix}"
            node = node.value
        if suffix and (module := loaded_module(node)):
            return frozenset([module + suffix])
        if not isinstance(node, ast.Name) or depth > _MAX_ALIASES:
            return frozenset([None])
        bindings = self.lookup(node.id, node)
        if not bindings:
            if node.id == self._framework and "*" in self.table(self._tree.root):
                return frozenset([self._framework + suffix])
            return frozenset([f"builtins.{node.id}{suffix}" if hasattr(builtins, node.id) else None])
        key = (id(bindings), aliases)
        if key not in self._meanings:
            self._meanings[key] = frozenset([None])
            self._meanings[key] = self._bound_to(bindings, aliases, depth)
        roots = self._meanings[key]
        return frozenset(root and root + suffix for root in roots) if suffix else roots

    def _bound_to(self, bindings: list[Binding], aliases: bool, depth: int) -> frozenset[str | None]:
        found: set[str | None] = set()
        modules = [binding.imported or self._loaded_by(binding) for binding in bindings]
        has_import = any(modules)
        for binding, module in zip(bindings, modules, strict=True):
            if module:
                found.add(module)
                if module.endswith(f".{self._framework}"):
                    # `from .compat import framework` may be the real one, or a module of that name.
                    found.add(self._framework)
            elif has_import and self._is_placeholder(binding):
                continue
            elif aliases and isinstance(binding.node, ast.Name) and isinstance(binding.value, ast.Name | ast.Attribute):
                found |= self.meanings(binding.value, aliases, depth + 1)
            else:
                found.add(None)
        return frozenset(found)

    def _loaded_by(self, binding: Binding) -> str | None:
        """The module in `a = importorskip("a")`, or the framework in `a, nn = try_import_a()`."""
        if getattr(binding.node, "id", None) == self._framework:
            assignment = next(parent for parent in self._tree.ancestors(binding.node) if isinstance(parent, ast.stmt))
            if re.search(rf"(?i)import_?{self._framework}$", _callee(getattr(assignment, "value", None))):
                return self._framework
        return loaded_module(binding.value)

    def _is_placeholder(self, binding: Binding) -> bool:
        """`name = None`, or whatever stands in for an import that failed."""
        if isinstance(binding.value, ast.Constant) and binding.value.value is None:
            return not isinstance(binding.node, ast.arg)
        return any(isinstance(parent, ast.ExceptHandler) for parent in self._tree.ancestors(binding.node))

    def table(self, scope: ast.AST) -> dict[str, list[Binding]]:
        """Every name that a scope binds, with the assignments that nested functions make to it."""
        if scope in self._tables:
            return self._tables[scope]
        table = self._tables[scope] = {}
        declared = self._declared[scope] = {}
        for name, binding in self._bindings(scope, declared):
            table.setdefault(name, []).append(binding)
        keyword = ast.Global if scope is self._tree.root else ast.Nonlocal
        if isinstance(scope, (ast.Module, *FUNCTIONS)) and (lines := self._declaring_lines[keyword]):
            for node in self._tree.walk(scope, lines, statements=True):
                if isinstance(node, keyword) and (inner := self.visible(node)[0]) is not scope:
                    for name in node.names:
                        if keyword is ast.Global or name in table:
                            table.setdefault(name, []).extend(self.table(inner).get(name, ()))
        return table

    def _bindings(self, scope: Any, declared: dict[str, type]) -> Iterator[tuple[str, Binding]]:
        if isinstance(scope, _COMPREHENSIONS):
            for generator in scope.generators:
                yield from _stored(generator.target, None, scope)
            return
        if isinstance(scope, (*FUNCTIONS, ast.Lambda)):
            yield from _parameters(scope)
        stack = list(reversed(scope.body)) if isinstance(scope.body, list) else []
        while stack:
            node = stack.pop()
            kind = type(node)
            if kind in _DECLARATIONS:
                declared.update(dict.fromkeys(node.names, kind))
            elif kind not in _BINDING_NOTHING:
                yield from _bound_by(node, scope)
            if (hasattr(node, "body") or kind is ast.Match) and kind not in _DEFINITIONS:
                for block in reversed(BLOCKS):
                    stack += reversed(getattr(node, block, ()))
        for node in self._tree.walk(scope, self._walrus_lines) if self._walrus_lines else ():
            if isinstance(node, ast.NamedExpr):
                owner = next(outer for outer in self.visible(node) if not isinstance(outer, _COMPREHENSIONS))
                if owner is scope:
                    yield from _stored(node.target, node.value, scope)


def imported_names(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, ast.alias, str]]:
    """Each name that an import binds, with its alias node and the dotted name of what it holds."""
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            yield alias.asname or alias.name, alias, base + alias.name
        else:
            top = alias.name.partition(".")[0]
            yield alias.asname or top, alias, alias.name if alias.asname else top


def loaded_module(value: ast.AST | None) -> str | None:
    """The top-level module that a call such as `import_module("a")` or `importorskip("a")` returns."""
    if isinstance(value, ast.Call) and value.args and isinstance(first := value.args[0], ast.Constant):
        is_name = isinstance(first.value, str) and first.value.isidentifier()
        if is_name and re.fullmatch(_LOADERS, _callee(value)):
            return str(first.value)
    return None


def _callee(value: ast.AST | None) -> str:
    return getattr(value.func, "attr", None) or getattr(value.func, "id", "") if isinstance(value, ast.Call) else ""


def _names_bound_at(node: Any) -> tuple[str | None, ...]:
    kind = type(node)
    if kind is ast.Name:
        return () if type(node.ctx) is ast.Load else (node.id,)
    if kind is ast.alias:
        return (node.asname or node.name.partition(".")[0],)
    if kind is ast.arg:
        return (node.arg,)
    return getattr(node, "name", None), getattr(node, "rest", None)


def _bound_by(node: ast.AST, scope: ast.AST) -> Iterator[tuple[str, Binding]]:
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _stored(target, node.value, scope)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for name, alias, dotted in imported_names(node):
            yield name, Binding(alias, scope, imported=dotted)
    elif isinstance(node, ast.AnnAssign):
        if node.value:
            yield from _stored(node.target, node.value, scope)
    elif isinstance(node, ast.AugAssign | ast.For | ast.AsyncFor):
        yield from _stored(node.target, None, scope)
    elif isinstance(node, ast.With | ast.AsyncWith):
        for item in node.items:
            yield from _stored(item.optional_vars, None, scope)
    elif isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.ExceptHandler)):
        if node.name:
            yield node.name, Binding(node, scope)
    elif isinstance(node, ast.match_case):
        for pattern in ast.walk(node.pattern):
            if captured := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                yield captured, Binding(pattern, scope)


def _stored(target: ast.expr | None, value: ast.expr | None, scope: ast.AST) -> Iterator[tuple[str, Binding]]:
    if isinstance(target, ast.Name):
        yield target.id, Binding(target, scope, value)
    elif isinstance(target, ast.Starred):
        yield from _stored(target.value, None, scope)
    elif isinstance(target, ast.Tuple | ast.List):
        values = value.elts if isinstance(value, ast.Tuple | ast.List) else []
        paired = len(values) == len(target.elts) and not any(isinstance(e, ast.Starred) for e in values + target.elts)
        for index, element in enumerate(target.elts):
            yield from _stored(element, values[index] if paired else None, scope)


def _parameters(scope: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Iterator[tuple[str, Binding]]:
    arguments = scope.args
    positional = arguments.posonlyargs + arguments.args
    padding = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*padding, *arguments.defaults, *arguments.kw_defaults, None, None]
    parameters = [*positional, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg]
    for parameter, default in zip(parameters, defaults, strict=True):
        if parameter:
            yield parameter.arg, Binding(parameter, scope, default)
