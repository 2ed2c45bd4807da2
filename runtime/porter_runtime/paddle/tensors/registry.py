"""Turns one implementation into torch's function, its method, and its in-place method."""

import re
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeAlias

import paddle

from .. import meta
from . import dtypes
from .core import Tensor, cast, is_inexact, tracks_gradient
from .dtypes import TENSOR
from .writing import mark_view, rebind, write

Function: TypeAlias = Callable[..., Any]

FUNCTIONS: dict[str, Any] = {}
"""What `torch.<name>` is, by a name such as `add` or `linalg.norm`. Its first parameter serves as a method's `self`."""
METHODS: dict[str, Function] = {}
"""The methods that are not simply the function of their name."""

_NUMPY_KEYWORDS = {
    "axis": "dim",
    "keepdims": "keepdim",
    "x": "input",
    "a": "input",
    "x1": "input",
    "x2": "other",
    "self": "input",
}
_NEED_VALUES = ("argwhere", "bincount", "masked_select", "nonzero", "unique", "unique_consecutive")
_MISSING_KERNEL = re.compile(r"Selected wrong DataType `(\w+)`")
# int32 stands in for the small integers because no result is an int32 index.
_WIDER = {
    **dict.fromkeys((paddle.bool, paddle.uint8, paddle.int8, paddle.int16), paddle.int32),
    **dict.fromkeys((paddle.int32, paddle.int64), paddle.float64),
    **dict.fromkeys((paddle.float16, paddle.bfloat16, paddle.float8_e4m3fn, paddle.float8_e5m2), paddle.float32),
}


class _InvalidArgumentError(RuntimeError, ValueError):
    """Paddle's kernels raise `ValueError` where callers of torch catch `RuntimeError`."""


