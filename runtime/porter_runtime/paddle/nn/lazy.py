"""Layers that take their input width from the first input, or from a checkpoint."""

from typing import Any, ClassVar

from . import conv, normalization
from .linear import Linear
from .module import Module
from .parameter import UninitializedParameter


class _Lazy(Module):
    """Becomes `cls_to_become`, keeping the parameter objects that an optimizer may already hold."""

    cls_to_become: ClassVar[Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if issubclass(self.cls_to_become, normalization._InstanceNorm):
            kwargs = {**dict.fromkeys(("affine", "track_running_stats")[max(len(args) - 2, 0) :], True), **kwargs}
        self.cls_to_become.__init__(self, 0, *args, **kwargs)
        self._arguments = args, kwargs
        for name, value in self._parameters.items():
            if value is not None:
                self._parameters[name] = UninitializedParameter(value.flatten()[:0])

    def reset_parameters(self) -> None:
        """Draw nothing until the shapes are known."""

    def has_uninitialized_params(self) -> bool:
        return True

    def _become(self, width: int) -> None:
        args, kwargs = self.__dict__.pop("_arguments")
        built = self.cls_to_become(width, *args, **kwargs)
        for name, value in built.named_parameters():
            self._parameters[name].materialize(value.shape)
            self._parameters[name].data = value.detach().to(self._parameters[name])
        for name, value in built.named_buffers():
            self._buffers[name] = value.to(self._buffers[name])
        for name in {"in_features", "in_channels", "num_features"} & set(vars(built)):
            setattr(self, name, width)
        self.__class__ = self.cls_to_become

    def forward(self, input: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self, normalization._BatchNorm):
            axis = 1
        elif isinstance(self, normalization._InstanceNorm):
            axis = -self._ranks[0]
        else:
            axis = -1 - getattr(self, "_dims", 0)
        self._become(input.shape[axis])
        return self.forward(input, *args, **kwargs)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        saved = state_dict.get(f"{prefix}weight", state_dict.get(f"{prefix}running_mean"))
        if saved is None or 0 in saved.shape:
            return super()._load_from_state_dict(state_dict, prefix, *rest)
        leading = saved.ndim == 1 or getattr(self, "transposed", False)
        self._become(saved.shape[0] if leading else saved.shape[1] * getattr(self, "groups", 1))
        return self._load_from_state_dict(state_dict, prefix, *rest)


_EAGER = [
    Linear,
    *(getattr(conv, name) for name in conv.__all__),
    *(getattr(normalization, f"{kind}Norm{dims}d") for kind in ("Batch", "Instance") for dims in (1, 2, 3)),
]
_LAYERS = {
    f"Lazy{eager.__name__}": type(f"Lazy{eager.__name__}", (_Lazy, eager), {"cls_to_become": eager}) for eager in _EAGER
}
globals().update(_LAYERS)
__all__ = list(_LAYERS)
