import os
import subprocess
import sys
from importlib.util import find_spec

import pytest


def _run(script, *args, backend=None, env=None, check=True):
    variables = {name: value for name, value in os.environ.items() if name != "PORTER_BACKEND"}
    variables |= {"OMP_NUM_THREADS": "1", **({"PORTER_BACKEND": backend} if backend else {}), **(env or {})}
    done = subprocess.run([sys.executable, script, *args], env=variables, capture_output=True, text=True, timeout=600)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="session")
def python():
    """Runs a script in a new process, with `PORTER_BACKEND` set to `backend` or else unset."""
    return _run


@pytest.fixture(scope="session")
def has_nvidia():
    """Judged without importing torch, which would cost every worker seconds."""
    folder = os.path.dirname(find_spec("torch").origin)
    return os.path.exists("/dev/nvidiactl") and os.path.exists(os.path.join(folder, "lib", "libtorch_cuda.so"))


@pytest.fixture
def nvidia(has_nvidia):
    if not has_nvidia:
        pytest.skip("needs an NVIDIA GPU and a CUDA build of torch")
