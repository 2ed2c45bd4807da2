import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.device_literals import read_literal, translated
from .._analysis.flow import entries
from .._analysis.flow.saved import is_saved_device, is_sure
from .._facts.targets import RUNTIME_TARGETS
from ._entries import entry_finding, is_translated

_TRIGGERS = (".load(", ".loads(", "load_all(", "import load", "read_pickle", "checkpoint", "ckpt")
_IF_A_NAME = "needed only if this is a saved setting, and not a tensor's device"


@python_rule("saved-device", targets=RUNTIME_TARGETS, triggers=_TRIGGERS, nodes=[ast.Module], safety=Safety.SAFE)
def saved_device(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Translates a device's name as it is taken out of a checkpoint or a pickle.

    `map_location` moves the tensors, and leaves a saved `"cuda"` as it is. In a file that does not speak of CUDA, the
    fix is unsafe for a `.device` that may be a tensor's: one whose holder is not named as a checkpoint or as settings.

    Before:
    ```python
    import torch

    saved = torch.load("model.pt", map_location="cpu")
    model.to(saved["args"].device)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    saved = torch.load("model.pt", map_location="cpu")
    model.to(prt.translate(saved["args"].device))
    ```
    """
    lines = sorted({line for word in (b"dev", b"DEV") for line in file.lines.holding(word)})
    for node in file.nodes_on(lines):
        if not isinstance(node, ast.Attribute | ast.Subscript | ast.Call) or not is_saved_device(file, node):
            continue
        # `device-string` translates a look-up together with its default.
        if not is_translated(file, node) and not any(read_literal(file, part) for part in file.walk(node)):
            edits = [translated(file, node)]
            for finding in entry_finding(file, node, entries.of_read(file, node), "this value", edits):
                is_a_guess = finding.safety is Safety.SAFE and not is_sure(file, node)
                yield finding._replace(safety=Safety.UNSAFE, remedy=_IF_A_NAME) if is_a_guess else finding
