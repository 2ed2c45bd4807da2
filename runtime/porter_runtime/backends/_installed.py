"""What torch was built for, and which plug-ins it has. Nothing here imports torch or a plug-in."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pkgutil import iter_modules
from runpy import run_path
from typing import Any

BUILT_IN = ("cuda", "mps", "xpu")
"""The accelerators that need no plug-in."""

_NO_PLUGINS = (*BUILT_IN, "base", "cpu", "paddle")
_given_up: set[str] = set()


@cache
def _known_plugins() -> list[str]:
    """Those with a module here. Each is the package `torch_NAME`."""
    names = (module.name for module in iter_modules([os.path.dirname(__file__)]))
    return sorted(
        (name for name in names if name.isalnum() and name not in _NO_PLUGINS), key=lambda name: name != "musa"
    )


@cache
def autoloaded() -> frozenset[str]:
    """The packages that torch imports by itself."""
    from importlib.metadata import entry_points

    is_on = os.environ.get("TORCH_DEVICE_BACKEND_AUTOLOAD", "1") == "1"
    return frozenset(point.module.partition(".")[0] for point in entry_points(group="torch.backends") if is_on)


def has_unknown_plugin() -> bool:
    """Whether torch will load a package whose device type only it can tell."""
    known = {f"torch_{name}" for name in _known_plugins()}
    return "torch" not in sys.modules and not autoloaded() <= known and bool(_stored_build())


def _origin(package: str) -> str | None:
    """The file of a package that has yet to be imported. A folder that merely has its name has none."""
    spec = None if package in sys.modules else find_spec(package)
    return spec.origin if spec else None


def waiting_plugins() -> Iterator[str]:
    """The plug-ins that are installed and have not been imported. Those that torch will load come first."""
    names = [name for name in _known_plugins() if name not in _given_up and _origin(f"torch_{name}")]
    return iter(sorted(names, key=lambda name: f"torch_{name}" not in autoloaded()))


def give_up(name: str) -> bool:
    """Pass over a plug-in that does not load. False if that changes nothing."""
    is_new = name in _known_plugins() and name not in _given_up
    _given_up.add(name)
    return is_new


def loaded_plugin() -> str | None:
    """The device type that a plug-in has added to torch."""
    torch = sys.modules.get("torch")
    name = getattr(getattr(torch, "_C", None), "_get_privateuse1_backend_name", str)()
    return name if isinstance(name, str) and hasattr(getattr(torch, name, None), "is_available") else None


@cache
def _stored_build() -> dict[str, Any]:
    with suppress(OSError):
        if origin := _origin("torch"):
            return run_path(os.path.join(os.path.dirname(origin), "version.py"))
    return {}


def torch_version() -> str | None:
    """None if there is no torch."""
    torch = sys.modules.get("torch")
    version = getattr(torch, "__version__", None) if torch else _stored_build().get("__version__")
    return None if version is None else str(version)


def is_rocm() -> bool:
    """Whether torch's `cuda` is AMD's."""
    torch = sys.modules.get("torch")
    return bool(torch.version.hip if torch else _stored_build().get("hip"))


def accelerator() -> str | None:
    """The accelerator that torch was built for."""
    if torch := sys.modules.get("torch"):
        if torch.backends.cuda.is_built():
            return "cuda"
        if loaded_plugin() or not hasattr(torch._C, "_get_accelerator"):
            return "xpu" if getattr(torch.version, "xpu", None) else None
        # On a CUDA build this would start the driver, and beside a plug-in it names that.
        kind = str(torch._C._get_accelerator().type)
        return None if kind == "cpu" else kind
    build = _stored_build()
    if build.get("cuda") or build.get("hip"):
        return "cuda"
    return "xpu" if build.get("xpu") else "mps" if build and sys.platform == "darwin" else None
