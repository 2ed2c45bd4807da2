"""Runs on the CPU what has no kernel there: each vendor's fused attention, recurrent layers and batch norm."""

import re
from collections.abc import Callable
from functools import cache
from itertools import cycle
from types import SimpleNamespace as Arguments
from typing import Any

import torch

from .calls import Call, Results, UncheckedError

Reference = Callable[[Arguments], Any]
_REFERENCES: list[tuple[str, Reference | str]] = [
    (r"_?(embedding_bag\w*|ctc_loss|cudnn_ctc_loss|thnn_fused_gru_cell)_backward.*", "reads its backend's own buffers"),
    (r"linalg_(eig|eigvals|lstsq|lu|lu_factor_ex|ldl_factor_ex)|geqrf", "has more than one right result"),
    (r"as_strided_.*|_cudnn_rnn_flatten_weight", "depends on the layout of memory"),
]
_MASKED = -1e4


def run(call: Call) -> Results:
    """The results of a call whose tensors are on the CPU. It writes to them."""
    reference = _reference_for(call.operator.name.partition(".")[2])
    if isinstance(reference, str):
        raise UncheckedError(reference)
    if reference:
        defaults = {each.name: each.default_value for each in call.operator.schema.arguments}
        return call.results(reference(Arguments(**{**defaults, **call.arguments})))
    if not call.operator.runs_on_cpu:
        raise UncheckedError("is not torch's, and has no kernel for the CPU")
    # The CPU lacks this flag, and the dtype of the result says as much.
    flags = dict.fromkeys({"half_to_float"} & call.arguments.keys(), False)
    return call.results(call.operator.call(**{**call.arguments, **flags}))


@cache
def _reference_for(name: str) -> Reference | str | None:
    return next((reference for names, reference in _REFERENCES if re.fullmatch(names, name)), None)


def _stands_for(names: str) -> Callable[[Reference], Reference]:
    def register(reference: Reference) -> Reference:
        _REFERENCES.append((names, reference))
        return reference

    return register


def _summed(tensor: Any) -> Any:
    """In the dtype in which a GPU adds up."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


@_stands_for(r"(add|b|badd)?b?mm\.dtype(_out)?")
def _product_with_out_dtype(a: Arguments) -> Any:
    *added, left, right = (_summed(each) for name, each in vars(a).items() if torch.is_tensor(each) and name != "out")
    product = left @ right
    return (a.alpha * product + (a.beta * added[0] if a.beta else 0) if added else product).to(a.out_dtype)


@_stands_for(r"log_sigmoid_backward")
def _log_sigmoid_backward(a: Arguments) -> Any:
    return a.grad_output * torch.sigmoid(-a.self)


@_stands_for(r"_fused_rms_norm_backward")
def _rms_norm_backward(a: Arguments) -> Any:
    dims, grad = list(range(-len(a.normalized_shape), 0)), _summed(a.grad_out)
    rstd = a.rstd.reshape(*a.input.shape[: dims[0]], *(1 for _ in dims))
    normal, scaled = _summed(a.input) * rstd, grad if a.weight is None else grad * a.weight
    grads = (
        rstd * (scaled - normal * (scaled * normal).mean(dims, keepdim=True)),
        (grad * normal).sum_to_size(a.normalized_shape),
    )
    return tuple(each.to(a.input.dtype) for each in grads)


@_stands_for(r"(cudnn|miopen)_batch_norm")
def _batch_norm(a: Arguments) -> Any:
    statistics = a.running_mean, a.running_var, a.training, a.exponential_average_factor, a.epsilon
    return torch.native_batch_norm(a.input, a.weight, a.bias, *statistics)


@_stands_for(r"(cudnn|miopen)_batch_norm_backward")
def _batch_norm_backward(a: Arguments) -> Any:
    statistics = a.running_mean, a.running_var, a.save_mean, a.save_var, True, a.epsilon
    return torch.ops.aten.native_batch_norm_backward(a.grad_output, a.input, a.weight, *statistics, [True] * 3)


def bias_of(arguments: dict[str, Any]) -> Any:
    """Attention's mask as numbers to add, or None."""
    mask = next((arguments[name] for name in ("attn_bias", "attn_mask") if arguments.get(name) is not None), None)
    if mask is not None and mask.dtype == torch.bool:
        return torch.zeros(mask.shape).masked_fill(~mask, -torch.inf)
    return mask


def blind_rows(arguments: dict[str, Any]) -> Any:
    """The queries that may see no key. They are padding, and each kernel gives them what it likes."""
    bias = bias_of(arguments)
    return torch.tensor(False) if bias is None else (bias <= _MASKED).all(-1, keepdim=True)


