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


@python_rule(
    "triton-warps",
    targets=TORCH_TARGETS,
    triggers=["num_warps=", "num_warps ="],
    nodes=[ast.keyword, ast.Assign],
    safety=Safety.SAFE,
)
def triton_warps(node: ast.keyword | ast.Assign, file: PythonFile) -> Iterator[Finding]:
    """Keeps a Triton launch within the 1,024 threads of a block, where a warp is wider than NVIDIA's.

    32 warps are 2,048 threads on AMD's data-centre GPUs, and so are 16 on MUSA up to `mp_22`. The launch fails. The
    helper gives as many as fit on the current GPU, and on NVIDIA its argument. The `gpus` setting names the GPUs.

    Before:
    ```python
    import triton

    def run(kernel, x):
        kernel[(1,)](x, num_warps=32)
    ```
    After:
    ```python
    import porter_runtime as prt
    import triton

    def run(kernel, x):
        kernel[(1,)](x, num_warps=prt.num_warps(32))
    ```

    The autotuner skips a `triton.Config` that does not fit, so those are reported only if none fits. So is a number
    that a function works out and returns.

    Reported:
    ```python
    import triton

    def settings(width):
        num_warps = 32 if width > 8192 else 8
        return triton.next_power_of_2(width), num_warps
    ```
    """
    name = node.arg if isinstance(node, ast.keyword) else identifier(node.targets[0])
    if name != "num_warps" or not (gpus := _too_small(file, node.value)):
        return
    message = f"this many warps are more than the {min(gpu.threads for gpu in gpus.values()):,} threads of a block"
    message, call = f"{message} on {listed(gpus)}", file.parent(node)
    if isinstance(node, ast.Assign):
        if b"triton" in file.data and _leaves_the_file(file, node.targets[0]):
            yield file.report(node, message, f"launch with `num_warps=prt.num_warps(...)`, or {NAME_THEM}")
    elif is_launch(call) and may_call_runtime(file, node.value):
        yield file.fix(node, message, file.wrap(node.value, f"{file.runtime}.num_warps(", ")"))
    elif is_config(file, call) and (gpus := _fit_by_none(file, node, gpus)):
        yield file.report(
            node, f"no candidate fits in a block on {listed(gpus)}", f"add one with fewer, or {NAME_THEM}"
        )


def _too_small(file: PythonFile, value: ast.expr) -> dict[str, Gpu]:
    """The GPUs for which one of the places that give the number gives too many."""
    places = sources(file, value) if isinstance(value, ast.Name) else [value]
    return {
        name: gpu
        for place in places
        if (most := max(numbers(file, place), default=0))
        for name, gpu in gpus_that(file, place, lambda gpu: gpu.lanes > 32 and most * gpu.lanes > gpu.threads).items()
    }


def _leaves_the_file(file: PythonFile, variable: ast.expr) -> bool:
    if not isinstance(variable, ast.Name):
        return True
    return any(
        isinstance(file.statement(read), ast.Return) and not _is_an_option(file, read)
        for read in reads(file, variable, variable.id)
    )


def _is_an_option(file: PythonFile, read: ast.Name) -> bool:
    return any(is_launch(each) or is_config(file, each) for each in file.ancestors(read))


def _fit_by_none(file: PythonFile, option: ast.keyword, gpus: dict[str, Gpu]) -> dict[str, Gpu]:
    """Of the candidates in the same decorator or statement. Only the first speaks, and only for a literal list."""
    holder = next(each for each in file.ancestors(option) if isinstance(file.parent(each), ast.stmt))
    configs = [each for each in file.walk(holder) if isinstance(each, ast.Call) and is_config(file, each)]
    if min(configs, key=file.span) is not file.parent(option) or "autotune" not in file.text(holder):
        return {}
    given = (argument(config, 1, "num_warps") for config in configs)
    fewest = min(min(numbers(file, each), default=0) for each in given)
    return {name: gpu for name, gpu in gpus.items() if fewest * gpu.lanes > gpu.threads}
