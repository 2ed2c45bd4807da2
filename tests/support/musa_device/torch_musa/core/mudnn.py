"""`torch.backends.mudnn`, which has no `benchmark`, `deterministic`, `enabled` or `is_available`."""

import sys
from contextlib import contextmanager
from types import ModuleType

# Unlike CUDA's, it starts on for products too.
allow_tf32 = True


class _Module(ModuleType):
    def __setattr__(self, name, value):
        if name == "allow_tf32" and not isinstance(value, bool):
            raise RuntimeError(f"allow_tf32 expects a bool, but got {type(value).__name__}")
        super().__setattr__(name, value)


_module = sys.modules[__name__]
_module.__class__ = _Module


def version():
    return 3100


@contextmanager
def flags(allow_tf32=True):
    before, _module.allow_tf32 = _module.allow_tf32, allow_tf32
    try:
        yield
    finally:
        _module.allow_tf32 = before
