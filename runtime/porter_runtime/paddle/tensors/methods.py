"""Methods and attributes of tensors that no torch function of the same name serves, and the queries beside them."""

import math
import weakref
from typing import Any

import numpy as np
import paddle

from .. import autograd, meta, places, unreached
from . import dtypes, factories, indexing, shapes
from .core import (
    Tensor,
    cast,
    choose,
    conjugate,
    count,
    counting,
    expanded,
    filled,
    is_complex,
    is_inexact,
    moved,
    on_cpu,
    operand,
    place_of,
    reshaped,
    sizes,
)
from .dtypes import TENSOR
from .registry import FUNCTIONS, METHODS, Function, define_methods, method
from .size import Size
from .strides import laid_out_like, packed
from .writing import is_set_to, rebind, write

TAKES_SPARSE = True

_CASTS = {
    "bool": paddle.bool, "byte": paddle.uint8, "char": paddle.int8, "short": paddle.int16, "int": paddle.int32,
    "long": paddle.int64, "half": paddle.float16, "bfloat16": paddle.bfloat16, "float": paddle.float32,
    "double": paddle.float64, "cfloat": paddle.complex64, "cdouble": paddle.complex128,
}  # fmt: skip


def _caster(dtype: Any) -> Function:
    return lambda self, memory_format=None: laid_out_like(cast(self, dtype), self, memory_format)


def _reshaping(name: str) -> Function:
    return lambda self, *args, **kwargs: rebind(self, FUNCTIONS[name](self, *args, **kwargs))


METHODS.update({name: _caster(dtype) for name, dtype in _CASTS.items()})
METHODS.update(
    {
        f"{name}_": _reshaping(name)
        for name in ("t", "transpose", "swapdims", "swapaxes", "squeeze", "unsqueeze", "as_strided")
    }
)
define_methods(
    cpu=lambda self, memory_format=None: to(self, "cpu"),
    cuda=lambda self, device=None, non_blocking=False, memory_format=None: to(
        self, "cuda" if device is None else device
    ),
    type_as=lambda self, other: to(self, other),
    detach_=lambda self: self.detach_(),
    prelu=lambda self, weight: choose(self > 0, self, self * weight.reshape([-1] + [1] * (self.ndim - 2))),
    register_hook=lambda self, hook: _GradientHook(self, hook),
    map2_=lambda self, x, y, callable: _mapped(self, (x, y), callable),
    map_=lambda self, other, callable: _mapped(self, (other,), callable),
    nelement=count,
    get_device=lambda self: -1 if (index := places.device_of(self.place).index) is None else index,
    stride=lambda self, dim=None: tuple(self.strides) if dim is None else self.strides[dim],
    storage_offset=shapes.storage_offset,
    is_set_to=is_set_to,
    is_pinned=lambda self, device=None: self.place.is_cuda_pinned_place(),
    pin_memory=lambda self, device=None: self.pin_memory() if places.ACCELERATOR else self,
    const_data_ptr=lambda self: self.data_ptr(),
    view_as=lambda self, other: view(self, other.shape),
    reshape_as=lambda self, other: FUNCTIONS["reshape"](self, other.shape),
    expand_as=lambda self, other: shapes.expand(self, other.shape),
    repeat=lambda self, *times, repeats=None: shapes.tile(self, *times, dims=repeats),
    where=lambda self, condition, other: choose(condition, self, other),
    polygamma=lambda self, n: FUNCTIONS["polygamma"](n, self),
    new=lambda self, *args, **kwargs: factories.legacy(self.dtype, *args, **{"device": self.place, **kwargs}),
    zero_=lambda self: write(self, filled(self, [], 0)),
    fill_=lambda self, value: write(self, operand(value, self)),
    copy_=lambda self, other=None, non_blocking=False, *, src=None: write(
        self, _beside(src if other is None else other, self)
    ),
    resize_as_=lambda self, the_template, *, memory_format=None: resize_(self, the_template.shape),
    apply_=lambda self, callable: _mapped(self, (), callable),
    hardshrink=lambda self, lambd=0.5: choose(paddle.abs(self) <= lambd, 0, self),
    record_stream=lambda self, s: self._record_stream() if hasattr(self, "_record_stream") else None,
)
FUNCTIONS.update(
    promote_types=dtypes.promote_types,
    can_cast=dtypes.can_cast,
    result_type=lambda tensor1=None, tensor2=None, **named: dtypes.result_type(
        *(one for one in (tensor1, tensor2, *named.values()) if one is not None)
    ),
    get_default_dtype=dtypes.default,
    set_default_dtype=lambda d: paddle.set_default_dtype(d),
    set_default_tensor_type=lambda t: paddle.set_default_dtype(_legacy_type(t).dtype),
    finfo=lambda type=None: paddle.finfo(dtypes.to_real(dtypes.resolve(type, dtypes.default()))),
    iinfo=lambda type: paddle.iinfo(dtypes.resolve(type)),
    is_tensor=lambda obj: isinstance(obj, TENSOR),
    Size=Size,
    is_floating_point=lambda input: dtypes.kind(input.dtype) == dtypes.FLOAT,
    is_complex=is_complex,
    is_signed=lambda input: dtypes.is_signed(input.dtype),
    is_nonzero=lambda input: bool(input.item()),
    is_same_size=lambda input, other: input.shape == other.shape,
    # Paddle conjugates and negates at once, where torch only sets a bit.
    is_conj=lambda input: False,
    is_neg=lambda input: False,
    is_inference=lambda input: False,
    typename=lambda obj: _type(obj) if isinstance(obj, TENSOR) else _full_name(obj),
    memory_format=dtypes.MemoryFormat,
    layout=dtypes.Layout,
    **dtypes.MemoryFormat.__members__,
    **dtypes.Layout.__members__,
)


