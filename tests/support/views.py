"""Tensor views for property tests, and comparison by bits."""

from math import prod
from typing import NamedTuple

import torch
from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


class View(NamedTuple):
    """A view into a flat buffer, with room before and after it."""

    shape: tuple
    strides: tuple
    offset: int

    @property
    def room(self):
        return self.offset + sum(max(n - 1, 0) * step for n, step in zip(self.shape, self.strides, strict=True)) + 9

    def of(self, buffer):
        return buffer.as_strided(self.shape, self.strides, self.offset)


@st.composite
def views(draw, overlap=False):
    """Permuted, stepped and padded views of up to six dimensions. With `overlap`, expanded and sliding ones too."""
    shape = draw(st.lists(st.sampled_from([2, 3, 1, 2, 5, 1, 2, 3, 16]), max_size=6))
    while prod(shape) > 200:
        shape.remove(max(shape))
    special = draw(st.sampled_from([None, None, None, 0, 64, 257, 4096, 40001]))
    if special is not None and prod(shape) * special < 200_000:
        shape.insert(draw(st.integers(0, len(shape))), special)
    strides, step = [0] * len(shape), 1
    for dim in draw(st.permutations(range(len(shape)))):
        strides[dim] = step * draw(st.sampled_from([1, 1, 1, 2] if step < 50_000 else [1]))
        step = strides[dim] * (max(shape[dim], 1) + draw(st.sampled_from([0, 0, 1])))
        if overlap:
            strides[dim] = draw(st.sampled_from([strides[dim]] * 4 + [0, 1]))
    return View(tuple(shape), tuple(strides), draw(st.sampled_from([0, 1, 16])))


def noise(count, dtype, device):
    """Random bits, which as floats hold every class of number."""
    generator = torch.Generator().manual_seed(count)
    top = 2 if dtype == torch.bool else 256
    return torch.randint(top, (count * dtype.itemsize,), dtype=torch.uint8, generator=generator).to(device).view(dtype)


def bits(tensor):
    return tensor.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format).view(torch.uint8)


def assert_same(actual, expected):
    """Equal in every bit and every attribute."""
    for name in ("shape", "dtype", "device", "layout", "requires_grad", "is_leaf"):
        assert getattr(actual, name) == getattr(expected, name), name
    assert actual.stride() == expected.stride()
    assert torch.equal(bits(actual), bits(expected))
