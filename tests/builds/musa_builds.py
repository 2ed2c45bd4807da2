"""Builds extensions through `porter_runtime.build` in the current folder, and prints what they compute as JSON."""

import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from setuptools import setup
from torch_musa.utils import musa_extension

from porter_runtime import build

HOST = """
#include <Python.h>
#ifndef USE_MUSA
#error host code cannot tell the vendor
#endif
long kernel();
extern "C" long from_library();
static PyObject* run(PyObject*, PyObject*) { return Py_BuildValue("ll", kernel(), from_library()); }
static PyMethodDef methods[] = {{"run", run, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", nullptr, -1, methods};
PyMODINIT_FUNC PyInit_NAME() { return PyModule_Create(&module); }
"""
KERNEL = """
#ifndef __MUSACC__
#error not compiled by mcc
#endif
long kernel() { return BASE + PLAIN + WRAPPED + ARCHITECTURE; }
"""
FLAGS = ["-O1", "-gencode", "arch=compute_80,code=sm_80", "--use_fast_math", "-DPLAIN=100", "-Xcompiler=-DWRAPPED=1000"]


def write_sources(name, base):
    """Two files of one stem, and a header that only the kernel's own folder holds."""
    folder = Path("csrc", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "op.cpp").write_text(HOST.replace("NAME", name))
    (folder / "beside.cuh").write_text("#define TEN_THOUSAND 10000\n")
    (folder / "op.cu").write_text(f'#include "beside.cuh"\n#define BASE ({base} * TEN_THOUSAND)\n{KERNEL}')
    return [str(folder / "op.cpp"), str(folder / "op.cu")]


def make_library():
    Path("lib").mkdir()
    source = b'extern "C" long from_library() { return 7; }'
    subprocess.run(["c++", "-fPIC", "-c", "-x", "c++", "-", "-o", "lib/blas.o"], input=source, check=True)
    subprocess.run(["ar", "rcs", "lib/libmublas.a", "lib/blas.o"], check=True)
    return os.path.abspath("lib")


def main():
    results, flags, library = {}, list(FLAGS), make_library()

    extension = build.CUDAExtension(
        "ahead",
        write_sources("ahead", "LATE"),
        extra_compile_args={"nvcc": flags},
        libraries=["cublas"],
        library_dirs=[library],
    )
    extension.extra_compile_args["nvcc"] += ["-DLATE=1", "-lineinfo"]
    command = build.BuildExtension.with_options(use_ninja=os.environ.get("USE_NINJA") == "1")
    arguments = ["-q", "build_ext", "--inplace"]
    setup(name="ahead", packages=[], ext_modules=[extension], cmdclass={"build_ext": command}, script_args=arguments)
    sys.path.insert(0, os.getcwd())
    results["setup"] = importlib.import_module("ahead").run()
    results["sources"] = extension.sources
    results["late flag"] = extension.extra_compile_args["mcc"].count("-DLATE=1")

    link = [f"-L{library}", "-lcublas"]
    for base in (2, 3):
        sources = write_sources("jit", base)
        Path(sources[0]).write_text(HOST.replace("PyInit_NAME", "PASTE(PyInit_, TORCH_EXTENSION_NAME)"))
        paste = ["-include", os.path.abspath("paste.h")]
        Path("paste.h").write_text("#define GLUE(a, b) a##b\n#define PASTE(a, b) GLUE(a, b)\n")
        # As a build that was killed leaves it.
        Path(os.environ["TORCH_EXTENSIONS_DIR"], "lock").touch()
        no_sycl = {"with_sycl": False} if torch.__version__ >= "2.7" else {}
        results[f"load {base}"] = build.load("jit", sources, paste, flags, extra_ldflags=link, **no_sycl).run()

    kernels = ["#define BASE 40000", KERNEL]
    Path(os.environ["TORCH_EXTENSIONS_DIR"], "lock").touch()
    results["inline"] = build.load_inline(
        "inline", [HOST.replace("NAME", "inline")], kernels, extra_cuda_cflags=flags, extra_ldflags=link
    ).run()
    del musa_extension.load
    with pytest.raises(NotImplementedError, match=r"needs torch_musa 2\.7"):
        build.load("jit", sources)

    results["arguments untouched"] = flags == FLAGS and len(kernels) == 2 and link[-1] == "-lcublas"
    results["home"] = build.CUDA_HOME
    results["paths"] = [build.include_paths(), build.include_paths("cuda"), build.library_paths(cuda=True)]
    results["plain list"] = build.CUDAExtension("x", ["x.cu"], extra_compile_args=["-DA"]).extra_compile_args
    results["host builder"] = build.CppExtension.__module__
    print(json.dumps(results))


if __name__ == "__main__":
    main()
