import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.limits import NAME_THEM, gpus_that, listed
from .._analysis.syntax import argument, call_taking, identifier, is_within
from .._analysis.values import reads
from .._facts.targets import TORCH_TARGETS
from .._facts.vendor import Gpu
from ._launches import is_config, is_launch, numbers, sources

_OPTION = "num_warps"
_MOST_ON_NVIDIA = 32

Site = ast.Call | ast.Assign | ast.AnnAssign | ast.Dict | ast.FunctionDef


@python_rule(
    "triton-warps",
    targets=TORCH_TARGETS,
    triggers=["num_warps", "NUM_WARPS", "triton.Config"],
    nodes=[ast.Call, ast.Assign, ast.AnnAssign, ast.Dict, ast.FunctionDef],
    safety=Safety.SAFE,
)
def triton_warps(node: Site, file: PythonFile) -> Iterator[Finding]:
    """Keeps a Triton launch within the 1,024 threads of a block, where a warp is wider than NVIDIA's.

    32 warps are 2,048 threads on AMD's data-centre GPUs, and so are 16 on MUSA up to `mp_22`. The launch fails. The
    helper gives as many as fit on the current GPU, and on NVIDIA its argument. The `gpus` setting names the GPUs.
    A number that a function returns, passes on as `num_warps`, or puts among a launch's options, is capped there.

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
        # Where only a name speaks of warps, a number that NVIDIA would refuse too counts something else.
        if not isinstance(node, ast.Call | ast.Dict) and min(numbers(file, value), default=0) > _MOST_ON_NVIDIA:
            continue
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
        found = [argument(node, None if is_launch(node) else 1, _OPTION)]
    elif b"triton" in file.data:
        match node:
            case ast.Call() if identifier(node) in ("dict", "run", "warmup") or _may_lead_to_a_launch(file, node):
                found = [argument(node, None, _OPTION)]
            case ast.Dict(keys=keys, values=values):
                found = [value for key, value in zip(keys, values, strict=True) if getattr(key, "value", 0) == _OPTION]
            case ast.Assign(targets=[ast.Subscript(slice=key)], value=value):
                found = [value] if getattr(key, "value", 0) == _OPTION else []
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = zip(targets, values, strict=True) if len(targets) == len(values) else ()
                found = [value for target, value in pairs if _is_handed_on(file, target)]
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
                found = [value] if _is_handed_on(file, target) else []
            case ast.FunctionDef(name=name) if _is_named_so(name):
                results = (each.value for each in file.walk(node) if isinstance(each, ast.Return))
                found = [each for each in results if not isinstance(each, ast.Name) or not _is_named_so(each.id)]
    return [each.body if isinstance(each, ast.Lambda) else each for each in found if each]


def _may_lead_to_a_launch(file: PythonFile, call: ast.Call) -> bool:
    """Any call that is made after import, unless it makes an autotuner's candidate of the project's own."""
    return _is_in_a_function(file, call) and "config" not in identifier(call).lower()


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
    """Whether it is named for warps, and is an attribute, is returned, or is a constant that only other files read."""
    if not _is_named_so(identifier(variable)):
        return False
    if not isinstance(variable, ast.Name):
        return True
    uses = list(reads(file, variable, variable.id))
    is_returned = any(isinstance(file.statement(use), ast.Return) and not _is_an_option(file, use) for use in uses)
    return is_returned or (not uses and not _is_in_a_function(file, variable))


def _is_an_option(file: PythonFile, read: ast.Name) -> bool:
    takers = [each for each in file.ancestors(read) if isinstance(each, ast.Call | ast.Dict)]
    is_capped_there = any(is_within(read, value) for each in takers for value in _values(each, file))
    return is_capped_there or any(is_launch(each) or is_config(file, each) for each in takers)


def _fit_by_none(file: PythonFile, config: ast.Call, gpus: dict[str, Gpu]) -> dict[str, Gpu]:
    """Of a list that is spelt out, and is all that an autotuner gets. Only its first candidate speaks."""
    holder = file.parent(config)
    if not isinstance(holder, ast.List | ast.Tuple | ast.ListComp) or not _goes_to_autotuners(file, holder):
        return {}
    configs = [holder.elt] if isinstance(holder, ast.ListComp) else holder.elts
    if configs[0] is not config:
        return {}
    given = (argument(each, 1, _OPTION) if isinstance(each, ast.Call) else None for each in configs)
    fewest = min(min(numbers(file, each), default=0) for each in given)
    return {name: gpu for name, gpu in gpus.items() if fewest * gpu.lanes > gpu.threads}


def _goes_to_autotuners(file: PythonFile, candidates: ast.expr) -> bool:
    """Whether nothing else gets the list, and so nothing adds to it."""
    uses = [candidates]
    if isinstance(statement := file.parent(candidates), ast.Assign) and isinstance(statement.targets[0], ast.Name):
        uses = [*reads(file, statement.targets[0], statement.targets[0].id)]
        if any(len(file.bindings(use)) > 1 for use in uses if isinstance(use, ast.Name)):
            return False
    return bool(uses) and all("autotune" in identifier(call_taking(file, use) or candidates) for use in uses)
