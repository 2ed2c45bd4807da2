"""What is kept of a value."""

import base64
import math
import struct
from typing import NamedTuple

SUMS = 16
FIRST_STEPS = 3
"""Each of these is recorded, and after them only a few."""


class Print(NamedTuple):
    """A tensor's fingerprint."""

    shape: list[int]
    eps: float
    """Of the coarsest arithmetic that can have made it. 0 for integers and booleans."""
    size: int
    norm: float
    nans: int
    infinite: int
    """With the NaNs."""
    sums: str
    """Over the norm, as little-endian float32 in base64."""

    def error(self, other: "Print") -> float:
        """The distance between two tensors, over the size of the larger."""
        if self.shape != other.shape or bool(self.nans) != bool(other.nans):
            return math.inf
        odd = math.sqrt(abs(self.infinite - other.infinite) / (self.size or 1))
        norm = max(self.norm, other.norm)
        if (self.sums, self.norm) == (other.sums, other.norm) or not norm:
            return odd
        return max(odd, math.dist(self.unpacked(), other.unpacked()) / math.sqrt(SUMS) / norm)

    def unpacked(self) -> list[float]:
        """The sums."""
        return [each * self.norm for each in struct.unpack(f"<{SUMS}f", base64.b64decode(self.sums, validate=True))]


class Value(NamedTuple):
    """A fingerprint, with how it came about in this run."""

    number: int
    key: str
    """Its expression, step and occurrence there, and which part it is. The same on each backend."""
    expression: int
    role: str
    """`result`, `operand`, `parameters`, `gradient`, `update`, `context` for one that only explains another, or
    `absent` for the gradient of a parameter that has none, which is not recorded."""
    fingerprint: Print
    inputs: list[int]
    """The values that it was made from. For a gradient, the value that it is of."""
    step: int
    hides: str = ""
    """`number` if a Python number went into it too, `all` if anything may have."""
    depth: int = 0
    """How many layers lie within the call. 0 for a single function of the framework's."""
    name: str = ""
    """Of the layer's class for a result, and of the parameter for a gradient."""
    is_passed_on: bool = False
    """It is the very tensor of its one input."""
    is_leaf: bool = False
