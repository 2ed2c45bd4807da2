"""An autotuned Triton kernel for GELU, checked against torch's."""

import torch
import triton
import triton.language as tl
from triton.language.extra.cuda.libdevice import tanh


@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024, 4096)], key=["count"])
@triton.jit
def gelu_kernel(source, target, count, BLOCK: tl.constexpr):
    for start in range(tl.program_id(0) * BLOCK, count, tl.num_programs(0) * BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        x = tl.load(source + offsets, mask=offsets < count)
        inner = 0.7978845608 * tl.extra.cuda.libdevice.fma(0.044715 * x * x, x, x)
        tl.store(target + offsets, 0.5 * x * (1 + tanh(inner)), mask=offsets < count)


def gelu(x):
    assert x.is_cuda, "the kernel needs a tensor on the GPU"
    result = torch.empty_like(x)
    cores = torch.cuda.get_device_properties(x.device).multi_processor_count
    with torch.cuda.device(x.device):
        gelu_kernel[(cores,)](x, result, x.numel())
    return result


def main():
    x = torch.linspace(-4, 4, 100_003, device="cuda")
    y = gelu(x)
    torch.cuda.synchronize()
    print(f"sum {y.double().sum().item():.6f}")
    print("matches torch:", torch.allclose(y, torch.nn.functional.gelu(x, approximate="tanh"), atol=1e-5))
    print("configurations timed:", len(gelu_kernel.configs_timings))


if __name__ == "__main__":
    main()
