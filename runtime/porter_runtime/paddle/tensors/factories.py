"""Functions that make tensors, on the current Paddle place unless told otherwise."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from .. import meta, places
from . import dtypes
from .core import Tensor, cast, count, full, integers_below, number, place_of, sizes
from .dtypes import TENSOR
from .registry import FUNCTIONS, METHODS, Function, define, operator
from .size import Size
from .strides import laid_out_like

TAKES_SPARSE = True


def factory(names: str, make: Function, like: bool = False, sized: bool = False) -> Function:
    """Define a factory from `make`, which takes `dtype` and `place` in the stead of torch's common keywords.

    With `like`, the first argument is a tensor that supplies the defaults for both. With `sized`, `make` takes the
    `meta` device too.
    """

    def create(
        *args: Any,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        layout: Any = None,
        pin_memory: bool = False,
        memory_format: Any = None,
        names: None = None,
        out: Tensor = None,
        **kwargs: Any,
    ) -> Tensor:
        source = (args[0] if args else kwargs["input"]) if like else out
        dtype = dtypes.resolve(dtype, None if source is None else source.dtype)
        place = place_of(source) if device is None and source is not None else places.place(device)
        if meta.is_place(place) and not sized:
            result = meta.like(flexible(*args, dtype=dtype, place=paddle.CPUPlace(), **kwargs))
        else:
            result = flexible(*args, dtype=dtype, place=place, out=out, **kwargs)
        if keeps_strides:
            result = laid_out_like(result, source, memory_format)
        if layout is dtypes.Layout.sparse_coo:
            result = METHODS["to_sparse"](result)
        if pin_memory and places.ACCELERATOR and not places.is_forked_worker:
            result = result.pin_memory()
        if requires_grad:
            METHODS["requires_grad_"](result)
        return result

    flexible, keeps_strides = define("", make), names.endswith("_like")
    create.__name__ = names.split()[0]
    FUNCTIONS.update(dict.fromkeys(names.split(), create))
    return create


def family(name: str, make: Function) -> None:
    """Define `name`, `name_like` and `new_name` from `make(shape, dtype, place)`."""

    def sized(*given: Any, size: Any = None, dtype: Any, place: Any, **kwargs: Any) -> Tensor:
        shape, dtype = sizes(given or [size]), dtype or dtypes.default()
        return meta.empty(shape, dtype) if meta.is_place(place) else make(shape, dtype, place, **kwargs)

    factory(name, sized, sized=True)
    factory(f"{name}_like", lambda input, **kwargs: sized(input.shape, **kwargs), like=True, sized=True)
    factory(f"Tensor.new_{name}", lambda input, *given, **kwargs: sized(*given, **kwargs), like=True, sized=True)


def _full(size: Any, fill_value: Any, *, dtype: Any, place: Any) -> Tensor:
    dtype = dtype or (fill_value.dtype if isinstance(fill_value, TENSOR) else dtypes.of_number(fill_value))
    return full(sizes([size]), number(fill_value), dtype, place)


family("empty", lambda shape, dtype, place: paddle.empty(shape, dtype=dtype, device=place))
family("zeros", lambda shape, dtype, place: _full(shape, 0, dtype=dtype, place=place))
family("ones", lambda shape, dtype, place: _full(shape, 1, dtype=dtype, place=place))
factory("full", _full)
factory("full_like", lambda input, fill_value, **where: _full(input.shape, fill_value, **where), like=True)
factory("Tensor.new_full", lambda input, size, fill_value, **where: _full(size, fill_value, **where), like=True)
factory("scalar_tensor", lambda s, *, dtype, place: _full([], s, dtype=dtype or dtypes.default(), place=place))


def _empty_strided(size: Sequence[int], stride: Sequence[int], *, dtype: Any, place: Any) -> Tensor:
    if not size or 0 in size:
        return FUNCTIONS["empty"](size, dtype=dtype, device=place)
    extent = 1 + sum((length - 1) * step for length, step in zip(size, stride, strict=True))
    return FUNCTIONS["as_strided"](FUNCTIONS["empty"](extent, dtype=dtype, device=place), size, stride)


def _empty_permuted(size: Sequence[int], physical_layout: Sequence[int], *, dtype: Any, place: Any) -> Tensor:
    stored = FUNCTIONS["empty"]([size[dim] for dim in physical_layout], dtype=dtype, device=place)
    return FUNCTIONS["movedim"](stored, range(len(size)), physical_layout)


FUNCTIONS["from_dlpack"] = lambda ext_tensor, **options: paddle.from_dlpack(ext_tensor, **options)
factory("empty_permuted", _empty_permuted)
factory("empty_strided", _empty_strided)
factory(
    "Tensor.new_empty_strided", lambda input, size, stride, **where: _empty_strided(size, stride, **where), like=True
)


def from_host(array: Any, dtype: Any, place: Any) -> Tensor:
    """A copy of a NumPy array."""
    # To Paddle a uint16 array holds the bits of bfloat16.
    array = np.asarray(array, np.int32 if array.dtype == np.uint16 else None)
    return cast(paddle.to_tensor(np.array(array, order="C"), place=place), dtype)


def _leaves(data: Any, found: set[Any]) -> Any:
    """Nested sequences as lists of Python numbers, noting the dtype of each leaf in `found`."""
    if isinstance(data, paddle.Tensor):
        found.add(data.dtype)
        return number(data) if count(data) == 1 else cast(data, dtypes.promote_types(data.dtype, paddle.bool)).tolist()
    if isinstance(data, np.ndarray | np.generic):
        found.add(getattr(paddle, data.dtype.name))
        return data
    if isinstance(data, str):
        raise TypeError("new(): invalid data type 'str'")
    if not hasattr(data, "__len__"):
        found.add(dtypes.of_number(data))
        return data
    kinds = set(map(type, data))
    if kinds <= {bool, int, float}:
        found.update(dtypes.of_number(kind()) for kind in kinds)
        return list(data)
    return [_leaves(item, found) for item in data]


def _tensor(data: Any, *, dtype: Any, place: Any) -> Tensor:
    if isinstance(data, TENSOR):
        return moved_to(cast(data.detach(), dtype), place).clone()
    found: set[Any] = set()
    array = np.asarray(_leaves(data, found))
    if dtype is None:
        dtype = found.pop() if found else dtypes.default()
        for other in found:
            dtype = dtypes.promote_types(dtype, other)
    return from_host(array, dtype, place)


def moved_to(input: Tensor, place: Any) -> Tensor:
    """`input` itself if it is at `place`, and otherwise a copy there."""
    if place is None or not isinstance(input, paddle.Tensor):
        return input
    if meta.is_meta(input):
        return input if meta.is_place(place) else meta.refuse()
    if meta.is_place(place):
        return meta.like(input)
    return input if input.place._equals(place) else input.to(place)


def _tensor_like_data(data: Any, *, device: Any = None, **options: Any) -> Tensor:
    return _made(data, device=place_of(data) if device is None and isinstance(data, TENSOR) else device, **options)


_made = factory("tensor", _tensor)
FUNCTIONS["tensor"] = _tensor_like_data
factory("Tensor.new_tensor", lambda input, data, **where: _tensor(data, **where), like=True)


@operator()
def from_numpy(ndarray: Any) -> Tensor:
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    if ndarray.size and ndarray.ndim and ndarray.dtype != np.uint16:
        try:
            return paddle.from_dlpack(ndarray)
        except (BufferError, RuntimeError, ValueError):
            warnings.warn("Paddle cannot share the memory of this array, so the tensor is a copy.", stacklevel=4)
    return from_host(ndarray, None, paddle.CPUPlace())


@operator()
def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    if isinstance(data, np.ndarray):
        data, device = from_numpy(data), places.place(device)
    if isinstance(data, TENSOR):
        return moved_to(cast(data, dtype), None if device is None else places.place(device))
    return _made(data, dtype=dtype, device=device)


@operator()
def asarray(
    obj: Any, *, dtype: Any = None, device: Any = None, copy: bool | None = None, requires_grad: bool | None = None
) -> Tensor:
    if FUNCTIONS["is_storage"](obj):
        obj = obj.untyped().as_tensor(dtype or getattr(obj, "dtype", paddle.uint8))
    result = (
        frombuffer(obj, dtype=dtype or dtypes.default()) if isinstance(obj, bytes | bytearray | memoryview) else obj
    )
    result = as_tensor(result, dtype, device)
    result = result.clone() if copy else result
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return METHODS["requires_grad_"](result.detach(), requires_grad)


@operator()
def frombuffer(buffer: Any, *, dtype: Any, count: int = -1, offset: int = 0, requires_grad: bool = False) -> Tensor:
    raw = np.frombuffer(buffer, np.uint8, count * dtypes.itemsize(dtype) if count >= 0 else -1, offset)
    result = from_numpy(raw if raw.flags.writeable else raw.copy())
    return METHODS["requires_grad_"](result if dtype == paddle.uint8 else result.view(dtype), requires_grad)


def _steps(start: Any, step: Any, length: int, dtype: Any, place: Any) -> Tensor:
    exact = isinstance(start, int) and isinstance(step, int)
    counted = integers_below(max(length, 0), place)
    if exact and (start, step) == (0, 1):
        return cast(counted, dtype)
    return cast((counted if exact else cast(counted, paddle.float64)) * step + start, dtype)


def _arange(start: Any = 0, end: Any = None, step: Any = 1, *, dtype: Any, place: Any) -> Tensor:
    start, end, step = map(number, (0, start, step) if end is None else (start, end, step))
    exact = all(isinstance(value, int) for value in (start, end, step))
    if not step or (end - start) * step < 0:
        raise RuntimeError("the step leads away from the end")
    length = -((start - end) // step) if exact else math.ceil((end - start) / step)
    dtype = dtype or (paddle.int64 if exact else dtypes.default())
    if dtype == paddle.int64:
        start, step = int(start), int(step)
    return _steps(start, step, length, dtype, place)


def _range(start: Any = 0, end: Any = None, step: Any = 1, *, dtype: Any, place: Any) -> Tensor:
    return _steps(start, step, math.floor((end - start) / step) + 1, dtype or dtypes.default(), place)


def _spaced(start: Any, end: Any, steps: int, dtype: Any) -> tuple[Any, Any]:
    start, end = number(start), number(end)
    inferred = dtypes.of_number(1.0 * start * end)
    if dtype is not None and dtypes.kind(dtype) == dtypes.INTEGER:
        start, end = int(start), int(end)
    return np.linspace(start, end, number(steps)), dtype or inferred


def _linspace(start: Any, end: Any, steps: int, *, dtype: Any, place: Any) -> Tensor:
    return from_host(*_spaced(start, end, steps, dtype), place)


def _logspace(start: Any, end: Any, steps: int, base: float = 10.0, *, dtype: Any, place: Any) -> Tensor:
    exponents, dtype = _spaced(start, end, steps, dtype)
    return from_host(np.power(float(base), exponents), dtype, place)


def _eye(n: int, m: int | None = None, *, dtype: Any, place: Any) -> Tensor:
    rows, columns = (paddle.arange(size, dtype=paddle.int64, device=place) for size in (n, n if m is None else m))
    return cast(rows[:, None] == columns, dtype or dtypes.default())


def _triangle(indices: Function) -> Function:
    def triangle(row: int, col: int, offset: int = 0, *, dtype: Any, place: Any) -> Tensor:
        return from_host(np.stack(indices(row, offset, col)), dtype or paddle.int64, place)

    return triangle


factory("arange", _arange)
factory("range", _range)
factory("linspace", _linspace)
factory("logspace", _logspace)
factory("eye", _eye)
factory("tril_indices", _triangle(np.tril_indices))
factory("triu_indices", _triangle(np.triu_indices))


def legacy(
    dtype: Any,
    *args: Any,
    device: Any = None,
    size: Any = None,
    data: Any = None,
    other: Any = None,
    storage: Any = None,
) -> Tensor:
    """`torch.FloatTensor(...)` and `x.new(...)`: integers are a size, and anything else is the data."""
    args = args or tuple(value for value in (data, other, storage) if value is not None)
    if len(args) == 1 and FUNCTIONS["is_storage"](args[0]):
        return args[0].untyped().as_tensor(dtype)
    if len(args) == 1 and isinstance(args[0], TENSOR):
        return cast(args[0], dtype)
    if len(args) == 1 and not isinstance(args[0], int | np.integer | paddle.Size | Size):
        return _made(args[0], dtype=dtype, device=device)
    return FUNCTIONS["empty"](*(args or [0 if size is None else size]), dtype=dtype, device=device)


def device_of(input: Tensor) -> Any:
    """`input.device`. A static program has no places, and runs at the default one."""
    return places.device_of(place_of(input)) if isinstance(input, paddle.Tensor) else places.get_default_device()


class LegacyType(type):
    """`torch.FloatTensor` and its kin."""

    dtype: Any
    is_cuda = is_sparse = False

    def __call__(cls, *args: Any, **kwargs: Any) -> Tensor:
        return legacy(cls.dtype, *args, **{"device": "cpu", **kwargs})

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TENSOR) and instance.dtype == cls.dtype and device_of(instance).type == "cpu"


for _dtype, _name in dtypes.LEGACY_NAMES.items():
    FUNCTIONS[_name] = LegacyType(_name, (), {"dtype": _dtype, "__module__": "torch"})
