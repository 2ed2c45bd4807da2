"""Convolution layers."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ..functional import linear
from ..functional._common import Size, Tensor, ntuple
from ..functional.spatial import pad
from . import init
from .module import Module
from .parameter import Parameter, blank

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_single, _pair, _triple, _quadruple, _ntuple = ntuple(1), ntuple(2), ntuple(3), ntuple(4), ntuple


class _ConvNd(Module):
    _dims: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size,
        padding: Size,
        dilation: Size,
        transposed: bool,
        output_padding: Size,
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError("in_channels and out_channels must be divisible by groups")
        if padding_mode not in (("zeros",) if transposed else ("zeros", "reflect", "replicate", "circular")):
            raise ValueError(f"padding_mode={padding_mode!r} is not supported by {type(self).__name__}")
        each = ntuple(getattr(self, "_dims", 1))
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = each(kernel_size), each(stride), each(dilation)
        self.padding, self.padding_mode = padding if isinstance(padding, str) else each(padding), padding_mode
        self.transposed, self.output_padding = transposed, each(output_padding)
        outer, inner = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self.weight = Parameter(blank([outer, inner // groups, *self.kernel_size], device, dtype))
        self.register_parameter("bias", Parameter(blank([out_channels], device, dtype)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.weight_and_bias_(self.weight, self.bias)

    @property
    def _reversed_padding_repeated_twice(self) -> list[int]:
        if self.padding == "same":
            return linear.same_padding(self.kernel_size, self.dilation)
        return [] if self.padding == "valid" else [int(side) for side in reversed(self.padding) for _ in range(2)]

    def extra_repr(self) -> str:
        shape = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}"
        return shape + f", padding={self.padding}" * any(self.padding) + ", bias=False" * (self.bias is None)


class _Conv(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        geometry = kernel_size, stride, padding, dilation, False, 0
        super().__init__(in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Size = self.padding
        if self.padding_mode != "zeros":
            input, padding = pad(input, self._reversed_padding_repeated_twice, self.padding_mode), 0
        convolve = getattr(linear, f"conv{self._dims}d")
        return convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Size = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        geometry = kernel_size, stride, padding, dilation, True, output_padding
        super().__init__(in_channels, out_channels, *geometry, groups, bias, padding_mode, device, dtype)

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        sizes = list(input.shape)[-self._dims :], list(output_size)[-self._dims :]
        axes = zip(*sizes, self.stride, self.padding, self.dilation, self.kernel_size, strict=True)
        extra = [new - (old - 1) * s + 2 * int(p) - d * (k - 1) - 1 for old, new, s, p, d, k in axes]
        if not all(0 <= more < step for more, step in zip(extra, self.stride, strict=True)):
            raise ValueError(f"requested an output size of {output_size}, which an input of {sizes[0]} cannot give")
        return extra

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_for(input, output_size)
        convolve = getattr(linear, f"conv_transpose{self._dims}d")
        return convolve(input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation)


class Conv1d(_Conv):
    _dims = 1


class Conv2d(_Conv):
    _dims = 2


class Conv3d(_Conv):
    _dims = 3


class ConvTranspose1d(_ConvTransposeNd):
    _dims = 1


class ConvTranspose2d(_ConvTransposeNd):
    _dims = 2


class ConvTranspose3d(_ConvTransposeNd):
    _dims = 3
