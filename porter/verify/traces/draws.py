"""Makes the random draws of a program the same on every backend.

Each GPU has a generator of its own, so all numbers come from torch's for the CPU, which the runtime has on Paddle too.
"""

import random
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from ..patching import around
from ..process import is_capturing

__torch_code__ = True

_BY_SIZE = "rand randint randn randperm"
_FUNCTIONS = "bernoulli multinomial normal poisson rand_like randint_like randn_like"
_METHODS = "bernoulli multinomial bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ random_ uniform_"
_WITH_GRADIENTS = "_sample_dirichlet _standard_gamma binomial dropout rrelu"
_IS_TORCH = torch.Tensor.__module__ == "torch"
_OFFSETS = 2**16
_PERIOD = 1_000_003
_twins: dict[int, tuple[Any, Any, Any]] = {}


def make_alike(seed: int) -> None:
    """Seed everything, in case the program does not, and take over each way of drawing."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    offset = partial(torch.randint, _OFFSETS, (1,), device="cpu")
    for name in f"{_BY_SIZE} {_FUNCTIONS}".split():
        around(torch, name, partial(_on_host, name))
    for name in _METHODS.split() * _IS_TORCH:
        around(torch.Tensor, name, partial(_on_host, name))
    for name in _WITH_GRADIENTS.split() * _IS_TORCH:
        around(torch, name, _by_way_of_host)
    around(F, "dropout", partial(_dropout, offset))
    around(torch.nn.Dropout, "forward", lambda _, self, input: F.dropout(input, self.p, self.training, self.inplace))
    for name in ("alpha_dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"):
        around(F, name, _by_way_of_host)
    # No mask can be handed to a fused kernel.
    around(F, "scaled_dot_product_attention", _attention_without_dropout)
    for layer in (torch.nn.MultiheadAttention, torch.nn.RNN, torch.nn.LSTM, torch.nn.GRU):
        around(layer, "forward", _layer_without_dropout)


def _by_way_of_host(draw: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Autograd follows both moves."""
    like = next(each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor))
    if _is_special(like) or kwargs.get("generator") is not None:
        return draw(*args, **kwargs)
    given = [each.cpu() if isinstance(each, torch.Tensor) else each for each in args]
    named = {name: each.cpu() if isinstance(each, torch.Tensor) else each for name, each in kwargs.items()}
    return draw(*given, **named).to(like.device)


def _on_host(name: str, draw: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Draw on the CPU, in at least float32 and in the order of the indices."""
    # A size may be a tensor, and then says nothing of the result's device.
    operands = () if name in _BY_SIZE.split() else (*args, *kwargs.values())
    like, is_in_place = next((each for each in operands if isinstance(each, torch.Tensor)), None), name.endswith("_")
    out, asked = kwargs.pop("out", None), kwargs.get("device")
    target = args[0] if is_in_place else out
    beside = like if target is None else target
    device = beside.device if asked is None and beside is not None else torch.empty(0, device=asked).device
    if device.type == "meta" or is_capturing(device.type) or (like is not None and _is_special(like)):
        return draw(*args, **kwargs, **({} if out is None else {"out": out}))
    dtype = kwargs.get("dtype") or (None if beside is None else beside.dtype)
    is_half = dtype in (torch.float16, torch.bfloat16)
    given = {key: _hosted(value) for key, value in kwargs.items() if key != "requires_grad"}
    given |= {"device": "cpu"} if like is None or asked is not None else {}
    given |= {"dtype": torch.float32} if is_half and "dtype" in given else {}
    given |= {"generator": _twin(given["generator"])} if given.get("generator") is not None else {}
    drawn = draw(*map(_hosted, args), **given)
    if target is not None:
        with torch.no_grad():
            return (target if is_in_place else target.resize_(drawn.shape)).copy_(drawn)
    drawn = drawn.to(device, dtype) if is_half and drawn.is_floating_point() else drawn.to(device)
    return drawn.requires_grad_() if kwargs.get("requires_grad") else drawn


def _hosted(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    value = value.detach().cpu().contiguous().clone()
    return value.float() if value.dtype in (torch.float16, torch.bfloat16) else value


def _twin(generator: Any) -> Any:
    """The CPU's generator that stands for a GPU's, and is seeded whenever that is."""
    if generator.device.type == "cpu" or not _IS_TORCH:
        return generator
    _, state, twin = _twins.get(id(generator), (None, None, None))
    if twin is None or not torch.equal(state, generator.get_state()):
        twin = torch.Generator().manual_seed(generator.initial_seed())
        # Moved on by one, so that the same seed again shows as a change.
        torch.ops.aten.uniform_(torch.empty(1, device=generator.device), generator=generator)
        _twins[id(generator)] = generator, generator.get_state(), twin
    return twin


def _dropout(
    offset: Callable[[], Any], drop: Any, input: Any, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Any:
    """The mask is a window on a fixed one, which is as quick as a GPU's own draw."""
    if not training or not 0 < p < 1 or _is_special(input):
        return drop(input, p, training, inplace)
    start, count = int(offset()), input.numel()
    masks = _masks(p, 1 << (count + _OFFSETS).bit_length(), input.dtype, input.device)
    mask = masks[start : start + count].view(input.shape)
    return input.mul_(mask) if inplace else input * mask


@lru_cache(16)
def _masks(p: float, count: int, dtype: Any, device: Any) -> Any:
    kept = np.random.RandomState(0).random_sample(min(count, _PERIOD)) >= p
    with torch.inference_mode(False):
        return (torch.from_numpy(np.resize(kept, count)).to(device).float() / (1 - p)).to(dtype)


def _attention_without_dropout(attend: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if len(args) > 4:
        return attend(*args[:4], 0.0, *args[5:], **kwargs)
    return attend(*args, **{**kwargs, "dropout_p": 0.0})


def _layer_without_dropout(forward: Callable[..., Any], layer: Any, *args: Any, **kwargs: Any) -> Any:
    rate, layer.dropout = layer.dropout, 0.0
    try:
        return forward(layer, *args, **kwargs)
    finally:
        layer.dropout = rate


def _is_special(tensor: Any) -> bool:
    """Whether a tensor has no plain values, as a sharded or a sparse one, or none yet, as in a graph."""
    is_plain = not hasattr(tensor, "__tensor_flatten__") and tensor.layout == torch.strided
    return not is_plain or tensor.device.type == "meta" or is_capturing(tensor.device.type)
