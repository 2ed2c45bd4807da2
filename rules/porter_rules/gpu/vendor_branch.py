import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.flow.verdicts import picks_for_another_library
from .._analysis.guards import ON_THE_CPU
from .._analysis.nvidia_choices import stays_for_nvidia
from .._analysis.vendor_branches import vendor_branches
from .._facts.targets import PLUGIN_TARGETS
from .._facts.vendors import PLUGINS


@python_rule(
    "vendor-branch",
    targets=PLUGIN_TARGETS,
    triggers=["cuda", "nccl", "CUDA", "NCCL"],
    nodes=[ast.Module],
    safety=Safety.MANUAL,
)
def vendor_branch(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports a test that tells CUDA from other vendors, and cannot be made to leave just those out.

    Most such tests are ported: see `torch-cuda`. This one stays as it is, with its arm. Where the arm picks the device,
    its whole function stays, and that is a blocker. A chain that has an arm for MUSA needs nothing.

    Reported:
    ```python
    import torch

    def pick():
        if torch.version.cuda:
            return "cuda"
        if torch.xpu.is_available():
            return "xpu"
        return "cpu"
    ```
    """
    branches = file.memo(vendor_branches) if file.uses_framework else None
    for fork in branches.forks if branches else ():
        if fork.rivals & PLUGINS.keys() or picks_for_another_library(file, fork.node):
            continue
        if not stays_for_nvidia(file, fork.node):
            message = f"this tells CUDA from {', '.join(sorted(fork.rivals))}, and has no arm for another backend"
            remedy = "add one after theirs, under `prt.gpu.is_available()`"
            yield file.report(
                fork.node, message + f", so {ON_THE_CPU}" * fork.picks_device, remedy, blocker=fork.picks_device
            )
