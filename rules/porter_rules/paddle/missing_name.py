import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

_CATCHES = ("ImportError", "ModuleNotFoundError", "AttributeError", "Exception")


@python_rule(
    "paddle-missing-name",
    targets=["paddle"],
    triggers=["torch"],
    nodes=[ast.Attribute, ast.alias],
    safety=Safety.MANUAL,
)
def missing_name(node: ast.Attribute | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Reports each name of torch that neither Paddle nor the runtime has.

    On Paddle it raises `AttributeError` or `ImportError`. A use is left alone if it is under `hasattr`, or in a `try`
    that catches those errors.

    Reported:
    ```python
    import torch

    traced = torch.fx.symbolic_trace(model)
    ```
    """
    from ._names import first_missing, remedy

    parent = file.parent(node)
    if isinstance(node, ast.alias):
        prefix = f"{'.' * parent.level}{parent.module}." if isinstance(parent, ast.ImportFrom) else ""
        dotted = prefix + node.name.removesuffix("*")
    elif isinstance(parent, ast.Attribute) or isinstance(node.ctx, ast.Store):
        # An assignment makes the last name, but needs what holds it.
        dotted = "" if isinstance(parent, ast.Attribute) else file.resolve(node.value) or ""
    else:
        dotted = file.resolve(node) or ""
    # `torch.cuda` becomes `prt.gpu`, whose gaps another rule reports.
    missing = None if dotted.startswith("torch.cuda.") else first_missing(dotted)
    if missing and not _is_guarded(node, missing, file) and not _was_imported(node, missing, file):
        yield file.report(node, f"Paddle has no `{missing}`", remedy(missing))


def _was_imported(node: ast.AST, missing: str, file: PythonFile) -> bool:
    """Whether an import statement already names it, and so has the report."""
    root = node
    while isinstance(root, ast.Attribute):
        root = root.value
    return isinstance(root, ast.Name) and f"{file.resolve(root)}.".startswith(f"{missing}.")


def _is_guarded(node: ast.AST, missing: str, file: PythonFile) -> bool:
    inner, name = node, missing.rpartition(".")[2]
    for outer in file.ancestors(node):
        if isinstance(outer, ast.Try) and inner in outer.body:
            if any(
                each.type is None or any(word in file.text(each.type) for word in _CATCHES) for each in outer.handlers
            ):
                return True
        elif isinstance(outer, ast.If | ast.IfExp | ast.BoolOp):
            test = file.text(outer if isinstance(outer, ast.BoolOp) else outer.test)
            if test.endswith("TYPE_CHECKING") or ("hasattr(" in test and (f'"{name}"' in test or f"'{name}'" in test)):
                return True
        inner = outer
    return False
