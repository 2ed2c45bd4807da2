"""CUDA in shell scripts."""

import re
from collections.abc import Iterator

from porter.rule import Finding, Safety, SourceFile, text_rule

from .. import ALL_TARGETS

_VARIABLE = (
    r"(?<![\w/.-])(?:CUDA_(?:VISIBLE_DEVICES|LAUNCH_BLOCKING|HOME|PATH|ROOT|DEVICE_\w+|MODULE_LOADING|CACHE_\w+|MPS_\w+)"
    r"|PYTORCH_(?:NO_)?CUDA_\w+|TORCH_(?:CUDA|CUDNN|NCCL)_\w+|NCCL_\w+|CU(?:BLAS|DNN)_\w+|NVTE_\w+|NVSHMEM_\w+"
    r"|NVIDIA_(?:VISIBLE_DEVICES|TF32_OVERRIDE)|CUDACXX)\b"
)
_ON_MUSA = (
    r"CUDA_(VISIBLE_DEVICES|LAUNCH_BLOCKING|HOME|PATH)|PYTORCH_CUDA_ALLOC_CONF|PYTORCH_NO_CUDA_MEMORY_CACHING"
    r"|TORCH_CUDA_ARCH_LIST|NCCL_DEBUG|TORCH_NCCL_\w+"
)
_READ_BY_ROCM = r"CUDA_VISIBLE_DEVICES|PYTORCH_(NO_)?CUDA_\w+|(TORCH_)?NCCL_\w+"
_ON_ROCM = {
    "CUDA_HOME": "ROCM_PATH",
    "CUDA_PATH": "ROCM_PATH",
    "CUDA_LAUNCH_BLOCKING": "HIP_LAUNCH_BLOCKING",
    "TORCH_CUDA_ARCH_LIST": "PYTORCH_ROCM_ARCH",
}
_RUNNERS = r"if|then|else|elif|do|while|sudo|time|exec|env|watch|nohup|srun|mpirun|timeout|which|command|type|xargs"
_PREFIXES = rf"(?:[ \t]*(?:\w+=\S*|(?:{_RUNNERS})(?:[ \t]+[-\d]\S*)*)[ \t])*"
_COMMAND = rf"""(?m)(?:^|[;|&`{{!]|\$\(|\w=){_PREFIXES}[ \t]*["']?"""
_INSTALL = r"\b(?:pip3?|conda|mamba|micromamba)[ \t]+install\b((?:\\\r?\n|[^\r\n;|&])*)"


@text_rule("shell-cuda", languages=["shell"], targets=ALL_TARGETS, triggers=[], safety=Safety.MANUAL)
def shell_cuda(file: SourceFile) -> Iterator[Finding]:
    """Reports CUDA's environment variables, programs, folders and packages in a shell script.

    Another stack ignores `CUDA_VISIBLE_DEVICES` and its kin without a word, so a job can land on the wrong cards.

    Reported:

    ```sh
    CUDA_VISIBLE_DEVICES=0,1 torchrun train.py
    nvidia-smi
    ```

    A variable is not reported when the script also names its twin, or for `--target rocm` when ROCm reads it too.
    """
    from .._scripts import code_of
    from ._packages import requirement
    from ._tools import TOOL, TOOLKIT, tool, toolkit

    code = code_of(file.data, "shell")
    yield from _variables(file, code)
    for match in re.finditer(_COMMAND + TOOL, code):
        yield tool(file, match.span(1), match[1])
    for match in re.finditer(TOOLKIT, code):
        if not re.match(TOOL, code[match.start() : file.lines.end(match.start())]):
            yield toolkit(file, match, "the environment")
    for match in re.finditer(r"\bmodule[ \t]+(?:load|add)\b[^\r\n;|&]*?\b((?i:cuda|cudnn|nccl)\S*)", code):
        yield file.report(match.span(1), f"the module `{match[1]}` is CUDA's", "load each stack's own modules")
    for command in re.finditer(_INSTALL, code):
        for word in re.compile(r"""[^\s"'\\]+""").finditer(code, *command.span(1)):
            if finding := requirement(file, word, word[0]):
                yield finding


def _variables(file: SourceFile, code: str) -> Iterator[Finding]:
    """Each variable where it is set, or, if the script only reads it, where it first does."""
    places: dict[str, list[re.Match[str]]] = {}
    for match in re.finditer(_VARIABLE, code):
        places.setdefault(match[0], []).append(match)
    for name, matches in places.items():
        if file.target == "rocm":
            if re.fullmatch(_READ_BY_ROCM, name):
                continue
            stack, twin = "ROCm", _ON_ROCM.get(name)
        else:
            has_twin = re.fullmatch(_ON_MUSA, name)
            stack, twin = "MUSA", name.replace("CUDA", "MUSA").replace("NCCL", "MCCL") if has_twin else None
        if twin and re.search(rf"\b{twin}\b", code):
            continue
        remedy = f"{stack} reads `{twin}`; set that too" if twin else "see whether the stack has a setting like it"
        remedy += ", with its own architectures" * bool(twin and "ARCH" in name)
        for match in [match for match in matches if code.startswith("=", match.end())] or matches[:1]:
            yield file.report(match, f"`{name}` is a setting of NVIDIA's stack, which others ignore", remedy)
