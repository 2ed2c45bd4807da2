import ast
import os
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS

# Where `backend` stands among the parameters.
_POSITIONS = {
    "Backend": 0,
    "init_process_group": 0,
    "is_backend_available": 0,
    "new_group": 2,
    "new_subgroups": 3,
    "new_subgroups_by_enumeration": 2,
}
# Libraries that hand a keyword of theirs on to torch.
_LAUNCHERS = (
    *("accelerate.", "colossalai.", "deepspeed.", "ignite.", "lightning.", "lightning_fabric.", "mmcv.", "mmengine."),
    *("pytorch_lightning.", "ray.train.torch.", "transformers.", "trl."),
)
_LAUNCHER_KEYWORDS = ("ddp_backend", "dist_backend", "process_group_backend")
_MESSAGE = "NCCL is CUDA's alone"


@python_rule(
    "nccl-backend",
    targets=RUNTIME_TARGETS,
    triggers=["nccl", "NCCL", "init_process_group", "new_group", "new_subgroups", *_LAUNCHER_KEYWORDS],
    nodes=[ast.Call],
    safety=Safety.SAFE,
)
def nccl_backend(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Gives `torch.distributed` the stack's own backend where it is asked for `"nccl"`.

    That is `"mccl"` on MUSA, and `"gloo"` where the CPU plays the accelerator. A value that arrives at run time is
    translated as torch receives it. So a `"nccl"` in a default, a command line or a configuration file stays as it is,
    and goes on meaning "the accelerator's backend".

    Before:
    ```python
    import torch.distributed as dist

    dist.init_process_group("nccl")
    group = dist.new_group(ranks, backend=args.backend)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch.distributed as dist

    dist.init_process_group(prt.dist.BACKEND)
    group = dist.new_group(ranks, backend=prt.dist.backend(args.backend))
    ```

    The same goes for the launchers of Accelerate, DeepSpeed, Lightning and the like. A `backend="nccl"` that goes to
    any other library is reported.
    """
    from .. import _sites
    from . import _nccl

    if not _sites.is_ours(file, call):
        return
    callee = file.resolve(call.func) or ""
    is_partial = callee == "functools.partial" and bool(call.args)
    function = _nccl.distributed_name(file, call.args[0] if is_partial else call.func)
    if function in _POSITIONS:
        value = _sites.argument(call, _POSITIONS[function] + is_partial, "backend") or _in_mapping(call, file)
        yield from _port(value, file) if value else ()
        return
    for keyword in call.keywords:
        names_nccl = (keyword.arg or "").endswith("backend") and _nccl.is_nccl(file, keyword.value)
        if callee.startswith(_LAUNCHERS) and (names_nccl or keyword.arg in _LAUNCHER_KEYWORDS):
            yield from _port(keyword.value, file)
        elif names_nccl and _is_foreign(callee, file):
            remedy = "if it reaches `torch.distributed`, pass `prt.dist.BACKEND`"
            yield file.report(keyword.value, f"`{callee}` is asked for NCCL, which is CUDA's alone", remedy)
    # `dist` may be torch's under a name that cannot be followed, such as an attribute or a re-export.
    if getattr(call.func, "attr", "") in ("init_process_group", "new_group") and not _is_foreign(callee, file):
        value = _sites.argument(call, _POSITIONS[call.func.attr], "backend")  # type: ignore[attr-defined]
        yield from _port(value, file) if value and _nccl.is_nccl(file, value) else ()


def _in_mapping(call: ast.Call, file: PythonFile) -> ast.expr | None:
    """The `backend` entry of a dict that the call unpacks."""
    from .. import _sites

    unpacked = (keyword.value for keyword in call.keywords if keyword.arg is None)
    for mapping in (value for each in unpacked for value in _sites.values_of(file, each)):
        if isinstance(mapping, ast.Call) and file.resolve(mapping.func) == "builtins.dict":
            return _sites.argument(mapping, None, "backend")
        if isinstance(mapping, ast.Dict):
            entries = zip(mapping.keys, mapping.values, strict=True)
            return next((value for key, value in entries if getattr(key, "value", None) == "backend"), None)
    return None


def _port(value: ast.expr, file: PythonFile) -> Iterator[Finding]:
    from .. import _sites
    from . import _nccl

    if isinstance(value, ast.IfExp):
        yield from (
            finding for arm in (value.body, value.orelse) if _sites.is_ours(file, arm) for finding in _port(arm, file)
        )
    elif _nccl.is_nccl(file, value):
        yield file.fix(value, _MESSAGE, file.replace(value, f"{file.runtime}.dist.BACKEND"))
    elif _may_be_nccl(value, file):
        message = "this backend may be NCCL, which is CUDA's alone"
        yield file.fix(value, message, file.wrap(value, f"{file.runtime}.dist.backend(", ")"))


def _may_be_nccl(value: ast.expr, file: PythonFile) -> bool:
    from .. import _sites
    from . import _nccl

    if isinstance(value, ast.Constant):
        return "nccl" in str(value.value).lower()
    if isinstance(value, ast.Name) and (bindings := file.bindings(value)):
        assigned = [binding.value for binding in bindings if isinstance(binding.node, ast.Name)]
        if len(assigned) == len(bindings) and all(each and not isinstance(each, ast.Name) for each in assigned):
            return any(_may_be_nccl(each, file) for each in assigned if each)
    known = _nccl.distributed_name(file, value.func if isinstance(value, ast.Call) else value)
    return (not known or known == "Backend.NCCL") and not _sites.in_runtime(file, value)


def _is_foreign(callee: str, file: PythonFile) -> bool:
    """Whether a function is imported from outside the project, whose own calls of torch are ported."""
    package = callee.partition(".")[0]
    if package in ("", "builtins") or package in file.path.split(os.sep):
        return False
    folder = os.path.dirname(file.path)
    homes = (os.path.join(root, package) for root in (folder, "", "src"))
    return not any(file.project.exists(home + end) for home in homes for end in (".py", f"{os.sep}__init__.py"))
