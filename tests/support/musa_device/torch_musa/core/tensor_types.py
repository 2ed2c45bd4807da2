"""The ten legacy tensor types."""

import torch

_KINDS = "BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"
__all__ = [f"{kind}Tensor" for kind in _KINDS]


class _TensorType(type):
    def __call__(cls, *args):
        return getattr(torch, cls.__name__.rpartition(".")[2])(*args).to("musa")

    def __instancecheck__(cls, value):
        return isinstance(value, torch.Tensor) and value.is_musa and value.dtype == cls.dtype


globals().update(
    {name: _TensorType(f"torch.musa.{name}", (), {"dtype": getattr(torch, name).dtype}) for name in __all__}
)
