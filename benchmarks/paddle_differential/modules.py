"""Writes cases from torch's own `module_db`.

A case builds the layer, loads weights that torch drew, and calls it. It returns the output, the gradient of each
parameter, and the `state_dict` afterwards, which holds the running statistics.
"""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import nn

from .case import Case
from .operators import Renderer

_BODY = """\
layer = nn.{name}({arguments})
layer.load_state_dict({{{state}}})
layer.train({training})
out = layer({inputs})
return out, {grads}, dict(layer.state_dict())"""
_GRADS = "torch.autograd.grad(torch.sum(torch.sin({first})), list(layer.parameters()), retain_graph=True)"


class _LayerRenderer(Renderer):
    def __call__(self, value: Any) -> str:
        if isinstance(value, nn.utils.rnn.PackedSequence):
            return f"nn.utils.rnn.PackedSequence{self(tuple(value))}"
        if isinstance(value, nn.TransformerEncoderLayer):
            attention = value.self_attn
            sizes = attention.embed_dim, attention.num_heads, value.linear1.out_features, value.dropout.p
            options = value.activation, value.norm1.eps, attention.batch_first, value.norm_first
            return f"nn.TransformerEncoderLayer{self((*sizes, *options, value.linear1.bias is not None))}"
        if isinstance(value, nn.Module):
            return f"nn.{value!r}"
        return f"F.{value.__name__}" if callable(value) else super().__call__(value)

    def arguments(self, call: Any) -> str:
        return ", ".join([*map(self, call.args), *(f"{key}={self(value)}" for key, value in call.kwargs.items())])


def _is_random(layer: nn.Module, call: Any) -> bool:
    before = torch.get_rng_state()
    layer(*call.args, **call.kwargs)
    return not torch.equal(before, torch.get_rng_state())


def _cases(info: Any, count: int) -> Iterator[list[Case]]:
    name = info.module_cls.__name__
    # torch's own rounding error in this loss exceeds float32's tolerance.
    dtype = torch.float64 if name == "CTCLoss" else torch.float32
    for training in (True, False) if info.train_and_eval_differ else (True,):
        torch.manual_seed(0)
        samples = info.module_inputs_func(info, device="cpu", dtype=dtype, requires_grad=True, training=training)
        samples = [sample for sample in samples if sample.forward_input is not None]
        for sample in random.Random(0).sample(samples, min(len(samples), count)):
            built, call, render = sample.constructor_input, sample.forward_input, _LayerRenderer()
            if "_random_samples" in built.kwargs:
                built.kwargs["_random_samples"] = built.kwargs["_random_samples"].float()
            layer = info.module_cls(*built.args, **built.kwargs).train(training)
            is_random = _is_random(layer, call)
            with torch.no_grad():
                for parameter in layer.parameters():
                    parameter += torch.randn_like(parameter) * 0.1
            state = ", ".join(f"{key!r}: {render(value)}" for key, value in layer.state_dict().items())
            parts = {"arguments": render.arguments(built), "state": state, "inputs": render.arguments(call)}
            first, path = layer(*call.args, **call.kwargs), "out"
            while isinstance(first, tuple):
                first, path = first[0], f"{path}[0]"
            grads = _GRADS.format(first=path) if list(layer.parameters()) else None
            body = _BODY.format(name=name, training=training, grads=grads, **parts)
            yield [Case(f"nn.{name}", "module", body, render.inputs, compare_values=not is_random)]


def writers(dtypes: list[str], count: int) -> dict[str, Callable[[], Iterator[list[Case]]]]:
    """For each module, what writes its cases from at most `count` samples in each mode."""
    from torch.testing._internal.common_modules import module_db

    return {f"nn.{info.module_cls.__name__}": partial(_cases, info, count) for info in module_db}
