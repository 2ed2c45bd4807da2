import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS


@python_rule("is-cuda", targets=RUNTIME_TARGETS, triggers=["is_cuda"], nodes=[ast.Attribute], safety=Safety.SAFE)
def is_cuda(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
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
    parent = file.parent(node)
    if node.attr != "is_cuda" or not isinstance(node.ctx, ast.Load) or getattr(parent, "func", None) is node:
        return
    from . import _sites

    if isinstance(parent, ast.MatchValue) or _sites.is_off_limits(file, node) or _sites.is_no_tensor(file, node.value):
        return
    if not _is_a_flag(file, node.value):
        yield file.fix(
            node, "`.is_cuda` is false on other stacks", file.member_to_call(node, f"{file.runtime}.on_device")
        )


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
