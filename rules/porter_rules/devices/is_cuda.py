import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_MESSAGE = "`.is_cuda` is false on other stacks"


@python_rule(
    "is-cuda", targets=RUNTIME_TARGETS, triggers=["is_cuda"], nodes=[ast.Attribute, ast.Call], safety=Safety.SAFE
)
def is_cuda(node: ast.Attribute | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Turns a tensor's `.is_cuda` into a test for whichever stack is present.

    On another stack `.is_cuda` is silently false, so asserts fail and fast paths are skipped. A flag or a method of
    that name on the project's own objects stays.

    Before:
    ```python
    import torch

    assert x.is_cuda
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    assert prt.on_device(x)
    ```
    """
    if isinstance(node, ast.Call):
        yield from _by_name(node, file)
        return
    parent = file.parent(node)
    if node.attr != "is_cuda" or not isinstance(node.ctx, ast.Load) or getattr(parent, "func", None) is node:
        return
    from . import _sites

    if isinstance(parent, ast.MatchValue) or _sites.is_off_limits(file, node) or _sites.is_no_tensor(file, node.value):
        return
    if not _is_a_flag(file, node.value):
        yield file.fix(node, _MESSAGE, file.member_to_call(node, f"{file.runtime}.on_device"))


def _by_name(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """`getattr(x, "is_cuda", False)`."""
    if len(call.args) < 2 or getattr(call.args[1], "value", None) != "is_cuda":
        return
    from . import _sites

    receiver, name, *default = call.args
    if file.resolve(call.func) != "builtins.getattr" or _sites.is_off_limits(file, call) or _is_a_flag(file, receiver):
        return
    subject = file.text(receiver)
    test = f"{file.runtime}.on_device({subject})"
    if not isinstance(receiver, ast.Name):
        yield file.report(call, _MESSAGE, "use `porter_runtime.on_device(x)` where `x` has the attribute")
    elif default:
        guarded = f"({test} if hasattr({subject}, {file.text(name)}) else {file.text(default[0])})"
        yield file.fix(call, _MESSAGE, file.replace(call, guarded))
    else:
        yield file.fix(call, _MESSAGE, file.replace(call, test))


def _is_a_flag(file: PythonFile, receiver: ast.expr) -> bool:
    """Whether the attribute is one that the project sets itself: on its settings, or on a class that is no tensor."""
    from . import _libraries, _objects

    if _libraries.names_settings(_objects.name_of(receiver)) or _objects.name_of(receiver) == "ctx":
        return True
    owner = _objects.class_around(file, receiver) if _objects.is_self(receiver) else None
    if owner and file.scopes.table(owner).get("is_cuda"):
        return True
    return owner is not None and not any(
        _objects.name_of(base).endswith(("Tensor", "Parameter")) for base in owner.bases
    )
