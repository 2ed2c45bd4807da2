"""Picks the backend, once. A backend with a module in this package is served by that module's `BACKEND` class."""

import atexit
import os
import sys
import warnings
from importlib import import_module
from importlib.util import find_spec

from ..errors import NO_ACCELERATOR, NoAcceleratorError
from . import _installed
from .base import Backend

__all__ = ["Backend", "current", "expected", "select"]

_ALIASES = {"rocm": "cuda", "hip": "cuda"}
_SYMPTOMS = (
    "No CUDA GPUs are available",
    "doesn't have NCCL built in",
    "no GPUs found",
    "no NVIDIA driver",
    "not compiled with CUDA",
    "not linked with support for cuda",
)
_current: Backend | None = None


def current() -> Backend:
    """The backend that `PORTER_BACKEND` names, or else the one that is detected."""
    return _current or (select(_requested()) if _requested() else _select_detected())


def select(name: str) -> Backend:
    """Make `name` the backend. Helpers bind to the backend when first used, so this must come before any of them."""
    global _current
    backend = _named(name)
    backend.load()
    _current = backend
    return backend


def expected() -> Backend:
    """The backend that `current` will pick. It is not loaded, since a plug-in reads the environment on import."""
    return _current or _named(_requested() or _detect())


def _requested() -> str:
    return os.environ.get("PORTER_BACKEND", "").strip().lower()


def _named(name: str) -> Backend:
    name = _ALIASES.get(name, name)
    has_module = name.isalnum() and name != "base" and find_spec(f"{__name__}.{name}") is not None
    backend: Backend = import_module(f".{name}", __name__).BACKEND(name) if has_module else Backend(name)
    return backend


def _detect() -> str:
    # Asking whether a CUDA GPU is present would start the driver, which breaks a later fork and freezes
    # CUDA_VISIBLE_DEVICES. So only the build is looked at, and a machine with no accelerator keeps the name "cuda".
    own = _installed.accelerator()
    plugin = _installed.loaded_plugin() or next(_installed.waiting_plugins(), None)
    if plugin is None or own is None or not _named(own).may_have_cards():
        return plugin or own or "cuda"
    # Beside GPUs of torch's own, a plug-in is idle unless it is loaded and has some too.
    if f"torch_{plugin}" in _installed.autoloaded():
        import_module("torch")
    plugin = _installed.loaded_plugin()
    return plugin if plugin and _named(plugin).is_available() else own


def _select_detected() -> Backend:
    if _installed.has_unknown_plugin():
        import_module("torch")
    while True:
        name = _detect()
        try:
            backend = select(name)
        except NoAcceleratorError as error:
            if not _installed.give_up(name):
                raise
            warnings.warn(f"{error}. Going on without it.", stacklevel=3)
            continue
        if name == "cuda":
            atexit.register(_explain_missing_accelerator)
        return backend


def _explain_missing_accelerator() -> None:
    """Add the remedy to torch's own error, for a device name that reached torch through a variable."""
    error = str(getattr(sys, "last_value", ""))
    if any(symptom in error for symptom in _SYMPTOMS):
        print(f"porter_runtime: {NO_ACCELERATOR}", file=sys.stderr)
