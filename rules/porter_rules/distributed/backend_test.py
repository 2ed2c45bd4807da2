import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.nccl import is_nccl
from .._analysis.values import values_of
from .._facts.targets import RUNTIME_TARGETS

_QUERIES = ("get_backend", "get_backend_config", "_get_backend_name", "get_default_backend_for_device")
_MESSAGE = "a test for NCCL is silently false on other backends"


@python_rule(
    "nccl-test",
    targets=RUNTIME_TARGETS,
    triggers=["nccl", "NCCL"],
    nodes=[ast.Constant, ast.Attribute],
    safety=Safety.SAFE,
)
def nccl_test(node: ast.Constant | ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Ports the tests that compare a backend's name with `"nccl"`.

    torch's own answer is compared with the GPU's own backend. A value of unknown origin may be torch's answer or a
    setting that still says `"nccl"`, so it is looked up among both names.

    Before:
    ```python
    import torch.distributed as dist

    def on_card(backend):
        return dist.get_backend() == "nccl" or backend == "nccl"
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch.distributed as dist

    def on_card(backend):
        return dist.get_backend() == prt.dist.BACKEND or backend in prt.dist.NAMES
    ```

    A value whose name has nothing to do with a backend is left alone.
    """

    if not is_nccl(file, node) or not may_call_runtime(file, node):
        return
    parent = file.parent(node)
    subject = _subject(node, file)
    if subject is None:
        if isinstance(parent, ast.Dict) and node in parent.keys and b"get_backend" in file.data:
            yield file.report(node, "torch may answer with another name than this key", "use `prt.dist.BACKEND`")
    elif any(query in file.text(value) for value in values_of(file, subject) for query in _QUERIES):
        upper = ".upper()" if getattr(node, "value", "") == "NCCL" and not isinstance(parent, ast.pattern) else ""
        yield file.fix(node, _MESSAGE, file.replace(node, f"{file.runtime}.dist.BACKEND{upper}"))
    elif "backend" in file.text(subject).lower() and file.uses_framework and getattr(node, "value", "") != "NCCL":
        yield _among_both_names(node, subject, file)


def _subject(node: ast.expr, file: PythonFile) -> ast.expr | None:
    """The expression that the name is tested against."""
    parent = file.parent(node)
    if isinstance(parent, ast.Tuple | ast.List | ast.Set):
        node, parent = parent, file.parent(parent)
    match parent:
        case ast.Compare(left=left, comparators=[right]):
            return right if left is node else left
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith", value=receiver)):
            return receiver
        case ast.MatchValue():
            return next(outer.subject for outer in file.ancestors(node) if isinstance(outer, ast.Match))
    return None


def _among_both_names(node: ast.expr, subject: ast.expr, file: PythonFile) -> Finding:
    parent, names = file.parent(node), f"{file.runtime}.dist.NAMES"
    if isinstance(parent, ast.Tuple | ast.List | ast.Set):
        test = file.parent(parent)
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.In | ast.NotIn):
            return file.fix(node, _MESSAGE, file.replace(node, f"*{names}"))
    elif isinstance(parent, ast.Compare) and parent.left is subject and isinstance(parent.ops[0], ast.Eq | ast.NotEq):
        gap = file.span(subject)[1], file.span(node)[0]
        sign, word = ("==", "in") if isinstance(parent.ops[0], ast.Eq) else ("!=", "not in")
        before, _, after = file.text(gap).partition(sign)
        if "#" not in before:
            spaced = " " * (not before[-1:].isspace()) + word + " " * (not after[:1].isspace())
            return file.fix(node, _MESSAGE, file.replace((gap[0], file.span(node)[1]), before + spaced + after + names))
    return file.report(node, _MESSAGE, "if the value can come from torch, test it against `prt.dist.NAMES`")
