"""A snippet, its inputs, and what came of running it, in forms that need neither framework."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

HEADER = "import math\n\nimport numpy as np\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n"


@dataclass
class Array:
    """A tensor. `data` is float32 for the dtypes that NumPy lacks."""

    data: np.ndarray
    dtype: str
    requires_grad: bool = False


@dataclass
class Case:
    """The body of a function of `t0`, `t1`, ..., which are the `inputs`."""

    operator: str
    form: str
    body: str
    inputs: list[Array] = field(default_factory=list)
    compare_values: bool = True
    """False where torch leaves the values open: random numbers and fresh memory."""
    expected: Any = None
    """torch's result, and the gradient of each input."""

    def source(self, name: str = "case") -> str:
        parameters = ", ".join(f"t{index}" for index in range(len(self.inputs)))
        return f"def {name}({parameters}):\n" + "".join(f"    {line}\n" for line in self.body.splitlines())


_TOLERANCE = {"float16": 2e-2, "bfloat16": 6e-2, "float64": 1e-6, "complex128": 1e-6}


def difference(expected: Any, actual: Any, compare_values: bool = True) -> str | None:
    """How `actual` departs from `expected`, or None where it does not."""
    if isinstance(expected, Array) and isinstance(actual, Array):
        for what, wanted, got in (
            ("shape", expected.data.shape, actual.data.shape),
            ("dtype", expected.dtype, actual.dtype),
            ("requires_grad", expected.requires_grad, actual.requires_grad),
        ):
            if wanted != got:
                return f"{what} {got}, not {wanted}"
        return _values(expected.data, actual.data, _TOLERANCE.get(expected.dtype, 2e-4)) if compare_values else None
    if type(expected) is not type(actual):
        return f"{type(actual).__name__}, not {type(expected).__name__}"
    if isinstance(expected, dict):
        return difference(list(map(list, expected.items())), list(map(list, actual.items())), compare_values)
    if isinstance(expected, list):
        if len(expected) != len(actual):
            return f"{len(actual)} results, not {len(expected)}"
        found = (difference(wanted, got, compare_values) for wanted, got in zip(expected, actual, strict=True))
        return next((f"[{index}] {text}" for index, text in enumerate(found) if text), None)
    if isinstance(expected, float | complex | np.ndarray):
        return _values(np.asarray(expected), np.asarray(actual), 2e-4) if compare_values else None
    return None if expected == actual else f"{actual!r}, not {expected!r}"


def _values(expected: np.ndarray, actual: np.ndarray, tolerance: float) -> str | None:
    if expected.shape != actual.shape:
        return f"shape {actual.shape}, not {expected.shape}"
    if expected.dtype.kind in "fc":
        # Rounding in a sum grows with its terms, which the median size of the results stands for.
        sizes = np.abs(expected[np.isfinite(expected)])
        scale = max(float(np.median(sizes)), 0.5) if sizes.size else 0.5
        same = np.isclose(actual, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    else:
        same = actual == expected
    return None if same.all() else f"values {actual[~same][:3]}, not {expected[~same][:3]}"
