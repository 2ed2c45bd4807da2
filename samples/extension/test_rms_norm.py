"""Run after `python setup.py build_ext --inplace`."""

import pytest
import torch
from torch.utils.cpp_extension import load_inline

# isort: split
import rms_norm_cuda

FILL = r"""
#include <cuda_runtime.h>

__global__ void fill(int* value) { *value = ANSWER; }

extern "C" int answer() {
  int* on_card;
  int result = -1;
  if (cudaMalloc(&on_card, sizeof(int)) != cudaSuccess) return result;
  fill<<<1, 1>>>(on_card);
  cudaMemcpy(&result, on_card, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(on_card);
  return result;
}
"""


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(0, 8), (1, 1), (3, 255), (64, 4097)])
def test_matches_torch(shape, dtype):
    x = torch.randn(shape, device="cuda", dtype=dtype)
    weight = torch.randn(shape[1], device="cuda", dtype=dtype)
    expected = torch.nn.functional.rms_norm(x.float(), shape[1:], weight.float(), 1e-5).to(dtype)
    torch.testing.assert_close(rms_norm_cuda.rms_norm(x, weight, 1e-5), expected)


def test_runs_on_the_current_stream():
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        result = rms_norm_cuda.rms_norm(torch.full((2, 512), 3.0).cuda(), torch.ones(512).cuda(), 0.0)
    stream.synchronize()
    torch.testing.assert_close(result.cpu(), torch.ones(2, 512))


def test_rejects_the_cpu():
    with pytest.raises(RuntimeError, match="on the GPU"):
        rms_norm_cuda.rms_norm(torch.ones(1, 1), torch.ones(1), 0.0)


def test_inline_kernel(tmp_path):
    import ctypes

    load_inline(
        "fill",
        cpp_sources="",
        cuda_sources=FILL,
        extra_cuda_cflags=["--use_fast_math", "-DANSWER=42"],
        build_directory=str(tmp_path),
        is_python_module=False,
        no_implicit_headers=True,
    )
    assert ctypes.CDLL(str(tmp_path / "fill.so")).answer() == 42
