"""Imports of packages that exist only for CUDA."""

import ast
import os
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import ALL_TARGETS

# Each module in `_packages.py` holds one of these. They are few because every file is searched for each.
_TRIGGERS = (
    *("cuda", "cudnn", "cudf", "cuml", "cugraph", "cupy", "cutlass", "rmm", "flash", "sageattention", "xformers"),
    *("apex", "amp_C", "transformer_engine", "bitsandbytes", "nvml", "nvidia", "nvtx", "nvshmem", "GPUtil", "gpustat"),
    *("mamba_ssm", "causal_conv1d", "_gemm", "deep_ep", "tensorrt", "modelopt", "nvitop"),
)
_IMPORTERS = ("importlib.import_module", "builtins.__import__")


@python_rule(
    "cuda-only-import",
    targets=ALL_TARGETS,
    triggers=_TRIGGERS,
    nodes=[ast.Import, ast.ImportFrom, ast.Call],
    safety=Safety.MANUAL,
)
def cuda_only_import(node: ast.Import | ast.ImportFrom | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports an import of a package that needs NVIDIA's stack, such as flash_attn, apex, cupy or pynvml.

    An import that runs whenever its module is loaded is a blocker. One inside a `try`, an `if` or a function is
    reported too, as the code behind it needs another way on other stacks.

    Reported:

    ```python
    from flash_attn import flash_attn_func
    ```

    The project's own modules, and imports for type checking, are not reported.
    """
    names = _imported(node, file)
    if not names:
        return
    from .. import _vendors
    from ._packages import by_module, remedy

    for module, package in dict.fromkeys(filter(None, map(by_module, names))):
        guards = [parent for parent in file.ancestors(node) if not isinstance(parent, ast.Module | ast.Assign)]
        if any(isinstance(guard, ast.If) and file.text(guard.test).endswith("TYPE_CHECKING") for guard in guards):
            return
        if _is_own(file, module.partition(".")[0]) or _vendors.keeps(file, node):
            continue
        step = "check that the code runs without it" if guards else "make the import optional"
        blocks = not guards and not (file.target == "rocm" and package.on_rocm)
        yield file.report(node, f"`{module}` is a CUDA-only dependency", remedy(file, package, step), blocker=blocks)


def _imported(node: ast.Import | ast.ImportFrom | ast.Call, file: PythonFile) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [] if node.level else [f"{node.module}.{alias.name}" for alias in node.names]
    callee = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    name = getattr(node.args[0], "value", None) if node.args and "import" in callee else None
    return [name] if isinstance(name, str) and file.resolve(node.func) in _IMPORTERS else []


def _is_own(file: PythonFile, name: str) -> bool:
    """Whether the project holds the package, or a script has a module of that name beside it."""
    folder, exists = os.path.dirname(file.path), file.project.exists
    folders = ["", "src", *([] if exists(os.path.join(folder, "__init__.py")) else [folder])]
    paths = (os.path.join(each, leaf) for each in folders for leaf in (f"{name}.py", f"{name}/__init__.py"))
    return any(exists(path) and path != file.path for path in paths) or os.path.basename(file.project.root) == name
