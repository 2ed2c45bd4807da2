"""Where an added import goes: beside the framework's, so that it is optional or lazy wherever the framework is."""

import ast
import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile

from ...core.findings import Edit
from .guards import function_of, is_for_typing, is_optional_import, needs_framework, outermost_optional
from .order import Import, section, successor
from .parsed import ParsedFile
from .scopes import FUNCTIONS, imported_names, loaded_module
from .statements import block_of, insert_after, insert_before, insert_between, is_docstring

_SET_UP = (
    rb"environ(?:\[[^]\r\n]{0,99}\]+[ \t]*\+?=[^=]|\.setdefault\(|\.update\()"
    rb"|putenv\(|addsitedir\(|sys\.path(?:\.(?:insert|append|extend)\(|(?:\[[:\d]*\])?[ \t]*\+?=[^=])"
)


class Placement:
    """An anchor is a statement that imports the framework. A place is the statement before which an import goes."""

    def __init__(self, file: ParsedFile) -> None:
        self._file = file

    def serves(self, statement: ast.stmt, site: ast.AST, *, as_it_stands: bool = False) -> bool:
        """Whether an import that is added for `statement`, or that statement as it stands, runs before `site`."""
        file = self._file
        if is_for_typing(file, statement) and not self._precedes(statement, site):
            return is_for_typing(file, site) and file.scope(statement) is file.tree
        is_conditional = False
        while not self._precedes(statement, site):
            if not is_optional_import(file, statement):
                return False
            is_conditional |= as_it_stands and statement is not block_of(file, statement)[0]
            statement = file.statement(file.parent(statement) or statement)
            is_conditional |= isinstance(statement, ast.If)
        return not is_conditional or is_for_typing(file, site) or needs_framework(file, site)

    def place(self, name: str, site: ast.AST) -> ast.stmt | None:
        """The place for the import of `name` that `site` needs. None for the top of the file."""
        file = self._file
        if any(isinstance(binding.scope, ast.ClassDef) for binding in file.scopes.lookup(name, site)):
            # A class that binds the name later looks for it in the module until then.
            return None
        if self._plain_anchor:
            is_above = file.span(self._plain_anchor)[1] <= file.span(site)[0]
            return self._beside(self._plain_anchor) if is_above else None
        function = next((scope for scope in file.scopes.visible(site) if isinstance(scope, FUNCTIONS)), None)
        for holder in reversed(list(file.ancestors(site))):
            for anchor in self._anchors_by_holder.get(holder, ()):
                if self.serves(anchor, site):
                    return self._beside(anchor)
            if self._is_optional and function:
                # A local import hides the guarded one from the whole function, so it has to come first.
                is_compiled = any("jit" in file.text(decorator) for decorator in function.decorator_list)
                return None if is_compiled else first_statement(function)
        return None

    def sorted_in(self, place: ast.stmt, module: str, text: str, limit: int) -> Edit:
        """An import for `place`, moved to where a sorter would have it, but not past `limit`."""
        file = self._file
        block = block_of(file, place)
        run = section(file, block, place)
        if not run or isinstance(file.parent(place), ast.Try | ast.With):
            return insert_before(file, place, text)
        own, is_from, runtime = module.partition(".")[0], text.startswith("from"), file.options.runtime_module
        is_vendored = "." in runtime and f"{module}.".startswith(f"{runtime}.")
        if is_vendored and file.parent(place) is file.tree:
            # A vendored runtime is one of the project's own modules.
            later = takewhile(lambda node: isinstance(node, Import), block[block.index(run[-1]) + 1 :])
            last: ast.stmt = run[-1]
            for node in later:
                if getattr(node, "level", 0) or own in _packages(node):
                    run = section(file, block, node) or run
                    is_relative = all(getattr(each, "level", 0) for each in run)
                    if following := successor(run, module, is_from=is_from):
                        return insert_before(file, following, text, gap=is_relative)
                    return insert_after(file, run[-1], text)
                last = node
            if (
                last is not block[-1]
                and file.span(last)[1] <= limit
                and own not in (name for each in run for name in _packages(each))
            ):
                return insert_between(file, last, block[block.index(last) + 1], text, gap=True)
        return insert_before(file, successor(run, module, is_from=is_from) or place, text)

    def among_standard(self, module: str, text: str, limit: int) -> Edit | None:
        """An import of the standard library, in the section for those that opens the file. None if no import does."""
        file = self._file
        body = [node for node in file.tree.body if not is_docstring(node) and "__future__" not in _packages(node)]
        run = section(file, file.tree.body, body[0]) if body and file.span(body[0])[1] <= limit else []
        standard = [node for node in run if sys.stdlib_module_names.issuperset(_packages(node))]
        if not standard:
            return insert_before(file, body[0], text, gap=True) if run else None
        later = (node for node in standard if isinstance(node, ast.ImportFrom) or node.names[0].name > module)
        following = next(later, None)
        return insert_before(file, following, text) if following else insert_after(file, standard[-1], text)

    def runs_without_framework(self, site: ast.AST) -> bool:
        """Whether the framework is optional here, and `site` runs on import even where it is missing."""
        file = self._file
        if not self._is_optional or function_of(file, site) or is_for_typing(file, site):
            return False
        child = site
        for parent in file.ancestors(site):
            if isinstance(parent, ast.ExceptHandler):
                break
            if isinstance(parent, ast.If | ast.IfExp | ast.Try) and child is not getattr(parent, "test", None):
                return False
            if isinstance(parent, ast.BoolOp) and child is not parent.values[0]:
                return False
            child = parent
        return not needs_framework(file, site)

    def runs_before_set_up(self, site: ast.AST) -> bool:
        """Whether the environment or `sys.path` is set after `site` has run and before the framework is imported."""
        file = self._file
        end = file.span(site)[1]
        first = self._plain_anchor or self._first_anchors.get(file.tree) or self._first_anchors.get(file.scope(site))
        if first is None or file.span(first)[0] < end or function_of(file, first) is not function_of(file, site):
            return False
        return self._has_set_up(end, file.span(first)[0])

    def at_top(self, module: str, text: str, limit: int) -> Edit:
        """Before `limit`, among the imports that open the file or follow its set-up, where a sorter would put it."""
        file = self._file
        body = file.tree.body
        imports = (index for index, node in enumerate(body) if isinstance(node, ast.Import | ast.ImportFrom))
        begin = done = 0
        for index in imports if self._set_ups else ():
            if (start := file.span(body[index])[0]) < limit and self._has_set_up(done, start):
                begin, done = index, start
        last = None
        for index, node in enumerate(body[begin:], begin):
            if isinstance(node, ast.Import | ast.ImportFrom):
                first = next(imported_names(node))[2]
                is_standard = first.partition(".")[0] in sys.stdlib_module_names
                top = first.partition(".")[0]
                is_own = not top or any(file.project.exists(top + end) for end in (".py", "/__init__.py"))
                if not is_standard and (is_own or isinstance(node, ast.ImportFrom) or first > module):
                    return insert_before(file, node, text, gap=is_own and "." not in module if top else True)
            elif index == 0 and is_docstring(node):
                is_standard = True
            elif last is None:
                return insert_before(file, node, text, gap=True)
            else:
                return insert_between(file, last, node, text, gap=is_standard)
            last = node
        return insert_before(file, body[-1], text)

    def _precedes(self, statement: ast.stmt, site: ast.AST) -> bool:
        """Whether `site` is in the block of `statement`, runs after it, and sees the names that it binds."""
        file = self._file
        block, start = block_of(file, statement), file.span(site)[0]
        if file.scope(statement) not in file.scopes.visible(site) or start >= file.span(block[-1])[1]:
            return False
        if start >= file.span(statement)[1]:
            return True
        if start < file.span(block[0])[0] or function_of(file, site) is function_of(file, statement):
            return False
        # A function above the import is in time unless something up there can call it.
        owner = block[bisect_right(block, start, key=lambda node: file.span(node)[0]) - 1]
        if not isinstance(owner, FUNCTIONS):
            return False
        uses = file.lines_with(owner.name)
        own = bisect_right(uses, owner.end_lineno or 0) - bisect_left(uses, owner.lineno)
        return bisect_right(uses, statement.end_lineno or 0) == own

    def _beside(self, anchor: ast.stmt) -> ast.stmt:
        file = self._file
        guarded = outermost_optional(file, anchor)
        block = block_of(file, guarded or anchor)
        if guarded and not isinstance(file.parent(guarded), ast.If):
            # First in a `try`, the name is bound even if a neighbouring import fails.
            return next(node for node in block if node is guarded or not self._has_set_up(*file.span(node)))
        if isinstance(anchor, ast.Assign) and not guarded and anchor is not block[-1]:
            # `pytest.importorskip` skips the rest of the file.
            return block[block.index(anchor) + 1]
        return guarded or anchor

    def _has_set_up(self, start: int, end: int) -> bool:
        return bisect_left(self._set_ups, start) < bisect_left(self._set_ups, end)

    @cached_property
    def _set_ups(self) -> list[int]:
        file = self._file
        if not any(word in file.data for word in (b"environ", b"putenv", b"addsitedir", b"sys.path")):
            return []
        starts = (match.start() for match in re.finditer(_SET_UP, file.data))
        return [at for at in starts if file.data.find(b"#", file.lines.start(at), at) < 0]

    @cached_property
    def _anchors(self) -> list[ast.stmt]:
        return [
            node
            for node in statements_with(self._file, self._file.framework)
            if self._file.framework in _packages(node)
        ]

    @cached_property
    def _plain_anchor(self) -> ast.stmt | None:
        return next((node for node in self._anchors if self._file.parent(node) is self._file.tree), None)

    @cached_property
    def _first_anchors(self) -> dict[ast.AST, ast.stmt]:
        """By scope."""
        return {self._file.scope(node): node for node in self._anchors[::-1] if not is_for_typing(self._file, node)}

    @cached_property
    def _anchors_by_holder(self) -> dict[ast.AST | None, list[ast.stmt]]:
        """By the node whose blocks they can serve. Those that only type checkers read come last."""
        file = self._file
        found: dict[ast.AST | None, list[ast.stmt]] = {}
        for anchor in sorted(self._anchors, key=lambda anchor: is_for_typing(file, anchor)):
            guarded = outermost_optional(file, anchor)
            holder = file.parent(file.parent(guarded) or guarded) if guarded else file.parent(anchor)
            found.setdefault(file.tree if is_for_typing(file, anchor) else holder, []).append(anchor)
        return found

    @cached_property
    def _is_optional(self) -> bool:
        anchors = () if self._plain_anchor else self._anchors_by_holder.get(self._file.tree, ())
        return any(not is_for_typing(self._file, anchor) for anchor in anchors)


def first_statement(function: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
    """The first statement after the docstring."""
    first, *rest = function.body
    return rest[0] if rest and is_docstring(first) else first


def statements_with(file: ParsedFile, word: str) -> Iterator[ast.stmt]:
    """The statements that span a line with `word`, in order."""
    lines = file.lines.holding(word.encode())
    nodes = file.syntax.walk(file.tree, lines, statements=True) if lines else []
    return (node for node in nodes if isinstance(node, ast.stmt))


def _packages(node: ast.stmt) -> Iterable[str | None]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [dotted.partition(".")[0] for _, _, dotted in imported_names(node)]
    return [loaded_module(node.value)] if isinstance(node, ast.Assign) else []
