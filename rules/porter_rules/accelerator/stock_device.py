"""Device strings."""

import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from . import TARGETS


@python_rule(
    "stock-device", targets=TARGETS, triggers=["cuda"], nodes=[ast.Constant, ast.JoinedStr], safety=Safety.SAFE
)
def stock_device(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Turns `"cuda"` into the type of torch's own accelerator.

    It stays a string that names no card. Where it may be evaluated on a machine with no accelerator, it falls back to
    `"cuda"`, so such a machine behaves as before.

    Before:

    ```python
    import torch

    x = torch.ones(4, device="cuda")
    device = torch.device("cuda:1")
    ```

    After:

    ```python
    import torch

    x = torch.ones(4, device=torch.accelerator.current_accelerator().type)
    device = torch.device(getattr(torch.accelerator.current_accelerator(), "type", "cuda") + ":1")
    ```

    A string that is compared with a value from a command line or a file is reported, as nothing translates that value.
    """
    if isinstance(node, ast.Constant) and not str(node.value).startswith("cuda"):
        return
    from ..devices import _flow, _literals
    from ..devices.device_string import device_string
    from . import _context

    literal = _literals.read(file, node)
    # A file that does not import torch may have to run without it.
    if not literal or not file.lines_with("torch") or isinstance(file.parent(literal.node), ast.MatchValue):
        return
    if found := _context.plain_fix(device_string, node, file):
        kind = _context.device_type(file, node, may_raise=_flow.demands(file, literal))
        yield file.fix(literal.node, found.message, _literals.respell(file, literal, kind))
