"""Writes cases from the sample inputs of torch's own `op_db`."""

import inspect
import math
import random
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import torch

from .case import Array, Case
from .execute import Framework

_INTERNAL = ("native_", "jiterator", "torch.", "grid_sampler_", "constant_pad_nd", "max_pool2d_with_indices_backward")
_OPEN_VALUES = (
    *("empty", "new_empty", "rand", "normal", "bernoulli", "multinomial", "uniform", "cauchy", "exponential"),
    *("geometric", "log_normal", "resize_", "svd_lowrank", "pca_lowrank"),
)
_SYMBOLS = {
    "add": "+", "sub": "-", "mul": "*", "true_divide": "/", "floor_divide": "//", "remainder": "%", "pow": "**",
    "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "bitwise_left_shift": "<<", "bitwise_right_shift": ">>",
    "matmul": "@", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
# torch leaves the sign of singular vectors and eigenvectors open, and the order of equal elements.
_MAGNITUDES = "[torch.abs(part) for part in {}]"
_CANONICAL = {"svd": _MAGNITUDES, "linalg.svd": _MAGNITUDES, "linalg.eigh": _MAGNITUDES, "linalg.eig": _MAGNITUDES}
_TIES = ("sort", "topk", "kthvalue", "median", "nanmedian", "mode")
# torch's own rounding error in float32 exceeds the tolerance.
_NOISY = ("nn.functional.ctc_loss", "nn.functional.layer_norm")


class Renderer:
    """Writes arguments as source. A tensor becomes a parameter of the case."""

    def __init__(self) -> None:
        self.inputs: list[Array] = []

    def __call__(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            if value.layout != torch.strided:
                return self(value.to_dense()) + (".to_sparse()" if value.is_sparse else ".to_sparse_csr()")
            self.inputs.append(Framework(torch).plain(value))
            return f"t{len(self.inputs) - 1}"
        if isinstance(value, list):
            return f"[{', '.join(map(self, value))}]"
        if isinstance(value, tuple):
            return f"({', '.join(map(self, value))}{',' * (len(value) == 1)})"
        if isinstance(value, slice):
            return f"slice{self((value.start, value.stop, value.step))}"
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if isinstance(value, torch.device):
            return f'torch.device("{value}")'
        return repr(value.item() if hasattr(value, "item") else value)


def _lookup(name: str) -> Any:
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), torch)


def _parameter_lists(name: str) -> Iterator[list[str]]:
    """The names that the positional parameters of `torch.<name>` may have."""
    function = _lookup(name)
    if inspect.isfunction(function):
        yield list(inspect.signature(function).parameters)
    packet = getattr(torch.ops.aten, name.removeprefix("nn.functional.").replace(".", "_"), None)
    for overload in packet.overloads() if hasattr(packet, "overloads") else ():
        arguments = getattr(packet, overload)._schema.arguments
        yield ["input" if item.name == "self" else item.name for item in arguments if not item.kwarg_only]


