"""Compares ported code on Paddle with the original on torch. Run `python -m benchmarks.paddle_differential --help`."""
