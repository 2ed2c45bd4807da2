"""`log_` and `isfinite` against torch's."""

from math import inf, nan

import pytest
import torch
from hypothesis import given

from tests.support.views import bits, noise, seeded, views

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]

# The interpreter computes with NumPy, which warns of log(0) and log(-1).
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_is_log(actual, source):
    expected = source.cpu().double().log().to(source.dtype)
    torch.testing.assert_close(actual.cpu(), expected, rtol=2 * torch.finfo(source.dtype).eps, atol=0, equal_nan=True)


def edge_cases(dtype, device):
    info = torch.finfo(dtype)
    subnormals = [info.tiny / 2, info.tiny * info.eps, -info.tiny / 2]
    values = [0.0, -0.0, 1.0, -1.0, inf, -inf, nan, info.max, info.min, info.tiny, 1 + info.eps, *subnormals]
    return torch.tensor(values, dtype=dtype, device=device)


@pytest.mark.parametrize("dtype", FLOATS)
@seeded
@given(view=views())
def test_log_changes_the_view_and_nothing_else(prt, device, view, dtype):
    buffer = noise(view.room, dtype, device)
    before, target = buffer.clone(), view.of(buffer)
    prt.launches.clear()
    assert prt.log_(target) is target
    assert bool(prt.launches) == bool(target.numel())
    assert_is_log(target, view.of(before))
    view.of(before).copy_(target)
    assert torch.equal(bits(buffer), bits(before))


@pytest.mark.parametrize("dtype", FLOATS)
@seeded
@given(view=views(overlap=True))
def test_isfinite_is_torchs(prt, device, view, dtype):
    buffer = noise(view.room, dtype, device)
    buffer[::3], buffer[::7] = inf, nan
    source = view.of(buffer)
    prt.launches.clear()
    result = prt.isfinite(source)
    assert (result.dtype, result.shape, result.device) == (torch.bool, source.shape, source.device)
    assert torch.equal(bits(result), bits(torch.isfinite(source)))
    assert bool(prt.launches) == bool(source.numel())


@pytest.mark.parametrize("dtype", FLOATS)
def test_zeros_infinities_and_subnormals(prt, device, launches, dtype):
    values = edge_cases(dtype, device)
    assert prt.isfinite(values).tolist() == torch.isfinite(values).tolist()
    assert_is_log(prt.log_(values.clone()), values)
    assert len(launches) == 2


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_tuning_trial_of_log_changes_nothing(prt, device, launches, dtype):
    values = noise(20000, dtype, device)
    before = values.clone()
    prt.kernels.plans.run(prt.kernels.jobs.log_, (values,), (1,), (1,))
    assert launches
    assert torch.equal(bits(values), bits(before))


def test_other_types_go_to_torch(prt, device, launches):
    assert prt.isfinite(torch.tensor([complex(3e38, 3e38), complex(0, inf)], device=device)).tolist() == [True, False]
    assert prt.isfinite(torch.arange(2, device=device)).tolist() == [True, True]
    assert prt.log_(torch.tensor([1 + 0j], device=device)).tolist() == [0j]
    with pytest.raises(RuntimeError, match="can't be cast"):
        prt.log_(torch.arange(2, device=device))
    with pytest.raises(TypeError, match="must be Tensor"):
        prt.isfinite(1.0)
    assert not launches


def test_a_tensor_with_no_memory_goes_to_torch(prt, device, launches):
    zeros = torch._efficientzerotensor(3, device=device)
    assert prt.isfinite(zeros).tolist() == [True] * 3
    with pytest.raises(RuntimeError, match="immutable"):
        prt.ops.fill_(zeros, 1)
    assert not launches


def test_a_stack_without_float64_still_tests_it_by_bits(load, device):
    prt = load(["float64", "int64"])
    values = torch.tensor([1.0, inf, 1e300], dtype=torch.float64, device=device)
    assert prt.isfinite(values).tolist() == [True, False, True]
    assert_is_log(prt.log_(values.clone()), values)
    assert [(job.program, job.pointers[0]) for job in prt.launches] == [("isfinite", torch.int32)]


def test_a_view_of_many_dimensions_is_split(prt, device, launches):
    whole = torch.rand([3] * 6, device=device) + 0.5
    whole[1, 0] = inf
    before, corner = whole.clone(), (slice(2),) * 6
    assert torch.equal(prt.isfinite(whole[corner].mT), torch.isfinite(whole[corner].mT))
    assert_is_log(prt.log_(whole[corner]), before[corner])
    before[corner] = 5
    prt.ops.fill_(whole[corner], 5)
    assert torch.equal(whole, before)
    assert [len(job.layout.loops) for job in launches] == [4] * 12
