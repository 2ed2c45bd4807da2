"""Operators that the runtime carries kernels or quicker forms for."""

TARGETS = ("musa", "triton")
