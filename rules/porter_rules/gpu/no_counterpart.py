import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia, may_call_runtime
from .._analysis.syntax import called, cuda_member
from .._analysis.torchscript import may_be_scripted
from .._analysis.values import reads
from .._facts.targets import PADDLE_TARGETS, plugins_of, target_of, targets
from .._facts.torch_cuda import FROM_THE_RUNTIME, NOT_ON_PADDLE, SCRIPTABLE, SUBMODULES, TENSOR_TYPES, canonical
from .._facts.vendors import PLUGINS, titles

_OWNERS = """
    _utils amp autocast_mode common cuda get_device_properties gpu grad_scaler graphs memory nccl nvtx profiler random
    streams
"""
_GUARD = 'it raises `UnsupportedError` there; guard it with `prt.DEVICE_TYPE == "cuda"`'


@python_rule(
    "no-counterpart",
    targets=targets(lambda target: target.uses_runtime and (target.plugins or target.framework != "torch")),
    triggers=["cuda", ".gpu", "import gpu"],
    nodes=[ast.Attribute, ast.alias],
    safety=Safety.MANUAL,
)
def no_counterpart(node: ast.Attribute | ast.alias, file: PythonFile) -> Iterator[Finding]:
    """Reports the parts of `torch.cuda` that torch_musa lacks and that the runtime cannot supply.

    Most of them read NVIDIA's management library or drive its tools. The module that holds the site still imports on
    MUSA, and the call raises an error that names it and the backend.

    Reported:
    ```python
    import torch

    busy = torch.cuda.utilization()
    shared = torch.cuda.get_device_properties(0).shared_memory_per_block
    ```

    Streams, events and autocast are reported in a function or a module that the file gives to `torch.jit.script`, and
    in what those call, since TorchScript has only CUDA's.
    `--target paddle` reports what Paddle lacks, which includes graphs and memory pools.
    """
    if isinstance(node, ast.Attribute) and not _may_be_a_member(node):
        return

    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Call):
        lacking = _missing_property(node, file)
    else:
        lacking = _missing_member(node, file)
    if lacking and may_call_runtime(file, node) and not is_for_nvidia(file, node):
        yield file.report(node, *lacking)
    elif isinstance(node, ast.Attribute) and node.attr == "get_device_properties" and cuda_member(file, node):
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

    path = cuda_member(file, node)
    module = (path or "").rpartition(".")[0]
    if path is None or (module and module not in SUBMODULES and isinstance(node, ast.Attribute)):
        return None
    if where := _lacked_on(path, file):
        return f"`torch.cuda.{path}` has no equivalent on {where}", _GUARD
    is_scriptable = path in SUBMODULES or canonical(path) in SCRIPTABLE
    if not is_scriptable and may_be_scripted(file, node):
        return f"TorchScript has `torch.cuda.{path}` for CUDA alone", "move it out of the scripted function"
    return None


def _lacked_on(path: str, file: PythonFile) -> str | None:
    module, name, on_paddle = path.rpartition(".")[0], canonical(path), file.target in PADDLE_TARGETS
    is_unknown = bool(module) and module not in SUBMODULES
    if not is_unknown and (path in SUBMODULES or path.endswith(("*", "__"))):
        return None
    if on_paddle and name in NOT_ON_PADDLE:
        return "Paddle"
    for vendor in plugins_of(file):
        plugin = PLUGINS[vendor]
        if path in plugin.later_names and not on_paddle:
            return f"{plugin.package} below {plugin.later_names[path]}"
        if is_unknown or (plugin.names and name not in plugin.names | TENSOR_TYPES | FROM_THE_RUNTIME):
            return "Paddle" if on_paddle else titles([vendor])
    return None


def _about_property(name: str, file: PythonFile) -> tuple[str, str] | None:
    known = {vendor: PLUGINS[vendor].properties for vendor in target_of(file).plugins}
    lacking = titles(vendor for vendor, names in known.items() if names and name not in names)
    return (
        (f"a {lacking} GPU's properties have no `{name}`", "read it with `getattr` and a default") if lacking else None
    )


def _missing_property(node: ast.Attribute, file: PythonFile) -> tuple[str, str] | None:

    source = node.value.func if isinstance(node.value, ast.Call) else None
    if source is None or cuda_member(file, source) != "get_device_properties":
        return None
    return _about_property(node.attr, file)


def _properties_in_variables(function: ast.Attribute, file: PythonFile) -> Iterator[Finding]:

    call = called(file, function)
    statement = file.parent(call) if call else None
    if not isinstance(statement, ast.Assign) or not isinstance(variable := statement.targets[0], ast.Name):
        return
    for read in reads(file, variable, variable.id):
        use = file.parent(read)
        lacking = _about_property(use.attr, file) if isinstance(use, ast.Attribute) else None
        if lacking and may_call_runtime(file, read) and not is_for_nvidia(file, read):
            yield file.report(use, *lacking)
