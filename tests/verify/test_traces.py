"""`--record` on one backend, and `--against` on another."""

import gzip
import json
import shutil

import pytest

from porter.core.errors import UsageError
from porter.verify.traces import recording
from tests.support.command import ROOT, write

STORED = ROOT / "tests/fixtures/verify/h100"
TRAINER = """
    import torch, library
    import torch.nn.functional as F

    model = torch.nn.Sequential(torch.nn.Linear(16, 16), torch.nn.Dropout(0.2)).cuda()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, foreach=True)
    for _ in range(3):
        x = model(torch.randn(8, 16, device="cuda"))
        y = 2 * F.gelu(x + 1) - 1
        z = (y / 3).tanh()
        optimizer.zero_grad()
        (z * torch.rand_like(z)).sum().backward()
        optimizer.step()
"""


@pytest.mark.parametrize(
    ("fault", "line", "words"),
    [("gelu", 8, "`F.gelu(x + 1)` is about"), ("tanh_backward", 9, "the gradient of an argument of `(y / 3).tanh()`")],
)
def test_the_first_divergence_is_named(verify, tmp_path, fault, line, words):
    write(tmp_path, {"site-packages/library.py": "import os\nif 'FAULTS' in os.environ:\n    import faults\n"})
    assert verify("--record", "trace", "main.py", program=TRAINER, on=None, PORTER_BACKEND="cpu").status == 0
    done = verify("--against", "trace", "main.py", FAULTS=fault)
    assert (done.status, done.places) == (1, [("divergence", line)])
    assert f"in step 1, {words}" in done.found[0]["message"]


def test_the_gradient_of_paddles_unitriangular_solve(verify, tmp_path):
    pytest.importorskip("paddle")
    fault = """import os, torch
if "FAULTS" in os.environ:
    import paddle
    def solve(A, B, *, upper, unitriangular):
        return paddle.linalg.triangular_solve(A, B, upper, unitriangular=unitriangular)
    torch.linalg.solve_triangular = solve
"""
    write(tmp_path, {"site-packages/library.py": fault})
    program = """
        import torch, library
        weight = torch.nn.Parameter(torch.randn(6, 6) / 4)
        solved = torch.linalg.solve_triangular(weight * 2, torch.randn(6, 3), upper=False, unitriangular=True)
        solved.square().mean().backward()
    """
    assert verify("--record", "trace", "main.py", program=program, on=None).status == 0
    assert verify("--target", "paddle", "--against", "trace", "main.py", on=None).status == 0
    done = verify("--target", "paddle", "--against", "trace", "main.py", on=None, FAULTS="")
    assert done.places == [("divergence", 3)]
    assert "the gradient of an argument of `torch.linalg.solve_triangular(" in done.found[0]["message"]


@pytest.mark.parametrize(("sample", "target"), [("gpt", "portable"), ("cnn", "paddle")])
def test_a_recording_from_an_h100_is_accepted(verify, tmp_path, sample, target):
    """These also hold version 1 of the format."""
    pytest.importorskip("paddle" if target == "paddle" else "torch")
    shutil.copy(ROOT / "samples" / sample / "train.py", tmp_path)
    done = verify("--target", target, "--against", STORED / f"{sample}.trace", "train.py", on=None)
    assert (done.status, done.found) == (0, [])
    assert set(done.seen["values"]) == {"agree", "diverge", "lost", "unmatched", "unreached"}
    assert done.seen["values"]["agree"] > 0.95 * sum(done.seen["values"].values())


def test_weights_that_came_apart_are_named_and_no_code_of_the_programs_is_called(verify):
    program = """
        import os, torch
        class Lazy(dict):
            def items(self):
                os._exit(9)
        model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
        if os.environ["TIED"]:
            model[1].weight = model[0].weight
        torch.optim.SGD(model.parameters())
        Lazy(x=torch.ones(2) * 2)
    """
    assert verify("--record", "trace", "main.py", program=program, on=None, TIED="1").status == 0
    done = verify("--against", "trace", "main.py", on=None, TIED="")
    assert done.places == [("divergence", 8)]
    assert "has 4 tensors, and the recording 3" in done.found[0]["message"]


