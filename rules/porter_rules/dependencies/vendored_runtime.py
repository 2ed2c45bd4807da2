"""A copy of the runtime that lacks what ported code calls."""

import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.modules import vendored_copy
from .._analysis.syntax import imported_name
from .._facts.targets import RUNTIME_TARGETS

_REMEDY = "run `porter vendor DIR` on its folder again"


@python_rule(
    "vendored-runtime",
    targets=RUNTIME_TARGETS,
    triggers=[
        *("gpu_module", "translate_settings", "unbound_move", ".amp.GradScaler", "equivalents", ".num_warps("),
        *(".libs.generic", ".libs.set_float32", ".libs import", "to_default_device", ".build", "import build"),
    ],
    nodes=[ast.Attribute, ast.alias],
    safety=Safety.MANUAL,
)
def vendored_runtime(node: ast.Attribute | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Reports a helper that the project's own copy of the runtime lacks, because it is older or was made without it.

    Given (`porter_runtime/__init__.py`):
    ```python
    # Part of porter-runtime
    _HOMES = {"translate": "_devices"}
    ```
    Reported:
    ```python
    import porter_runtime as prt

    settings = prt.translate_settings({})
    ```
    """
    runtime = file.options.runtime_module
    name = imported_name(file, node) if isinstance(node, ast.alias) else file.resolve(node) or ""
    if not name.startswith(f"{runtime}.") or (copy := vendored_copy(file)) is None:
        return
    first, _, member = name.removeprefix(f"{runtime}.").partition(".")
    lacking = first
    if first in ("amp", "libs") and member:
        lacking = f"{first}.{member}"
        is_there = member.partition(".")[0].encode() in (file.project.read(f"{copy}/{first}.py") or b"")
    else:
        is_module = any(file.project.exists(f"{copy}/{first}{end}") for end in (".py", "/__init__.py"))
        is_there = (
            is_module or re.search(rf'"{first}"'.encode(), file.project.read(f"{copy}/__init__.py") or b"") is not None
        )
    if not is_there:
        message = f"the copy of the runtime in `{runtime}` lacks `{lacking}`"
        yield file.report(node, message, _REMEDY, blocker=True).once_for(message)
