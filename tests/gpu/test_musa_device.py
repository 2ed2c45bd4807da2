"""The stand-in itself: other tests prove nothing unless it is strict, and faulty where torch_musa is."""

import json

import pytest

from tests.support import musa
from tests.support.versions import needs_torch

BEHAVIOUR = """
    import copy, io, json
    import pytest, torch
    from torch import nn

    def train(device):
        torch.manual_seed(0)
        layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Dropout(), nn.Linear(8, 3)
        model = nn.Sequential(*layers).to(device)
        optimizer, scaler = torch.optim.SGD(model.parameters(), 0.1), torch.amp.GradScaler(device)
        for _ in range(3):
            with torch.autocast(device, torch.bfloat16):
                logits = model(torch.randn(4, 1, 4, 4, device=device))
                loss = nn.functional.cross_entropy(logits, torch.tensor([0, 1, 2, 0], device=device))
            assert (logits.dtype, loss.dtype) == (torch.bfloat16, torch.float32)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        return copy.deepcopy(model).state_dict()

    file = io.BytesIO()
    torch.save(train("musa"), file)
    file.seek(0)
    state = torch.load(file, map_location="musa:1")
    assert {str(tensor.device) for tensor in state.values()} == {"musa:1"}
    torch.testing.assert_close({name: tensor.cpu() for name, tensor in state.items()}, dict(train("cpu")))

    for layer in (nn.GRU(2, 3), nn.LSTM(2, 3), nn.GRU(2, 3, bias=False)):
        steps, results = torch.randn(4, 1, 2), []
        for device in ("cpu", "musa"):
            output = layer.to(device)(steps.to(device))[0]
            results.append([each.cpu() for each in (output, *torch.autograd.grad(output.sum(), layer.parameters()))])
        torch.testing.assert_close(*results)

    x = torch.arange(6.0, device="musa")
    x.view(2, 3)[1].zero_()
    assert x.tolist() == [0, 1, 2, 0, 0, 0] and x.is_musa and not x.is_cuda and x[torch.tensor([1])].item() == 1
    for other in ("cpu", "musa:1"):
        with pytest.raises(RuntimeError, match="same device"):
            x + x.to(other)
    for absent in ("cuda", "musa:2"):
        with pytest.raises((AssertionError, RuntimeError)):
            torch.ones(1, device=absent)
    with torch.musa.device(1):
        assert torch.ones(1, device="musa").device == torch.ones(1).to(1).device == torch.device("musa:1")
    draws = [torch.rand(2, device=at, generator=torch.Generator(at).manual_seed(1)).tolist() for at in ("musa", "cpu")]
    assert draws[0] == draws[1] and torch.ones(1).pin_memory().is_pinned()

    side, start = torch.musa.Stream(), torch.musa.Event(enable_timing=True)
    start.record()
    with torch.musa.stream(side):
        assert torch.musa.current_stream() == side != torch.musa.default_stream()
    end = side.record_event(torch.musa.Event(enable_timing=True))
    torch.musa.current_stream().wait_stream(side)
    assert start.elapsed_time(end) > 0 and torch.musa.current_stream() == torch.musa.default_stream()

    graph = torch.musa.MUSAGraph()
    with torch.musa.graph(graph):
        y = x.add_(1) * 2
    graph.replay()
    assert y.tolist() == [2, 4, 6, 2, 2, 2]
    print(json.dumps([name for name in vars(torch.musa) if not name.startswith("_")]))
"""

FAULTS = """
    import torch

    def fails(call):
        try:
            call()
        except RuntimeError:
            return True
        return False

    half = torch.ones(1, 1, 1, dtype=torch.half, device="musa")
    faults = {
        "log_": fails(half.double().log_),
        "memory": fails(torch.accelerator.memory_allocated),
        "mm": torch.mm(half[0], half[0], torch.float32).item() != 1,
        "bmm": torch.bmm(half, half, out_dtype=torch.float32).item() != 1,
        "isfinite": half.isfinite().item() and torch.musa._faults.blocking_calls,
    }
    print(*(name for name, present in faults.items() if present))
"""


@pytest.fixture(scope="module")
def public_names():
    return set(json.loads(musa.run(BEHAVIOUR).stdout))


def test_it_behaves_like_an_accelerator(public_names):
    assert {"Stream", "MUSAGraph", "amp"} <= public_names


@needs_torch(2, 9)
@pytest.mark.parametrize(
    ("version", "faults"),
    [(musa.OLD, "log_ memory mm bmm isfinite"), (musa.MIDDLE, "mm bmm isfinite"), (musa.NEW, "isfinite")],
)
def test_the_version_switches_the_faults(version, faults):
    assert musa.run(FAULTS, version=version).stdout.strip() == faults


def test_a_program_that_ends_with_backward_exits_cleanly():
    """On one core, with autograd's thread at the lowest priority, that thread is often still at work at the exit."""
    program = """
        import os, pathlib, sys, torch

        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for _ in range(8):
            if not (child := os.fork()):
                weight = torch.ones(4, device="musa", requires_grad=True)
                for _ in range(3):
                    for name in pathlib.Path("/proc/self/task").glob("*/comm"):
                        if "autograd" in name.read_text():
                            os.sched_setscheduler(int(name.parent.name), os.SCHED_IDLE, os.sched_param(0))
                    (weight * 2).sum().backward()
                sys.exit()
            print(os.waitpid(child, 0)[1], flush=True)
    """
    assert musa.run(program, env={"TORCH_AUTOGRAD_SHUTDOWN_WAIT_LIMIT": "1"}).stdout.split() == ["0"] * 8
