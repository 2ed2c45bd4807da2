"""Tensor methods, attributes and operators that mean something else on Paddle."""

TARGETS = ("paddle",)

TRIGGERS = ("torch", "ensor", "dim=", ".numel(", ".unsqueeze(")
"""A file with none of these is taken to handle no tensors."""
