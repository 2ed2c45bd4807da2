"""Runs Python on a stand-in for a Moore Threads machine: two `musa` cards backed by host memory.

It proves where tensors go and which calls are made, not MUSA's numerics. torch has one plug-in device a process, so
code runs in a subprocess:

    musa.run('import torch; print(torch.ones(1, device="musa:1").device)', version=musa.OLD).stdout
"""

import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from functools import cache
from importlib import metadata, util
from pathlib import Path

import pytest
from filelock import FileLock

from .cache import cached_folder

OLD = "2.7.1+8b583b3"
"""Has every fault."""
MIDDLE = "2.11.0.post2+musa5.2.0"
"""Has only the `out_dtype` and `isfinite` faults."""
NEW = "2.13.0.post1"
"""Has only the `isfinite` fault, which no release mends."""

SOURCE = Path(__file__).with_name("musa_device")


@cache
def build():
    """The folder that holds the compiled device and its entry point. Skips the test where it cannot be built."""
    torch = util.find_spec("torch")
    compiler = shutil.which(os.environ.get("CXX", "g++"))
    if torch is None or compiler is None:
        pytest.skip("the musa test device needs torch and g++")
    root = Path(torch.origin).parent
    code = SOURCE / "device.cpp"
    folder = cached_folder("musa", code.read_bytes() + f"{root} {metadata.version('torch')}".encode())
    with FileLock(folder / "lock"):
        if not (folder / "libmusa_device.so").exists():
            _compile(compiler, code, root, folder)
    return folder


def _compile(compiler, code, torch, folder):
    info = folder / "torch_musa-0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: torch_musa\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[torch.backends]\ntorch_musa = torch_musa:_autoload\n")
    flags = ["-std=c++20", "-shared", "-fPIC", "-O0", "-w", f"-I{torch}/include", f"-L{torch}/lib"]
    subprocess.run([compiler, *flags, code, "-ltorch_cpu", "-lc10", "-o", folder / "partial.so"], check=True)
    (folder / "partial.so").replace(folder / "libmusa_device.so")


def environment(version=NEW, extra=None):
    """The variables under which any Python process finds the device. `version=None` gives a torch_musa with none."""
    env = {name: value for name, value in os.environ.items() if name != "PORTER_BACKEND"}
    env |= {"OMP_NUM_THREADS": "1", **(extra or {})}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(SOURCE), str(build())]))
    env["MUSA_DEVICE_LIBRARY"] = str(build() / "libmusa_device.so")
    env["MUSA_DEVICE_VERSION"] = version or ""
    return env


def run(program, *args, version=NEW, env=None, cwd=None, check=True, timeout=300):
    """Run a script (a `Path`) or source text (a `str`, dedented) on the device, and return the finished process.

    Text is written to a file first, so that TorchScript and `inspect` can read it. With `check`, a failure fails the
    test and shows the output.
    """
    with tempfile.TemporaryDirectory() as folder:
        if isinstance(program, str):
            text, program = textwrap.dedent(program), Path(folder, "program.py")
            program.write_text(text, encoding="utf-8")
        command = [sys.executable, program, *map(str, args)]
        done = subprocess.run(
            command, env=environment(version, env), cwd=cwd, capture_output=True, text=True, timeout=timeout
        )
    assert not check or done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