def _recast(value: Any, source: Any, target: Any) -> Any:
    if isinstance(value, TENSOR):
        return cast(value, target) if value.dtype == source else value
    if isinstance(value, list | tuple) and any(isinstance(item, TENSOR) for item in value):
        items = [_recast(item, source, target) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return target if isinstance(value, paddle.dtype) and value == source else value


def _with_any_dtype(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Call `function`. Where Paddle has no kernel for a dtype, compute in a wider one and convert back."""
    try:
        return function(*args, **kwargs)
    except RuntimeError as error:
        missing = _MISSING_KERNEL.search(str(error))
        narrow = getattr(paddle, missing[1], None) if missing else None
        if narrow not in _WIDER:
            raise
        widen = partial(_recast, source=narrow, target=_WIDER[narrow])
        wide_args, wide_kwargs = tuple(map(widen, args)), {name: widen(value) for name, value in kwargs.items()}
        if all(
            new is old for new, old in zip((*wide_args, *wide_kwargs.values()), (*args, *kwargs.values()), strict=True)
        ):
            raise
    return _recast(_with_any_dtype(function, wide_args, wide_kwargs), _WIDER[narrow], narrow)


def _store(result: Any, out: Any) -> Any:
    if isinstance(result, list | tuple):
        stored = [_store(part, target) for part, target in zip(result, out, strict=True)]
        return result._make(stored) if hasattr(result, "_make") else tuple(stored)
    return write(out, result) if out.shape == result.shape else rebind(out, cast(result, out.dtype).clone())


def _settle(result: Any) -> None:
    # Paddle lets indices and masks require gradients.
    for part in result if isinstance(result, tuple) else (result,):
        if isinstance(part, paddle.Tensor) and not (
            part.stop_gradient or part.dtype is paddle.float32 or is_inexact(part)
        ):
            part.stop_gradient = True


def _with_torch_conventions(function: Function, name: str = "") -> Function:
    # An in-place method must not get a widened copy of its tensor.
    widens = not name.endswith("_")
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    renames = {
        theirs: ours for theirs, ours in _NUMPY_KEYWORDS.items() if ours in parameters and theirs not in parameters
    }
    # A module declares this for all of its operators.
    takes_sparse = function.__globals__.get("TAKES_SPARSE", False)

    @wraps(function)
    def call(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        if not takes_sparse and args and isinstance(args[0], paddle.Tensor) and args[0].is_sparse():
            # Paddle's dense kernels would crash the process.
            raise NotImplementedError("on Paddle this operator takes no sparse tensor. Call `to_dense()` first.")
        if kwargs and not renames.keys().isdisjoint(kwargs):
            kwargs = {renames.get(key, key): value for key, value in kwargs.items()}
        try:
            result = _with_any_dtype(function, args, kwargs) if widens else function(*args, **kwargs)
        except Exception as error:
            if isinstance(error, meta.NoValuesError) or not meta.among(args, kwargs):
                if type(error) is ValueError and "(InvalidArgument)" in str(error):
                    raise _InvalidArgumentError(*error.args) from error
                raise
            if not widens:
                return args[0] if meta.is_meta(args[0]) else meta.refuse()
            result = meta.refuse() if function.__name__ in _NEED_VALUES else meta.infer(call, args, kwargs)
        _settle(result)
        return result if out is None else _store(result, out)

    return call


def define(names: str, function: Function) -> Function:
    """Make `function` each of the space-separated torch `names`, with `out=`, NumPy's keywords and every dtype."""
    wrapped = _with_torch_conventions(function)
    FUNCTIONS.update(dict.fromkeys(names.split(), wrapped))
    return wrapped


def operator(
    aliases: str = "", *, module: str = "", view: bool = False, may_copy: bool = False
) -> Callable[[Function], Function]:
    """`define` as a decorator. A leading underscore, which keeps a builtin visible, is no part of the name.

    `view` marks a function whose results share the memory of its first argument. It also gets its `_copy` twin.
    With `may_copy`, torch too makes a copy where the strides allow no view.
    """

    def register(function: Function) -> Function:
        name = f"{module}.{function.__name__.lstrip('_')}".lstrip(".")
        wrapped = define(f"{name} {aliases}", function)
        if view:
            define(f"{name}_copy", lambda *args, **kwargs: _copied(wrapped(*args, **kwargs)))
            FUNCTIONS.update(dict.fromkeys(f"{name} {aliases}".split(), _viewing(wrapped, may_copy)))
        return wrapped

    return register


def _copied(result: Any) -> Any:
    return tuple(map(_copied, result)) if isinstance(result, tuple) else result.clone()


def _viewing(function: Function, may_copy: bool) -> Function:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        if (
            not args
            or not isinstance(args[0], paddle.Tensor)
            or (may_copy and not result._is_shared_buffer_with(args[0]))
        ):
            return result

        def select(base: Tensor, index: int | None = None) -> Tensor:
            again = function(base, *args[1:], **kwargs)
            return again if index is None else again[index]

        if isinstance(result, tuple):
            return tuple(mark_view(part, args[0], partial(select, index=index)) for index, part in enumerate(result))
        return mark_view(result, args[0], select)

    return call


def method(aliases: str = "") -> Callable[[Function], Function]:
    """Register a function that torch has only as a method, or whose method takes other arguments."""

    def register(function: Function) -> Function:
        wrapped = _with_torch_conventions(function, function.__name__)
        METHODS.update(dict.fromkeys([function.__name__.lstrip("_"), *aliases.split()], wrapped))
        return wrapped

    return register


def define_methods(**functions: Function) -> None:
    """`method` for several short ones."""
    METHODS.update({name: _with_torch_conventions(function, name) for name, function in functions.items()})


def in_place(function: Function) -> Function:
    """The form of `function` that stores its result in its first argument."""

    def update(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if meta.is_meta(input):
            return input
        before = input
        if tracks_gradient(input, *(value for value in (*args, *kwargs.values()) if isinstance(value, TENSOR))):
            # The gradient may need the values that are about to be overwritten.
            before = input.clone()
            args = tuple(before if value is input else value for value in args)
        result = function(before, *args, **kwargs)
        if result.dtype != input.dtype and not dtypes.can_cast(result.dtype, input.dtype):
            raise RuntimeError(f"a {result.dtype} result can't be cast to the {input.dtype} that it is stored in")
        return write(input, result)

    return update


@cache
def find_method(name: str) -> Function | None:
    """torch's `Tensor.<name>` as a function of the tensor, or None where Paddle's own method serves."""
    found: Function | None = METHODS.get(name) or FUNCTIONS.get(f"Tensor.{name}") or FUNCTIONS.get(name)
    if found is None and name.endswith("_") and (pure := find_method(name[:-1])):
        return in_place(pure)
    return found
