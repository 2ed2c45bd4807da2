"""Triton's real compiler takes the kernels, for cards that need not be present."""

import re

import pytest
import torch

from tests.support.runtime_copy import load_runtime

triton = pytest.importorskip("triton", minversion="3.3")

TYPES = {torch.int8: "i8", torch.int16: "i16", torch.int32: "i32", torch.bfloat16: "bf16", torch.float64: "fp64"}
NVIDIA, AMD = ("cuda", 90, 32), ("hip", "gfx942", 64)


@pytest.fixture(scope="module")
def kernels():
    with load_runtime(PORTER_BACKEND="cpu", TRITON_INTERPRET="0") as runtime:
        __import__(f"{runtime.__name__}.kernels.launch")
    return runtime.kernels


def compile_for(target, kernels, job):
    """The stages of compiling `job`, specialized as a launch on aligned tensors would be."""
    program = getattr(kernels.programs, job.program)
    fixed = kernels.launch._arguments(job, kernels.tuning.candidates(job)[0])
    scalars = [-1] * (len(program.params) - len(job.pointers) - len(fixed))
    signature, constants, hints = {}, {}, {}
    for place, (parameter, value) in enumerate(zip(program.params, [*job.pointers, *scalars, *fixed], strict=True)):
        if parameter.is_constexpr or value == 1:
            signature[parameter.name], constants[parameter.name] = "constexpr", value
            continue
        signature[parameter.name] = f"*{TYPES[value]}" if value in TYPES else "i32" if value < 2**31 else "i64"
        if value in TYPES or value % 16 == 0:
            hints[place,] = [["tt.divisibility", 16]]
    source = triton.compiler.ASTSource(program, signature, constants, hints)
    return triton.compile(source, target=triton.backends.compiler.GPUTarget(*target)).asm


def meta(*size, dtype=torch.float32):
    return torch.empty(size, dtype=dtype, device="meta")


JOBS = {
    "odd length": lambda jobs: jobs.fill(meta(2**20 + 1, dtype=torch.bool)),
    "sliced complex": lambda jobs: jobs.fill(meta(512, 512, dtype=torch.complex128)[:, :256]),
    "wide": lambda jobs: jobs.fill(meta(2**32)),
    "float64 log": lambda jobs: jobs.log_(meta(2**20, dtype=torch.float64)),
    "bfloat16 log": lambda jobs: jobs.log_(meta(2**20, dtype=torch.bfloat16)),
    "isfinite": lambda jobs: jobs.isfinite(meta(2**20), meta(2**20)),
}


@pytest.mark.parametrize("name", JOBS)
def test_whole_blocks_move_16_bytes_at_a_time(kernels, name):
    job = JOBS[name](kernels.jobs)
    assert re.search(r"(st|ld)\.global\.(v4\.b32|v2\.b64)", compile_for(NVIDIA, kernels, job)["ptx"])
    assert re.search(r"_(store|load)_dwordx4", compile_for(AMD, kernels, job)["amdgcn"])


def test_64_bit_elements_need_no_64_bit_type(kernels):
    doubles = meta(9, 9, 9, dtype=torch.float64)[:5, :5, :5]
    for job in (kernels.jobs.fill(doubles), kernels.jobs.isfinite(doubles, meta(5, 5, 5))):
        assert not re.search(r"[if]64\b", compile_for(NVIDIA, kernels, job)["ttir"])
    assert re.search(r"[if]64\b", compile_for(NVIDIA, kernels, JOBS["wide"](kernels.jobs))["ttir"])
