"""Tensor operations that some stack gets wrong."""