def _shape(self: Tensor) -> Size:
    return tuple.__new__(Size, self.shape)


def _data(self: Tensor) -> Tensor:
    """Autograd does not notice a write to `data`. That is safe only where Paddle keeps no more than torch does."""
    if not isinstance(self, paddle.Tensor):
        return self.detach()
    if self.is_leaf or self.grad_fn.name() != unreached.FUNCTION_NODE:
        return self.data
    unwatched = paddle.Tensor()
    unwatched.get_tensor()._share_data_with(self.get_tensor())
    return unwatched


def _with_values(self: Tensor) -> Tensor:
    return meta.refuse() if meta.is_meta(self) else self


def _item(self: Tensor) -> Any:
    if isinstance(self, paddle.Tensor) and self.size != 1:
        raise RuntimeError(f"a Tensor with {self.size} elements cannot be converted to Scalar")
    # In a static program the number is a value, which must pass no gradient.
    return (_with_values(self) if isinstance(self, paddle.Tensor) else self.detach()).item()


def _retain_grad(self: Tensor) -> None:
    if not self.is_leaf:
        self.retain_grads()
        unreached.note_leaf(self)._retains_grad = True


def _as_subclass(self: Tensor, cls: Any) -> Tensor:
    made = paddle.Tensor.__new__(cls)
    paddle.Tensor.__init__(made)
    made.reconstruct_from_(self, False)
    made._is_built = True
    return made


METHODS.update(
    size=lambda self, dim=None: _shape(self) if dim is None else _shape(self)[dim],
    item=_item,
    retain_grad=_retain_grad,
    as_subclass=_as_subclass,
    tolist=lambda self: cast(_with_values(self), paddle.float32 if self.dtype == paddle.bfloat16 else None).tolist(),
)

