import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_POSITIONS = {"torch.autograd.graph.save_on_cpu": 1, "torch.random.fork_rng": 4}
"""Where each call takes its `device_type`."""


@python_rule(
    "implied-device",
    targets=RUNTIME_TARGETS,
    triggers=["save_on_cpu", "fork_rng"],
    nodes=[ast.Call],
    safety=Safety.SAFE,
)
def implied_device(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Gives a device type to `fork_rng` and `save_on_cpu`, which take CUDA when none is named.

    On another stack `fork_rng` would leave the cards' random state unsaved, and `save_on_cpu` would pin no memory.

    Before:
    ```python
    import torch

    with torch.random.fork_rng():
        sample()
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    with torch.random.fork_rng(device_type=prt.DEVICE_TYPE):
        sample()
    ```
    """
    name = file.resolve(call.func) or ""
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if name not in _POSITIONS or "device_type" in keywords or len(call.args) > _POSITIONS[name]:
        return
    from . import _sites

    cards = call.args[0] if call.args else keywords.get("devices")
    if getattr(cards, "elts", None) == [] or _sites.is_off_limits(file, call):
        return
    message = f"`{name.rpartition('.')[2]}` means CUDA unless it is given a device type"
    if None in keywords or any(isinstance(argument, ast.Starred) for argument in call.args):
        yield file.report(call, message, "unless the unpacked arguments give one, pass `porter_runtime.DEVICE_TYPE`")
    else:
        yield file.fix(call, message, file.add_argument(call, f"device_type={file.runtime}.DEVICE_TYPE"))
