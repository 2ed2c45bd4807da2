"""The runtime beside each vendor's own Python: real torch_npu, `torch.xpu` and `torch.mps`, and the MUSA stand-in."""

import json
import warnings
from functools import partial
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from tests.support import musa, npu
from tests.support.runtime_copy import load_runtime

ROOT = {"PYTHONPATH": str(Path(__file__).parents[2])}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(("kind", "lacks"), [("xpu", "Event(blocking=)"), ("mps", "Event.record(stream=)")])
def test_each_call_of_cudas_reaches_torchs_other_accelerators(torch, kind, lacks):
    from tests.support.signatures import compare

    count, faults, lacking = compare(kind, getattr(torch, kind))
    assert count > 10 and not faults and lacks in lacking


def test_on_apples_one_gpu_every_device_is_that_one(torch, monkeypatch):
    waits = []
    monkeypatch.setattr(torch.mps, "synchronize", lambda: waits.append(1))
    with load_runtime(PORTER_BACKEND="mps") as prt:
        prt.gpu.set_device(0), prt.gpu.synchronize(prt.gpu.current_device()), prt.gpu.synchronize(device="cuda:0")
    assert waits == [1, 1]


def test_intels_properties_have_cudas_names(torch, monkeypatch):
    own = type("Properties", (), {"gpu_subslice_count": 64, "sub_group_sizes": [16, 32], "local_mem_size": 131072})
    monkeypatch.setattr(torch.xpu, "get_device_properties", lambda device=None: own)
    monkeypatch.setattr(torch.xpu, "get_device_capability", lambda device=None: {"has_fp16": True})
    with load_runtime(PORTER_BACKEND="xpu") as prt:
        got = prt.gpu.get_device_properties(0)
    assert (got.multi_processor_count, got.warp_size, got.shared_memory_per_block, got.major) == (64, 32, 131072, 0)


def test_a_backend_with_no_known_switch_or_collectives_warns(torch, monkeypatch):
    monkeypatch.setattr(torch, "zeta", torch.mps, raising=False)
    with load_runtime(PORTER_BACKEND="zeta") as prt:
        with pytest.warns(UserWarning, match="no switch like TF32 is known for matrix products on zeta"):
            prt.libs.cuda.matmul.allow_tf32 = False
        with pytest.warns(UserWarning, match="no equivalent of NCCL is known on zeta"):
            assert prt.dist.BACKEND == "gloo"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["cpu", "mps"])
def test_a_backend_that_is_always_exact_does_not_warn(torch, kind):
    with load_runtime(PORTER_BACKEND=kind) as prt:
        prt.libs.cuda.matmul.allow_tf32 = False
        assert prt.libs.cuda.matmul.allow_tf32 is False


@pytest.mark.filterwarnings("error")
def test_cambricons_switch_is_set_without_its_warning_about_cudas(torch, monkeypatch):
    own = SimpleNamespace(allow_tf32=False)
    monkeypatch.setattr(torch, "mlu", torch.mps, raising=False)
    monkeypatch.setattr(torch.backends, "mlu", SimpleNamespace(matmul=own), raising=False)
    warn = partial(warnings.warn, "When using MLU device, the cuda API does not take effect.")
    monkeypatch.setattr(torch._C, "_set_cublas_allow_tf32", lambda value: warn())
    with load_runtime(PORTER_BACKEND="mlu") as prt:
        prt.libs.cuda.matmul.allow_tf32 = True
    assert own.allow_tf32 is True


SHARED = """
    import json, warnings
    import porter_runtime as prt
    import pytest, torch
    from tests.support.signatures import compare

    group = prt.dist.ProcessGroupNCCL
    options = group.Options(is_high_priority_stream=True)
    assert options.is_high_priority_stream and isinstance(options, prt.backends.current().process_group.Options)
    with pytest.warns(UserWarning, match="config.min_ctas` has no effect on .ccl"):
        options.config.min_ctas = 4

    if torch.__version__ >= "2.8":
        with pytest.raises(prt.UnsupportedError, match=r"`torch.cuda.CUDAGraph.instantiate` has no equivalent"):
            prt.gpu.CUDAGraph().instantiate()

    class Timer(prt.gpu.Event):
        def __new__(cls, label):
            return super().__new__(cls, enable_timing=True)

    assert isinstance(Timer("step"), prt.gpu.Event) and not isinstance(prt.gpu.Event(), Timer)

    libs, states = prt.libs, [switches()]
    for statement in STATEMENTS:
        exec(statement)
        states.append(switches())
    with libs.cudnn.flags(allow_tf32=False):
        states.append(switches())
    print(json.dumps([[*states, switches()], compare(prt.DEVICE_TYPE, torch.get_device_module())]))
"""
STATEMENTS = [
    "libs.cuda.matmul.allow_tf32 = False",
    "libs.cudnn.allow_tf32 = True; assert libs.cudnn.allow_tf32 and not libs.cuda.matmul.allow_tf32",
    "libs.set_float32_matmul_precision('high')",
    "libs.cudnn.allow_tf32 = False; assert libs.cuda.matmul.allow_tf32",
    "libs.cudnn.allow_tf32 = True; libs.set_float32_matmul_precision('highest')",
    "libs.cuda.matmul.allow_tf32 = True",
]
SEPARATE = [[0, 1], [0, 1], [0, 1], [1, 1], [1, 0], [0, 1], [1, 1], [1, 0], [1, 1]]


