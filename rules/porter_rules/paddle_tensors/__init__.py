"""Tensor methods, attributes and operators that mean something else on Paddle."""

TARGETS = ("paddle",)

TRIGGERS = (
    "torch",
    "ensor",
    "dim=",
    ".numel(",
    ".unsqueeze(",
    ".size(0",
    ".detach(",
    ".clamp",
    ".permute(",
    ".topk(",
    ".float()",
    ".long()",
    ".max(1)[",
    "_grad",
)
"""A file with none of these is taken to handle no tensors."""
