"""Weight and spectral normalisation, as hooks that recompute a weight before each call."""

from dataclasses import dataclass
from typing import Any

import paddle

from .. import rng
from ..functional._common import Tensor
from ..functional.normalization import normalize
from ..tensors.norms import vector_norm
from ..tensors.writing import write
from .parameter import Parameter

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]


def length(direction: Tensor, dim: int | None) -> Tensor:
    """The norm over every dimension but `dim`. None and -1 mean over all."""
    if dim is None or dim == -1:
        return vector_norm(direction, 2, None)
    others = [axis for axis in range(direction.ndim) if axis != dim % direction.ndim]
    return vector_norm(direction, 2, others, keepdim=True) if others else direction.abs()


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    """`weight` with one row for each index of `dim`."""
    return paddle.moveaxis(weight, dim, 0).reshape([weight.shape[dim], -1])


def unit_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    """Random starts for the left and the right singular vector."""
    return [normalize(rng.normal([size], matrix.dtype, device=matrix.place), dim=0, eps=eps) for size in matrix.shape]


def top_singular_value(matrix: Tensor, u: Tensor, v: Tensor, iterations: int, eps: float) -> Tensor:
    """Refine `v` and then `u` in place by the power method, and estimate the value from them."""
    with paddle.no_grad():
        for _ in range(iterations):
            write(v, normalize(paddle.matmul(u, matrix), dim=0, eps=eps))
            write(u, normalize(paddle.matmul(matrix, v), dim=0, eps=eps))
    return paddle.dot(u.clone(), paddle.matmul(matrix, v.clone()))


@dataclass
class _Recompute:
    name: str
    dim: Any

    def weight(self, module: Any, iterate: bool = True) -> Tensor:
        raise NotImplementedError

    def __call__(self, module: Any, inputs: Any) -> None:
        setattr(module, self.name, self.weight(module))


class _WeightNorm(_Recompute):
    def weight(self, module: Any, iterate: bool = True) -> Tensor:
        direction = getattr(module, f"{self.name}_v")
        return direction * (getattr(module, f"{self.name}_g") / length(direction, self.dim))


@dataclass
class _SpectralNorm(_Recompute):
    iterations: int
    eps: float

    def weight(self, module: Any, iterate: bool = True) -> Tensor:
        original, u, v = (getattr(module, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        iterations = self.iterations if module.training and iterate else 0
        return original / top_singular_value(as_matrix(original, self.dim), u, v, iterations, self.eps)


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    hook, weight = _WeightNorm(name, dim), module._parameters.pop(name)
    module.register_parameter(f"{name}_g", Parameter(length(weight, dim)))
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
    for part, start in zip("uv", unit_vectors(as_matrix(weight, dim), eps), strict=True):
        module.register_buffer(f"{name}_{part}", start)
    setattr(module, name, weight.detach())
    module.register_forward_pre_hook(hook)
    return module


def _remove(module: Any, name: str, kind: type[_Recompute], parts: tuple[str, ...]) -> Any:
    for key, hook in module._forward_pre_hooks.items():
        if isinstance(hook, kind) and hook.name == name:
            setattr(module, name, Parameter(hook.weight(module, iterate=False)))
            for part in parts:
                delattr(module, f"{name}_{part}")
            del module._forward_pre_hooks[key]
            return module
    raise ValueError(f"no such normalisation of '{name}' in {module}")


def remove_weight_norm(module: Any, name: str = "weight") -> Any:
    return _remove(module, name, _WeightNorm, ("g", "v"))


def remove_spectral_norm(module: Any, name: str = "weight") -> Any:
    return _remove(module, name, _SpectralNorm, ("orig", "u", "v"))
