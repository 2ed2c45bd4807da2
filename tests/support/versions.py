"""Which torch the tests run on, judged without importing it. `scripts/test-oldest` gives them an old one."""

from importlib import metadata

import pytest

from porter_runtime.tables import dotted, series

TORCH = series(metadata.version("torch"))


def needs_torch(*version):
    return pytest.mark.skipif(version > TORCH, reason=f"needs torch {dotted(version)}")
