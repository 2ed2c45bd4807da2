"""A call of an operator, which can be copied to the host and made again there."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch

from .kinds import Operator

Results = dict[str, Any]
"""Tensors by their labels: `0` for the first that is returned, `self[2]` for the third of a list that is written."""

NUMBERS = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
"""The dtype that holds each kind of Python's numbers."""
_MOST_ELEMENTS = 2**27
_SOME_ELEMENTS = 2**22


class UncheckedError(Exception):
    """Says why a call cannot be judged."""


class Call(NamedTuple):
    """An operator, and its arguments by name."""

    operator: Operator
    arguments: dict[str, Any]

    def tensors(self) -> Iterator[Any]:
        """Every tensor among the arguments."""
        return (tensor for _, tensor in labelled("", list(self.arguments.values())))

    def mapped(self, change: Callable[[Any], Any], kind: Any = torch.Tensor) -> Call:
        """The call with each argument of this kind changed, in lists too."""
        return Call(self.operator, {name: mapped(value, change, kind) for name, value in self.arguments.items()})

    def results(self, returned: Any) -> Results:
        """What a call that has been made returned and wrote."""
        parts = returned if isinstance(returned, tuple) else (returned,)
        values = [(str(index), boxed(part) if type(part) in NUMBERS else part) for index, part in enumerate(parts)]
        values += [(name, self.arguments.get(name)) for name in self.operator.written]
        return {label: tensor for name, value in values for label, tensor in labelled(name, value)}

    def sampled(self) -> Callable[[Any], Any]:
        """Picks from each list of tensors, where the operator treats their members apart and they are many."""
        first = next(iter(self.arguments.values()), None)
        if not (self.operator.base.startswith(("_foreach_", "_fused_")) and isinstance(first, list)):
            return lambda value: value
        chosen: dict[Any, int] = {}
        room = _SOME_ELEMENTS
        for index, tensor in sorted(enumerate(first), key=lambda pair: pair[1].numel()):
            if tensor.shape not in chosen and (tensor.numel() <= room or not chosen):
                chosen[tensor.shape] = index
                room -= tensor.numel()
        # Scalars may come in a tensor, with one for each member.
        if "scalars" in self.arguments and not isinstance(self.arguments["scalars"], list):
            return lambda value: value
        indices = sorted(chosen.values())
        return lambda value: (
            [value[index] for index in indices] if isinstance(value, list) and len(value) == len(first) else value
        )

    def on_host(self) -> Call:
        """A copy that later writes do not reach."""
        if sum(tensor.numel() for tensor in self.tensors()) > _MOST_ELEMENTS:
            raise UncheckedError("too large to repeat in float64")
        call = self.mapped(copied).mapped(lambda _: torch.device("cpu"), torch.device)
        return Call(self.operator, {**call.arguments, **dict.fromkeys({"pin_memory"} & call.arguments.keys(), False)})


def mapped(value: Any, change: Callable[[Any], Any], kind: Any = torch.Tensor) -> Any:
    """A value with each part of this kind changed."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(mapped(item, change, kind) for item in value)
    return change(value) if isinstance(value, kind) else value


def labelled(label: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The tensors in a value."""
    if isinstance(value, torch.Tensor):
        yield label, value
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from labelled(f"{label}[{index}]", item)


def copied(tensor: Any, device: Any = "cpu") -> Any:
    """A copy with the same strides. The memory is moved as it lies, so that a faulty strided copy cannot spoil it."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise UncheckedError("on a subclass of Tensor")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise UncheckedError("on a sparse, nested or quantized tensor")
    tensor = tensor.detach()
    span = span_of(tensor)
    if tensor.is_contiguous() or span > 16 * tensor.numel() + 2**16:
        return tensor.to(device, copy=True)
    return tensor.as_strided((span,), (1,)).to(device, copy=True).as_strided(tensor.shape, tensor.stride())


def span_of(tensor: Any) -> int:
    """The elements of storage from a tensor's first to its last."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0


def is_inexact(dtype: Any) -> bool:
    """Whether a dtype rounds."""
    return bool(dtype.is_floating_point or dtype.is_complex)


def boxed(number: Any) -> Any:
    """A number as a tensor on the host."""
    return torch.tensor(number, dtype=NUMBERS[type(number)], device="cpu")
