"""CUDA in shell scripts."""

from collections.abc import Iterator

from porter.rule import Finding, Safety, SourceFile, scripts, text_rule

from .._facts.targets import ALL_TARGETS
from ._scripts import SYSTEM, in_commands, in_places


@text_rule("shell-cuda", languages=["shell"], targets=ALL_TARGETS, triggers=[], safety=Safety.MANUAL)
def shell_cuda(file: SourceFile) -> Iterator[Finding]:
    """Reports CUDA's environment variables, programs, folders, packages and images in a shell script.

    Another backend ignores `CUDA_VISIBLE_DEVICES` and its kin without a word, so a job can land on the wrong GPUs.

    Reported:

    ```sh
    CUDA_VISIBLE_DEVICES=0,1 torchrun train.py
    nvidia-smi
    ```

    A variable is not reported when the script also names its equivalent, or for `--target rocm` when ROCm reads it too.
    """
    code = scripts.code_of(file.data, "shell")
    yield from in_places(file, code, SYSTEM)
    yield from in_commands(file, code)
