"""Two custom operators that have kernels for the GPU only, one through each of torch's registration APIs."""

import torch

library = torch.library.Library("sample", "FRAGMENT")
library.define("rms_norm(Tensor x, float eps) -> Tensor")


def rms_norm(x, eps):
    return x * torch.rsqrt(x.square().mean(dim=-1, keepdim=True) + eps)


library.impl("rms_norm", rms_norm, "CUDA")


@torch.library.custom_op("sample::squared_relu", mutates_args=(), device_types="cuda")
def squared_relu(x: torch.Tensor) -> torch.Tensor:
    return x.relu().square()


def remember_input(ctx, inputs, output):
    ctx.save_for_backward(*inputs)


def squared_relu_backward(ctx, grad):
    return 2 * grad * ctx.saved_tensors[0].relu()


squared_relu.register_autograd(squared_relu_backward, setup_context=remember_input)


def rounded(tensor):
    return [round(value, 4) for value in tensor.tolist()]


def main():
    x = torch.linspace(-1, 2, 4, device="cuda")
    print("rms_norm:", rounded(torch.ops.sample.rms_norm(x, 1e-6)))
    y = squared_relu(x.requires_grad_())
    y.sum().backward()
    print("squared_relu:", rounded(y), "gradient:", rounded(x.grad))


if __name__ == "__main__":
    main()
