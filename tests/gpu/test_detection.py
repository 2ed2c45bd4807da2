"""Which backend is picked. torch is a few lines here, so that each build of it can be tried."""

import json

import pytest

from tests.support.command import write

TORCH = """
import os, sys
from importlib.metadata import entry_points
from types import SimpleNamespace as Names

from . import version
from .version import __version__

plugin = "privateuseone"
accelerator = Names(type="xpu" if version.xpu else "cpu")
_C = Names(_get_privateuse1_backend_name=lambda: plugin, _get_accelerator=lambda: accelerator)
backends = Names(cuda=Names(is_built=lambda: bool(version.cuda or version.hip)))
cuda, xpu = Names(is_available=lambda: "NVIDIA" in os.environ), Names(is_available=lambda: bool(version.xpu))
for point in entry_points(group="torch.backends") if os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD") != "0" else ():
    __import__(point.module)
"""
PROGRAM = """
import json, os, sys, warnings

if "torch first" in sys.argv:
    import torch
import porter_runtime as prt
from porter_runtime.backends import cuda

cuda._DRIVER_FILES = [__file__] if "NVIDIA" in os.environ else []
with warnings.catch_warnings(record=True) as said:
    variable = prt.env_name("CUDA_VISIBLE_DEVICES")
    early = [name for name in sys.modules if name.startswith("torch") and "." not in name]
    kind = prt.DEVICE_TYPE
    import torch
print(json.dumps([kind, variable, early, hasattr(torch, kind), " ".join(str(each.message) for each in said)]))
"""
CUDAS, MLUS, MUSAS, NPUS = (f"{name}_VISIBLE_DEVICES" for name in ("CUDA", "MLU", "MUSA", "ASCEND_RT"))
NVIDIA = {"cuda": "12.8", "env": {"NVIDIA": "1"}}


def plugin(kind, gpus=1, autoloads=False, package=None):
    package = package or f"torch_{kind}"
    code = f"import sys, torch\ntorch.plugin, torch.{kind} = {kind!r}, sys.modules[__name__]\n"
    files = {f"{package}/__init__.py": f"{code}def is_available(): return {gpus} > 0\n"}
    if autoloads:
        files[f"{package}-1.dist-info/METADATA"] = f"Name: {package}\nVersion: 1\n"
        files[f"{package}-1.dist-info/entry_points.txt"] = f"[torch.backends]\n{package} = {package}:load\n"
    return files


@pytest.fixture
def pick(python, tmp_path):
    def pick(files, *args, env=None, backend=None, check=True, **build):
        build = {"__version__": "2.7.1", "cuda": None, "hip": None, "xpu": None} | build
        version = "".join(f"{name} = {value!r}\n" for name, value in build.items())
        write(tmp_path, {"torch/__init__.py": TORCH, "torch/version.py": version, "main.py": PROGRAM, **files})
        done = python(tmp_path / "main.py", *args, env=env, backend=backend, check=check)
        return json.loads(done.stdout) if check else done.stderr

    return pick


@pytest.mark.parametrize("order", ["torch first", "runtime first"])
@pytest.mark.parametrize(
    ("files", "machine", "kind", "variable"),
    [
        ({}, {}, "cuda", CUDAS),
        ({}, {"xpu": "2025"}, "xpu", "ZE_AFFINITY_MASK"),
        (plugin("mlu"), {}, "mlu", MLUS),
        (plugin("npu", autoloads=True), {}, "npu", NPUS),
        (plugin("npu", autoloads=True), {"env": {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}}, "npu", NPUS),
        (plugin("npu", autoloads=True) | plugin("musa"), {}, "npu", NPUS),
        # PyPI's torch is built for CUDA, whatever the machine has.
        (plugin("npu"), {"cuda": "12.1"}, "npu", NPUS),
        (plugin("npu"), NVIDIA, "cuda", CUDAS),
        (plugin("musa"), {"hip": "6.4"}, "cuda", CUDAS),
        (plugin("npu"), {"xpu": "2025"}, "xpu", "ZE_AFFINITY_MASK"),
        (plugin("musa", gpus=0, autoloads=True), NVIDIA, "cuda", CUDAS),
        (plugin("musa", autoloads=True), NVIDIA, "musa", MUSAS),
        (plugin("mlu"), {**NVIDIA, "backend": "mlu"}, "mlu", MLUS),
        ({"torch_musa/README.md": "", "torch_npu/setup.py": ""}, {}, "cuda", CUDAS),
    ],
)
def test_every_helper_gets_the_same_backend(pick, files, machine, kind, variable, order):
    found, named, _, is_loaded, warned = pick(files, order, **machine)
    assert (found, named, is_loaded, warned) == (kind, variable, True, "")


@pytest.mark.parametrize(
    ("files", "machine"), [(plugin("musa", autoloads=True), {}), (plugin("mlu"), {}), (plugin("npu"), NVIDIA)]
)
def test_naming_a_variable_imports_nothing_that_reads_it(pick, files, machine):
    assert pick(files, **machine)[2] == []


@pytest.mark.parametrize(
    ("files", "backend"), [(plugin("zeta"), "zeta"), (plugin("zeta", autoloads=True, package="acme"), None)]
)
def test_a_plugin_that_the_runtime_has_never_heard_of(pick, files, backend):
    kind, _, _, is_loaded, warned = pick(files, backend=backend)
    assert (kind, is_loaded) == ("zeta", True)
    assert not backend or "CUDA_VISIBLE_DEVICES has no effect on zeta" in warned


def test_a_plugin_that_cannot_load_is_passed_over_unless_it_was_named(pick):
    broken = {"torch_musa/__init__.py": "raise OSError('libmusart.so is missing')"}
    kind, *_, warned = pick(broken | plugin("mlu"))
    assert kind == "mlu" and "torch_musa is installed, but cannot be imported: libmusart.so" in warned
    assert "NoAcceleratorError: torch_musa is installed" in pick(broken, backend="musa", check=False)
    assert "no package torch_mussa adds it" in pick({}, backend="mussa", check=False)


def test_a_job_that_sets_only_cudas_variables_is_told(pick):
    job = {"CUDA_LAUNCH_BLOCKING": "1", "CUDA_VISIBLE_DEVICES": "0", NPUS: "0", "CUDA_HOME": "/opt/cuda"}
    warned = pick(plugin("npu"), env=job)[-1]
    assert warned == "CUDA_LAUNCH_BLOCKING has no effect on npu. Set ASCEND_LAUNCH_BLOCKING instead."


def test_an_old_torch_is_named_off_cuda(pick):
    assert pick({}, __version__="2.1.2", **NVIDIA)[-1] == ""
    assert "needs torch 2.5 or later, and this is 2.4.1" in pick(plugin("musa"), __version__="2.4.1")[-1]
    crash = plugin("musa") | {"main.py": "import porter_runtime as prt\nprt.amp\n"}
    assert pick(crash, __version__="2.2", check=False).endswith("needs torch 2.5 or later, and this is 2.2\n")
    assert pick(plugin("musa"), __version__="2.10.0a0+git")[-1] == ""
