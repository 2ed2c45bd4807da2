"""A private copy of the runtime, as a project that vendors it has, so that one process can test several settings."""

import itertools
import os
import sys
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from unittest import mock

_SOURCE = Path(__file__).parents[2] / "runtime" / "porter_runtime" / "__init__.py"
_numbers = itertools.count()


@contextmanager
def load_runtime(**environment):
    """Yield a fresh copy. Helpers first used inside the block bind to `environment`."""
    name = f"runtime_copy_{next(_numbers)}"
    spec = spec_from_file_location(name, _SOURCE)
    runtime = sys.modules[name] = module_from_spec(spec)
    with mock.patch.dict(os.environ, environment):
        spec.loader.exec_module(runtime)
        yield runtime
