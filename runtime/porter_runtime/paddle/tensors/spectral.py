"""`torch.fft`, the short-time transforms, and window functions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from . import dtypes, factories, shapes
from .core import Dims, Tensor, along, axes, cast, conjugate, expanded, filled, inexact, is_complex
from .registry import FUNCTIONS, Function, define, operator

_INVERSE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _resized(input: Tensor, dim: int, length: int) -> Tensor:
    missing = length - input.shape[dim]
    if missing <= 0:
        return along(input, dim, slice(length)) if missing else input
    shape = [missing if one == dim else size for one, size in enumerate(input.shape)]
    return paddle.concat([input, filled(input, shape, 0)], dim)


def _complex(input: Tensor, lengths: list[int], dims: list[int], norm: str, inverse: bool) -> Tensor:
    for dim, length in zip(dims, lengths, strict=True):
        input = _resized(input, dim, length)
    input = cast(input, dtypes.to_complex(input.dtype))
    return (paddle.fft.ifftn if inverse else paddle.fft.fftn)(input, axes=dims, norm=norm) if dims else input


def _transform(name: str, input: Tensor, s: Sequence[int] | None, dim: Dims, norm: str | None) -> Tensor:
    input, norm = inexact(input), norm or "backward"
    dims = axes(input, range(-len(s), 0) if dim is None and s is not None else dim)
    lengths = [input.shape[one] for one in dims]
    if name in ("irfft", "hfft"):
        lengths[-1] = 2 * (lengths[-1] - 1)
    lengths = [own if given == -1 else given for own, given in zip(lengths, s or lengths, strict=True)]
    if name in ("fft", "ifft"):
        return _complex(input, lengths, dims, norm, name == "ifft")
    if name == "hfft":
        return _transform("irfft", conjugate(input), lengths, dims, _INVERSE_NORM[norm])
    if name == "ihfft":
        return conjugate(_transform("rfft", input, lengths, dims, _INVERSE_NORM[norm]))
    last, length = dims.pop(), lengths.pop()
    if name == "rfft":
        return _complex(
            paddle.fft.rfft(_resized(input, last, length), axis=last, norm=norm), lengths, dims, norm, False
        )
    half = _resized(_complex(input, lengths, dims, norm, True), last, length // 2 + 1)
    return paddle.fft.irfft(half, length, last, norm)


def _transforms(name: str) -> None:
    define(
        f"fft.{name}",
        lambda input, n=None, dim=-1, norm=None: _transform(name, input, None if n is None else [n], dim, norm),
    )
    define(f"fft.{name}2", lambda input, s=None, dim=(-2, -1), norm=None: _transform(name, input, s, dim, norm))
    define(f"fft.{name}n", lambda input, s=None, dim=None, norm=None: _transform(name, input, s, dim, norm))


for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    _transforms(_name)


def _shift(sign: int) -> Function:
    def shift(input: Tensor, dim: Dims = None) -> Tensor:
        dims = axes(input, dim)
        return shapes.roll(input, [sign * (input.shape[one] // 2) for one in dims], dims)

    return shift


def _from_numpy(name: str, compute: Function) -> None:
    """Define a factory whose few values are computed on the host."""

    def make(*args: Any, dtype: Any, place: Any, **kwargs: Any) -> Tensor:
        return factories.from_host(np.asarray(compute(*args, **kwargs)), dtype or dtypes.default(), place)

    factories.factory(name, make)


define("fft.fftshift", _shift(1))
define("fft.ifftshift", _shift(-1))
_from_numpy("fft.fftfreq", lambda n, d=1.0: np.fft.fftfreq(n, d) if n else [])
_from_numpy("fft.rfftfreq", lambda n, d=1.0: np.fft.rfftfreq(n, d))


def _offsets(M: int, sym: bool) -> Any:
    """How far each point lies from the middle of a window. A periodic window is a longer one without its last point."""
    return np.arange(M) - (M - 1 if sym or M == 1 else M) / 2


def _span(M: int, sym: bool) -> Any:
    """`_offsets` scaled to run from -1 to 1."""
    return _offsets(M, sym) / (max(M - sym, 1) / 2)


def _cosines(M: int, *, a: Sequence[float], sym: bool = True) -> Any:
    return (
        np.ones(1) if M == 1 else sum(weight * np.cos(order * np.pi * _span(M, sym)) for order, weight in enumerate(a))
    )


def _exponential(M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True) -> Any:
    return np.exp(-np.abs(_offsets(M, sym) if center is None else np.arange(M) - center) / tau)


_WINDOWS: dict[str, Function] = {
    "general_cosine": _cosines,
    "general_hamming": lambda M, *, alpha=0.54, sym=True: _cosines(M, a=(alpha, 1 - alpha), sym=sym),
    "hamming": lambda M, *, sym=True: _cosines(M, a=(0.54, 0.46), sym=sym),
    "hann": lambda M, *, sym=True: _cosines(M, a=(0.5, 0.5), sym=sym),
    "blackman": lambda M, *, sym=True: _cosines(M, a=(0.42, 0.5, 0.08), sym=sym),
    "nuttall": lambda M, *, sym=True: _cosines(M, a=(0.3635819, 0.4891775, 0.1365995, 0.0106411), sym=sym),
    "bartlett": lambda M, *, sym=True: 1 - np.abs(_span(M, sym)),
    "cosine": lambda M, *, sym=True: np.cos(np.pi * _offsets(M, sym) / (M + (not sym))),
    "exponential": _exponential,
    "gaussian": lambda M, *, std=1.0, sym=True: np.exp(-((_offsets(M, sym) / std) ** 2) / 2),
    "kaiser": lambda M, *, beta=12.0, sym=True: np.i0(beta * np.sqrt(1 - _span(M, sym) ** 2)) / np.i0(beta),
}


def _older_window(window: Function) -> Function:
    return lambda window_length, periodic=True: window(window_length, sym=not periodic)


for _name, _window in _WINDOWS.items():
    _from_numpy(f"signal.windows.{_name}", _window)
for _name in ("hann", "blackman", "bartlett"):
    _from_numpy(f"{_name}_window", _older_window(_WINDOWS[_name]))
_from_numpy(
    "hamming_window",
    lambda window_length, periodic=True, alpha=0.54, beta=0.46: _cosines(
        window_length, a=(alpha, beta), sym=not periodic
    ),
)
_from_numpy(
    "kaiser_window",
    lambda window_length, periodic=True, beta=12.0: _WINDOWS["kaiser"](window_length, beta=beta, sym=not periodic),
)


def _centred_window(like: Tensor, window: Tensor, n_fft: int, win_length: int | None) -> Tensor:
    window = filled(like, [win_length or n_fft], 1, dtypes.to_real(like.dtype)) if window is None else window
    return shapes.roll(_resized(window, 0, n_fft), (n_fft - len(window)) // 2)


@operator()
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: None = None,
) -> Tensor:
    if center:
        mode = {"replicate": "edge", "circular": "wrap"}.get(pad_mode, pad_mode)
        places = np.pad(np.arange(1, input.shape[-1] + 1), n_fft // 2, mode)  # type: ignore[call-overload,unused-ignore]
        after_zero = shapes.cat([filled(input, [*input.shape[:-1], 1], 0), input], -1)
        input = FUNCTIONS["index_select"](after_zero, -1, factories.from_host(places, paddle.int64, input.place))
    frames = FUNCTIONS["mul"](
        shapes.unfold(input, -1, n_fft, hop_length or n_fft // 4), _centred_window(input, window, n_fft, win_length)
    )
    name = "rfft" if (not is_complex(frames) if onesided is None else onesided) else "fft"
    result = shapes.transpose(_transform(name, frames, None, -1, "ortho" if normalized else None), -2, -1)
    return paddle.as_real(result.clone()) if return_complex is False else result


@operator()
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    window, hop, steps = _centred_window(input, window, n_fft, win_length), hop_length or n_fft // 4, input.shape[-1]
    spectra = shapes.transpose(input, -2, -1)
    frames = _transform("ifft" if return_complex else "irfft", spectra, [n_fft], -1, "ortho" if normalized else None)
    index, total = shapes.strided_positions(input, (steps, n_fft), (hop, 1), 0).flatten(), n_fft + hop * (steps - 1)

    def overlapped(parts: Tensor) -> Tensor:
        return FUNCTIONS["index_add"](filled(parts, [*parts.shape[:-2], total], 0), -1, index, parts.flatten(-2))

    start = n_fft // 2 if center else 0
    kept = slice(start, total - start if length is None else start + length)
    signal = overlapped(FUNCTIONS["mul"](frames, window))[..., kept]
    signal = FUNCTIONS["div"](signal, overlapped(expanded(window * window, [steps, n_fft]))[kept])
    return _resized(signal, signal.ndim - 1, length or signal.shape[-1])
