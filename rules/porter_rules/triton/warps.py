import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.limits import NAME_THEM, gpus_that, listed
from .._analysis.syntax import argument, identifier
from .._analysis.values import reads
from .._facts.targets import TORCH_TARGETS
from .._facts.vendor import Gpu
from ._launches import is_config, is_launch, numbers, sources

_OPTION = "num_warps"

Site = ast.Call | ast.Assign | ast.AnnAssign | ast.Dict | ast.FunctionDef


@python_rule(
    "triton-warps",
    targets=TORCH_TARGETS,
    triggers=["num_warps", "NUM_WARPS"],
    nodes=[ast.Call, ast.Assign, ast.AnnAssign, ast.Dict, ast.FunctionDef],
    safety=Safety.SAFE,
)
def triton_warps(node: Site, file: PythonFile) -> Iterator[Finding]:
    """Keeps a Triton launch within the 1,024 threads of a block, where a warp is wider than NVIDIA's.

    32 warps are 2,048 threads on AMD's data-centre GPUs, and so are 16 on MUSA up to `mp_22`. The launch fails. The
    helper gives as many as fit on the current GPU, and on NVIDIA its argument. The `gpus` setting names the GPUs.
    A number that a function returns, or puts among a launch's options, is capped there.

    Before:
    ```python
    import triton

    def run(kernel, x):
        kernel[(1,)](x, num_warps=32)

    def settings(width):
        num_warps = 32 if width > 8192 else 8
        return triton.next_power_of_2(width), num_warps
    ```
    After:
    ```python
    import porter_runtime as prt
    import triton

    def run(kernel, x):
        kernel[(1,)](x, num_warps=prt.num_warps(32))

    def settings(width):
        num_warps = prt.num_warps(32 if width > 8192 else 8)
        return triton.next_power_of_2(width), num_warps
    ```

    One that is set on import is reported, since the helper would start the GPU there. The autotuner skips a
    `triton.Config` that does not fit, so those are reported only if none fits.

    Reported:
    ```python
    import triton

    OPTIONS = {"BLOCK": 8192, "num_warps": 32}
    ```
    """
    for value in _values(node, file):
        if not (gpus := _too_small(file, value)):
            continue
        most = min(gpu.threads for gpu in gpus.values())
        message = f"this many warps are more than the {most:,} threads of a block on {listed(gpus)}"
        if isinstance(node, ast.Call) and is_config(file, node):
            if gpus := _fit_by_none(file, node, gpus):
                remedy = f"add one with fewer, or {NAME_THEM}"
                yield file.report(value, f"no candidate fits in a block on {listed(gpus)}", remedy)
        elif not is_launch(node) and not _is_in_a_function(file, value):
            yield file.report(value, message, f"launch with `num_warps=prt.num_warps(...)`, or {NAME_THEM}")
        elif may_call_runtime(file, value):
            yield file.fix(value, message, file.wrap(value, f"{file.runtime}.num_warps(", ")"))


def _values(node: Site, file: PythonFile) -> list[ast.expr]:
    """The numbers of warps that a node gives to a launch, or sends out of sight."""
    found: list[ast.expr | None] = []
    if isinstance(node, ast.Call) and (is_launch(node) or is_config(file, node)):
        found = [argument(node, None, _OPTION)]
    elif b"triton" in file.data:
        match node:
            case ast.Call(func=ast.Name(id="dict")):
                found = [argument(node, None, _OPTION)]
            case ast.Dict(keys=keys, values=values):
                found = [value for key, value in zip(keys, values, strict=True) if getattr(key, "value", 0) == _OPTION]
            case ast.Assign(targets=[ast.Subscript(slice=key)], value=value):
                found = [value] if getattr(key, "value", 0) == _OPTION else []
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
                found = [value] if _is_named_so(identifier(target)) and _is_handed_on(file, target) else []
            case ast.FunctionDef(name=name) if _is_named_so(name):
                results = (each.value for each in file.walk(node) if isinstance(each, ast.Return))
                found = [each for each in results if not isinstance(each, ast.Name) or not _is_named_so(each.id)]
    given = (each.body if isinstance(each, ast.Lambda) else each for each in found if each)
    return [each for each in given if not isinstance(each, ast.List | ast.Tuple)]


def _is_named_so(name: str) -> bool:
    return _OPTION in name.lower()


def _is_in_a_function(file: PythonFile, node: ast.AST) -> bool:
    return isinstance(file.scope(node), ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)


def _too_small(file: PythonFile, value: ast.expr) -> dict[str, Gpu]:
    """The GPUs for which one of the places that give the number gives too many."""
    places = sources(file, value) if isinstance(value, ast.Name) else [value]
    return {
        name: gpu
        for place in places
        if (most := max(numbers(file, place), default=0))
        for name, gpu in gpus_that(file, place, lambda gpu: gpu.lanes > 32 and most * gpu.lanes > gpu.threads).items()
    }


def _is_handed_on(file: PythonFile, variable: ast.expr) -> bool:
    """Whether it is an attribute, is returned, or is a constant that only other files read."""
    if not isinstance(variable, ast.Name):
        return True
    uses = list(reads(file, variable, variable.id))
    is_returned = any(isinstance(file.statement(use), ast.Return) and not _is_an_option(file, use) for use in uses)
    return is_returned or (not uses and not _is_in_a_function(file, variable))


def _is_an_option(file: PythonFile, read: ast.Name) -> bool:
    return any(is_launch(each) or is_config(file, each) for each in file.ancestors(read))


def _fit_by_none(file: PythonFile, config: ast.Call, gpus: dict[str, Gpu]) -> dict[str, Gpu]:
    """Of the candidates in the same decorator or statement. Only the first speaks, and only for a literal list."""
    holder = next(each for each in (config, *file.ancestors(config)) if isinstance(file.parent(each), ast.stmt))
    configs = [each for each in file.walk(holder) if isinstance(each, ast.Call) and is_config(file, each)]
    if min(configs, key=file.span) is not config or "autotune" not in file.text(holder):
        return {}
    given = (argument(each, 1, _OPTION) for each in configs)
    fewest = min(min(numbers(file, each), default=0) for each in given)
    return {name: gpu for name, gpu in gpus.items() if fewest * gpu.lanes > gpu.threads}
