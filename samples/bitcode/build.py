"""Builds transport.hip in two forms: `python build.py bitcode|code-object OUTPUT`."""

import os
import subprocess
import sys
from pathlib import Path

HIPCC = os.environ.get("HIPCC", "hipcc")
ARCH = os.environ.get("ARCH", "gfx90a")
SOURCE = Path(__file__).with_name("transport.hip")


def _nic_defines():
    return [f"-DQUEUE_DEPTH={os.environ.get('QUEUE_DEPTH', '64')}"]


def _tunable_defines():
    return ["-DPROXY_ENABLED=1"] if os.environ.get("PROXY", "1") == "1" else []


def code_object(output):
    command = [
        HIPCC,
        "--genco",
        f"--offload-arch={ARCH}",
        "-D__HIP_PLATFORM_AMD__",
        *_nic_defines(),
        *_tunable_defines(),
    ]
    subprocess.check_call([*command, SOURCE, "-o", output])


def bitcode(output):
    command = [
        HIPCC,
        "--cuda-device-only",
        "-emit-llvm",
        "-fgpu-rdc",
        f"--offload-arch={ARCH}",
        "-D__HIP_PLATFORM_AMD__",
        *_nic_defines(),
    ]
    subprocess.check_call([*command, "-c", SOURCE, "-o", output])


if __name__ == "__main__":
    {"bitcode": bitcode, "code-object": code_object}[sys.argv[1]](sys.argv[2])
