import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

_OWNERS = """
    _utils amp autocast_mode common cuda get_device_properties gpu grad_scaler graphs memory nccl nvtx profiler random
    streams
"""
_GUARD = 'it raises `UnsupportedError` there; guard it with `prt.DEVICE_TYPE == "cuda"`'


@python_rule(
    "no-counterpart",
    targets=["portable", "musa", "paddle", "triton"],
    triggers=["cuda", ".gpu", "import gpu"],
    nodes=[ast.Attribute, ast.alias],
    safety=Safety.MANUAL,
)
def no_counterpart(node: ast.Attribute | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Reports the parts of `torch.cuda` that torch_musa lacks and that the runtime cannot supply.

    Most of them read NVIDIA's management library or drive its tools. The module that holds the site still imports on
    MUSA, and the call raises an error that names it and the stack.

    Reported:
    ```python
    import torch

    busy = torch.cuda.utilization()
    shared = torch.cuda.get_device_properties(0).shared_memory_per_block
    ```

    Streams, events and autocast inside `torch.jit.script` are reported too, since TorchScript has only CUDA's.
    `--target paddle` reports what Paddle lacks, which includes graphs and memory pools.
    """
    if isinstance(node, ast.Attribute) and not _may_be_a_member(node):
        return
    from .. import _sites
    from . import _api
    from ._scales import is_for_nvidia

    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
        lacking = _missing_property(node, file)
    else:
        lacking = _missing_member(node, file)
    if lacking and _sites.is_ours(file, node) and not is_for_nvidia(file, node):
        yield file.report(node, *lacking)
    elif isinstance(node, ast.Attribute) and node.attr == "get_device_properties" and _api.member(file, node):
        yield from _properties_in_variables(node, file)


def _may_be_a_member(node: ast.Attribute) -> bool:
    """A test of spelling alone, which spares most attributes on a line the look-up of their names."""
    match node.value:
        case ast.Name(id=name):
            return name not in ("prt", "self", "torch")
        case ast.Attribute(attr=name) | ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name in _OWNERS.split()
    return False


def _missing_member(node: ast.Attribute | ast.alias, file: PythonFile) -> tuple[str, str] | None:
    from .. import _sites
    from . import _api

    path = _api.member(file, node)
    module = (path or "").rpartition(".")[0]
    if path is None or (module and module not in _api.SUBMODULES and isinstance(node, ast.Attribute)):
        return None
    stack = "Paddle" if file.target == "paddle" else "MUSA"
    if path in _api.SINCE_2_13 and stack == "MUSA":
        return f"`torch.cuda.{path}` has no counterpart on torch_musa below 2.13", _GUARD
    if (module and module not in _api.SUBMODULES) or not _api.is_served(path, stack):
        return f"`torch.cuda.{path}` has no counterpart on {stack}", _GUARD
    is_scriptable = path in _api.SUBMODULES or _api.canonical(path) in _api.SCRIPTABLE
    if not is_scriptable and _sites.is_decorated(file, node, "torch.jit.script", ""):
        return f"TorchScript has `torch.cuda.{path}` for CUDA alone", "move it out of the scripted function"
    return None


def _missing_property(node: ast.Attribute, file: PythonFile) -> tuple[str, str] | None:
    from . import _api

    source = node.value.func if isinstance(node.value, ast.Call) else None
    if source is None or file.target == "paddle" or _api.member(file, source) != "get_device_properties":
        return None
    return _about_property(node.attr)


def _about_property(name: str) -> tuple[str, str] | None:
    from ._api import CARD_PROPERTIES

    if name in CARD_PROPERTIES:
        return None
    return f"a MUSA card's properties have no `{name}`", "read it with `getattr` and a default"


def _properties_in_variables(function: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    from .. import _sites
    from ._scales import is_for_nvidia

    call = _sites.called(file, function)
    statement = file.parent(call) if call else None
    if (
        file.target == "paddle"
        or not isinstance(statement, ast.Assign)
        or not isinstance(variable := statement.targets[0], ast.Name)
    ):
        return
    for read in _sites.reads(file, variable, variable.id):
        use = file.parent(read)
        lacking = _about_property(use.attr) if isinstance(use, ast.Attribute) else None
        if lacking and _sites.is_ours(file, read) and not is_for_nvidia(file, read):
            yield file.report(use, *lacking)
