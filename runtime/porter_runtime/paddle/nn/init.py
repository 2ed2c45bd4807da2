"""`torch.nn.init`."""

import math
from typing import Any

import numpy as np
import paddle

from .. import meta, rng
from ..functional._common import Tensor
from ..functional._common import constant as from_host
from ..tensors.core import filled
from ..tensors.writing import write

__all__ = """
    _calculate_correct_fan _calculate_fan_in_and_fan_out calculate_gain constant constant_ dirac_ eye_ kaiming_normal
    kaiming_normal_ kaiming_uniform kaiming_uniform_ normal normal_ ones_ orthogonal orthogonal_ sparse_ trunc_normal_
    uniform uniform_ xavier_normal xavier_normal_ xavier_uniform xavier_uniform_ zeros_
""".split()

_GAINS = {"linear": 1.0, "sigmoid": 1.0, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75}


def _fill(tensor: Tensor, values: Tensor) -> Tensor:
    with paddle.no_grad():
        write(tensor, values)
    return tensor


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS and not nonlinearity.startswith("conv"):
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    return _GAINS.get(nonlinearity, 1.0)


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    if tensor.ndim < 2:
        raise ValueError("a tensor needs 2 dimensions or more to have a fan in and a fan out")
    field = math.prod(tensor.shape[2:])
    return tensor.shape[1] * field, tensor.shape[0] * field


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"Mode {mode} not supported, please use one of ['fan_in', 'fan_out']")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Tensor:
    return _fill(tensor, rng.uniform(tensor.shape, tensor.dtype, a, b, generator, tensor.place))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Tensor:
    return _fill(tensor, rng.normal(tensor.shape, tensor.dtype, mean, std, generator, tensor.place))


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, generator: Any = None
) -> Tensor:
    if meta.is_meta(tensor):
        return tensor
    dtype = paddle.float64 if tensor.dtype == paddle.float64 else paddle.float32
    inside = (math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))) / 2

    def propose() -> tuple[Tensor, Tensor]:
        if inside > 0.3:
            draws = rng.normal(tensor.shape, dtype, mean, std, generator, tensor.place)
            return draws, (draws < a) | (draws > b)
        draws = rng.uniform(tensor.shape, dtype, a, b, generator, tensor.place)
        log_density = ((min(max(mean, a), b) - mean) ** 2 - (draws - mean) ** 2) / (2 * std**2)
        return draws, rng.uniform(tensor.shape, dtype, 0, 1, generator, tensor.place).log() > log_density

    values, rejected = propose()
    while rejected.any():
        draws, again = propose()
        values, rejected = paddle.where(rejected, draws, values), rejected & again
    return _fill(tensor, values)


def constant_(tensor: Tensor, val: float) -> Tensor:
    return _fill(tensor, filled(tensor, [], float(val)))


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def eye_(tensor: Tensor) -> Tensor:
    rows, columns = tensor.shape
    return _fill(tensor, from_host(np.eye(rows, columns), tensor))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    values, width = np.zeros(tuple(tensor.shape)), tensor.shape[0] // groups
    for group in range(groups):
        for channel in range(min(width, tensor.shape[1])):
            values[(group * width + channel, channel, *(size // 2 for size in tensor.shape[2:]))] = 1
    return _fill(tensor, from_host(values, tensor))


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / sum(_calculate_fan_in_and_fan_out(tensor)))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    return normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode) or 1)


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: Any = None
) -> Tensor:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: Any = None
) -> Tensor:
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Any = None) -> Tensor:
    if meta.is_meta(tensor):
        return tensor
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    draws = rng.normal([rows, columns], tensor.dtype, generator=generator, device=tensor.place).numpy()
    q, r = np.linalg.qr(draws.T if rows < columns else draws)
    q *= np.sign(np.diag(r)) * gain
    return _fill(tensor, from_host((q.T if rows < columns else q).reshape(tuple(tensor.shape)), tensor))


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Any = None) -> Tensor:
    rows, columns = tensor.shape
    values = normal_(tensor, 0, std, generator).numpy()
    for column in range(columns):
        values[rng.shuffled(rows)[: math.ceil(sparsity * rows)], column] = 0
    return _fill(tensor, from_host(values, tensor))


def weight_and_bias_(weight: Tensor, bias: Tensor | None) -> None:
    """The initial values of torch's linear and convolution layers."""
    fan_in = _calculate_fan_in_and_fan_out(weight)[0]
    bound = fan_in**-0.5 if fan_in else 0
    uniform_(weight, -bound, bound)
    if bias is not None:
        uniform_(bias, -bound, bound)


# torch's older spellings.
uniform, normal, orthogonal, constant = uniform_, normal_, orthogonal_, constant_
xavier_uniform, xavier_normal = xavier_uniform_, xavier_normal_
kaiming_uniform, kaiming_normal = kaiming_uniform_, kaiming_normal_
