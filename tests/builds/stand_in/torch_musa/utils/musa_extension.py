"""A small builder with the contract of torch_musa 2.7.1's, and its quirks.

Only `.mu` files reach mcc. Compile arguments must be a dict and are appended to in place. Objects are named after
their source's stem. A JIT build adds no architecture, rejects `with_sycl=False`, and is reused while the bytes of
its sources stay the same. It waits for as long as a file `lock` is in its folder.
"""

import hashlib
import importlib.util
import os
import subprocess
import sysconfig
from pathlib import Path

import setuptools
from setuptools.command.build_ext import build_ext

MUSA_HOME = os.environ["MUSA_HOME"]
MUDNN_HOME = None


def include_paths(musa=False):
    return ["/torch_musa/include"] + [f"{MUSA_HOME}/include"] * musa


def library_paths(musa=False):
    return ["/torch_musa/lib"] + [f"{MUSA_HOME}/lib"] * musa


def _get_musa_arch_flags():
    return [f"--offload-arch=mp_{arch}" for arch in os.environ["TORCH_MUSA_ARCH_LIST"].split(";")]


def MUSAExtension(name, sources, *args, **kwargs):
    kwargs.setdefault("library_dirs", []).extend(library_paths(musa=True))
    kwargs.setdefault("include_dirs", []).extend(include_paths(musa=True))
    kwargs.setdefault("extra_compile_args", {}).setdefault("mcc", []).extend(_get_musa_arch_flags())
    return setuptools.Extension(name, sources, *args, language="c++", **kwargs)


def _compile(source, output, host_flags, device_flags):
    device = str(source).endswith(".mu")
    command = [f"{MUSA_HOME}/bin/mcc", *device_flags] if device else ["c++", *host_flags]
    subprocess.run([*command, "-fPIC", "-c", source, "-o", output], check=True)


class BuildExtension(build_ext):
    @classmethod
    def with_options(cls, **options):
        return type("WithOptions", (cls,), options)

    def build_extensions(self):
        def compile_one(obj, src, ext, cc_args, extra, pp_opts):
            _compile(src, obj, pp_opts + extra["cxx"], pp_opts + extra["mcc"])

        self.compiler.src_extensions = [*self.compiler.src_extensions, ".mu"]
        self.compiler._compile = compile_one
        super().build_extensions()


def _get_build_directory(name, verbose):
    return os.environ["TORCH_EXTENSIONS_DIR"]


def load(
    name,
    sources,
    extra_cflags=None,
    extra_musa_cflags=None,
    extra_sycl_cflags=None,
    extra_ldflags=None,
    extra_include_paths=None,
    build_directory=None,
    verbose=False,
    with_musa=None,
    with_sycl=None,
):
    if with_sycl is not None:
        raise RuntimeError("no SYCL here")
    folder = Path(build_directory or _get_build_directory(name, verbose))
    if (folder / "lock").exists():
        raise TimeoutError("the real builder would wait for ever")
    library = folder / f"{hashlib.sha256(b''.join(Path(source).read_bytes() for source in sources)).hexdigest()}.so"
    if not library.exists():
        common = [f"-DTORCH_EXTENSION_NAME={name}", "-I" + sysconfig.get_path("include")]
        objects = [folder / f"{Path(source).stem}.o" for source in sources]
        for source, output in zip(sources, objects, strict=True):
            _compile(source, output, common + extra_cflags, common + extra_musa_cflags)
        subprocess.run(["c++", "-shared", *objects, f"-L{MUSA_HOME}/lib", *extra_ldflags, "-o", library], check=True)
    return importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, library))


def load_inline(name, cpp_sources, musa_sources=None, functions=None, **options):
    folder = Path(os.environ["TORCH_EXTENSIONS_DIR"])
    for file, texts in (("main.cpp", cpp_sources), ("musa.mu", musa_sources)):
        texts.insert(0, "// implicit headers")
        (folder / file).write_text("\n".join(texts))
    return load(name, [folder / "main.cpp", folder / "musa.mu"], **options)
