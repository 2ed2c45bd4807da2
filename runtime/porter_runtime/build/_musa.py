"""torch's extension builders, served by `torch_musa.utils.musa_extension`. Nothing of torch_musa's is patched."""

import copy
import fcntl
import hashlib
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from torch.utils import cpp_extension
from torch_musa.utils import musa_extension

from ..errors import UnsupportedError
from ._flags import libraries, link_flags, translate_aloud

__all__ = [
    "CUDA_HOME",
    "CUDNN_HOME",
    "BuildExtension",
    "CUDAExtension",
    "include_paths",
    "library_paths",
    "load",
    "load_inline",
]

CUDA_HOME: str | None = musa_extension.MUSA_HOME
CUDNN_HOME: str | None = getattr(musa_extension, "MUDNN_HOME", None)

# Host code has no other way to tell the vendor: mcc's own macros are absent there. torch passes USE_ROCM likewise.
_VENDOR = "-DUSE_MUSA"
_DEVICE_SOURCES = (".cu", ".cuh")
_KEYS = {"nvcc": "mcc", "nvcc_dlink": "mcc_dlink"}


class _CompileArgs(dict[str, list[str]]):
    """Still answers to `"nvcc"`, for scripts that change it after the extension is made."""

    def __getitem__(self, key: str) -> list[str]:
        return super().__getitem__(_KEYS.get(key, key))

    def __setitem__(self, key: str, flags: list[str]) -> None:
        super().__setitem__(_KEYS.get(key, key), flags)


def _compile_args(args: Any) -> _CompileArgs:
    """New lists throughout: torch_musa appends to what it is given, and scripts share one list among extensions."""
    if not isinstance(args, dict):
        args = {"cxx": args or [], "nvcc": args or []}
    result = _CompileArgs(cxx=[], mcc=[])
    for key, flags in args.items():
        # "cxx" also holds the host's flags for CPU-only extensions, where `-arch` is the compiler's own option.
        translated = list(flags) if key == "cxx" else translate_aloud(flags, "musa")
        result.setdefault(_KEYS.get(key, key), []).extend(translated)
    for key in ("cxx", "mcc"):
        if _VENDOR not in result[key]:
            result[key].append(_VENDOR)
    return result


def _for_mcc(source: Any, folder: str) -> Any:
    """torch_musa sends only `.mu` files to mcc, so a `.cu` file is compiled through one that includes it."""
    path = Path(source).absolute()
    if path.suffix not in _DEVICE_SOURCES:
        return source
    # The builders name an object after its source's stem, and rebuild only when the source itself has changed.
    place, content = (hashlib.sha256(data).hexdigest()[:8] for data in (os.fsencode(path), path.read_bytes()))
    wrapper = Path(folder, f"{path.stem}_{place}.mu")
    text = b'#include "%b"  // %b\n' % (os.fsencode(path), content.encode())
    if not wrapper.exists() or wrapper.read_bytes() != text:
        wrapper.parent.mkdir(parents=True, exist_ok=True)
        # Every rank of a job may get here at once, while another is already compiling.
        draft = wrapper.with_suffix(f".{os.getpid()}")
        draft.write_bytes(text)
        draft.replace(wrapper)
    return str(wrapper)


def _add_architectures(flags: list[str]) -> None:
    """torch_musa picks the GPUs' architectures in `MUSAExtension`, and nowhere else."""
    choose = getattr(musa_extension, "_get_musa_arch_flags", None)
    if choose and not any(flag.startswith(("--offload-arch", "--cuda-gpu-arch")) for flag in flags):
        flags += choose()


def CUDAExtension(name: str, sources: Sequence[str], *args: Any, **options: Any) -> Any:
    """A `MUSAExtension` with MUSA's flags and libraries. Its sources keep their names, so an sdist is unchanged."""
    options = {key: copy.copy(value) for key, value in options.items() if value is not None}
    options["extra_compile_args"] = _compile_args(options.get("extra_compile_args"))
    options["extra_link_args"] = link_flags(options.get("extra_link_args"), "musa")
    options["libraries"] = libraries(options.get("libraries"), "musa")
    macros = list(options.get("define_macros", ()))
    options["define_macros"] = macros + [("MTJPEG_FOUND", *rest) for macro, *rest in macros if macro == "NVJPEG_FOUND"]
    return musa_extension.MUSAExtension(name, sources, *args, **options)