def program(switches, more=""):
    return f"switches = lambda: {switches}\nSTATEMENTS = {STATEMENTS}\n{dedent(SHARED)}{dedent(more)}"


def test_on_ascend(tmp_path):
    more = """
        properties = prt.gpu.get_device_properties(0)
        assert (properties.major, properties.warp_size, properties.multi_processor_count) == (0, 32, 48)
        assert not hasattr(properties, "gcnArchName")
        assert prt.env_name("PYTORCH_CUDA_ALLOC_CONF") == "PYTORCH_NPU_ALLOC_CONF"
        with pytest.warns(UserWarning, match="NCCL_DEBUG has no effect on npu"):
            prt.env_name("NCCL_DEBUG")

        libs.cuda.matmul.fp32_precision = libs.cudnn.conv.fp32_precision = "ieee"
        assert switches() == [False, False]
        libs.cuda.matmul.fp32_precision = libs.cudnn.conv.fp32_precision = "none"
        libs.generic.fp32_precision = "tf32"
        assert switches() == [True, True]

        def timed(x):
            prt.gpu.Event(enable_timing=True).record()
            return x + libs.cuda.matmul.allow_tf32

        assert torch.compile(timed, fullgraph=True, backend="eager")(torch.ones(1, device="npu")).item() == 2
    """
    script = tmp_path / "check.py"
    script.write_text(program("[torch.npu.matmul.allow_hf32, torch.npu.conv.allow_hf32]", more))
    states, (count, faults, lacking) = json.loads(npu.run(script, env=ROOT).stdout.splitlines()[-1])
    assert states == SEPARATE
    assert count > 70 and not faults and {"CUDAGraph(keep_graph=)", "Event(external=)"} <= set(lacking)


def test_on_musa_with_one_switch_neither_kind_is_less_exact_than_it_was_told():
    more = """
        torch.backends.mudnn.allow_tf32 = False
        with libs.cudnn.flags(enabled=False):
            assert not torch.backends.mudnn.allow_tf32 and not libs.cuda.matmul.allow_tf32

        def capture():
            graph = prt.gpu.CUDAGraph()
            with prt.gpu.graph(graph):
                return graph

        with warnings.catch_warnings():
            warnings.simplefilter("error")
            graphs = [capture() for _ in range(2000)]
            graphs[0].reset()
            graphs.append(capture())
        with pytest.warns(UserWarning, match="more than 2,000 captured graphs are alive"):
            capture()

        # torchada has to mend FX, since it replaces `torch.device`.
        def placed(x):
            return prt.to_device(x) + x.new_ones(1, device=torch.device(prt.card(0)))

        assert torch.fx.symbolic_trace(placed)(torch.ones(1)).device == torch.device("musa:0")

        assert prt.num_warps(32) == 32
        with mock.patch.object(prt.gpu, "get_device_properties", lambda index: mock.Mock(warp_size=128)):
            with prt.gpu.device(1):
                assert (prt.num_warps(4), prt.num_warps(32)) == (4, 8)
    """
    done = musa.run(
        "from unittest import mock\n" + program("torch.backends.mudnn.allow_tf32", more), version=musa.OLD, env=ROOT
    )
    states, (count, faults, lacking) = json.loads(done.stdout)
    assert states == [True, *map(all, SEPARATE[1:])]
    assert count > 50 and not faults and "make_graphed_callables(pool=)" in lacking


def test_on_musa_with_two_switches():
    switches = "[torch.backends.musa.matmul.allow_tf32, torch.backends.mudnn.allow_tf32]"
    assert json.loads(musa.run(program(switches), env=ROOT).stdout)[0] == SEPARATE
