"""The part of `torch.func` that needs no transform of the graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import paddle

from .tensors.core import moved

__all__ = ["functional_call", "vmap"]


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """`function` of each leaf of `tree` and its counterparts. A leaf among `others` stands for a whole branch."""

    def branch(key: Any) -> Any:
        parts = (other[key] if isinstance(other, dict | list | tuple) else other for other in others)
        return mapped(function, tree[key], *parts)

    if isinstance(tree, dict):
        return {key: branch(key) for key in tree}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))([branch(index) for index in range(len(tree))])
    return function(tree, *others)


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """One call of `func` for each slice, so torch's results without its speed."""
    if randomness == "same":
        raise NotImplementedError("on Paddle `vmap` is a loop, which draws different random numbers for each slice")

    def batched(*args: Any, **kwargs: Any) -> Any:
        sizes: set[int] = set()
        mapped(lambda value, dim: None if dim is None else sizes.add(value.shape[dim]), args, in_dims)
        if len(sizes) != 1 or 0 in sizes:
            raise ValueError(f"vmap: the mapped dimensions must have one size above zero, but have {sorted(sizes)}")

        def call(index: int) -> Any:
            slices = mapped(lambda value, dim: value if dim is None else moved(value, dim, 0)[index], args, in_dims)
            return func(*slices, **kwargs)

        def stacked(first: Any, dim: int | None, *rest: Any) -> Any:
            return first if dim is None else paddle.stack([first, *rest], dim)

        first, *rest = map(call, range(sizes.pop()))
        return mapped(stacked, first, out_dims, *rest)

    return batched


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with other tensors in the places of its parameters and buffers."""
    dicts = parameter_and_buffer_dicts
    given = {name: value for one in ([dicts] if isinstance(dicts, Mapping) else dicts) for name, value in one.items()}
    slots = {
        f"{path}.{name}".lstrip("."): (table, name, value)
        for path, child in module.named_modules(remove_duplicate=False)
        for table in (child._parameters, child._buffers)
        for name, value in table.items()
        if value is not None
    }
    if tie_weights:
        tied = {id(slots[path][2]): value for path, value in given.items() if path in slots}
        given = {path: tied[id(old)] for path, (_, _, old) in slots.items() if id(old) in tied} | given
    if unknown := given.keys() - slots.keys():
        raise RuntimeError(f"Unexpected key(s), which are no parameter or buffer: {sorted(unknown)}")
    if strict and (missing := slots.keys() - given.keys()):
        raise RuntimeError(f"Missing key(s): {sorted(missing)}")
    try:
        for path, value in given.items():
            table, name, _ = slots[path]
            table[name] = value
        return module(*(() if args is None else args if isinstance(args, tuple) else (args,)), **(kwargs or {}))
    finally:
        for table, name, old in map(slots.__getitem__, given):
            table[name] = old