class BuildExtension(musa_extension.BuildExtension):
    """torch_musa's `build_ext` command, which here also takes `.cu` files and nvcc's flags."""

    def build_extensions(self) -> None:
        # Again, for what a script or a subclass has added since, and for extensions that were made another way.
        for extension in self.extensions:
            extension.extra_compile_args = _compile_args(extension.extra_compile_args)
            extension.extra_link_args = link_flags(extension.extra_link_args, "musa")
            extension.libraries = libraries(extension.libraries, "musa")
            if any(Path(source).suffix in _DEVICE_SOURCES for source in extension.sources):
                _add_architectures(extension.extra_compile_args["mcc"])
        super().build_extensions()

    def build_extension(self, ext: Any) -> None:
        sources = ext.sources
        ext.sources = [_for_mcc(source, self.build_temp) for source in sources]
        try:
            super().build_extension(ext)
        finally:
            ext.sources = sources


def _for_device(device_type: str | bool, cuda: bool) -> bool:
    """Until torch 2.6 the first parameter was the flag `cuda`."""
    return cuda or device_type in (True, "cuda", "musa")


def include_paths(device_type: str | bool = "cpu", *_: Any, cuda: bool = False, **__: Any) -> list[str]:
    """The header folders of torch and torch_musa, and for the device those of the SDK."""
    return list(musa_extension.include_paths(musa=_for_device(device_type, cuda)))


def library_paths(device_type: str | bool = "cpu", *_: Any, cuda: bool = False, **__: Any) -> list[str]:
    """The library folders of torch and torch_musa, and for the device those of the SDK."""
    return list(musa_extension.library_paths(musa=_for_device(device_type, cuda)))


def _jit_options(original: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a call to torch's `original`, by torch_musa's names. Positions differ between releases."""
    given = inspect.signature(original).bind(*args, **keywords).arguments
    options = {name.replace("cuda", "musa"): copy.copy(value) for name, value in given.items()}
    # torch_musa has no such parameter, or rejects any value but None. Its implicit headers cost only time.
    options.pop("no_implicit_headers", None)
    if not options.get("with_sycl"):
        options.pop("with_sycl", None)
    options["extra_cflags"] = [*(options.get("extra_cflags") or ()), _VENDOR]
    options["extra_musa_cflags"] = [*translate_aloud(options.get("extra_musa_cflags") or (), "musa"), _VENDOR]
    options["extra_ldflags"] = link_flags(options.get("extra_ldflags"), "musa")
    return options


@contextmanager
def _sole_builder(options: dict[str, Any]) -> Iterator[None]:
    """torch_musa's lock is a file, which outlives a build that is killed. This one ends with its process."""
    folder = Path(options.get("build_directory") or musa_extension._get_build_directory(options["name"], False))
    with ExitStack() as held:
        # Some network file systems have no such locks, and then torch_musa's is all that there is.
        with suppress(OSError):
            fcntl.flock(held.enter_context(open(folder / "porter.lock", "a")), fcntl.LOCK_EX)
            (folder / "lock").unlink(missing_ok=True)
        yield


def load(*args: Any, **keywords: Any) -> Any:
    """`cpp_extension.load`, through mcc."""
    if not hasattr(musa_extension, "load"):
        raise UnsupportedError("`cpp_extension.load` needs torch_musa 2.7 or later. `load_inline` and setup.py do not")
    options = _jit_options(cpp_extension.load, args, keywords)
    root = os.environ.get("TORCH_EXTENSIONS_DIR") or cpp_extension.get_default_build_root()
    folder = options.get("build_directory") or os.path.join(root, "porter_sources", options["name"])
    sources = options["sources"]
    options["sources"] = [_for_mcc(source, folder) for source in ([sources] if isinstance(sources, str) else sources)]
    if any(str(source).endswith(".mu") for source in options["sources"]):
        _add_architectures(options["extra_musa_cflags"])
    with _sole_builder(options):
        return musa_extension.load(**options)


def load_inline(*args: Any, **keywords: Any) -> Any:
    """`cpp_extension.load_inline`, through mcc."""
    options = _jit_options(cpp_extension.load_inline, args, keywords)
    if options.get("musa_sources"):
        _add_architectures(options["extra_musa_cflags"])
    with _sole_builder(options):
        return musa_extension.load_inline(**options)
