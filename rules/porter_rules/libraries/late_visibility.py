import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.modules import imports_of
from .._analysis.objects import Function, Objects
from .._analysis.syntax import imported_names, imports
from .._analysis.values import values_of
from .._facts.libraries import IMPORT_TORCH
from .._facts.targets import PLUGIN_TARGETS, plugins_of, target_of
from .._facts.vendors import titles

_NAME = "CUDA_VISIBLE_DEVICES"


@python_rule(
    "late-visibility",
    targets=PLUGIN_TARGETS,
    triggers=[_NAME, "environ["],
    nodes=[ast.Subscript, ast.Call],
    safety=Safety.MANUAL,
)
def late_visibility(node: ast.Subscript | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports a choice of visible GPUs that is made after torch is imported.

    CUDA reads the variable when it first uses a GPU. torch_musa reads its own as it is imported, so the program would
    run on the first GPU whichever it asked for.

    Reported:
    ```python
    import os

    import torch

    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    ```
    """
    if _NAME.encode() not in file.data:
        return
    if isinstance(node, ast.Subscript):
        is_set = isinstance(node.ctx, ast.Store) and file.resolve(node.value) == "os.environ"
    else:
        is_set = re.fullmatch(r"os\.(putenv|environ\.(setdefault|update))", file.resolve(node.func) or "") is not None
    keys = (value for part in file.walk(node) if isinstance(part, ast.expr) for value in values_of(file, part))
    if not is_set or not any(_NAME in file.text(key) for key in keys) or not may_call_runtime(file, node):
        return
    if any(each.variables.get(_NAME, _NAME).encode() in file.data for each in target_of(file).vendors):
        return
    scope = file.scope(node)
    statements = file.nodes_on(file.lines_with("import"), statements=True)
    loads = [each for each in statements if _loads_torch(file, each) and not file.is_for_typing(each)]
    is_late = any(file.scope(each) in (scope, file.tree) and file.span(each) < file.span(node) for each in loads)
    # A helper runs when it is called, unless it goes on to import torch itself.
    is_helper = isinstance(scope, Function) and not any(file.scope(each) is scope for each in loads)
    if is_late or (is_helper and file.memo(Objects).uses_torch()):
        message = f"torch is imported by now, so on {titles(plugins_of(file))} this hides no GPU from this process"
        yield file.report(node, message, "set it before torch is imported, or choose with `prt.gpu.set_device`")


def _loads_torch(file: PythonFile, statement: ast.AST) -> bool:
    if imports(statement, "torch", *IMPORT_TORCH):
        return True
    others = filter(None, (file.memo(Objects).module_of(file, name) for name in imported_names(statement)))
    return any(not other.memo(imports_of).isdisjoint({"torch", *IMPORT_TORCH}) for other in others)
