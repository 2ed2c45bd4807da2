import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

_MESSAGE = "`torch.cuda` is CUDA's alone"


@python_rule(
    "torch-cuda",
    targets=RUNTIME_TARGETS,
    triggers=["cuda"],
    nodes=[ast.Attribute, ast.Name, ast.alias, ast.Call],
    safety=Safety.SAFE,
)
def torch_cuda(node: ast.Attribute | ast.Name | ast.alias | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Turns `torch.cuda` into `prt.gpu`, under every import form and alias.

    On CUDA `prt.gpu` is `torch.cuda` itself. On another stack it has the same names and signatures, and calls that
    stack's module. What only annotates, such as `nvtx`, does nothing there. What has no counterpart raises an error
    that names the call and the stack when it is used, and `no-counterpart` reports it.

    Before:
    ```python
    import torch
    from torch.cuda import amp, synchronize

    stream: torch.cuda.Stream = torch.cuda.current_stream()
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch
    from porter_runtime.gpu import amp, synchronize

    stream: prt.gpu.Stream = prt.gpu.current_stream()
    ```
    """
    if isinstance(node, ast.Call):
        if _fetches_by_name(node, file):
            yield from _fetched(node, file)
    elif isinstance(node, ast.Attribute):
        if node.attr == "cuda" and "torch.cuda" in file.candidates(node):
            yield from _attribute(node, file)
    elif isinstance(node, ast.alias) or file.memo(_has_forks):
        yield from _imported(node, file)


def _attribute(node: ast.Attribute, file: PythonFile) -> Iterator[Finding]:
    from .. import _sites, _twins, _vendors

    if _vendors.keeps(file, node) or _asks_for_another_library(node, file):
        return
    if not isinstance(node.ctx, ast.Load):
        yield file.report(node, "this replaces `torch.cuda`, which ported code no longer reads", "remove the patch")
    elif file.resolve(node) is None:
        yield file.report(node, f"`{file.text(node)}` may be `torch.cuda`", "use `prt.gpu` where it is")
    elif not _sites.is_ours(file, node):
        yield file.report(node, "a Triton kernel cannot call the runtime", "pass the value in as a `tl.constexpr`")
    else:
        yield from _twins.redirect(file, node, "torch.cuda", "gpu", _MESSAGE)


def _asks_for_another_library(node: ast.Attribute, file: PythonFile) -> bool:
    if getattr(file.parent(node), "attr", "") not in ("is_available", "device_count"):
        return False
    from ..devices._flow import picks_for_another_library

    return picks_for_another_library(file, node)


def _imported(node: ast.Name | ast.alias, file: PythonFile) -> Iterator[Finding]:
    from .. import _twins
    from ._api import SUBMODULES

    name = _twins.meaning(file, node)
    if name != "torch.cuda" and not name.startswith("torch.cuda."):
        return
    path = name.removeprefix("torch.cuda").lstrip(".")
    binder = node if isinstance(node, ast.alias) else file.bindings(node)[0].node
    module = path if isinstance(file.statement(binder), ast.Import) else path.rpartition(".")[0]
    # A submodule that only CUDA has cannot be imported from the runtime. `no-counterpart` reports it.
    if not module or module in SUBMODULES:
        yield from _twins.redirect(file, node, name, f"gpu.{path}".rstrip("."), _MESSAGE)


def _has_forks(file: PythonFile) -> bool:
    """Only a test that tells vendors apart can hold an import back, which leaves its other uses to be ported."""
    from .. import _vendors

    survey = file.memo(_vendors.survey)
    return bool(survey and survey.forks)


def _fetches_by_name(call: ast.Call, file: PythonFile) -> bool:
    arguments = [getattr(argument, "value", None) for argument in call.args[:2]]
    if arguments[1:] == ["cuda"]:
        return file.resolve(call.func) == "builtins.getattr" and file.resolve(call.args[0]) == "torch"
    return arguments == ["torch.cuda"] and file.resolve(call.func) == "importlib.import_module"


def _fetched(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    from .. import _sites

    if not _sites.is_ours(file, call):
        return
    if len(call.args) == 3:
        yield file.report(call, _MESSAGE, "use `prt.gpu`, where torch is sure to be there")
    else:
        yield file.fix(call, _MESSAGE, file.replace(call, f"{file.runtime}.gpu"))