ATTRIBUTES: dict[str, Function] = {
    "shape": _shape,
    "data": _data,
    "device": factories.device_of,
    "is_cuda": lambda self: factories.device_of(self).type == "cuda",
    "is_meta": meta.is_meta,
    "retains_grad": lambda self: getattr(self, "_retains_grad", False),
    "T": lambda self: FUNCTIONS["permute"](self, range(self.ndim)[::-1]),
    "H": lambda self: conjugate(shapes.t(self)),
    "mT": lambda self: FUNCTIONS["transpose"](self, -2, -1) if self.ndim else self,
    "mH": lambda self: FUNCTIONS["adjoint"](self),
    "real": lambda self: FUNCTIONS["real"](self),
    "imag": lambda self: FUNCTIONS["imag"](self),
    "nbytes": lambda self: count(self) * dtypes.itemsize(self.dtype),
    "grad": lambda self: _gradient(self),
    "grad_fn": lambda self: None if self.is_leaf else self.grad_fn,
    "layout": lambda self: dtypes.Layout[
        "sparse_coo" if self.is_sparse_coo() else "sparse_csr" if self.is_sparse_csr() else "strided"
    ],
    "is_sparse": lambda self: self.is_sparse_coo(),
    "is_sparse_csr": lambda self: self.is_sparse_csr(),
    "is_cpu": lambda self: factories.device_of(self).type == "cpu",
    **dict.fromkeys(("is_mps", "is_xpu", "is_mkldnn", "is_nested", "is_quantized"), lambda self: False),
}
DTYPE_ATTRIBUTES: dict[str, Function] = {
    "itemsize": dtypes.itemsize,
    "is_signed": dtypes.is_signed,
    "is_floating_point": lambda dtype: dtypes.kind(dtype) == dtypes.FLOAT,
    "is_complex": lambda dtype: dtypes.kind(dtype) == dtypes.COMPLEX,
    "to_real": lambda dtype: lambda: dtypes.to_real(dtype),
    "to_complex": lambda dtype: lambda: dtypes.to_complex(dtype),
}


def _full_name(value: Any) -> str:
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def _gradient(self: Tensor) -> Tensor:
    # In Paddle a stored gradient requires a gradient itself, so whatever is computed from it would keep a graph.
    gradient = self.grad
    if gradient is not None and gradient.is_leaf:
        gradient.stop_gradient = True
    return gradient


def _beside(source: Any, target: Tensor) -> Tensor:
    return factories.moved_to(operand(source, target), place_of(target))


def to(
    self: Tensor,
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
    other: Tensor = None,
    tensor: Tensor = None,
) -> Tensor:
    flags = []
    for value in (*args, other, tensor):
        if isinstance(value, TENSOR):
            device, dtype = place_of(value), value.dtype
        elif isinstance(value, bool):
            flags.append(value)
        elif isinstance(value, paddle.dtype | type):
            dtype = value
        elif value is not None:
            device = value
    result = factories.moved_to(cast(self, dtype), None if device is None else places.place(device))
    if memory_format is dtypes.MemoryFormat.contiguous_format:
        result = contiguous(result)
    result = FUNCTIONS["clone"](result) if result is self and (copy or flags[1:] == [True]) else result
    return laid_out_like(result, self, memory_format)


METHODS["to"] = to


def _legacy_type(name: Any) -> Any:
    return FUNCTIONS[name.rpartition(".")[2]] if isinstance(name, str) else name


