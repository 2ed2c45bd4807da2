"""Normalisation layers."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import paddle

from .. import meta
from ..functional import normalization
from ..functional._common import Size, Tensor, batched, ntuple, widened
from ..tensors.writing import write
from . import init
from .module import Module
from .parameter import Parameter, blank

__all__ = """
    BatchNorm1d BatchNorm2d BatchNorm3d GroupNorm InstanceNorm1d InstanceNorm2d InstanceNorm3d LayerNorm RMSNorm
    SyncBatchNorm
""".split()


class _Affine(Module):
    def _scale_and_shift(self, shape: Sequence[int], weight: bool, bias: bool, device: Any, dtype: Any) -> None:
        self.register_parameter("weight", Parameter(blank(shape, device, dtype, 1)) if weight else None)
        self.register_parameter("bias", Parameter(blank(shape, device, dtype)) if weight and bias else None)

    def reset_parameters(self) -> None:
        for name, fill in (("weight", init.ones_), ("bias", init.zeros_)):
            if getattr(self, name, None) is not None:
                fill(getattr(self, name))


class LayerNorm(_Affine):
    def __init__(
        self,
        normalized_shape: Size,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.normalized_shape, self.eps, self.elementwise_affine = ntuple(1)(normalized_shape), eps, elementwise_affine
        self._scale_and_shift(self.normalized_shape, elementwise_affine, bias, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor) -> Tensor:
        return normalization.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"


class RMSNorm(_Affine):
    def __init__(
        self,
        normalized_shape: Size,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.normalized_shape, self.eps, self.elementwise_affine = ntuple(1)(normalized_shape), eps, elementwise_affine
        weight = Parameter(blank(self.normalized_shape, device, dtype, 1)) if elementwise_affine else None
        self.register_parameter("weight", weight)

    def forward(self, x: Tensor) -> Tensor:
        return normalization.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class GroupNorm(_Affine):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_channels % num_groups:
            raise ValueError("num_channels must be divisible by num_groups")
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        self._scale_and_shift([num_channels], affine, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return normalization.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)


class _NormBase(_Affine):
    _version = 2
    _ranks: ClassVar[Sequence[int]] = range(2, 10)

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        self._scale_and_shift([num_features], affine, bias, device, dtype)
        statistics = {
            "running_mean": blank([num_features], device, dtype),
            "running_var": blank([num_features], device, dtype, 1),
            "num_batches_tracked": blank([], device, paddle.int64),
        }
        for name, value in statistics.items():
            self.register_buffer(name, value if track_running_stats else None)

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._ranks:
            raise ValueError(f"expected {' or '.join(f'{rank}D' for rank in self._ranks)} input (got {input.ndim}D)")

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, local_metadata: Any, *rest: Any) -> None:
        if self.track_running_stats and local_metadata.get("version", 1) < 2:
            state_dict.setdefault(f"{prefix}num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

    def extra_repr(self) -> str:
        names = ("eps", "momentum", "affine", "track_running_stats")
        return ", ".join([str(self.num_features), *(f"{name}={getattr(self, name)}" for name in names)])


class _BatchNorm(_NormBase):
    def _count_batch(self) -> float:
        """Count this batch, and return its share in the running statistics."""
        if not (self.training and self.track_running_stats and self.num_batches_tracked is not None):
            return 0.0
        if meta.is_meta(self.num_batches_tracked):
            return 0.0
        write(self.num_batches_tracked, self.num_batches_tracked + 1)
        return 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        running = self.track_running_stats or not self.training
        mean, var = (self.running_mean, self.running_var) if running else (None, None)
        from_batch, share = self.training or self.running_mean is None, self._count_batch()
        return normalization.batch_norm(input, mean, var, self.weight, self.bias, from_batch, share, self.eps)


class BatchNorm1d(_BatchNorm):
    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    _ranks = (5,)


class SyncBatchNorm(_BatchNorm):
    def __init__(self, *args: Any, process_group: Any = None, **kwargs: Any) -> None:
        super().__init__(*args[:5], *args[6:], **kwargs)
        self.process_group = args[5] if len(args) > 5 else process_group

    def forward(self, input: Tensor) -> Tensor:
        from .. import distributed

        if not (self.training and distributed.is_initialized() and distributed.get_world_size(self.process_group) > 1):
            return super().forward(input)
        wide, axes = widened(input), [0, *range(2, input.ndim)]
        local = paddle.full([], math.prod(input.shape) // input.shape[1], wide.dtype)
        count = distributed.differentiable_sum(local, self.process_group)
        mean = distributed.differentiable_sum(wide.sum(axes, keepdim=True), self.process_group) / count
        squares = distributed.differentiable_sum((wide - mean).square().sum(axes, keepdim=True), self.process_group)
        share = self._count_batch()
        normalization.track(self.running_mean, mean, share)
        normalization.track(self.running_var, squares / (count - 1), share)
        result = (wide - mean) * paddle.rsqrt(squares / count + self.eps)
        return normalization.scale_channels(result, self.weight, self.bias).astype(input.dtype)

    @classmethod
    def convert_sync_batchnorm(cls, module: Any, process_group: Any = None) -> Any:
        for name, child in module.named_children():
            module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        if not isinstance(module, _BatchNorm):
            return module
        converted = cls.__new__(cls)
        converted.__dict__.update(vars(module), process_group=process_group)
        return converted


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, *args, **kwargs)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        input, unbatch = batched(input, self._ranks[0] - 1)
        state = self.running_mean, self.running_var, self.weight, self.bias
        from_input = self.training or not self.track_running_stats
        return unbatch(normalization.instance_norm(input, *state, from_input, self.momentum or 0.0, self.eps))


class InstanceNorm1d(_InstanceNorm):
    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    _ranks = (4, 5)
