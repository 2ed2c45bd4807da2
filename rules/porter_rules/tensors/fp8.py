import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.limits import NAME_THEM, gpus_that, listed
from .._facts.targets import TORCH_TARGETS
from .._facts.vendor import FNUZ_FP8, OCP_FP8

_PRODUCT = r"torch\.(ops\.aten\.|nn\.functional\.)?_?scaled_(grouped_)?mm(\.\w+)?"


@python_rule(
    "fp8-format",
    targets=TORCH_TARGETS,
    triggers=["scaled_mm", "scaled_grouped_mm"],
    nodes=[ast.Call],
    safety=Safety.MANUAL,
)
def fp8_format(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Reports a product in an fp8 format that the target's GPU does not multiply.

    AMD's gfx942 has the `fnuz` formats, where `e4m3` ends at 240 and not at 448, so the scales change with the type.
    gfx90a, and MUSA before `mp_31`, have none. The `gpus` setting names the GPUs.

    Reported:
    ```python
    import torch

    def product(a, b, scale):
        return torch._scaled_mm(a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn), scale, scale)
    ```

    The formats are those that the file names, or else NVIDIA's. A tensor that is only stored or cast is not reported.
    """
    if not re.fullmatch(_PRODUCT, file.resolve(call.func) or ""):
        return
    named = {name for name in (*OCP_FP8, *FNUZ_FP8) if re.search(rf"float8_{name}\b".encode(), file.data)}
    if b"fnuz" in file.data.lower():
        named.update(FNUZ_FP8)
    gpus = gpus_that(file, call, lambda gpu: (named or set(OCP_FP8)).isdisjoint(gpu.fp8))
    without = {name: gpu for name, gpu in gpus.items() if not gpu.fp8}
    causes = [f"there are no fp8 products on {listed(without)}"] if without else []
    causes += [f"{name} multiplies in `float8_{gpu.fp8[0]}`" for name, gpu in gpus.items() if gpu.fp8]
    if causes:
        remedy = (
            "multiply in bfloat16 where there is no fp8; on gfx942 use the `fnuz` type, and scale by "
            f"`torch.finfo(dtype).max`, which is 240 there; or {NAME_THEM}"
        )
        yield file.report(call.func, ", and ".join(causes), remedy)
