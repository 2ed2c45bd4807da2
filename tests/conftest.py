"""Helpers that several test folders share live in `tests.support`."""
