"""The Triton source.

Every program takes its pointers, the scalars that change from call to call, `Layout.arguments`, and constants. It
strides over the blocks by the size of its grid, so one binary serves a flat grid and a capped one. Whole blocks go
unmasked, since a mask stops 16-byte accesses unless the length is a multiple of 16. The loops are `while` loops, as
the interpreter of Triton 3.6 cannot run `range` over a tensor with a current NumPy.
"""

# mypy: disallow-untyped-defs=false, disallow-incomplete-defs=false
# Triton reads an annotation as the type to compile for, so only the constants have one.

import triton
import triton.language as tl


@triton.jit
def _indices(block, WIDE: tl.constexpr, BLOCK: tl.constexpr):
    if WIDE:
        block = block.to(tl.int64)
    return block * BLOCK + tl.arange(0, BLOCK)


@triton.jit
def _offsets(index, size0, size1, size2, stride0, stride1, stride2, stride3, RANK: tl.constexpr):
    offset = 0
    stride = stride0
    if RANK > 1:
        offset, index, stride = offset + index % size0 * stride, index // size0, stride1
    if RANK > 2:
        offset, index, stride = offset + index % size1 * stride, index // size1, stride2
    if RANK > 3:
        offset, index, stride = offset + index % size2 * stride, index // size2, stride3
    return offset + index * stride


@triton.jit(do_not_specialize=["word0", "word1", "word2", "word3"])
def fill(
    target,
    word0, word1, word2, word3,
    total, size0, size1, size2, stride0, stride1, stride2, stride3,
    WORDS: tl.constexpr, RANK: tl.constexpr, WIDE: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Repeat the first `WORDS` words. Writing bits makes every dtype exact, with no 64-bit type."""
    lane = tl.arange(0, BLOCK) % WORDS
    words = tl.where(lane < 2, tl.where(lane == 0, word0, word1), tl.where(lane == 2, word2, word3))
    words = words.to(target.dtype.element_ty)
    block = tl.program_id(0)
    while block <= (total - 1) // BLOCK:
        index = _indices(block, WIDE, BLOCK)
        places = target + _offsets(index, size0, size1, size2, stride0, stride1, stride2, stride3, RANK)
        if block < total // BLOCK:
            tl.store(places, words)
        else:
            tl.store(places, words, mask=index < total)
        block += tl.num_programs(0)


@triton.jit
def _log(value, trial):
    if value.dtype == tl.float64:
        result = tl.log(value)
    else:
        if value.dtype == tl.bfloat16:
            # The interpreter's own conversion garbles subnormal numbers.
            single = (value.to(tl.int16, bitcast=True).to(tl.int32) << 16).to(tl.float32, bitcast=True)
        else:
            single = value.to(tl.float32)
        # Triton's float32 logarithm takes a subnormal number for zero, so scale those by 2 ** 24.
        tiny = tl.abs(single) < 1.1754943508222875e-38
        result = tl.log(single * tl.where(tiny, 16777216.0, 1.0)) - tl.where(tiny, 16.635532333438686, 0.0)
    return tl.where(trial != 0, value, result.to(value.dtype))


@triton.jit(do_not_specialize=["trial"])
def log_(
    target,
    trial,
    total, size0, size1, size2, stride0, stride1, stride2, stride3,
    RANK: tl.constexpr, WIDE: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """The logarithm in place. A trial does the same work but writes the input back, so tuning needs no copy."""
    block = tl.program_id(0)
    while block <= (total - 1) // BLOCK:
        index = _indices(block, WIDE, BLOCK)
        places = target + _offsets(index, size0, size1, size2, stride0, stride1, stride2, stride3, RANK)
        if block < total // BLOCK:
            tl.store(places, _log(tl.load(places), trial))
        else:
            inside = index < total
            tl.store(places, _log(tl.load(places, mask=inside, other=1), trial), mask=inside)
        block += tl.num_programs(0)


@triton.jit
def isfinite(
    source, result,
    total, size0, size1, size2, stride0, stride1, stride2, stride3,
    TOP: tl.constexpr, EXPONENT: tl.constexpr, RANK: tl.constexpr, WIDE: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    """Whether word `TOP` of each element has a clear bit under `EXPONENT`. The result is dense."""
    block = tl.program_id(0)
    while block <= (total - 1) // BLOCK:
        index = _indices(block, WIDE, BLOCK)
        places = source + TOP + _offsets(index, size0, size1, size2, stride0, stride1, stride2, stride3, RANK)
        if block < total // BLOCK:
            tl.store(result + index, (tl.load(places) & EXPONENT) != EXPONENT)
        else:
            inside = index < total
            tl.store(result + index, (tl.load(places, mask=inside, other=0) & EXPONENT) != EXPONENT, mask=inside)
        block += tl.num_programs(0)
