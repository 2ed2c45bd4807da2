"""The kernels run compiled where there is an NVIDIA GPU, and in Triton's interpreter on the CPU elsewhere."""

from importlib import import_module

import pytest

from tests.support.runtime_copy import load_runtime


@pytest.fixture(scope="session")
def device():
    torch = pytest.importorskip("torch")
    # Triton's own library must be imported for compiling, whatever the kernels under test are made for.
    pytest.importorskip("triton")
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="session")
def load(device):
    """Loads a runtime of its own with the kernels on, for a stack that lacks what is named."""

    def load(lacks=(), mode="always"):
        interpret = "1" if device == "cpu" else "0"
        with load_runtime(PORTER_BACKEND=device, PORTER_KERNELS=mode, TRITON_INTERPRET=interpret) as runtime:
            runtime.backends.current().lacks = frozenset(lacks)
            runtime.ops, runtime.log_, runtime.isfinite  # noqa: B018
            runtime.launches = spy(runtime)
        return runtime

    return load


def spy(runtime):
    """A list that gains the job of each launch."""
    launch = import_module(f"{runtime.__name__}.kernels.launch")
    jobs, prepare = [], launch.prepare

    def recording(job, *args):
        plan, final = prepare(job, *args)
        return lambda *args: (jobs.append(job), plan(*args)), final

    launch.prepare = recording
    return jobs


@pytest.fixture(scope="session")
def prt(load):
    return load()


@pytest.fixture
def launches(prt):
    prt.launches.clear()
    return prt.launches


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("needs an NVIDIA GPU")
