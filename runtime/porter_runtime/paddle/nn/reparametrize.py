"""Weight and spectral normalisation, as hooks that recompute a weight before each call."""

from dataclasses import dataclass
from typing import Any

import paddle

from .. import rng
from ..functional._common import Tensor, vector_norm
from ..functional.normalization import normalize
from ..tensors.core import write
from .parameter import Parameter

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]


@dataclass
class _Recompute:
    name: str
    dim: int | None

    def weight(self, module: Any) -> Tensor:
        raise NotImplementedError

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.weight(module))


class _WeightNorm(_Recompute):
    def length(self, direction: Tensor) -> Tensor:
        if self.dim in (None, -1):
            return vector_norm(direction, 2, None)
        if direction.ndim == 1:
            return direction.abs()
        others = [axis for axis in range(direction.ndim) if axis != self.dim % direction.ndim]
        return vector_norm(direction, 2, others, keepdim=True)

    def weight(self, module: Any) -> Tensor:
        direction = getattr(module, f"{self.name}_v")
        return direction * (getattr(module, f"{self.name}_g") / self.length(direction))


@dataclass
class _SpectralNorm(_Recompute):
    iterations: int
    eps: float

    def matrix(self, weight: Tensor) -> Tensor:
        return paddle.moveaxis(weight, self.dim, 0).reshape([weight.shape[self.dim], -1])

    def weight(self, module: Any, iterate: bool = True) -> Tensor:
        original, u, v = (getattr(module, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        matrix = self.matrix(original)
        with paddle.no_grad():
            for _ in range(self.iterations if module.training and iterate else 0):
                write(v, normalize(paddle.matmul(u, matrix), dim=0, eps=self.eps))
                write(u, normalize(paddle.matmul(matrix, v), dim=0, eps=self.eps))
        return original / paddle.dot(u.clone(), paddle.matmul(matrix, v.clone()))


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    hook, weight = _WeightNorm(name, dim), module._parameters.pop(name)
    module.register_parameter(f"{name}_g", Parameter(hook.length(weight)))
    module.register_parameter(f"{name}_v", Parameter(weight))
    hook(module, None)
    module.register_forward_pre_hook(hook)
    return module


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Any:
    dim = int(getattr(module, "transposed", False)) if dim is None else dim
    hook, weight = _SpectralNorm(name, dim, n_power_iterations, eps), module._parameters.pop(name)
    module.register_parameter(f"{name}_orig", weight)
    for part, size in zip("uv", hook.matrix(weight).shape, strict=True):
        start = rng.normal([size], weight.dtype, device=weight.place)
        module.register_buffer(f"{name}_{part}", normalize(start, dim=0, eps=eps))
    setattr(module, name, weight.detach())
    module.register_forward_pre_hook(hook)
    return module


def _remove(module: Any, name: str, kind: type, parts: tuple[str, ...], **options: Any) -> Any:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and hook.name == name:  # type: ignore[attr-defined]
            setattr(module, name, Parameter(hook.weight(module, **options)))  # type: ignore[attr-defined]
            for part in parts:
                delattr(module, f"{name}_{part}")
            del module._forward_pre_hooks[key]
            return module
    raise ValueError(f"no such normalisation of '{name}' in {module}")


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    return _remove(module, name, _WeightNorm, ("g", "v"))


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    return _remove(module, name, _SpectralNorm, ("orig", "u", "v"), iterate=False)
