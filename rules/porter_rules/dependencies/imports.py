"""Imports of packages that need CUDA."""

import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_reached_as_cuda
from .._analysis.equivalents import moves
from .._analysis.library_names import is_redirecting
from .._analysis.modules import is_own_package
from .._analysis.nvidia_choices import is_narrowed_to_nvidia
from .._analysis.syntax import identifier, imported_name
from .._analysis.vendor_branches import is_vendor_specific
from .._facts.packages import IMPORT_WORDS, KERNEL_PACKAGES, PARTLY_KERNEL_PACKAGES, by_module
from .._facts.targets import ALL_TARGETS, target_of
from ._requirements import own_build, remedy

_IMPORTERS = ("importlib.import_module", "builtins.__import__")
_EXTENSIONS = (*KERNEL_PACKAGES, *PARTLY_KERNEL_PACKAGES)


@python_rule(
    "cuda-only-import",
    targets=ALL_TARGETS,
    triggers=IMPORT_WORDS,
    nodes=[ast.Import, ast.ImportFrom, ast.Call],
    safety=Safety.MANUAL,
)
def cuda_only_import(node: ast.Import | ast.ImportFrom | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports an import of a package that needs CUDA, such as flash_attn, apex, cupy or pynvml.

    An import that runs whenever its module is loaded is a blocker. One inside a `try`, an `if` or a function is
    reported once for each package, as the code behind it needs another way on other backends.

    Reported:

    ```python
    from flash_attn.layers.rotary import RotaryEmbedding
    ```

    The project's own modules, and imports for type checking, are not reported. Nor is an import that
    `library-equivalent` ports whole.
    """
    for module, package in dict.fromkeys(filter(None, map(by_module, _imported(node, file)))):
        if not _is_needed(node, file, module):
            continue
        is_optional = _is_optional(node, file)
        step = "check that the code runs without it" if is_optional else "make the import optional"
        blocks = not is_optional and not own_build(file, package)
        finding = file.report(
            node, f"`{module}` is a CUDA-only dependency", remedy(file, package, step), blocker=blocks
        )
        yield finding.once_for(f"import {module}") if is_optional else finding


@python_rule(
    "extension-import",
    targets=ALL_TARGETS,
    triggers=[module.partition(".")[0] for module in _EXTENSIONS],
    nodes=[ast.Import, ast.ImportFrom, ast.Call],
    safety=Safety.MANUAL,
)
def extension_import(node: ast.Import | ast.ImportFrom | ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports an import of a package that brings its own CUDA kernels, such as torch_scatter, dgl or spconv.

    Its CPU build may import anywhere, and then fails on the first tensor that is on another GPU. A package is
    reported once. It is a blocker if the import always runs, unless the vendor has a build of it, or much of it needs
    no kernel, as with pytorch3d.

    Reported:

    ```python
    from torch_scatter import scatter_max
    ```
    """
    names, vendors = _imported(node, file), target_of(file).vendors
    for module in _EXTENSIONS:
        if any(f"{name}.".startswith(f"{module}.") for name in names) and _is_needed(node, file, module):
            builds = [f"on {each.title}, {each.packages[module]}" for each in vendors if module in each.packages]
            is_built = bool(builds and target_of(file).vendor)
            steps = builds if is_built else [*builds, "use torch's own operators where it has no build for the GPU"]
            blocks = module in KERNEL_PACKAGES and not is_built and not _is_optional(node, file)
            message = f"the kernels in the usual builds of `{module}` run on no GPU but NVIDIA's"
            yield file.report(node, message, "; ".join(steps), blocker=blocks).once_for(f"import {module}")


def _is_needed(node: ast.AST, file: PythonFile, module: str) -> bool:
    """Whether it comes from outside the project, and may be imported on another vendor's GPU."""
    if file.is_for_typing(node) or is_own_package(file, module):
        return False
    return is_reached_as_cuda(file, node) or not (is_vendor_specific(file, node) or is_narrowed_to_nvidia(file, node))


def _is_optional(node: ast.AST, file: PythonFile) -> bool:
    return not all(isinstance(parent, ast.Module | ast.Assign) for parent in file.ancestors(node))


def _imported(node: ast.Import | ast.ImportFrom | ast.Call, file: PythonFile) -> list[str]:
    if not isinstance(node, ast.Call):
        staying = (alias for alias in node.names if not (is_redirecting(file) and moves(file, alias)))
        return [imported_name(file, alias) for alias in staying]
    name = getattr(node.args[0], "value", None) if node.args and "import" in identifier(node) else None
    return [name] if isinstance(name, str) and file.resolve(node.func) in _IMPORTERS else []
