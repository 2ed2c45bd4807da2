"""Stand-ins that give the receiver of a method, attribute, index or operator torch's meaning for that one use."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import paddle

from . import dtypes, factories, methods, subscripts
from .catalog import FUNCTIONS
from .core import Tensor
from .dtypes import TENSOR
from .registry import Function, find_method, in_place

_ARITHMETIC = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "floordiv": "floor_divide", "mod": "remainder",
    "pow": "pow", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift", "matmul": "matmul",
}  # fmt: skip
_OPERANDS = (*TENSOR, int, float, complex, np.generic, np.ndarray)


class _TorchTensor:
    __slots__ = ("_tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __getattr__(self, name: str) -> Any:
        if name == "_tensor":
            # Paddle's bytecode tracer inspects an instance before `__init__` has run.
            return None
        if name in methods.ATTRIBUTES:
            return methods.ATTRIBUTES[name](self._tensor)
        found = find_method(name)
        return partial(found, self._tensor) if found else getattr(self._tensor, name)

    def __getitem__(self, key: Any) -> Tensor:
        return subscripts.get_item(self._tensor, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        subscripts.set_item(self._tensor, key, value)

    def __contains__(self, element: Any) -> bool:
        return bool(FUNCTIONS["eq"](self._tensor, element).any())

    def __reversed__(self) -> Iterator[Tensor]:
        return FUNCTIONS["flip"](self._tensor, 0)  # type: ignore[no-any-return]

    def __float__(self) -> float:
        return float(self._tensor.item())

    def __int__(self) -> int:
        return int(self._tensor.item())


def _binary(special: str, function: Function, reflected: bool) -> Function:
    plain = getattr(operator, f"__{special}__")

    def apply(self: _TorchTensor, other: Any) -> Any:
        operands = (other, self._tensor) if reflected else (self._tensor, other)
        return (function if isinstance(other, _OPERANDS) else plain)(*operands)

    return apply


for _special, _name in _ARITHMETIC.items():
    setattr(_TorchTensor, f"__{_special}__", _binary(_special, FUNCTIONS[_name], reflected=False))
    setattr(_TorchTensor, f"__r{_special}__", _binary(_special, FUNCTIONS[_name], reflected=True))
    setattr(_TorchTensor, f"__i{_special}__", _binary(_special, in_place(FUNCTIONS[_name]), reflected=False))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_TorchTensor, f"__{_name}__", _binary(_name, FUNCTIONS[_name], reflected=False))
for _special in ("__div__", "__rdiv__"):
    setattr(_TorchTensor, _special, getattr(_TorchTensor, _special.replace("div", "truediv")))
# `@=` rebinds in torch too.
del _TorchTensor.__imatmul__  # type: ignore[attr-defined]


class _TorchDtype:
    __slots__ = ("_dtype",)

    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype

    def __getattr__(self, name: str) -> Any:
        found = methods.DTYPE_ATTRIBUTES.get(name)
        return found(self._dtype) if found else getattr(self._dtype, name)


class _TorchTensorClass:
    def __call__(self, *args: Any, **kwargs: Any) -> Tensor:
        return factories.legacy(dtypes.default(), *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return find_method(name) or getattr(paddle.Tensor, name)


def as_torch(value: Any) -> Any:
    """The stand-in for a Paddle tensor, dtype or shape, or for the tensor class. Anything else is itself."""
    if isinstance(value, TENSOR):
        return _TorchTensor(value)
    if isinstance(value, paddle.dtype):
        return _TorchDtype(value)
    if isinstance(value, paddle.Size):
        return _TorchSize(value)
    return _TorchTensorClass() if value is paddle.Tensor else value


class _TorchSize(tuple[int, ...]):
    """Paddle's shapes are lists, so they cannot be hashed."""

    def numel(self) -> int:
        return int(np.prod(self, dtype=np.int64))


def as_target(value: Any) -> Any:
    """The stand-in for the left side of `+=` and its kin."""
    return _TorchTensor(value) if isinstance(value, TENSOR) else value