def test_tracing_leaves_the_program_whole_and_raises_no_false_alarm(verify):
    program = """
        import os, pickle, torch, weakref

        class Store:
            def empty(self):
                return torch.ones(2)
        drained = Store().empty()
        assert drained.all()

        teacher = torch.nn.Linear(2, 2)
        held = weakref.ref(teacher)
        del teacher
        assert held() is None

        def njit(function):
            assert function.__code__.co_names == ("abs",)
        @njit
        def compiled(x):
            return abs(x) + 1

        x = torch.rand(64, device="cuda") + 1
        order = torch.randperm((x > 0).sum())
        assert order.device.type == "cpu"
        assert pickle.loads(pickle.dumps(torch.randn)) is torch.randn
        gamma = torch.distributions.Gamma(x.requires_grad_(), 1).rsample()
        gamma.sum().backward()

        layer = torch.nn.Linear(64, 2).cuda()
        if x.device.type != "cpu":
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                layer(x)
                calls = graph._recorder.calls
                assert "_to_copy" not in [call[0]._opname for call in calls]

        y = torch.linspace(0, 1, 4097).cuda() * float(os.environ["SCALE"])
        is_high = y > 0.5
        z = torch.ones(4097).cuda()
        z[is_high] = 0
    """
    done = verify("--record", "trace", "main.py", program=program, SCALE="1.0000002")
    assert done.status == 0, done.said
    assert "captured in a graph" in {each["reason"] for each in done.seen["unchecked"]}
    done = verify("--against", "trace", "main.py", on=None, PORTER_BACKEND="cpu", SCALE="1")
    assert (done.status, done.found) == (0, []), done.said


def test_what_is_missing_or_has_broken_is_not_sound(verify):
    program = """
        import os, sys, torch
        fault = os.environ["FAULT"]
        first, second = (torch.nn.Parameter(torch.ones(size)) for size in (3, 4))
        optimizer = torch.optim.SGD([first, second], lr=0.1)
        for step in range(17):
            if fault == "end" and step == 1:
                sys.exit()
            rate = float("nan") if fault == "nan" and step == 8 else 0.1
            optimizer.param_groups[0]["lr"] = rate
            optimizer.zero_grad()
            torch.autograd.backward(first.sin().sum() + second.sum(), inputs=[first, second][: 2 - (fault == "cut")])
            optimizer.step()
            if fault == "cut":
                break
    """
    options = {"on": None, "PORTER_BACKEND": "cpu"}
    assert verify("--record", "trace", "main.py", program=program, FAULT="", **options).status == 0
    cut, nan, end = (verify("--against", "trace", "main.py", FAULT=each, **options) for each in ("cut", "nan", "end"))
    assert "in step 1, a parameter of shape [4] has no gradient" in cut.found[0]["message"]
    assert nan.found[0]["message"].startswith("in step 17, ")
    assert "has NaN" in nan.found[0]["message"]
    assert "a step that is not recorded" in nan.found[0]["remedy"]
    assert (end.status, "this run ended earlier" in end.said) == (2, True)


def test_a_changed_source_is_refused(verify, tmp_path):
    (tmp_path / "train.py").write_text("print('ran')\n")
    done = verify("--against", STORED / "gpt.trace", "train.py", on=None)
    assert (done.status, "ran" in done.said.split()) == (2, False)
    assert "train.py has changed since" in done.said


def edited(**fields):
    return lambda data: gzip.compress(json.dumps(json.loads(gzip.decompress(data)) | fields).encode())


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda data: data[:-9], "is damaged"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "is damaged"),
        (lambda data: data.replace(b"\n", b"\r\n"), "is damaged"),
        (lambda data: b"", "is not a recording"),
        (lambda data: b"\x80\x04K\x01.", "is not a recording"),
        (edited(version=2), "has version 2, and this Porter reads 1"),
        (edited(processes={"main": {"key": [[1], 0, 1, 1, 0, 0, "AAAA"]}}), "is damaged"),
    ],
)
def test_a_damaged_recording_is_refused(tmp_path, change, said):
    (tmp_path / "trace").write_bytes(change((STORED / "gpt.trace").read_bytes()))
    with pytest.raises(UsageError, match=said):
        recording.load(str(tmp_path / "trace"))


def test_a_gradient_that_is_wrongly_tiny_is_named_at_its_call(verify):
    program = """
        import os, torch
        weight = torch.nn.Parameter(torch.randn(6, 6))
        x = weight * 2
        y = x.sin()
        y.grad_fn.register_hook(lambda grads, _: (grads[0] * float(os.environ["BY"]),))
        y.square().mean().backward()
    """
    assert verify("--record", "trace", "main.py", program=program, on=None, BY="1").status == 0
    assert verify("--against", "trace", "main.py", on=None, BY="1e-9").places == [("divergence", 4)]


def test_traced_tensors_can_be_swapped(verify):
    program = """
        import torch

        torch.__future__.set_swap_module_params_on_conversion(True)
        model = torch.nn.Linear(2, 2)
        with torch.no_grad():
            model(torch.ones(2))
        a, b = torch.ones(2) * 2, torch.ones(2) * 3
        torch.utils.swap_tensors(a, b)
        assert a.sum() == 6
        model.double()(a.double()).sum().backward()
    """
    done = verify("--record", "trace", "main.py", program=program, on=None, PORTER_BACKEND="cpu")
    assert done.status == 0, done.said
