"""`compat`'s stand-ins, which give a tensor or dtype torch's meaning for one use, in any code."""

import sys
from functools import partial
from typing import Any

import paddle

from .. import callers
from . import dtypes, factories, members, methods
from .core import Tensor
from .dtypes import TENSOR
from .registry import Function
from .size import Size


class _TorchTensor:
    __slots__ = ("_tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __getattr__(self, name: str) -> Any:
        if name in methods.ATTRIBUTES:
            return methods.ATTRIBUTES[name](self._tensor)
        found = members.TENSOR_METHODS.get(name)
        return partial(found, self._tensor) if found else getattr(self._tensor, name)


def _unwrapping(function: Function) -> Function:
    return lambda self, *args: function(self._tensor, *args)


for _name, _function in {**members.OPERATORS, **members.CONVERSIONS}.items():
    setattr(_TorchTensor, _name, _unwrapping(_function))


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
        return members.TENSOR_METHODS.get(name) or getattr(paddle.Tensor, name)


def as_torch(value: Any) -> Any:
    """The stand-in for a Paddle tensor, dtype or shape, or for the tensor class. Anything else is itself."""
    if callers.is_torch_frame(sys._getframe(1)):
        return value
    if isinstance(value, TENSOR):
        return _TorchTensor(value)
    if isinstance(value, paddle.dtype):
        return _TorchDtype(value)
    if isinstance(value, paddle.Size):
        return Size(value)
    return _TorchTensorClass() if value is paddle.Tensor else value
