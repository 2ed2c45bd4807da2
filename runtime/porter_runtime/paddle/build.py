"""`torch.utils.cpp_extension`, against Paddle's libtorch-compatible headers and those in `include`.

Paddle's own build command takes one extension, renames it, and reports a compile error as a missing object file. So
only its flags and paths are used, with setuptools' command.
"""

import ctypes
import hashlib
import os
import shlex
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import paddle
import setuptools
from paddle.utils.cpp_extension import cpp_extension as native
from paddle.utils.cpp_extension import extension_utils
from setuptools.command.build_ext import build_ext

__all__ = """
    BuildExtension CUDAExtension CUDA_HOME CppExtension IS_HIP_EXTENSION IS_WINDOWS ROCM_HOME include_paths
    library_paths load load_inline
""".split()

IS_WINDOWS = sys.platform == "win32"
IS_HIP_EXTENSION = bool(paddle.is_compiled_with_rocm())
ROCM_HOME = native.ROCM_HOME if IS_HIP_EXTENSION else None
CUDA_HOME = native.CUDA_HOME if paddle.is_compiled_with_cuda() and not IS_HIP_EXTENSION else None

_ADDED_HEADERS = str(Path(__file__).with_name("include"))
Flags = Sequence[str] | None


def include_paths(device_type: str = "cpu") -> list[str]:
    return [_ADDED_HEADERS, *extension_utils.find_paddle_includes(device_type not in ("cpu", False))]


def library_paths(device_type: str = "cpu") -> list[str]:
    return list(extension_utils.find_paddle_libraries(device_type not in ("cpu", False)))


def _extension(name: str, sources: Sequence[Any], on_card: bool, options: dict[str, Any]) -> Any:
    if on_card and not (CUDA_HOME or ROCM_HOME):
        raise OSError(f"{name} is a CUDA extension, which needs Paddle's GPU build and its toolkit (CUDA_HOME).")
    options = {**options, "include_dirs": [*options.get("include_dirs", ()), _ADDED_HEADERS]}
    extension = setuptools.Extension(
        name, list(map(str, sources)), **extension_utils.normalize_extension_kwargs(options, on_card)
    )
    extension.define_macros = [*extension.define_macros, ("PADDLE_EXTENSION_NAME", name.rpartition(".")[2])]
    if on_card:
        extension.define_macros.append(("PADDLE_WITH_HIP" if IS_HIP_EXTENSION else "PADDLE_WITH_CUDA", None))
    return extension


def CppExtension(name: str, sources: Sequence[Any], **kwargs: Any) -> Any:
    return _extension(name, sources, False, kwargs)


def CUDAExtension(name: str, sources: Sequence[Any], **kwargs: Any) -> Any:
    return _extension(name, sources, True, kwargs)


def _with_standard(flags: Sequence[str]) -> list[str]:
    """Paddle's headers need C++17."""
    kept = [flag for flag in flags if flag not in ("-std=c++11", "-std=c++14")]
    return kept if any(flag.startswith("-std=") for flag in kept) else [*kept, "-std=c++17"]


