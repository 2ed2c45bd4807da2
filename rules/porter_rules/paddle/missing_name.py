import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_guarded
from .._analysis.syntax import imported_name, is_in_annotation
from . import TARGETS
from ._names import first_missing, remedy

_CATCHES = ("ImportError", "ModuleNotFoundError", "AttributeError", "Exception")
# For each kind of node, the fields that may never run.
_DEFERRED: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp), ("body", "orelse")),
    ast.Try: ("handlers", "orelse"),
    ast.Match: ("cases",),
}
_ASKS_IF_PRESENT = re.compile(r"\._?is_(\w+_)?(available|built|supported)$")


@python_rule(
    "paddle-missing-name",
    targets=TARGETS,
    triggers=["torch"],
    nodes=[ast.Attribute, ast.alias],
    safety=Safety.MANUAL,
)
def missing_name(node: ast.Attribute | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Reports each name of torch that neither Paddle nor the runtime has.

    On Paddle such a name can be imported, annotated with and subclassed, and raises when it is called. A call that runs
    as the file is imported is a blocker, since nothing in the file can then be used. Any other use matters only if it
    is reached. A use is left alone in an annotation, under `hasattr`, or in a `try` that is ready for its absence.

    Reported:
    ```python
    import torch

    traced = torch.fx.symbolic_trace(model)
    ```
    """
    parent = file.parent(node)
    if isinstance(node, ast.alias):
        dotted = imported_name(file, node).removesuffix("*")
    elif isinstance(parent, ast.Attribute) or isinstance(node.ctx, ast.Store):
        # An assignment makes the last name, but needs what holds it.
        dotted = "" if isinstance(parent, ast.Attribute) else file.resolve(node.value) or ""
    else:
        dotted = file.resolve(node) or ""
    missing = _missing(dotted)
    if not missing:
        return
    if callees := file.memo(_called_on_import).get(missing):
        message = f"Paddle has no `{missing}`, and importing this file calls it"
        # The name of an import stands for the calls that are made through it.
        own = [each for each in callees if each is node or isinstance(each, ast.Name)]
        yield from (file.report(callee, message, remedy(missing), blocker=True) for callee in own)
    elif not (_is_expected(node, missing, file) or _was_imported(node, missing, file) or is_in_annotation(file, node)):
        yield file.report(node, f"Paddle has no `{missing}`, which matters only if it is used", remedy(missing))


@cache
def _missing(dotted: str) -> str | None:
    # `torch.cuda` becomes `prt.gpu`, whose gaps another rule reports. An absent module says that it is not available.
    return None if dotted.startswith("torch.cuda.") or _ASKS_IF_PRESENT.search(dotted) else first_missing(dotted)


def _called_on_import(file: PythonFile) -> dict[str, list[ast.AST]]:
    """What is called or decorates as the file is imported, by the missing name that it is."""
    found: dict[str, list[ast.AST]] = {}
    for node in _run_on_import(file.tree):
        for callee in [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ()):
            missing = _missing(file.resolve(callee) or "") if isinstance(callee, ast.Name | ast.Attribute) else None
            if missing and not _is_expected(callee, missing, file):
                found.setdefault(missing, []).append(callee)
    return found


def _run_on_import(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run on every import: not the bodies of functions, and nothing under a condition."""
    for field, value in ast.iter_fields(node):
        if field not in _DEFERRED.get(type(node), ()):
            children = value if isinstance(value, list) else [value]
            for child in children[:1] if isinstance(node, ast.BoolOp) else children:
                if isinstance(child, ast.AST):
                    yield child
                    yield from _run_on_import(child)


def _was_imported(node: ast.AST, missing: str, file: PythonFile) -> bool:
    """Whether an import statement already names it, and so has the report."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    return isinstance(root, ast.Name) and f"{file.resolve(root)}.".startswith(f"{missing}.")


def _is_expected(node: ast.AST, missing: str, file: PythonFile) -> bool:
    """Whether the code is ready for the name to be missing."""
    for inner, outer in pairwise((node, *file.ancestors(node))):
        handlers = outer.handlers if isinstance(outer, ast.Try) and inner in outer.body else ()
        if any(each.type is None or any(word in file.text(each.type) for word in _CATCHES) for each in handlers):
            return True
    asks = rf"""hasattr\(.*["']{missing.rpartition(".")[2]}["']"""
    return file.is_for_typing(node) or is_guarded(file, node, lambda test: re.search(asks, file.text(test)))
