"""Helpers that several test folders share live in `tests.support`."""

import os

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["PORTER_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