class BuildExtension(build_ext):
    def __init__(self, *args: Any, no_python_abi_suffix: bool = False, use_ninja: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.no_python_abi_suffix = no_python_abi_suffix

    @classmethod
    def with_options(cls, **options: Any) -> type:
        def construct(self: Any, *args: Any, **kwargs: Any) -> None:
            cls.__init__(self, *args, **kwargs, **options)

        return type(cls.__name__, (cls,), {"__init__": construct})

    def get_ext_filename(self, ext_name: str) -> str:
        name: str = super().get_ext_filename(ext_name)
        return str(Path(name).with_suffix("").with_suffix(Path(name).suffix)) if self.no_python_abi_suffix else name

    def build_extensions(self) -> None:
        compiler, compile_one = self.compiler, self.compiler._compile

        def compile_either(target: str, source: str, suffix: str, common: list[str], extra: Any, defines: Any) -> None:
            flags = extra.get("nvcc" if suffix == ".cu" else "cxx", []) if isinstance(extra, dict) else extra
            flags = flags if suffix == ".c" else _with_standard(flags)
            if suffix != ".cu":
                compile_one(target, source, suffix, common, flags, defines)
                return
            tool = Path(ROCM_HOME or CUDA_HOME or "", "bin", "hipcc" if IS_HIP_EXTENSION else "nvcc")
            flags = shlex.split(" ".join(extension_utils.prepare_unix_cudaflags(flags)))
            compiler.spawn([str(tool), *common, source, "-o", target, *flags])

        compiler.src_extensions = [*compiler.src_extensions, ".cu"]
        compiler._compile = compile_either
        # A library left by a build for torch has the same name.
        self.force = True
        super().build_extensions()


def _folder(name: str, build_directory: Any) -> Path:
    cache = os.environ.get("TORCH_EXTENSIONS_DIR") or os.path.expanduser("~/.cache/torch_extensions")
    folder = Path(build_directory or Path(cache, f"paddle-{paddle.__version__}-{sys.implementation.cache_tag}", name))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _fingerprint(sources: Sequence[Path], options: dict[str, Any]) -> str:
    folders = {source.parent for source in sources} | set(map(Path, options["include_dirs"]))
    headers = sorted(path for folder in folders for path in folder.glob("*") if path.suffix in (".h", ".hpp", ".cuh"))
    return hashlib.sha256(repr([options, *(path.read_bytes() for path in (*sources, *headers))]).encode()).hexdigest()


def load(
    name: str,
    sources: Any,
    extra_cflags: Flags = None,
    extra_cuda_cflags: Flags = None,
    *,
    extra_ldflags: Flags = None,
    extra_include_paths: Flags = None,
    build_directory: Any = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    is_python_module: bool = True,
    keep_intermediates: bool = True,
) -> Any:
    paths = [Path(source).resolve() for source in ([sources] if isinstance(sources, str | Path) else sources)]
    options: dict[str, Any] = {
        "extra_compile_args": {"cxx": list(extra_cflags or ()), "nvcc": list(extra_cuda_cflags or ())},
        "extra_link_args": list(extra_ldflags or ()),
        "include_dirs": list(extra_include_paths or ()),
    }
    library = _folder(name, build_directory) / f"{name}-{_fingerprint(paths, options)[:16]}.so"
    if not library.exists():
        on_card = any(path.suffix == ".cu" for path in paths) if with_cuda is None else with_cuda
        _build(_extension(name, paths, on_card, options), library, verbose)
    if not is_python_module:
        ctypes.CDLL(str(library))
        return str(library)
    spec: Any = spec_from_file_location(name, library)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _build(extension: Any, library: Path, verbose: bool) -> None:
    # A folder of its own lets several ranks build at once.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        command = BuildExtension(setuptools.Distribution({"name": extension.name, "ext_modules": [extension]}))
        command.build_lib = command.build_temp = scratch
        command.verbose = verbose
        command.ensure_finalized()
        try:
            command.run()
        except (setuptools.errors.CompileError, setuptools.errors.LinkError) as error:
            raise RuntimeError(f"Error building extension '{extension.name}'") from error
        os.replace(command.get_ext_fullpath(extension.name), library)


def load_inline(
    name: str,
    cpp_sources: Any,
    cuda_sources: Any = None,
    *,
    functions: Any = None,
    with_pytorch_error_handling: bool = True,
    **options: Any,
) -> Any:
    def listed(value: Any) -> list[str]:
        return [value] if isinstance(value, str) else list(value or ())

    bindings = [f'm.def("{function}", &{function});' for function in listed(functions)]
    module = ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *bindings, "}"] if functions else []
    texts = {"main.cpp": ["#include <torch/extension.h>", *listed(cpp_sources), *module]}
    if cuda_sources:
        texts["cuda.cu"] = ["#include <torch/types.h>", "#include <cuda_runtime.h>", *listed(cuda_sources)]
    folder = _folder(name, options.get("build_directory"))
    for file, lines in texts.items():
        (folder / file).write_text("\n".join(lines))
    return load(name, [folder / file for file in texts], **options)
