"""Parameters and buffers."""

from typing import Any

import paddle
from paddle.base.framework import EagerParamBase

from .. import places, unreached
from ..functional._common import Tensor
from ..tensors import dtypes
from ..tensors.core import full
from ..tensors.strides import packed

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class _ParameterType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, EagerParamBase) if cls is Parameter else super().__instancecheck__(instance)


class Parameter(EagerParamBase, metaclass=_ParameterType):
    """Makes Paddle's own parameter, so that Paddle's optimizers and layers take it too."""

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        data = paddle.empty([0]) if data is None else data
        if requires_grad and not (data.is_floating_point() or data.is_complex()):
            raise RuntimeError("a tensor of integers or booleans cannot require gradients")
        self = EagerParamBase.__new__(EagerParamBase if cls is Parameter else cls)
        EagerParamBase.__init__(self, packed(data.detach()), requires_grad)
        return unreached.note_leaf(self)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """A subclass is complete after `__new__`, as in torch."""


class _BufferType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return getattr(instance, "_is_buffer", False)


class Buffer(metaclass=_BufferType):
    """Marks a tensor so that assigning it to a module registers it."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        tensor = paddle.empty([0]) if data is None else data.detach()
        tensor._is_buffer, tensor.persistent = True, persistent
        return tensor


class UninitializedParameter(Parameter):
    """A lazy layer's parameter, before the first input gives it a shape."""

    def materialize(self, shape: Any, device: Any = None, dtype: Any = None) -> None:
        self.data = blank(shape, device or self.place, dtype or self.dtype)
        self.__class__ = EagerParamBase


class UninitializedBuffer(paddle.Tensor):
    """A lazy layer's buffer, before the first input gives it a shape."""


def is_lazy(param: Any) -> bool:
    """Whether `param` still waits for its shape."""
    return isinstance(param, UninitializedParameter | UninitializedBuffer)


def blank(shape: Any, device: Any, dtype: Any, value: float = 0) -> Tensor:
    """A filled tensor from a layer's `device` and `dtype` arguments."""
    return full(shape, value, dtypes.resolve(dtype, dtypes.default()), places.place(device))
