"""What torch_musa adds to torch."""

from types import SimpleNamespace

import torch
import torch.distributed as dist

from ._native import RELEASE
from .core import mudnn

_library = torch.library.Library("aten", "IMPL")
_autograd = torch._C._dispatch_library("IMPL", "_", "AutogradPrivateUse1")


def _convolution(input, weight, bias, *options):
    return torch.convolution(input.cpu(), weight.cpu(), None if bias is None else bias.cpu(), *options).to(input.device)


def _convolution_backward(grad, input, weight, *options):
    grads = torch.ops.aten.convolution_backward(grad.cpu(), input.cpu(), weight.cpu(), [grad.size(1)], *options)
    return tuple(None if each is None else each.to(grad.device) for each in grads)


def _gru_cell(input_gates, hidden_gates, state, input_bias=None, hidden_bias=None):
    given, kept = _biased(input_gates, input_bias).chunk(3, 1), _biased(hidden_gates, hidden_bias).chunk(3, 1)
    reset, update = (given[0] + kept[0]).sigmoid(), (given[1] + kept[1]).sigmoid()
    new = (given[2] + reset * kept[2]).tanh()
    return new + update * (state - new), state.new_empty(0)


def _lstm_cell(input_gates, hidden_gates, cell, input_bias=None, hidden_bias=None):
    enter, forget, new, leave = (_biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)).chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
    return leave.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _biased(gates, bias):
    return gates if bias is None else gates + bias


class _ProcessGroupMCCL:
    class Options:
        """It has no `config`."""

        __slots__ = ("is_high_priority_stream",)

        def __init__(self, is_high_priority_stream=False):
            self.is_high_priority_stream = is_high_priority_stream


def install():
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    if not torch._C._dispatch_has_backend_fallback(torch._C.DispatchKey.AutogradPrivateUse1):
        # torch 2.5 leaves this to the plug-in.
        _autograd.fallback_fallthrough()
    torch.version.musa = "50200"
    torch.backends.mudnn = mudnn
    # torch_musa 2.7.1 has no switch for products alone. torchada and public code use that of later releases.
    if RELEASE.release >= (2, 9):
        torch.backends.musa = SimpleNamespace(matmul=SimpleNamespace(allow_tf32=False))
    torch.profiler.ProfilerActivity.MUSA = torch.profiler.ProfilerActivity.PrivateUse1
    # torch_musa patches torch to this end, so that a module keeps its tied weights as it moves.
    _library.impl("_has_compatible_shallow_copy_type", lambda own, new: own.layout == new.layout, "PrivateUse1")
    _library.impl("convolution_overrideable", _convolution, "PrivateUse1")
    _library.impl("convolution_backward_overrideable", _convolution_backward, "PrivateUse1")
    # The CPU has no fused cells to fall back on. Autograd follows these, so they need no workspace.
    for key in ("PrivateUse1", "AutogradPrivateUse1"):
        _library.impl("_thnn_fused_gru_cell", _gru_cell, key)
        _library.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
    if dist.is_available():
        # The group can be made and asked for its name, but gloo moves only CPU tensors.
        dist.Backend.register_backend("mccl", dist.ProcessGroupGloo, devices=["musa"])
        dist.ProcessGroupMCCL = _ProcessGroupMCCL
        dist.is_mccl_available = lambda: True
