"""The methods, attributes and operators that torch code sees on Paddle's tensors and dtypes."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
import paddle

from .. import dispatch, meta, unreached
from . import dtypes, factories, methods, subscripts
from .catalog import FUNCTIONS
from .core import Tensor, is_plain
from .dtypes import TENSOR
from .registry import METHODS, Function, find_method, in_place

_WITH_IN_PLACE_FORM = """
abs absolute acos acosh add addbmm addcdiv addcmul addmm addmv addr arccos arccosh arcsin arcsinh arctan arctan2 arctanh
as_strided asin asinh atan atan2 atanh baddbmm bernoulli bitwise_and bitwise_left_shift bitwise_not bitwise_or
bitwise_right_shift bitwise_xor ceil clamp clamp_max clamp_min clip conj_physical copysign cos cosh cumprod cumsum
deg2rad digamma div divide eq erf erfc erfinv exp exp2 expm1 fix float_power floor floor_divide fmod frac gcd ge greater
greater_equal gt heaviside hypot i0 igamma igammac index_add index_copy index_fill index_put index_reduce lcm ldexp le
lerp less less_equal lgamma log log10 log1p log2 logical_and logical_not logical_or logical_xor logit lt masked_fill
masked_scatter mul multiply mvlgamma nan_to_num ne neg negative nextafter not_equal polygamma pow put rad2deg reciprocal
relu remainder renorm round rsqrt scatter scatter_add scatter_reduce sgn sigmoid sign sin sinc sinh sqrt square squeeze
sub subtract swapaxes swapdims t tan tanh transpose tril triu true_divide trunc unsqueeze xlogy
""".split()
_OTHERS = """
_nnz adjoint all allclose amax amin aminmax angle any apply_ argmax argmin argsort argwhere as_strided_scatter backward
bfloat16 bincount bmm bool broadcast_to byte cauchy_ cdouble cfloat char cholesky cholesky_inverse cholesky_solve chunk
clone col_indices conj const_data_ptr contiguous copy_ corrcoef count_nonzero cov cpu cross crow_indices cummax cummin
dequantize det diag diag_embed diagflat diagonal diagonal_scatter diff dim_order dist dot double dsplit equal expand
expand_as exponential_ fill_ fill_diagonal_ flatten flip fliplr flipud float fmax fmin frexp gather geometric_ geqrf ger
half hardshrink histc histogram hsplit index_select inner int inverse is_complex is_conj is_contiguous is_floating_point
is_inference is_neg is_nonzero is_pinned is_same_size is_set_to is_signed isclose isfinite isinf isnan isneginf isposinf
isreal istft kron kthvalue log_normal_ log_softmax logaddexp logaddexp2 logcumsumexp logdet logsumexp long lu lu_solve
map2_ map_ masked_select matmul matrix_exp matrix_power max maximum mean median min minimum mm mode moveaxis movedim
msort multinomial mv nanmean nanmedian nanquantile nansum narrow narrow_copy nelement new new_empty new_empty_strided
new_full new_ones new_tensor new_zeros nonzero nonzero_static norm normal_ numel numpy orgqr ormqr outer permute
pin_memory pinverse positive prelu prod qr quantile random_ ravel record_stream register_hook
register_post_accumulate_grad_hook repeat repeat_interleave reshape reshape_as resize_ resize_as_ resolve_conj
resolve_neg retain_grad roll rot90 select select_scatter set_ share_memory_ short signbit slice_scatter slogdet softmax
sort sparse_mask split split_with_sizes std stft storage storage_offset stride sum sum_to_size svd take take_along_dim
tensor_split tile to to_dense to_sparse to_sparse_coo to_sparse_csr tolist topk trace triangular_solve type type_as
unbind unflatten unfold uniform_ unique unique_consecutive unsafe_chunk unsafe_split untyped_storage var vdot view
view_as vsplit where zero_
""".split()

_BESIDE_PADDLES = "as_subclass cuda get_device item requires_grad_ size".split()

_ARITHMETIC = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div", "floordiv": "floor_divide", "mod": "remainder",
    "pow": "pow", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift", "matmul": "matmul",
}  # fmt: skip
_OPERANDS = (*TENSOR, int, float, complex, np.generic, np.ndarray)


def _binary(function: Function, reflected: bool = False, native: Function | None = None) -> Function:
    """`native` is Paddle's own operator, where that is right for float32 operands."""

    def apply(self: Tensor, other: Any) -> Any:
        if native and is_plain(self) and (type(other) in (int, float) or is_plain(other)):
            return native(self, other)
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        return function(other, self) if reflected else function(self, other)

    return apply


def _as_number(kind: type) -> Function:
    return lambda self: kind(METHODS["item"](self))


def _truth(self: Tensor) -> bool:
    if self.size != 1:
        raise RuntimeError("Boolean value of Tensor with more than one value or none is ambiguous")
    return bool(METHODS["item"](self))


def _length(self: Tensor) -> int:
    if not self.ndim:
        raise TypeError("len() of a 0-d tensor")
    return int(self.shape[0])