def _attended(a: Arguments) -> tuple[Any, Any, Any, Any, float]:
    """The weights, then query, key and value with as many heads each, and the scale."""
    query, key, value = map(_summed, (a.query, a.key, a.value))
    if query.dim() > 2 and query.size(-3) > key.size(-3):
        key, value = (each.repeat_interleave(query.size(-3) // each.size(-3), -3) for each in (key, value))
    scale = query.size(-1) ** -0.5 if a.scale is None else a.scale
    scores = query @ key.mT * scale
    if (bias := bias_of(vars(a))) is not None:
        scores = scores + bias
    if a.is_causal:
        if scores.size(-1) != scores.size(-2) and ("return_debug_mask" in vars(a) or "cum_seq_q" in vars(a)):
            raise UncheckedError("aligns a causal mask that is not square in its own way")
        scores = scores.masked_fill(torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1), -torch.inf)
    return scores.softmax(-1).masked_fill((scores == -torch.inf).all(-1, keepdim=True), 0), query, key, value, scale


@_stands_for(r"_scaled_dot_product\w*_backward")
def _attention_backward(a: Arguments) -> Any:
    given = vars(a)
    grad, out = (
        _summed(next(given[name] for name in given if name.startswith(start))) for start in ("grad_out", "out")
    )
    if (grad * blind_rows(given)).any():
        raise UncheckedError("has a gradient for a query that sees no key")
    weights, query, key, value, scale = _attended(a)
    # Fused kernels round these two before they multiply again, and take the row's sum from the rounded output.
    scores = _summed((weights * (grad @ value.mT - (grad * out).sum(-1, keepdim=True))).to(a.query.dtype))
    weights = _summed(weights.to(a.query.dtype))
    grads = scores @ key * scale, scores.mT @ query * scale, weights.mT @ grad
    heads = [a.query, a.key, a.value]
    folded = [
        each.unflatten(-3, (own.size(-3), -1)).sum(-3).to(own.dtype) for each, own in zip(grads, heads, strict=True)
    ]
    return *folded, scores.to(a.query.dtype)


@_stands_for(r"_?scaled_dot_product\w*attention\w*")
def _attention(a: Arguments) -> Any:
    weights, _, _, value, _ = _attended(a)
    return (_summed(weights.to(a.query.dtype)) @ value).to(a.query.dtype)


@_stands_for(r"(_cudnn|miopen)_rnn")
def _recurrent(a: Arguments) -> Any:
    layer = (torch.rnn_relu, torch.rnn_tanh, torch.lstm, torch.gru)[a.mode]
    state = [a.hx, a.cx] if layer is torch.lstm else a.hx
    # Autocast hands over each weight as one column.
    rows, has_biases = a.hidden_size * (1, 1, 4, 3)[a.mode], a.weight_stride0 >= 4
    shapes = [(rows, -1)] * 2 + [(rows,)] * 2 * has_biases + [(-1, a.hidden_size)] * (a.weight_stride0 % 2)
    weights = [each.reshape(shape) for each, shape in zip(a.weight, cycle(shapes))]
    options = weights, has_biases, a.num_layers, 0.0, True, a.bidirectional
    if a.batch_sizes:
        return tuple(layer(a.input, torch.tensor(a.batch_sizes), state, *options))
    return tuple(layer(a.input, state, *options, a.batch_first))


@_stands_for(r"(_cudnn|miopen)_rnn_backward")
def _recurrent_backward(a: Arguments) -> Any:
    inputs = [each.requires_grad_() for each in (a.input, a.hx, a.cx, *a.weight) if each is not None]
    with torch.enable_grad():
        pairs = zip(_recurrent(a), (a.grad_output, a.grad_hy, a.grad_cy), strict=False)
        total = sum((output * grad).sum() for output, grad in pairs if grad is not None)
    grads = torch.autograd.grad(total, inputs, materialize_grads=True)
    return grads[0], grads[1], None if a.cx is None else grads[2], list(grads[-len(a.weight) :])


@_stands_for(r"_thnn_fused_lstm_cell")
def _lstm_cell(a: Arguments) -> Any:
    gates: Any = sum(
        _summed(each) for each in (a.input_gates, a.hidden_gates, a.input_bias, a.hidden_bias) if each is not None
    )
    enter, forget, cell, leave = gates.chunk(4, 1)
    state = forget.sigmoid() * a.cx + enter.sigmoid() * cell.tanh()
    return (leave.sigmoid() * state.tanh()).to(a.cx.dtype), state.to(a.cx.dtype)


@_stands_for(r"_thnn_fused_gru_cell")
def _gru_cell(a: Arguments) -> Any:
    pairs = (a.input_gates, a.input_bias), (a.hidden_gates, a.hidden_bias)
    new, old = ((_summed(gates) + (0 if bias is None else bias)).chunk(3, 1) for gates, bias in pairs)
    reset, update = ((new[index] + old[index]).sigmoid() for index in (0, 1))
    return torch.lerp((new[2] + reset * old[2]).tanh(), _summed(a.hx), update).to(a.hx.dtype)