def _forms(op: Any, name: str, first: str, rest: list[str], named: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each way to write one call, as candidate bodies. The first that runs on torch is kept."""

    def call(callee: str, *arguments: str) -> str:
        return f"{callee}({', '.join([*arguments, *named])})"

    def by_keyword(callee: str, values: list[str], skip: int) -> list[str]:
        lists = [names[skip:] for names in _parameter_lists(name) if len(names) - skip >= len(values)]
        return [call(callee, *map("{}={}".format, names, values)) for names in lists]

    def in_place(statement: str) -> str:
        return (
            f"x = {first}.clone()\nalias = x.detach()\n{statement}\nreturn x, alias if alias.shape == x.shape else None"
        )

    returned = ("return " + _CANONICAL.get(op.name, "{}")).format
    method = name if name.startswith("_") else name.removesuffix("_")
    if callable(_lookup(name)):
        plain = call(f"torch.{name}", first, *rest)
        yield "function", [returned(plain)]
        yield "function, keywords", [*map(returned, by_keyword(f"torch.{name}", [first, *rest], 0))]
        if op.supports_out:
            into = call(f"torch.{name}", first, *rest, "out=out")
            steps = f"made = {plain}; out = made.new_zeros([0]); {into}"
            yield "out", [f"with torch.no_grad():\n    {steps}\nassert out.shape == made.shape\nreturn out"]
    if name == "__getitem__":
        yield "operator", [f"return {first}[{rest[0]}]"]
    elif callable(getattr(torch.Tensor, method, None)) and method == name:
        yield "method", [returned(call(f"{first}.{method}", *rest))]
        yield "method, keywords", [*map(returned, by_keyword(f"{first}.{method}", rest, 1))] if rest else []
    elif hasattr(torch.Tensor, method) and method == name:
        yield "attribute", [f"return {first}.{method}"]
    if hasattr(torch.Tensor, f"{method}_"):
        yield "in place", [in_place(call(f"x.{method}_", *rest))]
    if name in _SYMBOLS and len(rest) == 1 and not named:
        yield "operator", [f"return {first} {_SYMBOLS[name]} {rest[0]}"]
        if _SYMBOLS[name] not in ("==", "!=", "<", "<=", ">", ">=", "@"):
            yield "operator, in place", [in_place(f"x {_SYMBOLS[name]}= {rest[0]}")]


def _strided(inputs: list[Array], number: int) -> str:
    """Statements that lay the inputs out in memory in another way: transposed, or with gaps."""
    transposed, spaced = (
        "{0} = {0}.transpose(0, -1).contiguous().transpose(0, -1)\n",
        "{0} = torch.stack([{0}] * 2, -1)[..., 1]\n",
    )
    return "".join(
        (transposed if array.data.ndim > 1 and number % 2 else spaced).format(f"t{index}")
        for index, array in enumerate(inputs)
        if array.data.size
    )


def _has_ties(tensor: Any) -> bool:
    return isinstance(tensor, torch.Tensor) and len(tensor.nan_to_num().unique()) < tensor.numel()


def _cases(ops: list[Any], dtypes: list[str], count: int) -> Iterator[list[Case]]:
    for op, dtype in ((op, getattr(torch, dtype)) for op in ops for dtype in dtypes):
        # Its samples are so large that torch's own float32 gradient is off by more than the tolerance.
        dtype = torch.float64 if (op.name, dtype) == ("logcumsumexp", torch.float32) else dtype
        if dtype not in op.supported_dtypes("cpu"):
            continue
        if op.name in _NOISY and dtype == torch.float32:
            dtype = torch.float64
        torch.manual_seed(0)
        differentiable = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        # torch's own gradient for this one fails its tests.
        differentiable &= op.name != "as_strided_scatter"
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=differentiable))
        names = [op.name, *(alias.name for alias in op.aliases if not alias.name.startswith(("torch.", "nn.")))]
        chosen = random.Random(0).sample(samples, min(len(samples), count if dtype.is_floating_point else count // 2))
        for number, sample in enumerate(chosen):
            render = Renderer()
            first, rest = render(sample.input), [render(value) for value in sample.args]
            named = [f"{key}={render(value)}" for key, value in sample.kwargs.items()]
            if sum(array.data.size for array in render.inputs) > 200_000:
                continue
            name = names[number % len(names)]
            tied = op.name in _TIES and _has_ties(sample.input) and not sample.kwargs.get("stable")
            tied |= op.name == "argsort" and _has_ties(sample.input) and not sample.kwargs.get("stable")
            tied |= op.name == "topk" and sample.args[3:] == (False,)
            is_random = op.name.startswith(_OPEN_VALUES) or "dropout" in op.name or op.name.endswith("rrelu")
            is_random |= "fractional" in op.name and "_random_samples" not in sample.kwargs
            is_random |= bool(sample.kwargs.get("dropout_p"))
            is_random |= op.name.endswith("multi_head_attention_forward") and sample.args[9] > 0
            for form, bodies in _forms(op, name, first, rest, named):
                if form == "function" and "strided" not in op.name:
                    written = {form: bodies, "strided": [_strided(render.inputs, number) + bodies[0]]}
                else:
                    written = {form: bodies}
                for label, candidates in written.items():
                    yield [Case(op.name, label, body, render.inputs, not (is_random or tied)) for body in candidates]


def writers(dtypes: list[str], count: int) -> dict[str, Callable[[], Iterator[list[Case]]]]:
    """For each public operator, what writes its cases from at most `count` samples of each variant and dtype."""
    from torch.testing._internal.common_methods_invocations import op_db

    variants: dict[str, list[Any]] = {}
    for op in op_db:
        private = any(part.startswith("_") and not part.endswith("__") for part in op.name.split("."))
        if not private and not op.name.startswith(_INTERNAL):
            variants.setdefault(op.name, []).append(op)
    return {name: partial(_cases, ops, dtypes, count) for name, ops in variants.items()}
