"""Whether a project has a way of its own to go on without a library."""

import ast
import re
from itertools import pairwise

from porter.rule import PythonFile

from .library_names import bound_name
from .syntax import EXITS, identifier, imported_names

_TRIES = (ast.Try, getattr(ast, "TryStar", ast.Try))
_CAUGHT = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_ENDINGS = ("exit", "_exit", "quit", "abort")
_IS_INSTALLED = r"(?i)avail|install|found|exist|import|spec\b|(?<![a-z])ha(?:s|ve)_"
_HAS_GPU = r"(?i)(?:cuda|gpu)[._]*(?:is_)?available|ha(?:s|ve)_(?:cuda|gpu)"


def has_fallback(file: PythonFile, statement: ast.stmt, library: str) -> bool:
    """Whether an import may fail and the program go on, or runs only once the library is known to be installed."""
    is_same_call = True
    for child, parent in pairwise((statement, *file.ancestors(statement))):
        if isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
            is_same_call = False
        elif isinstance(parent, ast.If):
            if _asks_if_installed(file, parent.test) and not _gives_up(parent.orelse) and child in parent.body:
                return True
            if _asks_if_installed(file, parent.test) and _is_negative(parent.test) and not _gives_up(parent.body):
                return True
        elif isinstance(child, ast.ExceptHandler) or not is_same_call:
            continue
        elif _absorbs_import_errors(parent) and not _retries(file, parent, library):
            return True
    return False


def has_other_way(file: PythonFile, node: ast.If | ast.IfExp, outcome: bool) -> bool:
    """Whether the program may go on when a test does not have the outcome under which it imports a library."""
    if isinstance(node, ast.IfExp):
        return True
    own, other = (node.body, node.orelse) if outcome else (node.orelse, node.body)
    if other:
        return not _gives_up(other)
    if own and isinstance(own[-1], EXITS):
        siblings = getattr(file.parent(node), "body", [])
        return node not in siblings or not _gives_up(siblings[siblings.index(node) + 1 :][:1])
    # A flag that it sets, or a default for a name that it binds, tells other code to take another way.
    if not all(isinstance(each, ast.Import | ast.ImportFrom) for each in own):
        return True
    aliases = (alias for each in own for alias in getattr(each, "names", ()))
    binders = (each.node for alias in aliases for each in file.bindings(ast.Name(bound_name(alias)), alias))
    return any(file.statement(each) not in own for each in binders)


def _absorbs_import_errors(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any(identifier(item.context_expr) == "suppress" and _catches(item.context_expr) for item in node.items)
    handlers = getattr(node, "handlers", ()) if isinstance(node, _TRIES) else ()
    return any((each.type is None or _catches(each.type)) and not _gives_up(each.body) for each in handlers)


def _retries(file: PythonFile, node: ast.AST, library: str) -> bool:
    """Whether each handler imports from the same library, as for a name that another release has."""
    handlers = getattr(node, "handlers", ())
    imports = ([each for each in handler.body if isinstance(each, ast.Import | ast.ImportFrom)] for handler in handlers)
    return bool(handlers) and all(
        any(name.partition(".")[0] == library for each in block for name in imported_names(each)) for block in imports
    )


def _catches(kinds: ast.expr) -> bool:
    return any(identifier(part) in _CAUGHT for part in ast.walk(kinds))


def _gives_up(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    return isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and identifier(last.value) in _ENDINGS)


def _is_negative(test: ast.expr) -> bool:
    return isinstance(test, ast.UnaryOp) or (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is))


def _asks_if_installed(file: PythonFile, test: ast.expr) -> bool:
    """By its words, or because it reads a variable that a guarded import sets. A mere option is no such test."""
    if re.search(_IS_INSTALLED, re.sub(_HAS_GPU, "", file.text(test))):
        return True
    bindings = (each for node in file.walk(test) if isinstance(node, ast.Name) for each in file.bindings(node))
    return any(
        (each.value is not None and "find_spec" in file.text(each.value))
        or any(map(_absorbs_import_errors, file.ancestors(each.node)))
        for each in bindings
        if not isinstance(each.node, ast.arg) and not (each.imported or "").startswith("torch")
    )
