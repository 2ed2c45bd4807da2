"""The fills against torch's, bit for bit."""

from math import inf, nan

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.views import assert_same, bits, noise, seeded, views

FLOATS = [0, 1, True, -0.0, 0.0, 0.1, -2.5, inf, nan, -nan, 1e-40, np.float32(0.3), np.int64(7)]
VALUES = {
    torch.bool: [False, True, 2, 0.5, -0.0],
    torch.uint8: [0, 1, 255, 3.9],
    torch.int8: [0, -128, 127],
    torch.int16: [0, 1, -32768],
    torch.uint16: [0, 65535],
    torch.int32: [0, 1, -(2**31), 2**24 + 1],
    torch.int64: [0, 1, -1, 2**53 + 1, 2**31, -(2**63), 2**63 - 1],
    torch.uint64: [0, 2**64 - 1],
    torch.float8_e4m3fn: [0, -0.0, 0.3],
    torch.float16: FLOATS,
    torch.bfloat16: FLOATS,
    torch.float32: FLOATS,
    torch.float64: [*FLOATS, 1e300, 5e-324],
    torch.complex64: [0, 1, 0.1 - 2j, complex(0.0, -0.0), complex(-0.0, 0.0)],
    torch.complex128: [0, 1, 0.1 - 1e300j, complex(nan, inf)],
}
CASES = [(dtype, value) for dtype, values in VALUES.items() for value in values]


@pytest.mark.parametrize("width", [1, 2, 4, 8, 16])
@seeded
@given(view=views(overlap=True), data=st.data())
def test_fill_writes_the_view_and_nothing_else(prt, device, width, view, data):
    dtype, value = data.draw(st.sampled_from([case for case in CASES if case[0].itemsize == width]))
    buffer = noise(view.room, dtype, device)
    expected = buffer.cpu().clone()
    view.of(expected).fill_(value)
    target = view.of(buffer)
    prt.launches.clear()
    assert prt.ops.fill_(target, value) is target
    assert torch.equal(bits(buffer), bits(expected))
    assert bool(prt.launches) == bool(target.numel())


def test_every_value_of_every_type_is_exact(prt, device, launches):
    for dtype, value in CASES:
        options = {"dtype": dtype, "device": device}
        assert_same(prt.ops.full((5,), value, **options), torch.full((5,), value, **options))
    assert len(launches) == len(CASES)
    assert {job.pointers[0] for job in launches} == {torch.int8, torch.int16, torch.int32}


@pytest.mark.parametrize(
    ("dtype", "value"), [(torch.int8, 300), (torch.int32, nan), (torch.float32, 1e300), (torch.float32, 1j)]
)
def test_a_value_that_does_not_fit_raises_as_in_torch(prt, device, dtype, value):
    tensor = torch.ones(3, dtype=dtype, device=device)
    with pytest.raises(RuntimeError) as native:
        tensor.fill_(value)
    with pytest.raises(RuntimeError) as ours:
        prt.ops.fill_(tensor, value)
    assert str(ours.value) == str(native.value)
    assert tensor.tolist() == [1, 1, 1]


def channels_last(device):
    return torch.rand(2, 3, 4, 5, device=device).to(memory_format=torch.channels_last)


FACTORIES = [
    lambda t, d: t.zeros(2, 3, device=d),
    lambda t, d: t.zeros((), device=d),
    lambda t, d: t.zeros(size=[4], dtype=int, layout=torch.strided, device=d, pin_memory=False),
    lambda t, d: t.zeros(2, device=d, requires_grad=True, out=None),
    lambda t, d: t.ones(torch.Size([2, 1, 3]), dtype=torch.bool, device=d),
    lambda t, d: t.ones(2, 3, out=torch.empty(0, dtype=torch.int16, device=d)),
    lambda t, d: t.ones(2, 3, out=torch.empty(3, 2, device=d).T),
    lambda t, d: t.full((2,), True, device=d),
    lambda t, d: t.full((2,), 7, device=d, dtype=None),
    lambda t, d: t.full((2,), np.int32(7), device=d),
    lambda t, d: t.full(size=(2,), fill_value=0.1, device=d),
    lambda t, d: t.full([2], 1j, device=d),
    lambda t, d: t.full([2], 7, out=torch.empty(2, dtype=torch.float16, device=d)),
    lambda t, d: t.zeros_like(channels_last(d)),
    lambda t, d: t.zeros_like(input=channels_last(d), memory_format=torch.contiguous_format),
    lambda t, d: t.zeros_like(torch.rand(2), device=d, dtype=torch.int64),
    lambda t, d: t.ones_like(channels_last(d)[:, ::2].requires_grad_()),
    lambda t, d: t.ones_like(torch.rand(3, device=d).expand(2, 3), requires_grad=True),
    lambda t, d: t.ones_like(torch.rand(2, dtype=torch.complex64, device=d).conj()),
    lambda t, d: t.full_like(torch.arange(3, device=d), 2.7),
    lambda t, d: t.full_like(torch.nn.Parameter(torch.rand(3, device=d)), fill_value=-0.0),
]


