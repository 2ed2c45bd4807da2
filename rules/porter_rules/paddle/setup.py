import ast
import sys
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.modules import vendored_copy
from .._analysis.syntax import imported_names, imports
from .._facts.libraries import IMPORT_TORCH
from . import TARGETS

_NEEDS_TORCH = frozenset({"torch", "triton", *IMPORT_TORCH})
_MESSAGE = "Paddle must be set up before torch is imported"


@python_rule("paddle-setup", targets=TARGETS, triggers=["import"], nodes=[ast.Module], safety=Safety.SAFE)
def paddle_setup(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Makes `import torch` give Paddle, by one import ahead of the others.

    Each file that imports torch gets the line, so any of them can be the entry point. It takes effect once, and only
    where Paddle is installed and `PORTER_BACKEND` names no other backend. Elsewhere the file runs on torch as before.
    Where torch is optional or imported late, the line goes to the same place.

    A runtime that is too old to give unwrapped methods torch's meanings lacks this name, and so fails on it. The line
    of an earlier port is brought up to date, and a vendored copy that is too old is reported.

    Before:
    ```python
    import math

    import numpy as np
    import torch
    ```
    After:
    ```python
    import math

    import porter_runtime.prefer_paddle_v2  # noqa: F401  # isort: skip
    import numpy as np
    import torch
    ```
    """
    runtime = file.options.runtime_module
    earlier_setup, setup = f"{runtime}.prefer_paddle", f"{runtime}.prefer_paddle_v2"
    nodes = file.nodes_on(file.lines_with("import"), statements=True)
    statements: list[ast.stmt] = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    needing = (node for node in statements if _packages(node) & _NEEDS_TORCH or imports(node, runtime))
    users = [node for node in needing if not file.is_for_typing(node)]
    covered: list[ast.stmt] = [node for node in users if imports(node, setup) or _is_line(node, earlier_setup)]
    if users and (fault := _fault_of_copy(file)):
        remedy = "run `porter vendor DIR --target paddle` on its folder"
        yield file.report(users[0], f"`{runtime}` {fault}", remedy, blocker=True)
    for node in covered:
        if _is_line(node, earlier_setup):
            yield file.fix(
                node, "this set-up line accepts a runtime that is too old", file.replace(node, f"import {setup}")
            )
    if first := next((node for node in users if file.parent(node) is module), None):
        users = [first]
    for user in users:
        if not any(_runs_before(earlier, user, file) for earlier in covered):
            covered.append(place := _place(user, statements, file))
            yield file.fix(user, _MESSAGE, file.insert_before(place, f"import {setup}  # noqa: F401  # isort: skip"))


def _is_line(node: ast.stmt, module: str) -> bool:
    return isinstance(node, ast.Import) and [(alias.name, alias.asname) for alias in node.names] == [(module, None)]


def _fault_of_copy(file: PythonFile) -> str | None:
    """Why the project's copy of the runtime cannot run code that is ported for Paddle."""
    copy, exists = vendored_copy(file), file.project.exists
    if copy and not exists(f"{copy}/prefer_paddle_v2.py"):
        return "is a copy of the runtime that is older than this code needs"
    return "was copied without its part for Paddle" if copy and not exists(f"{copy}/paddle/__init__.py") else None


def _packages(node: ast.AST) -> set[str]:
    return {name.partition(".")[0] for name in imported_names(node)}


def _runs_before(earlier: ast.stmt, user: ast.stmt, file: PythonFile) -> bool:
    holder = file.parent(earlier)
    if holder is file.tree:
        return True
    inner = next((node for node in (user, *file.ancestors(user)) if file.parent(node) is holder), None)
    blocks = (getattr(holder, name, ()) for name in ("body", "orelse", "finalbody"))
    return file.span(earlier) <= file.span(user) and any(earlier in block and inner in block for block in blocks)


def _place(user: ast.stmt, statements: list[ast.stmt], file: PythonFile) -> ast.stmt:
    """The statement to go before. Any import from outside the standard library may bring torch in."""
    if file.parent(user) is not file.tree:
        return user
    outside = (node for node in statements if _packages(node) - sys.stdlib_module_names)
    first = next(node for node in outside if file.scope(node) is file.tree and not file.is_for_typing(node))
    return next(node for node in (first, *file.ancestors(first)) if file.parent(node) is file.tree)  # type: ignore[return-value]
