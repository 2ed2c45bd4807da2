import ast
import re
from collections.abc import Iterator

from porter.rule import Edit, Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import imports
from . import TARGETS

_SIGNS = {
    "iadd": "+", "isub": "-", "imul": "*", "itruediv": "/", "ifloordiv": "//", "imod": "%", "ipow": "**", "iand": "&",
    "ior": "|", "ixor": "^", "ilshift": "<<", "irshift": ">>",
}  # fmt: skip
_NEEDS_NO_BRACKETS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript)
_MESSAGE = "this wrapper is no longer needed on Paddle"


@python_rule("paddle-unwrap", targets=TARGETS, triggers=["compat"], nodes=[ast.Module], safety=Safety.SAFE)
def unwrap(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Removes the `prt.compat` wrappers of an earlier port, since torch code now has torch's meanings without them.

    It waits until `paddle-setup` has brought the file's set-up line up to date, so that an older runtime refuses the
    file. A file that imports Paddle or sets `__torch_code__` keeps its wrappers, which still work.

    Before:
    ```python
    import porter_runtime.prefer_paddle_v2  # noqa: F401  # isort: skip
    import porter_runtime as prt
    import torch


    def step(p, x):
        p = prt.compat.isub(p, prt.compat.as_torch(x).max(1)[0])
    ```
    After:
    ```python
    import porter_runtime.prefer_paddle_v2  # noqa: F401  # isort: skip
    import torch


    def step(p, x):
        p -= x.max(1)[0]
    ```
    """
    runtime = file.options.runtime_module
    statements = file.nodes_on(file.lines_with("import"), statements=True)
    if not any(imports(node, f"{runtime}.prefer_paddle_v2") for node in statements):
        return
    if b"__torch_code__" in file.data or any(imports(node, "paddle") for node in statements):
        return
    fixes: list[tuple[ast.Call, list[Edit]]] = []
    for call in file.nodes_on(file.lines_with("compat")):
        if (
            isinstance(call, ast.Call)
            and not call.keywords
            and not any(isinstance(arg, ast.Starred) for arg in call.args)
        ):
            home, _, helper = (file.resolve(call.func) or "").rpartition(".")
            if home == f"{runtime}.compat" and (edits := _without(helper, call, file)):
                fixes.append((call, edits))
    for call, edits in fixes:
        unused = _unused_imports(len(fixes), statements, file) if call is fixes[-1][0] else []
        yield file.fix(call, _MESSAGE, edits, *map(file.remove, unused))


def _without(helper: str, call: ast.Call, file: PythonFile) -> list[Edit]:
    if helper == "as_torch" and len(call.args) == 1:
        return _keeping((file.span(call)[0], file.span(call.func)[1] + 1), call.args[0], call, file)
    statement = file.parent(call)
    if helper not in _SIGNS or len(call.args) != 2 or not isinstance(statement, ast.Assign):
        return []
    target, *others = statement.targets
    # A wrapper inside the target goes in an earlier pass.
    if others or ast.unparse(target) != ast.unparse(call.args[0]) or "compat" in file.text(target):
        return []
    start, (value_start, value_end) = file.span(target)[1], file.span(call.args[1])
    head = re.match(rb"[\s)]*,[ \t]*", file.data[file.span(call.args[0])[1] :])
    equals = re.match(rb"([\s)\\]*)=[ \t]*(?=\w)", file.data[start:])
    if not head or not equals or b"#" in file.data[start:value_start] or value_end > file.span(statement)[1]:
        return []
    opening = start + len(equals[1]), file.span(call.args[0])[1] + head.end()
    return _keeping(opening, call.args[1], call, file, f"{_SIGNS[helper]}= ")


def _keeping(opening: tuple[int, int], value: ast.expr, call: ast.Call, file: PythonFile, lead: str = "") -> list[Edit]:
    """Replace `opening` with `lead`, and drop the call's brackets unless `value` needs them."""
    end = file.span(call)[1]
    inside = file.data[opening[1] : end - 1]
    if file.data[opening[1] - 1 : opening[1]] not in b"(, \t" or file.data[file.span(value)[1] : end].count(b","):
        return []
    stands_alone = bool(lead) or isinstance(value, _NEEDS_NO_BRACKETS) or inside != file.text(value).encode()
    if stands_alone and inside == inside.strip() and not _breaks_line(inside):
        return [file.replace(opening, lead), file.replace((end - 1, end), "")]
    return [file.replace(opening, f"{lead}(")]


def _breaks_line(source: bytes) -> bool:
    """Whether an expression holds together only inside brackets."""
    try:
        ast.parse(source, mode="eval")
    except (SyntaxError, ValueError):
        return True
    return False


def _unused_imports(removed: int, statements: list[ast.AST], file: PythonFile) -> list[ast.stmt]:
    """The import of the runtime, if the wrappers that go were its only uses."""
    found: list[ast.stmt] = []
    for node in statements:
        if isinstance(node, ast.Import) and [alias.name for alias in node.names] == [file.options.runtime_module]:
            alias = node.names[0].asname
            if alias and len(re.findall(rf"\b{alias}\b".encode(), file.data)) == removed + 1:
                found.append(node)
    return found
