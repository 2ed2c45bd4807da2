"""Runs Python with Ascend's real torch_npu, on a mock of the C libraries under it: two `npu` GPUs in host memory.

torch loads any plug-in that is on the path, so torch_npu is installed in a folder that only these processes see.
"""

import os
import shutil
import subprocess
import sys
from functools import cache
from importlib import metadata, util
from pathlib import Path

import pytest
from filelock import FileLock

from .cache import cached_folder

VERSION = "2.13.0"
SOURCE = Path(__file__).with_name("npu_device")
_LIBRARIES = ("acl_op_compiler", "acl_tdt_channel", "ge_runner", "graph", "hccl", "mspti")


@cache
def package():
    """The folder that holds torch_npu. Skips the test where it could not load."""
    has_cuda = Path(util.find_spec("torch").origin).with_name("lib").joinpath("libtorch_cuda.so").exists()
    if sys.platform != "linux" or has_cuda or not metadata.version("torch").startswith(VERSION):
        pytest.skip(f"torch_npu needs Linux and a CPU build of torch {VERSION}")
    folder = cached_folder("torch_npu", f"{VERSION} {sys.version_info[:2]}".encode())
    with FileLock(folder / "lock"):
        if not (folder / "site").exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--upgrade"]
            subprocess.run([*pip, "--target", folder / "partial", f"torch_npu=={VERSION}"], check=True)
            (folder / "partial").replace(folder / "site")
    return folder / "site"


@cache
def libraries():
    """The folder that holds the mock, under the name of each library that torch_npu links."""
    compiler, code = shutil.which(os.environ.get("CC", "gcc")), SOURCE / "cann.c"
    if compiler is None:
        pytest.skip("the mock of Ascend's libraries needs gcc")
    folder = cached_folder("cann", code.read_bytes())
    with FileLock(folder / "lock"):
        if not (folder / "libascendcl.so").exists():
            subprocess.run([compiler, "-shared", "-fPIC", code, "-o", folder / "partial.so"], check=True)
            for name in _LIBRARIES:
                (folder / f"lib{name}.so").symlink_to("libascendcl.so")
            (folder / "partial.so").replace(folder / "libascendcl.so")
    return folder


def run(script, *args, env=None):
    """Run a script, and return the finished process."""
    variables = {name: value for name, value in os.environ.items() if name != "PORTER_BACKEND"}
    # The mock has no queue for torch_npu's own thread to feed.
    variables |= {"LD_LIBRARY_PATH": str(libraries()), "TASK_QUEUE_ENABLE": "0", **(env or {})}
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), str(package())]))
    command = [sys.executable, SOURCE / "on_the_host.py", script, *args]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done
