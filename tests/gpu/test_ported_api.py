"""Ports a file that checks CUDA's behaviour, and runs it on each stack."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from porter.testing import port_tree
from tests.support import musa, npu
from tests.support.versions import TORCH, needs_torch

FIXTURES = Path(__file__).parents[1] / "fixtures" / "gpu"
ORIGINAL = FIXTURES / "cuda_api.py"
CHECKS = re.findall(r"(?m)^def (test_\w+)", ORIGINAL.read_text())


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    shutil.copy(ORIGINAL, folder)
    port_tree(folder)
    return folder / ORIGINAL.name


# TorchScript has streams for CUDA alone, and Dynamo for a plug-in only if that registers its own.
NOT_OFF_CUDA = ["test_streams_in_torchscript"]
NOT_ON_A_PLUG_IN = [*NOT_OFF_CUDA, "test_streams_in_a_full_graph"]
NOT_ON_THE_CPU = [*NOT_OFF_CUDA]
if TORCH < (2, 8):
    # It scripts `out_dtype`.
    NOT_ON_A_PLUG_IN.append("test_torchscript")
    # `torch.device(kind, index)` takes only a real `int`. The other scripts `out_dtype`.
    NOT_ON_THE_CPU += ["test_current_device_is_a_number_and_a_device", "test_torchscript"]
# In a CUDA build of torch, the stand-in's pinned tensors do not say that they are.
if Path(find_spec("torch").origin).with_name("lib").joinpath("libtorch_cuda.so").exists():
    NOT_ON_A_PLUG_IN.append("test_pinned_memory")


def assert_passed(done, skipped=()):
    assert re.findall(r"(?m)^passed (\w+)", done.stdout) == [name for name in CHECKS if name not in skipped], (
        done.stdout
    )


def test_on_musa_with_every_fault(ported):
    assert_passed(musa.run(ported, "musa", *NOT_ON_A_PLUG_IN, version=musa.OLD), NOT_ON_A_PLUG_IN)


def test_on_ascends_own_package(ported):
    assert_passed(npu.run(ported, "npu", *NOT_OFF_CUDA), NOT_OFF_CUDA)


def test_on_the_cpu(ported, python):
    assert_passed(python(ported, "cpu", *NOT_ON_THE_CPU, backend="cpu"), NOT_ON_THE_CPU)


@needs_torch(2, 6)
def test_on_another_plug_in(ported, python):
    # The toy has no allocator statistics, card properties, stream handles or `out_dtype` kernels.
    skipped = [
        *NOT_ON_A_PLUG_IN,
        "test_memory",
        "test_properties",
        "test_raw_streams",
        "test_out_dtype",
        "test_torchscript",
        "test_fullgraph",
    ]
    library = musa.build() / "libmusa_device.so"
    assert_passed(python(FIXTURES / "on_a_plug_in.py", library, ported, "toy", *skipped), skipped)


@pytest.mark.skipif(not find_spec("torchada"), reason="torchada is not installed")
def test_beside_torchada(ported):
    beside = ported.with_name("beside.py")
    beside.write_text(ported.read_text().replace("import copy\n", "import torchada\nimport copy\n", 1))
    skipped = [*NOT_ON_A_PLUG_IN, "test_fullgraph"]
    # On import torchada tries to compile kernels, which needs the vendor's SDK.
    no_build = {"CXX": "false", "TORCH_EXTENSIONS_DIR": str(ported.parent), "HOME": str(ported.parent)}
    assert_passed(musa.run(beside, "musa", *skipped, version=musa.OLD, env=no_build), skipped)


def test_on_nvidia(nvidia, ported, python):
    before, after = (set(re.findall(r"(?m)^passed (\w+)", python(path, "cuda").stdout)) for path in (ORIGINAL, ported))
    # torch 2.11 cannot trace its own `synchronize`.
    assert before == after >= set(CHECKS) - {"test_fullgraph"}