@pytest.mark.parametrize("make", FACTORIES)
@pytest.mark.parametrize("default", [torch.float32, torch.float64])
def test_keywords_and_defaults_are_torchs(prt, device, launches, make, default):
    torch.set_default_dtype(default)
    try:
        assert_same(make(prt.ops, device), make(torch, device))
    finally:
        torch.set_default_dtype(torch.float32)
    assert len(launches) == 1


def test_new_tensors_follow_their_receiver(prt, device, launches):
    like = torch.rand(2, device=device).half()
    assert_same(prt.ops.new_zeros(like, 2, 3), like.new_zeros(2, 3))
    assert_same(prt.ops.new_ones(like, size=(2,), dtype=torch.int8), like.new_ones(size=(2,), dtype=torch.int8))
    assert_same(prt.ops.new_full(like, (2,), 7, requires_grad=True), like.new_full((2,), 7, requires_grad=True))
    assert len(launches) == 3


def test_the_default_device_holds(prt, device, launches):
    with torch.device("meta"):
        assert prt.ops.zeros(2).is_meta
        assert not launches
        assert prt.ops.full((2,), 0.625, device=device).tolist() == [0.625, 0.625]
    with torch.device(device):
        assert prt.ops.ones(2).device.type == device
    assert len(launches) == 2


def test_packed_types_can_be_zeroed(prt, device):
    tensor = noise(8, torch.uint8, device)
    prt.ops.zero_(tensor.view(torch.bits8))
    assert not tensor.any()


class Marked(torch.Tensor):
    pass


def test_what_is_not_plain_memory_goes_to_torch(prt, device, launches):
    sparse = torch.eye(2, device=device).to_sparse()
    assert prt.ops.zeros(2, layout=torch.sparse_coo, device=device).is_sparse
    assert prt.ops.zeros_like(sparse).is_sparse
    assert prt.ops.zeros_like(torch.eye(2, device=device), layout=torch.sparse_coo).is_sparse
    assert prt.ops.zero_(sparse)._nnz() == 0
    assert type(prt.ops.ones_like(torch.rand(2, device=device).as_subclass(Marked))) is Marked
    assert prt.ops.fill_(torch.zeros(2, dtype=torch.complex64, device=device).conj(), 1j).tolist() == [1j, 1j]
    assert prt.ops.fill_(torch.zeros(2, dtype=torch.complex64, device=device).conj().imag, 3).tolist() == [3, 3]
    assert prt.ops.fill_(torch.zeros(2, device=device), torch.tensor(4)).tolist() == [4, 4]
    assert prt.ops.full((2,), torch.tensor(4), device=device).dtype == torch.int64
    assert not launches


def test_other_objects_get_their_own_methods(prt, launches):
    class Own:
        def __getattr__(self, name):
            return lambda *args, **options: (name, args, options)

    own = Own()
    assert prt.ops.zero_(own) == ("zero_", (), {})
    assert prt.ops.fill_(own, 2) == ("fill_", (2,), {})
    assert prt.ops.new_zeros(own, 2, input=3) == ("new_zeros", (2,), {"input": 3})
    assert prt.log_(own) == ("log_", (), {})
    assert prt.isfinite(own) == ("isfinite", (), {})
    assert not launches


@pytest.mark.parametrize("lacks", [(), ("int64",)])
def test_offsets_past_2_to_the_31(load, device, lacks):
    prt = load(lacks)
    # Only the pages that are touched take memory.
    buffer = torch.empty(2**32 + 64, dtype=torch.uint8, device=device)
    rows = buffer.as_strided((5, 64), (2**30, 1))
    rows.fill_(1)
    prt.ops.fill_(rows[:, 8:40], 7)
    assert rows.tolist() == [[1] * 8 + [7] * 32 + [1] * 24] * 5
    prt.ops.zero_(rows[::2, 0])
    assert rows[:, 0].tolist() == [0, 1, 0, 1, 0]
    reaches = [job.layout.reach for job in prt.launches]
    assert max(reaches) < 2**31 if lacks else reaches == [2**32 + 32, 2**32 + 1]
