"""`torch.backends.mudnn`, which has no `benchmark`, `deterministic` or `enabled`."""

from contextlib import contextmanager

allow_tf32 = False


def is_available():
    return True


def version():
    return 3100


@contextmanager
def flags(allow_tf32=True):
    before, globals()["allow_tf32"] = globals()["allow_tf32"], allow_tf32
    try:
        yield
    finally:
        globals()["allow_tf32"] = before
