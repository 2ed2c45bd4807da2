import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_HELPERS = {"cuda_stream": "raw_stream", "cuda_event": "raw_event"}
_PROTOCOLS = {"__cuda_stream__": "prt.raw_stream(stream)", "__cuda_array_interface__": "__dlpack__"}


@python_rule(
    "raw-handle", targets=RUNTIME_TARGETS, triggers=[*_HELPERS, "__cuda_"], nodes=[ast.Attribute], safety=Safety.SAFE
)
def raw_handle(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    """Ports `stream.cuda_stream` and `event.cuda_event`, which torch_musa calls `musa_stream` and `musa_event`.

    An object that has such an attribute of its own still gives that one. The protocols `__cuda_stream__` and
    `__cuda_array_interface__` are reported.

    Before:
    ```python
    import torch

    launch(kernel, stream.cuda_stream)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    launch(kernel, prt.raw_stream(stream))
    ```
    """
    if node.attr not in (*_HELPERS, *_PROTOCOLS) or not isinstance(node.ctx, ast.Load):
        return
    from .. import _sites

    if node.attr in _PROTOCOLS:
        if file.target != "rocm" and _sites.is_ours(file, node):
            yield file.report(node, f"only CUDA's objects have `{node.attr}`", f"use `{_PROTOCOLS[node.attr]}`")
        return

    is_own = getattr(node.value, "id", "") in ("self", "cls") or file.text(node.value).startswith("super(")
    is_module = file.resolve(node.value, aliases=False) is not None
    if not is_own and not is_module and not _sites.called(file, node) and _sites.is_ours(file, node):
        message = f"`.{node.attr}` has another name on other stacks"
        yield file.fix(node, message, file.member_to_call(node, f"{file.runtime}.{_HELPERS[node.attr]}"))
