"""CUDA in Dockerfiles, manifests of Kubernetes and Compose, and configuration files."""

import re
from collections.abc import Iterator

from porter.rule import FileError, Finding, Safety, SourceFile, manifests, scripts, text_rule

from .._analysis.flow.entries import translates_settings
from .._analysis.guards import ON_THE_CPU
from .._facts import nvidia
from .._facts.runtime import tables
from .._facts.targets import ALL_TARGETS, answers_to_cuda, target_of
from ._scripts import SYSTEM, in_commands, in_places
from ._tools import TOOLS

_STARTS = (
    (
        r"""--device["', =]+cuda\b|DEVICE=["']?cuda\b""",
        "this starts the program with `cuda`",
        "check that the program translates it; a port of its options does",
    ),
    (r"torch\.cuda\.[\w.]+", "this names CUDA's module", "name `porter_runtime.gpu` in its place"),
)


@text_rule(
    "deployment-cuda",
    languages=["docker", "settings"],
    targets=ALL_TARGETS,
    triggers=[
        "cuda",
        "CUDA",
        "nvidia",
        "NVIDIA",
        "nvcr",
        "NCCL",
        "nccl",
        "cudnn",
        "pytorch/",
        "cu1",
        "gpu",
        "flash",
        "xformers",
        "apex",
        "Provider",
        "load_in_",
        "adamw_",
        "lightning.",
        *TOOLS,
    ],
    safety=Safety.MANUAL,
)
def deployment_cuda(file: SourceFile) -> Iterator[Finding]:
    """Reports CUDA in a Dockerfile, in a manifest of Kubernetes or Compose, and in a configuration file.

    Reported (`Dockerfile`):
    ```dockerfile
    FROM nvidia/cuda:12.4.0-runtime-ubuntu22.04
    ```

    Reported (`job.yaml`):
    ```yaml
    resources:
      limits:
        nvidia.com/gpu: 1
    ```

    `device: cuda` is not reported where the project translates its settings as it reads them: see `device-settings`.
    A file of settings above 256 KB is taken for data, and is counted as not read.
    """
    code = scripts.code_of(file.data, "")
    yield from in_places(file, code, (*_STARTS, *SYSTEM))
    yield from in_commands(file, code)
    if file.language == "settings" and not answers_to_cuda(file):
        yield from _settings(file)


def _settings(file: SourceFile) -> Iterator[Finding]:
    try:
        entries = manifests.entries(file.data, file.path)
    except FileError:
        # A template, say.
        for match in re.finditer(rb"(?<![\w/.-])cuda(?::\d+)?(?![\w/.-])", file.data):
            yield file.report(match, "this may name a CUDA device, in a file that does not parse", "check its reader")
        return
    for keys, text, start, end in entries:
        key, where = keys[-1] if keys else "", (start, end)
        if re.fullmatch(r"""["']?cuda(:\d+)?["']?""", text) and key not in (
            "dependencies",
            "keywords",
            "tags",
            "labels",
        ):
            is_device = "environment" not in keys and any(re.search(tables.DEVICE_KEY, each) for each in keys)
            if not (is_device and target_of(file).uses_runtime and translates_settings(file)):
                remedy = "if it reaches torch, send it through `porter_runtime.translate` where it is read"
                yield file.report(where, f"nothing is seen to translate `{key}: {text}`", remedy)
        elif advice := nvidia.SWITCHES.get(key) if text.lower() == "true" else nvidia.remedy_for(text, nvidia.STRINGS):
            yield file.report(where, f"`{key}: {text}` selects code for NVIDIA's GPUs", advice)
        elif key == "_target_" and re.fullmatch(r"(pytorch_)?lightning\.[\w.]*(Trainer|Fabric)", text):
            message = f"Lightning knows no plug-in's GPU, so {ON_THE_CPU}, or stop"
            yield file.report(where, message, nvidia.LIGHTNING_REMEDY, blocker=True)
        elif text == "nccl" and key.endswith("backend"):
            yield file.report(where, "NCCL is CUDA's alone", "see that it reaches torch through `prt.dist.backend`")
        elif key == "cuda" and len(keys) > 1 and any(each.keys == (*keys[:-1], "cpu") for each in entries):
            yield file.report(where, "this table has no entry for another GPU", 'look it up by `"cuda"` for any GPU')
        elif key == "accelerator" and text == "gpu":
            yield file.report(where, "Lightning's `gpu` means CUDA or MPS", nvidia.LIGHTNING_REMEDY)
