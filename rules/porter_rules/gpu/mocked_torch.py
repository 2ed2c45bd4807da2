import ast
from collections.abc import Iterator

from porter.rule import Edit, Finding, PythonFile, Safety, python_rule

from .._analysis.syntax import call_taking, identifier, in_runtime
from .._facts.targets import RUNTIME_TARGETS

_MESSAGE = "ported code does not read this stand-in for `torch.cuda`"


@python_rule(
    "mocked-torch",
    targets=RUNTIME_TARGETS,
    triggers=["sys.modules", "patch.object", "setattr"],
    nodes=[ast.Constant],
    safety=Safety.SAFE,
)
def mocked_torch(node: ast.Constant, file: PythonFile) -> Iterator[Finding]:
    """Lets ported code see a test's stand-in for all of `torch.cuda`.

    Most mocks need nothing: one of a member of `torch.cuda` is ported with the code, and a module whose own name
    `torch` is mocked goes on reading it. A stand-in for the whole module goes in both places.

    Before:
    ```python
    import torch

    def test_pick(monkeypatch):
        monkeypatch.setattr(torch, "cuda", NoGpu())
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    def test_pick(monkeypatch):
        monkeypatch.setattr(prt, "gpu", NoGpu())
        monkeypatch.setattr(torch, "cuda", prt.gpu)
    ```

    One in `sys.modules` or in a decorator is reported.

    Reported:
    ```python
    import sys
    from unittest import mock

    no_gpu = mock.patch.dict(sys.modules, {"torch.cuda": mock.Mock()})
    ```
    """
    if node.value not in ("cuda", "torch", "torch.cuda"):
        return
    call, statement = call_taking(file, node), file.text(file.statement(node)).partition(":\n")[0]
    is_member = call is not None and identifier(call) in ("object", "setattr") and call.args[1:2] == [node]
    if node.value == "cuda":
        is_replaced = call is not None and is_member and identifier(call.args[0]) == "torch"
        if call and is_replaced and any(in_runtime(file, given) for given in call.args[2:]):
            return
        if call and is_replaced and (twin := _second_patch(file, call)):
            edits = file.replace(call.args[0], file.runtime), file.replace(node, file.text(node).replace("cuda", "gpu"))
            yield file.fix(node, _MESSAGE, *edits, twin)
            return
    else:
        parent = file.parent(node)
        is_stored = isinstance(parent, ast.Subscript) and isinstance(parent.ctx, ast.Store)
        is_set = is_stored or isinstance(parent, ast.Dict) or (call is not None and identifier(call) == "setitem")
        # What takes the place of all of torch may be a framework, and no stand-in.
        is_stand_in = node.value == "torch.cuda" or b"ock" in file.data
        is_replaced = is_set and "sys.modules" in statement and is_stand_in and not file.path.endswith("conf.py")
    if is_replaced:
        remedy = f"patch `{file.options.runtime_module}.gpu` as well"
        yield file.report(node, _MESSAGE, remedy)


def _second_patch(file: PythonFile, call: ast.Call) -> Edit | None:
    """Gives `torch.cuda` the same stand-in, right after a patch that takes effect at once."""
    function, holder = file.text(call.func), file.parent(call)
    text = f"{function}({file.text(call.args[0])}, {file.text(call.args[1])}, {file.runtime}.gpu)"
    if isinstance(holder, ast.withitem):
        last = holder.optional_vars or call
        return file.insert(file.span(last)[1], f", {text}")
    is_at_once = function.endswith((".setattr", "mocker.patch.object"))
    return file.insert_after(holder, text) if is_at_once and isinstance(holder, ast.Expr | ast.Assign) else None
