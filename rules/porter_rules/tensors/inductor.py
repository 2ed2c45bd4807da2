import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_for_nvidia, may_call_runtime
from .._analysis.syntax import identifier
from .._facts.runtime import affected
from .._facts.targets import targets
from .._facts.vendors import MUSA

_TEMPLATES = ("max_autotune", "max_autotune_gemm")
_PER_DEVICE = "autotune_multi_device"


@python_rule(
    "inductor-setting",
    targets=targets(lambda target: MUSA in target.compilers),
    triggers=["max_autotune", "MAX_AUTOTUNE", _PER_DEVICE, _PER_DEVICE.upper()],
    nodes=[ast.Assign, ast.Dict, ast.keyword],
    safety=Safety.MANUAL,
)
def inductor_setting(node: ast.Assign | ast.Dict | ast.keyword, file: PythonFile) -> Iterator[Finding]:
    """Reports the settings of Inductor that go wrong on MUSA: in its configuration, its options or its variables.

    With `autotune_multi_device`, Inductor gives each tuning process a GPU through `CUDA_VISIBLE_DEVICES`, so on MUSA
    all would time their kernels on the first.

    Reported:
    ```python
    import torch

    torch._inductor.config.autotune_multi_device = True
    ```

    `--target musa` also reports `max_autotune`, for which torch_musa below 2.11.0.post2 has no heuristics.
    `musa-limit` reports it as a mode of `torch.compile`.

    Reported (`--target musa`):
    ```python
    import torch

    model = torch.compile(model, options={"max_autotune": True})
    ```
    """
    for place, name, value in _settings(node, file):
        name = name.removeprefix("TORCHINDUCTOR_").lower()
        if getattr(value, "value", True) in (False, "0") or not (name == _PER_DEVICE or name in _TEMPLATES):
            continue
        if not may_call_runtime(file, value) or is_for_nvidia(file, value):
            continue
        if name == _PER_DEVICE:
            message = "Inductor spreads its tuning over GPUs with `CUDA_VISIBLE_DEVICES`, which MUSA ignores"
            yield file.report(place, message, "turn it off there, or import torchada, which changes the variable")
        elif file.target == MUSA:
            message = f"{affected('inductor_templates')} has no heuristics for Inductor's templates"
            yield file.report(place, message, "upgrade torch_musa, or turn it off there")


def _settings(node: ast.AST, file: PythonFile) -> Iterator[tuple[ast.AST, str, ast.expr]]:
    match node:
        case ast.Assign(targets=[ast.Attribute(value=owner, attr=name) as place], value=value):
            if (file.resolve(owner) or "").endswith("_inductor.config"):
                yield place, name, value
        case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=str(name))) as place], value=value):
            yield place, name, value
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            yield from ((key, str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant))
        case ast.keyword(arg=str(name), value=value) if identifier(file.parent(node) or node) in ("dict", "patch"):
            yield node, name, value
