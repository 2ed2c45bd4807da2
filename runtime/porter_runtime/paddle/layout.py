"""Which modules of this package provide each module of `torch`.

A provider is `"module"`, for all of its `__all__`, or `"module:name name"`. It is imported when the torch module is,
so it must not import torch itself at the top. A later provider wins.
"""

from . import tensors

_PROVIDERS: dict[str, tuple[str, ...]] = {
    "torch": ("places", "rng"),
}

MODULES = {
    name: tensors.PROVIDERS.get(name, ()) + _PROVIDERS.get(name, ()) for name in (*_PROVIDERS, *tensors.PROVIDERS)
}


def falls_back(name: str) -> bool:
    """Whether Paddle's module of the same path supplies the names that the providers of `name` lack."""
    return True
