"""What torch_musa adds to torch."""

import torch
import torch.distributed as dist

from .core import mudnn

_library = torch.library.Library("aten", "IMPL")


def _convolution(input, weight, bias, *options):
    return torch.convolution(input.cpu(), weight.cpu(), None if bias is None else bias.cpu(), *options).to(input.device)


def _convolution_backward(grad, input, weight, *options):
    grads = torch.ops.aten.convolution_backward(grad.cpu(), input.cpu(), weight.cpu(), [grad.size(1)], *options)
    return tuple(None if each is None else each.to(grad.device) for each in grads)


def install():
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    torch.version.musa = "50200"
    torch.backends.mudnn = mudnn
    torch.profiler.ProfilerActivity.MUSA = torch.profiler.ProfilerActivity.PrivateUse1
    _library.impl("convolution_overrideable", _convolution, "PrivateUse1")
    _library.impl("convolution_backward_overrideable", _convolution_backward, "PrivateUse1")
    if dist.is_available():
        # The group can be made and asked for its name, but gloo moves only CPU tensors.
        dist.Backend.register_backend("mccl", dist.ProcessGroupGloo, devices=["musa"])
        dist.is_mccl_available = lambda: True