def _from_ufunc(self: Tensor, array: Any, context: Any = None, return_scalar: bool = False) -> Tensor:
    """As in torch, `np.exp(x)` is a tensor, and booleans come back as bytes."""
    return factories.from_numpy(np.asarray(array, np.uint8 if array.dtype == bool else None))


def _construct(self: Tensor, *args: Any, **kwargs: Any) -> None:
    if hasattr(self, "_is_built"):
        # A subclass made it in `__new__`, as torch expects.
        return
    made = factories.legacy(dtypes.default(), *args, **kwargs)
    paddle.Tensor.__init__(self, made.dtype, [], "", paddle.base.core.VarDesc.VarType.DENSE_TENSOR, False)
    self._set_impl(made)


def _deep_copy(self: Tensor, memo: dict[int, Any]) -> Tensor:
    if not meta.is_meta(self):
        return unreached.note_leaf(self.__deepcopy__(memo))
    return type(self)(meta.like(self), not self.stop_gradient) if hasattr(self, "trainable") else meta.like(self)


def _backwards(self: Tensor) -> Iterator[Tensor]:
    return (self[index] for index in range(len(self))[::-1])


TENSOR_METHODS: dict[str, Any] = {
    name: find_method(name)
    for name in (*_WITH_IN_PLACE_FORM, *(f"{name}_" for name in _WITH_IN_PLACE_FORM), *_OTHERS, *_BESIDE_PADDLES)
}
OPERATORS: dict[str, Function] = {
    **{f"__{sign}__": _binary(FUNCTIONS[name]) for sign, name in _ARITHMETIC.items()},
    **{
        f"__{sign}__": _binary(FUNCTIONS[_ARITHMETIC[sign]], native=vars(paddle.Tensor)[f"__{sign}__"])
        for sign in ("add", "sub", "mul", "truediv")
    },
    **{f"__r{sign}__": _binary(FUNCTIONS[name], reflected=True) for sign, name in _ARITHMETIC.items()},
    # `@=` rebinds in torch too.
    **{f"__i{sign}__": _binary(in_place(FUNCTIONS[name])) for sign, name in _ARITHMETIC.items() if sign != "matmul"},
    **{f"__{name}__": _binary(FUNCTIONS[name]) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "__div__": _binary(FUNCTIONS["div"]),
    "__rdiv__": _binary(FUNCTIONS["div"], reflected=True),
    "__neg__": FUNCTIONS["neg"],
    "__abs__": FUNCTIONS["abs"],
    "__invert__": FUNCTIONS["bitwise_not"],
    "__getitem__": subscripts.get_item,
    "__setitem__": subscripts.set_item,
}
_NOT_BINARY = ("__neg__", "__abs__", "__invert__", "__setitem__", "__pow__", "__rpow__")
CONVERSIONS: dict[str, Function] = {
    "__contains__": lambda self, element: bool(FUNCTIONS["eq"](self, element).any()),
    "__reversed__": lambda self: FUNCTIONS["flip"](self, 0),
    "__bool__": _truth,
    "__index__": lambda self: operator.index(METHODS["item"](self)),
    **{f"__{kind.__name__}__": _as_number(kind) for kind in (int, float, complex)},
}
# What Python does for Paddle's tensors, which lack these.
_IMPLIED: dict[str, Function] = {
    "__contains__": lambda self, element: any(row is element or row == element for row in self),
    "__reversed__": _backwards,
}


def install() -> None:
    """Put them on Paddle's classes, where only torch code gets them."""
    for owner in TENSOR:
        own = dict(vars(owner))
        for name, function in TENSOR_METHODS.items():
            dispatch.member(owner, name, function)
        for name, function in methods.ATTRIBUTES.items():
            dispatch.member(owner, name, property(function))
        for name, function in OPERATORS.items():
            # Paddle's `+=` is its `+`.
            if paddles := own.get(name) or own.get(name.replace("__i", "__", 1)):
                (dispatch.member if name in _NOT_BINARY else dispatch.operator)(owner, name, function, paddles)
    # Paddle's tensors refuse NumPy's functions, and torch's leave only the operators to themselves.
    for_numpy = {"__array_ufunc__": dispatch.ABSENT, "__array_priority__": 1000, "__array_wrap__": _from_ufunc}
    for name, function in {**CONVERSIONS, **for_numpy, "__init__": _construct, "__len__": _length}.items():
        dispatch.member(paddle.Tensor, name, function, _IMPLIED.get(name, dispatch.ABSENT))
    flag = paddle.Tensor.requires_grad
    paddle.Tensor.requires_grad = flag.setter(lambda self, value: flag.fset(unreached.note_leaf(self), value))
    for owner in (paddle.Tensor, paddle.base.framework.EagerParamBase):
        dispatch.member(owner, "__deepcopy__", _deep_copy)
    for name, function in methods.DTYPE_ATTRIBUTES.items():
        dispatch.member(paddle.dtype, name, property(function))
    for name in ("__str__", "__repr__"):
        dispatch.member(paddle.dtype, name, lambda self: f"torch.{self.name.lower()}")
