"""What the interpreter cannot show."""

import pytest
import torch

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("lacks", [(), ("int64",)])
def test_more_than_2_to_the_31_elements(load, lacks):
    prt = load(lacks)
    buffer = torch.ones(2**31 + 1001, dtype=torch.float16, device="cuda")
    inner = prt.ops.fill_(buffer[:-1], 4)
    assert (inner == 4).all()
    inner[-1] = 0
    prt.log_(inner)
    assert (inner[:-1] == torch.tensor(4.0).log().half()).all()
    finite = prt.isfinite(buffer)
    assert finite[:-2].all()
    assert finite[-2:].tolist() == [False, True]
    assert buffer[-1] == 1


@pytest.mark.parametrize("direct", [True, False])
def test_tuning_applies_log_once(load, direct):
    prt = load()
    prt.kernels.launch._KNOWN_LAUNCHER = direct
    source = torch.rand(2**22 + 3, dtype=torch.float64, device="cuda") + 2
    torch.testing.assert_close(prt.log_(source.clone()), source.log(), rtol=1e-15, atol=0)
    assert prt.kernels.tuning._chosen


def test_the_first_call_can_be_captured_in_a_graph(load):
    prt = load()
    source, graph = torch.rand(2**21, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        value = prt.log_(source * prt.ops.full_like(source, 2))
        finite = prt.isfinite(value)
    assert len(prt.launches) == 3
    assert not prt.kernels.tuning._chosen
    for _ in range(2):
        source.normal_()
        graph.replay()
        torch.testing.assert_close(value, (source * 2).log(), equal_nan=True)
        assert torch.equal(finite, source > 0)
    prt.isfinite(value)
    assert prt.kernels.tuning._chosen


def test_a_plan_follows_the_current_stream(prt):
    tensor = prt.ops.zeros(64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**7)
        tensor.fill_(1)
        prt.ops.fill_(tensor, 2)
    torch.cuda.synchronize()
    assert tensor.tolist() == [2] * 64


def test_a_plan_is_not_reused_for_an_unaligned_view(prt):
    buffer = torch.zeros(4097, device="cuda")
    prt.ops.fill_(buffer[:-1], 1)
    prt.ops.fill_(buffer[1:], 2)
    assert buffer.tolist() == [1] + [2] * 4096


def test_host_tensors_go_to_torch(prt, launches):
    assert prt.ops.ones(3, pin_memory=True).is_pinned()
    assert prt.log_(prt.ops.ones(3)).tolist() == [0, 0, 0]
    assert not launches
