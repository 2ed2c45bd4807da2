"""The kernels as torch operators. Each declines, having changed nothing, what it cannot do exactly as torch does."""

from collections.abc import Callable
from numbers import Number
from typing import Any

import torch
from torch import Tensor, strided
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling

from .. import backends
from . import jobs, plans
from .layout import may_overlap

_BACKEND = backends.current()
_DEVICE_TYPE = _BACKEND.device_type
_PLAIN = (Tensor, torch.nn.Parameter)
# The concrete types come first, as they are much quicker to test.
_NUMBERS = (int, float, complex, Number)
_LOG_TYPES = frozenset(jobs.EXPONENTS) - ({torch.float64} if "float64" in _BACKEND.lacks else set())


def unobserved() -> bool:
    """Whether no tracer, transform or dispatch mode is watching torch's operators: it would miss a kernel."""
    if forward_ad._current_level >= 0 or _are_functorch_transforms_active():
        return False
    return is_dynamo_compiling() or not (_len_torch_dispatch_stack() or _is_tracing())


def is_plain(tensor: Any) -> bool:
    """Whether this is an ordinary tensor, whose memory holds just its values."""
    return type(tensor) in _PLAIN and tensor.layout is strided and not (tensor.is_nested or tensor.is_quantized)


def takes(tensor: Any) -> bool:
    """Whether a kernel may be given this."""
    return is_plain(tensor) and tensor.device.type == _DEVICE_TYPE and unobserved()


def _may_write(tensor: Any) -> bool:
    return takes(tensor) and not (tensor.requires_grad and torch.is_grad_enabled())


def _is_raw(tensor: Tensor) -> bool:
    # torch.compile cannot trace these questions, so they are asked when the operator runs.
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        return False
    return not (tensor.is_conj() or tensor.is_neg())


def fill_(tensor: Any, value: Any) -> bool:
    """Do `tensor.fill_(value)`, and say whether it was done."""
    if not (isinstance(value, _NUMBERS) and _may_write(tensor)):
        return False
    if is_dynamo_compiling():
        _FILL(tensor, value)
    elif _fill(tensor, value):
        increment_version(tensor)
    else:
        return False
    return True


def fill_new(tensor: Tensor, value: Any) -> bool:
    """`fill_` for a tensor that nothing has seen yet, so that autograd has nothing to learn."""
    if is_dynamo_compiling():
        return fill_(tensor, value)
    return takes(tensor) and _fill(tensor, value)


def log_(tensor: Any) -> bool:
    """Do `tensor.log_()`, and say whether it was done."""
    if not (_may_write(tensor) and tensor.dtype in _LOG_TYPES):
        return False
    if is_dynamo_compiling():
        _LOG(tensor)
    elif _log(tensor):
        increment_version(tensor)
    else:
        return False
    return True


def isfinite(tensor: Any) -> Tensor | None:
    """`tensor.isfinite()`, or None."""
    if not (takes(tensor) and tensor.dtype in jobs.EXPONENTS):
        return None
    return _ISFINITE(tensor.detach()) if is_dynamo_compiling() else _isfinite(tensor)


def _fill(tensor: Tensor, value: Any) -> bool:
    words = jobs.pattern(tensor.dtype, value, repr(value))
    return _is_raw(tensor) and plans.run(jobs.fill, (tensor,), words, words)


def _log(tensor: Tensor) -> bool:
    if not tensor.is_contiguous() and may_overlap(tensor.shape, tensor.stride()):
        return False
    return _is_raw(tensor) and plans.run(jobs.log_, (tensor,), (0,), (1,))


def _empty_mask(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, dtype=torch.bool)


def _isfinite(tensor: Tensor) -> Tensor:
    result = _empty_mask(tensor)
    return result if plans.run(jobs.isfinite, (tensor, result), (), ()) else tensor.isfinite()


# The namespace is the package's, so that two vendored copies can live in one process.
_NAMESPACE = __name__.rsplit(".", 2)[0].replace(".", "_")
_LIBRARY = torch.library.Library(_NAMESPACE, "DEF")


def _define(schema: str, real: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    """An operator for `torch.compile` to put in its graphs."""
    name = _LIBRARY.define(schema, tags=(torch.Tag.needs_fixed_stride_order,))
    _LIBRARY.impl(name, real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{_NAMESPACE}::{name}", fake, lib=_LIBRARY)
    return getattr(getattr(torch.ops, _NAMESPACE), name).default


def _compiled_fill(tensor: Tensor, value: Any) -> None:
    if not fill_(tensor, value):
        tensor.fill_(value)


def _compiled_log(tensor: Tensor) -> None:
    if not log_(tensor):
        tensor.log_()


_FILL = _define("fill_(Tensor(a!) tensor, Scalar value) -> ()", _compiled_fill, lambda tensor, value: None)
_LOG = _define("log_(Tensor(a!) tensor) -> ()", _compiled_log, lambda tensor: None)
_ISFINITE = _define("isfinite(Tensor tensor) -> Tensor", _isfinite, _empty_mask)
