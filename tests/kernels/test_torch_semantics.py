"""Autograd, version counters, overlap, tracers and compilers see the kernels as they see torch's operators."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

IN_PLACE = {
    "zero_": lambda prt, x: prt.ops.zero_(x),
    "fill_": lambda prt, x: prt.ops.fill_(x, 3),
    "log_": lambda prt, x: prt.log_(x),
}


@pytest.fixture(params=IN_PLACE)
def change(request, prt):
    return lambda x: IN_PLACE[request.param](prt, x)


def test_backward_notices_that_a_saved_tensor_changed(change, device, launches):
    weight, saved = torch.ones(4, device=device, requires_grad=True), torch.ones(4, device=device)
    loss = (weight * saved).sum()
    change(saved[1:])
    assert launches
    assert saved._version == 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_leaf_can_change_only_without_grad(change, device, launches):
    weight = torch.nn.Parameter(torch.ones(4, device=device))
    with pytest.raises(RuntimeError, match="leaf Variable"):
        change(weight)
    assert weight.tolist() == [1] * 4
    with torch.no_grad():
        change(weight)
    assert len(launches) == 1
    assert weight[0] != 1


def test_gradients_flow(prt, device):
    source = torch.tensor([2.0, 4, 8], dtype=torch.float64, device=device, requires_grad=True)
    value = source * 1
    prt.log_(value)
    prt.ops.zero_(value[:1])
    value.sum().backward()
    assert source.grad.tolist() == [0, 0.25, 0.125]
    assert not prt.isfinite(value).requires_grad


def test_forward_gradients_and_vmap(prt, device):
    source = torch.tensor([2.0, 4], device=device)
    with forward_ad.dual_level():
        dual = prt.log_(forward_ad.make_dual(source.clone(), torch.ones_like(source)))
        assert forward_ad.unpack_dual(dual).tangent.tolist() == [0.5, 0.25]
    assert torch.vmap(lambda x: prt.ops.ones_like(x) + prt.isfinite(x))(source).tolist() == [2, 2]


def test_inference_tensors_change_only_in_inference_mode(change, device, launches):
    with torch.inference_mode():
        tensor = change(torch.full((2,), 9.0, device=device))
    assert len(launches) == 1
    with pytest.raises(RuntimeError, match="outside InferenceMode"):
        change(tensor)


def test_log_leaves_overlapping_views_to_torch(prt, device, launches):
    with pytest.raises(RuntimeError, match="more than one element"):
        prt.log_(torch.ones(3, device=device).expand(2, 3))
    prt.log_(torch.full((5,), 1e9, device=device).unfold(0, 2, 1))
    assert not launches


def every_helper(prt):
    def function(x):
        y = x + prt.ops.ones(x.size(0), 3, device=x.device) + prt.ops.full_like(x, 0.5)
        prt.log_(y)
        prt.ops.fill_(y[:, 1], float("-inf"))
        prt.ops.zero_(y[0])
        rest = prt.ops.zeros_like(x) + prt.ops.full([3], 2, device=x.device) + prt.ops.new_ones(x, [3])
        return y + rest * prt.isfinite(y)

    return function


def expected(x):
    y = (x + 1.5).log()
    y[:, 1] = float("-inf")
    y[0] = 0
    return y + 3 * y.isfinite()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("record", [lambda f, x: torch.jit.script(f), torch.jit.trace, lambda f, x: make_fx(f)(x)])
def test_recorders_get_the_native_operators(prt, device, record):
    recorded = record(every_helper(prt), torch.rand(2, 3, device=device))
    x = torch.rand(2, 3, device=device)
    torch.testing.assert_close(recorded(x), expected(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_runs_the_kernels_in_one_graph(prt, device, launches, dynamic):
    torch.compiler.reset()
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(every_helper(prt), fullgraph=True, backend=backend, dynamic=dynamic)
    x = torch.rand(4, 3, device=device)
    torch.testing.assert_close(compiled(x), expected(x))
    assert sorted(job.program for job in launches) == ["fill"] * 7 + ["isfinite", "log_"]


def test_torch_compile_keeps_gradients(prt, device):
    torch.compiler.reset()
    x = torch.rand(4, 3, device=device, requires_grad=True)
    compiled = torch.compile(every_helper(prt), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(torch.autograd.grad(f(x).sum(), x) for f in (compiled, expected)))