@method()
def _type(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return f"torch.{'' if self.place.is_cpu_place() else 'cuda.'}{dtypes.LEGACY_NAMES[self.dtype]}"
    if isinstance(dtype, paddle.dtype):
        return cast(self, dtype)
    if dtype is paddle.Tensor:
        return to(self, "cpu", dtypes.default())
    on_card = ".cuda." in dtype if isinstance(dtype, str) else getattr(dtype, "is_cuda", False)
    return to(self, "cuda" if on_card else "cpu", _legacy_type(dtype).dtype)


@method()
def contiguous(self: Tensor, memory_format: Any = None) -> Tensor:
    return packed(self)


@method()
def is_contiguous(self: Tensor, memory_format: Any = None) -> bool:
    if memory_format in (dtypes.MemoryFormat.channels_last, dtypes.MemoryFormat.channels_last_3d):
        self = moved(self, 1, -1)
    steps = [step for step, size in zip(self.strides, self.shape, strict=True) if size != 1]
    shape = [size for size in self.shape if size != 1]
    return 0 in shape or steps == [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]


def view(self: Tensor, *sized: Any, size: Any = None, dtype: Any = None) -> Tensor:
    dtype = sized[0] if sized and isinstance(sized[0], paddle.dtype) else dtype
    if dtype is None:
        return FUNCTIONS["reshape"](self, *sized, shape=size)
    if dtype == self.dtype:
        return self
    if meta.is_meta(self):
        return meta.infer(view, (self, dtype), {})
    if self.ndim and 0 in self.shape:
        last = self.shape[-1] * dtypes.itemsize(self.dtype) // dtypes.itemsize(dtype)
        return filled(self, [*self.shape[:-1], last], 0, dtype)
    return self.view(dtype) if self.ndim else self.flatten().view(dtype).reshape([])


METHODS["view"] = view


@method()
def dim_order(self: Tensor, *, ambiguity_check: Any = False) -> tuple[int, ...]:
    if ambiguity_check and (1 in self.shape or len(set(self.strides)) < self.ndim):
        raise RuntimeError("The tensor does not have unique dim order, or cannot map to exact one memory format.")
    return tuple(sorted(range(self.ndim), key=lambda dim: -self.strides[dim]))


@method()
def sum_to_size(self: Tensor, *sized: Any, size: Any = None) -> Tensor:
    shape = sizes(sized or [size])
    padded = [1] * (self.ndim - len(shape)) + shape
    dims = [dim for dim, length in enumerate(self.shape) if length != padded[dim] or dim < self.ndim - len(shape)]
    return reshaped(FUNCTIONS["sum"](self, dims, True), shape) if dims or not shape else self


@method()
def resize_(self: Tensor, *sized: Any, size: Any = None, memory_format: Any = None) -> Tensor:
    shape = sizes(sized or [size])
    elements, missing = self.detach().flatten(), math.prod(shape) - count(self)
    return rebind(
        self,
        reshaped(
            shapes.cat([elements, filled(self, [missing], 0)]) if missing > 0 else elements[: math.prod(shape)], shape
        ),
    )


@method()
def fill_diagonal_(self: Tensor, fill_value: Any, wrap: bool = False) -> Tensor:
    step = sum(math.prod(self.shape[dim + 1 :]) for dim in range(self.ndim))
    where = counting(self, -(-count(self) // step) if wrap and self.ndim == 2 else min(self.shape)) * step
    return write(self, indexing.put(self.clone(), where, filled(self, where.shape, fill_value)))


def _mapped(self: Tensor, others: tuple[Tensor, ...], function: Function) -> Tensor:
    values = list(map(function, *(expanded(part, self.shape).flatten().tolist() for part in (self, *others))))
    return write(self, reshaped(FUNCTIONS["tensor"](values, dtype=self.dtype, device=self.place), self.shape))


@method()
def share_memory_(self: Tensor) -> Tensor:
    if on_cpu(self):
        self._share_memory()
    return self


def numpy(self: Tensor, *, force: bool = False) -> Any:
    _with_values(self)
    if self.dtype == paddle.bfloat16:
        raise TypeError("Got unsupported ScalarType BFloat16")
    return np.from_dlpack(self.detach()) if on_cpu(self) and count(self) else self.numpy()


def _requires_grad(self: Tensor, requires_grad: bool = True) -> Tensor:
    if requires_grad and not is_inexact(self):
        raise RuntimeError("a tensor of integers or booleans cannot require gradients")
    self.stop_gradient = not requires_grad
    return unreached.note_leaf(self) if requires_grad and isinstance(self, paddle.Tensor) else self


METHODS.update(numpy=numpy, requires_grad_=_requires_grad)


@method()
def backward(
    self: Tensor,
    gradient: Tensor = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    autograd.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


class _GradientHook:
    """A hook and its handle."""

    def __init__(self, tensor: Tensor, hook: Function) -> None:
        self._handle = tensor.register_hook(lambda grad: hook(grad.detach() if grad.is_leaf else grad))
        self._is_live = True

    def remove(self) -> None:
        # Paddle warns of a second removal.
        if self._is_live:
            self._handle.remove()
        self._is_live = False

    def __enter__(self) -> "_GradientHook":
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class _AfterAccumulation:
    """A hook and its handle. Paddle cannot take such a hook off again, so it is switched off."""

    def __init__(self, tensor: Tensor, hook: Function) -> None:
        self._tensor, self._hook = weakref.ref(tensor), hook
        self._is_live = True
        tensor._register_backward_hook(self._run)

    def _run(self) -> None:
        if self._is_live and (tensor := self._tensor()) is not None:
            with paddle.no_grad():
                self._hook(tensor)

    def remove(self) -> None:
        self._is_live = False


define_methods(register_post_accumulate_grad_hook=lambda self, hook: _AfterAccumulation(self, hook))
