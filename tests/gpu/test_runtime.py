"""What the runtime does apart from the ported API: errors, identity with torch, gates, variables and the doctor."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest

from porter_rules._facts.torch_cuda import FROM_THE_RUNTIME, NOT_ON_PADDLE, TENSOR_TYPES
from porter_rules._facts.vendors import PLUGINS
from porter_runtime import gates
from porter_runtime.backends.musa import Musa
from tests.support import musa
from tests.support.versions import TORCH

NEWER_THAN_THIS_TORCH = {"AcceleratorError"} if TORCH < (2, 8) else set()


@pytest.fixture
def run(python, tmp_path):
    def run(source, **options):
        (tmp_path / "check.py").write_text(dedent(source))
        return python(tmp_path / "check.py", **options)

    return run


def test_on_cuda_the_twins_are_torchs_own_objects(run):
    source = """
        import sys
        import porter_runtime as prt
        import porter_runtime.gpu.nvtx as nvtx
        import torch
        from porter_runtime.gpu.amp.grad_scaler import GradScaler
        from porter_runtime.native import Generator

        assert prt.gpu is torch.cuda and nvtx is torch.cuda.nvtx and GradScaler is torch.cuda.amp.GradScaler
        assert prt.native is torch._C and prt.mm is torch.mm and prt.bmm is torch.bmm
        assert prt.libs.cudnn is torch.backends.cudnn and prt.libs.cuda is torch.backends.cuda
        assert prt.amp.is_autocast_enabled is torch.is_autocast_enabled
        assert torch.__version__ < "2.9" or prt.accelerator.empty_cache is torch.accelerator.empty_cache
        assert prt.profiler.ACTIVITY == torch.profiler.ProfilerActivity.CUDA
        assert not torch.cuda.is_initialized()
        print(prt.dist.BACKEND, prt.dist.backend("cuda:nccl"), prt.dispatch_key("AutogradCUDA"), prt.dist.cards([0]))
        print(prt.tensor_type("HalfTensor"), prt.env_name("NCCL_DEBUG"))
    """
    assert run(source, backend="cuda").stdout == "nccl cuda:nccl AutogradCUDA [0]\ntorch.cuda.HalfTensor NCCL_DEBUG\n"


def test_choosing_the_stack_leaves_a_fork_usable(nvidia, run):
    source = """
        import os
        import porter_runtime as prt
        import torch

        assert prt.gpu is torch.cuda and prt.DEVICE_TYPE == "cuda"
        if os.fork() == 0:
            print(torch.ones(1, device="cuda").item(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(source).stdout == "1.0\n"


def test_with_no_accelerator_a_demand_names_the_remedy(run, has_nvidia):
    if has_nvidia:
        pytest.skip("this machine has an accelerator")
    source = """
        import sys
        from unittest import mock

        import porter_runtime as prt
        import pytest
        import torch

        with mock.patch("torch.backends.cuda.is_built"), mock.patch("torch._C._get_accelerator") as starts_the_driver:
            assert prt.DEVICE_TYPE == "cuda" and not starts_the_driver.called

        from porter_runtime import doctor
        from porter_runtime.gpu import Stream, amp, comm, nvtx

        assert not prt.gpu.is_available() and prt.gpu.device_count() == 0
        prt.gpu.manual_seed_all(0), prt.gpu.empty_cache(), amp.GradScaler(enabled=False), nvtx.range_push("a")
        for demand in (prt.gpu.current_device, prt.gpu.synchronize, Stream, prt.gpu.device(0).__enter__):
            # The handlers that caught torch's own error still do.
            with pytest.raises(AssertionError, match="PORTER_BACKEND=cpu") as caught:
                demand()
            assert isinstance(caught.value, prt.NoAcceleratorError)
        with mock.patch("torch.cuda.is_available", return_value=True), mock.patch("torch.cuda.current_device", int):
            assert prt.gpu.is_available() and prt.gpu.current_device() == 0
        before = prt.gpu.synchronize, torch.cuda.synchronize
        with mock.patch("porter_runtime.gpu.synchronize") as fake:
            assert prt.gpu.synchronize is fake and torch.cuda.synchronize is fake
        assert (prt.gpu.synchronize, torch.cuda.synchronize) == before
        assert "torch_musa" not in sys.modules and "paddle" not in sys.modules
        print("status", doctor.main())
    """
    report = run(source).stdout
    assert "no accelerator was found" in report and "PORTER_BACKEND=cpu" in report and report.endswith("status 1\n")


def test_on_musa_with_no_faults_left(tmp_path):
    library = "int musaRuntimeGetVersion(void) { return 50200; }"
    subprocess.run(
        ["g++", "-x", "c", "-shared", "-o", tmp_path / "libmusart.so", "-"], input=library.encode(), check=True
    )
    source = f"""
        import os, sys
        import porter_runtime as prt

        os.environ[prt.env_name("CUDA_VISIBLE_DEVICES")] = "1"
        assert prt.env_name("TORCH_NCCL_BLOCKING_WAIT") == "TORCH_MCCL_BLOCKING_WAIT" and prt.env_name("HOME") == "HOME"
        assert prt.load_library("/opt/lib/libcudart.so.12").cudaRuntimeGetVersion() == 50200
        assert "torch" not in sys.modules

        import pytest, torch
        from porter_runtime import doctor
        from porter_runtime.gpu import comm, temperature

        assert prt.gpu.device_count() == 1 and prt.gpu.Stream is torch.musa.Stream
        assert prt.mm is torch.mm
        assert torch.__version__ < "2.9" or prt.accelerator.memory_stats is torch.accelerator.memory_stats
        assert prt.dist.backend("cpu:gloo,cuda:nccl") == "cpu:gloo,musa:mccl" and prt.gpu.nccl.version() == (2, 11, 4)
        assert prt.dispatch_key(torch._C.DispatchKey.AutogradCUDA) == torch._C.DispatchKey.AutogradPrivateUse1
        assert prt.profiler.ACTIVITY == torch.profiler.ProfilerActivity.PrivateUse1

        unsupported = {{"temperature": temperature, "GreenContext": lambda: prt.gpu.GreenContext()}}
        unsupported["tunable.enable"] = prt.gpu.tunable.enable
        unsupported["get_device_properties().L2_cache_size"] = lambda: prt.gpu.get_device_properties(0).L2_cache_size
        for name, call in unsupported.items():
            with pytest.raises(prt.UnsupportedError) as caught:
                call()
            assert str(caught.value) == f"`torch.cuda.{{name}}` has no equivalent on musa"
        assert not hasattr(prt.gpu, "in_no_torch")

        # What the rules do not report has to be real.
        for path in {sorted(FROM_THE_RUNTIME - NEWER_THAN_THIS_TORCH)}:
            value = eval("prt.gpu." + path)
            assert "stand_ins" not in str(getattr(value, "__module__", "")), path
        doctor.main()
    """
    report = musa.run(source, env={"LD_LIBRARY_PATH": str(tmp_path)}).stdout
    assert all(word in report for word in ("musa (detected)", musa.NEW, "5.2.0", "MTT S5000", "isfinite"))
    assert "out_dtype" not in report and "log_" not in report


def test_the_doctor_lists_the_workarounds_of_an_unknown_version():
    env = musa.environment(None, {"CUDA_VISIBLE_DEVICES": "0"})
    done = subprocess.run([sys.executable, "-m", "porter_runtime"], env=env, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name, gate in gates.GATES.items() if gate.package == "torch_musa")
    assert "card 1" in done.stdout and "Set MUSA_VISIBLE_DEVICES instead" in done.stderr


def test_versions_rank_as_in_pep_440():
    ranked = [None, "2.7.1+8b583b3", "2.9.1", "2.11.0rc1", "2.11.0", "2.11.0.post1+musa5.2.0", "2.11.0.post2"]
    keys = [gates.version_key(version) for version in (*ranked, "2.11.0.post10", "2.13.0", "2.13.0.post1")]
    assert keys == sorted(set(keys)) and gates.version_key("nightly") == keys[0]


def test_the_rule_ports_the_variables_that_the_runtime_translates():
    from porter.testing import ported

    for name in Musa.variables:
        source = f"import os\nvalue = os.getenv('{name}{'X' * name.endswith('_')}')\n"
        assert b"prt.env_name(" in ported(source, rule="cuda-variable")[0]


def test_the_gates_in_the_docs_are_current():
    page = (Path(__file__).parents[2] / "docs" / "musa.md").read_text()
    assert gates.markdown() in page, "replace the table with the output of `python -m porter_runtime.gates`"


@pytest.mark.skipif(not find_spec("paddle"), reason="PaddlePaddle is not installed")
def test_on_paddle_what_the_rules_do_not_report_is_there(run):
    source = f"""
        import porter_runtime as prt
        import pytest

        for path in {sorted((PLUGINS["musa"].names | TENSOR_TYPES | FROM_THE_RUNTIME) - NOT_ON_PADDLE)}:
            assert "stand_ins" not in str(getattr(eval("prt.gpu." + path), "__module__", "")), path
        graph: prt.gpu.CUDAGraph | None = None
        with pytest.raises(prt.UnsupportedError, match="CUDAGraph` has no equivalent on paddle"):
            prt.gpu.CUDAGraph()
    """
    run(source, backend="paddle")
