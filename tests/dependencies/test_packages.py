import pytest

from porter import FileError
from porter.testing import assert_reports, assert_unchanged, ported
from porter_rules._facts.packages import KERNEL_PACKAGES, PACKAGES, PARTLY_KERNEL_PACKAGES

IMPORTS = {"rule": "cuda-only-import"}
EXTENSIONS = {"rule": "extension-import"}


def reported(source, filename, **case):
    """The text under each finding."""
    lines = source.splitlines()
    findings = ported(source, filename=filename, **case)[1]
    return [lines[each.line - 1][each.column - 1 : each.end_column - 1].strip("\"'") for each in findings]


def test_every_module_in_the_table_is_found():
    modules = [module for package in PACKAGES for module in package.modules]
    found = assert_reports("".join(f"import {module}\n" for module in modules), **IMPORTS)
    assert [finding.message.split("`")[1] for finding in found] == modules


@pytest.mark.parametrize(
    ("source", "blocks"),
    [
        ("from numba import cuda, jit\n", True),
        ("import os, apex.optimizers as optimizers\n", True),
        ("import importlib\nmodule = importlib.import_module('cupy.cuda')\n", True),
        ("try:\n    import pynvml\nexcept ImportError:\n    pynvml = None\n", False),
        ("def attend():\n    from flash_attn import a, b\n", False),
    ],
)
def test_an_import_blocks_only_where_it_always_runs(source, blocks):
    assert [finding.blocker for finding in assert_reports(source, "CUDA-only", **IMPORTS)] == [blocks]


def test_rocm_has_builds_of_its_own():
    [finding] = assert_reports("import flash_attn\n", "ROCm build", target="rocm", **IMPORTS)
    assert not finding.blocker


@pytest.mark.parametrize(
    "source",
    [
        "from . import apex\nfrom .cuda import kernels\nfrom torch import cuda\nimport apex_legends, my_cuda\n",
        "from numba import jit\nname = 'flash_attn'\n",
        "import importlib.util\nimportlib.util.find_spec('flash_attn')\n",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import cupy\n",
    ],
)
def test_imports_that_are_no_dependency(source):
    assert_unchanged(source, **IMPORTS)


def test_the_projects_own_package_is_no_dependency():
    assert_unchanged("import apex\n", files={"src/apex/__init__.py": ""}, **IMPORTS)
    assert_unchanged("import cuda\n", filename="tools/run.py", files={"tools/cuda.py": ""}, **IMPORTS)
    assert_reports("import cupy\n", filename="lib/a.py", files={"lib/__init__.py": "", "lib/cupy.py": ""}, **IMPORTS)


@pytest.mark.parametrize("module", [*KERNEL_PACKAGES, *PARTLY_KERNEL_PACKAGES])
def test_a_package_with_kernels_blocks_unless_much_of_it_needs_none(module):
    [finding] = assert_reports(f"from {module} import a, b\n", f"`{module}`", **EXTENSIONS)
    assert finding.blocker == (module in KERNEL_PACKAGES)


@pytest.mark.parametrize(
    ("source", "target", "word", "blocks"),
    [
        ("import torch_sparse\n", "portable", "Moore Threads' fork", True),
        ("import torch_sparse\n", "musa", "Moore Threads' fork", False),
        ("import torch_cluster\n", "musa", "torch's own operators", True),
        ("import torch_cluster\n", "rocm", "from source", False),
        ("from mmcv import Config, ops\n", "paddle", "torch's own operators", True),
        ("def convolve():\n    import spconv.pytorch\n", "portable", "torch's own operators", False),
    ],
)
def test_the_remedy_for_kernels_is_the_targets(source, target, word, blocks):
    assert [each.blocker for each in assert_reports(source, word, target=target, **EXTENSIONS)] == [blocks]


def test_the_findings_for_one_package_share_a_topic():
    found = assert_reports("import dgl\nimport dgl.nn\nimport gsplat\n", **EXTENSIONS)
    assert [each.topic for each in found] == ["import dgl", "import dgl", "import gsplat"]


def test_what_brings_no_kernels_from_outside_stays():
    assert_unchanged("import mmcv, dglue\nfrom . import spconv\n", **EXTENSIONS)
    assert_unchanged("import gsplat\n", files={"gsplat/__init__.py": ""}, **EXTENSIONS)


def test_requirements_txt():
    source = """\
# flash-attn is optional
--extra-index-url https://example.com/whl/cu121
torch==2.4.0+cu121
Flash_Attn >= 2 ; sys_platform == "linux"  # fast
jax[cuda12]
-e git+https://example.com/NVIDIA/apex.git@main
nvidia-nccl-cu12==2.21.5 \\
    --hash=sha256:00
apex-legends
numpy
-r cuda.txt
"""
    found = [text.split()[-1] for text in reported(source, "requirements.txt")]
    assert found == [
        "https://example.com/whl/cu121",
        "torch==2.4.0+cu121",
        '"linux',
        "jax[cuda12]",
        "git+https://example.com/NVIDIA/apex.git@main",
        "nvidia-nccl-cu12==2.21.5",
    ]
    assert_unchanged(source, filename="requirements-cuda.txt")


