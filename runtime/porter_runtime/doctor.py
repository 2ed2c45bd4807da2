"""Says which backend and versions the runtime finds, and which workarounds are active."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata

from . import __version__, backends, gates

_PACKAGES = (
    "torch",
    "torch_gcu",
    "torch_mlu",
    "torch_npu",
    "torch_txda",
    "torchada",
    "triton",
    "paddlepaddle",
    "paddlepaddle-gpu",
)
_KERNEL_HELPERS = ("zeros", "log_", "isfinite")

Row = tuple[str, str]


def _versions() -> Iterator[Row]:
    yield "Python", platform.python_version()
    yield "porter-runtime", __version__
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            yield package, metadata.version(package)


def _stack(backend: backends.Backend) -> Iterator[Row]:
    is_named = bool(os.environ.get("PORTER_BACKEND", "").strip())
    yield "stack", f"{backend.name} ({'from PORTER_BACKEND' if is_named else 'detected'})"
    yield "device type", backend.device_type
    if backend.name == "musa":
        unknown = "unknown, so every workaround is on"
        yield "torch_musa", str(getattr(backend.module, "__version__", unknown))
    if hip := getattr(getattr(import_module("torch"), "version", None), "hip", None):
        yield "ROCm", hip
    if backend.toolkit_version:
        yield "toolkit", backend.toolkit_version
    yield "collectives", backend.collectives
    gpu = import_module(".gpu", __package__)
    for index in range(gpu.device_count()):
        yield f"card {index}", gpu.get_device_name(index)


def _workarounds() -> Iterator[Row]:
    for name, gate in gates.GATES.items():
        if gates.active(name):
            upgrade = f"no workaround: upgrade {gate.package} to {gate.fixed_in}"
            yield name, f"{gate.fault}; {gate.remedy or upgrade}".replace("`", "")
    wanted = import_module(".kernels", __package__).wanted
    if helpers := [name for name in _KERNEL_HELPERS if wanted(name)]:
        yield "Triton kernels", ", ".join(helpers)


def _show(title: str, rows: list[Row]) -> None:
    print(title)
    width = max((len(label) for label, _ in rows), default=0)
    for label, value in rows:
        print(f"  {label:<{width}}  {value}")
    if not rows:
        print("  none")


def main() -> int:
    """Print the report. The status is 0 if ported code has an accelerator to run on, and 1 if not."""
    _show("Versions", list(_versions()))
    try:
        backend = backends.current()
        if not backend.is_available():
            _show("Stack", [("stack", "none (no accelerator was found)")])
            print("\nCode with a CPU path of its own takes it. For the rest, set PORTER_BACKEND=cpu.")
            return 1
        _show("Stack", list(_stack(backend)))
    except Exception as error:  # A broken driver or plug-in can raise anything, and that is the diagnosis.
        print(f"The backend cannot be loaded: {type(error).__name__}: {error}", file=sys.stderr)
        return 1
    _show("Workarounds", list(_workarounds()))
    return 0
