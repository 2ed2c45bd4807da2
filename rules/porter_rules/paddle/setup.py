import ast
import sys
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from . import TORCH_LIBRARIES

_NEEDS_TORCH = ("torch", "triton", *TORCH_LIBRARIES)
_MESSAGE = "Paddle must be set up before torch is imported"


@python_rule("paddle-setup", targets=["paddle"], triggers=["import"], nodes=[ast.Module], safety=Safety.SAFE)
def paddle_setup(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Makes `import torch` give Paddle, by one import ahead of the others.

    Each file that imports torch gets the line, so any of them can be the entry point. It takes effect once, and only
    where Paddle is installed and `PORTER_BACKEND` names no other stack. Elsewhere the file runs on torch as before.
    Where torch is optional or imported late, the line goes to the same place.

    Before:
    ```python
    import math

    import numpy as np
    import torch
    ```
    After:
    ```python
    import math

    import porter_runtime.prefer_paddle  # noqa: F401  # isort: skip
    import numpy as np
    import torch
    ```
    """
    runtime = file.options.runtime_module
    setup = f"{runtime}.prefer_paddle"
    imports = [node for node in file.nodes_with("import") if isinstance(node, ast.Import | ast.ImportFrom)]
    imports.sort(key=file.span)
    users = [node for node in imports if _imports(node, *_NEEDS_TORCH, runtime) and not _is_for_typing(node, file)]
    covered: list[ast.stmt] = [node for node in users if _imports(node, setup)]
    if first := next((node for node in users if file.parent(node) is module), None):
        users = [first]
    for user in users:
        if not any(_runs_before(earlier, user, file) for earlier in covered):
            covered.append(place := _place(user, imports, file))
            edit = file.insert_before(place, f"import {setup}")
            if not edit.text.endswith(b"; "):
                edit = file.insert_before(place, f"import {setup}  # noqa: F401  # isort: skip")
            yield file.fix(user, _MESSAGE, edit)


def _modules(node: ast.Import | ast.ImportFrom) -> list[str]:
    prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return [prefix + alias.name for alias in node.names]


def _imports(node: ast.Import | ast.ImportFrom, *packages: str) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for module in _modules(node) for package in packages)


def _is_for_typing(node: ast.stmt, file: PythonFile) -> bool:
    guard = file.parent(node)
    return isinstance(guard, ast.If) and node in guard.body and file.text(guard.test).endswith("TYPE_CHECKING")


def _runs_before(earlier: ast.stmt, user: ast.stmt, file: PythonFile) -> bool:
    holder = file.parent(earlier)
    if holder is file.tree:
        return True
    inner = next((node for node in (user, *file.ancestors(user)) if file.parent(node) is holder), None)
    blocks = (getattr(holder, name, ()) for name in ("body", "orelse", "finalbody"))
    return file.span(earlier) <= file.span(user) and any(earlier in block and inner in block for block in blocks)


def _place(user: ast.stmt, imports: list[ast.Import | ast.ImportFrom], file: PythonFile) -> ast.stmt:
    """The statement to go before. Any import from outside the standard library may bring torch in."""
    if file.parent(user) is not file.tree:
        return user
    outside = (
        node for node in imports if any(m.partition(".")[0] not in sys.stdlib_module_names for m in _modules(node))
    )
    first = next(node for node in outside if file.scope(node) is file.tree and not _is_for_typing(node, file))
    return next(node for node in (first, *file.ancestors(first)) if file.parent(node) is file.tree)  # type: ignore[return-value]