def test_pyproject():
    source = '''\
[project]
name = "flash-attn"
description = """
dependencies = ["apex"]
"""
keywords = ["cuda", "apex"]
dependencies = [
  "torch",  # "cupy"
  "xformers==0.0.30",
  'cupy-cuda12x; os_name == "posix"',
]

[project.optional-dependencies]
cuda = ["apex"]
fast = ["bitsandbytes[x]>=0.4"]

[tool.poetry.dependencies]
pynvml = { version = "^11", source = "cuda" }

[tool.uv]
no-build-isolation-package = ["flash-attn"]
'''
    expected = ["xformers==0.0.30", 'cupy-cuda12x; os_name == "posix', "bitsandbytes[x]>=0.4", "pynvml"]
    assert reported(source, "pyproject.toml") == expected


def test_setup_cfg():
    source = """\
[metadata]
keywords =
    cuda
[options]
install_requires =
    torch
    pycuda>=2020
packages = apex
[options.extras_require]
quant = bitsandbytes
cu12 = cupy
"""
    assert reported(source, "setup.cfg") == ["pycuda>=2020", "bitsandbytes"]


def test_conda():
    source = """\
channels:
  - nvidia
  - cuda
dependencies:
  - python=3.11
  - nvidia::cuda-toolkit=12.1
  - pytorch=2.1=py3.11_cuda12.1_cudnn8
  - pip:
      - flash-attn==2.5
name: apex
"""
    expected = ["cuda-toolkit=12.1", "pytorch=2.1=py3.11_cuda12.1_cudnn8", "flash-attn==2.5"]
    assert reported(source, "environment.yml") == expected


def test_setup_py():
    source = """\
base = ["torch", "apex"]
if mode == "cupy":
    base.append("pynvml")
def tests():
    return ["pycuda"]
extras = {"cuda": ["cupy"], "fast": ["xformers"]}
extras["quant"] = ["bitsandbytes"]
extras["nvidia"] = ["nvtx"]
setup(name="flash-attn", install_requires=base, tests_require=tests(), extras_require=extras)
"""
    expected = ["apex", "pynvml", "pycuda", "xformers", "bitsandbytes"]
    assert reported(source, "setup.py", rule="cuda-only-setup") == expected


@pytest.mark.parametrize(
    ("filename", "source"),
    [
        ("pyproject.toml", '[project]\noptional-dependencies.fast = ["torch", "flash-attn"]\n'),
        ("pyproject.toml", 'project = { name = "flash-attn", dependencies = ["""flash-attn"""] }\n'),
        ("pyproject.toml", '[tool.a]\nb = "é"\n[project]\ndependencies = ["flash-attn"]\n[tool.c]\nd = []\n'),
        ("pyproject.toml", '[tool.poetry.dependencies.flash-attn]\nversion = "2"\n'),
        ("environment.yml", "dependencies: [python=3.11, {pip: ['flash-attn']}]\n"),
        ("environment.yml", "name: é\nshared: &all\n- python\ndependencies:\n- flash-attn\n- pip: *all\n"),
    ],
)
def test_any_spelling_of_the_format_is_read(filename, source):
    assert reported(source, filename) == ["flash-attn"]


def test_a_file_that_cannot_be_read_is_an_error_only_if_it_may_matter():
    assert_unchanged("{% if torch %}\n", filename="pyproject.toml")
    with pytest.raises(FileError, match="not valid TOML"):
        ported("{% if apex %}\n", filename="pyproject.toml")


@pytest.mark.parametrize(
    ("filename", "source", "found"),
    [
        ("requirements.txt", "jax[cuda12]==0.4 --hash=sha256:b\n", 1),
        ("requirements.txt", "tensorflow[and-cuda]>=2.*\n", 1),
        ("requirements.txt", 'flash-attn @ git+https://example.org/fa.git@v1; sys_platform=="linux"\n', 1),
        ("requirements.txt", "flash-attn @ https://example.org/y.whl --hash=a\n", 1),
        ("install.sh", 'pip install "jax[cuda12]==${JAX}"\n', 1),
        ("pyproject.toml", '[project]\ndependencies=["flash-attn"]\n[tool.t]\n"中"=1\n"文"=2\n', 1),
        ("pyproject.toml", '[tool.poetry.dependencies]\napex={git="https://example.org/apex",rev="x"}\n', 1),
        ("pyproject.toml", "[tool.pixi.pypi-dependencies]\nflash-attn={}\n", 1),
        ("environment.yml", "name: a\n---\ndependencies: [cudatoolkit]\n", 1),
        ("setup.cfg", "[flake8]\nrequires = apex\n", 0),
    ],
)
def test_requirements_that_strict_parsers_stumble_on(filename, source, found):
    assert len(reported(source, filename)) == found
