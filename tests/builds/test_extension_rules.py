import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, port_tree

API = {"rule": "extension-api"}
FLAGS = {"rule": "nvcc-flags"}
SCRIPT = "from porter_runtime.build import BuildExtension, CUDAExtension\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from torch.utils.cpp_extension import (  # build\n    CUDA_HOME,\n    CppExtension as Cpp,\n)\n",
            "from porter_runtime.build import (  # build\n    CUDA_HOME,\n    CppExtension as Cpp,\n)\n",
        ),
        (
            "from torch.utils.cpp_extension import *\nCUDAExtension('a', [])\n",
            "from porter_runtime.build import *\nCUDAExtension('a', [])\n",
        ),
        (
            "from torch.utils import cpp_extension\ncpp_extension.load('a', [])\n",
            "from porter_runtime import build as cpp_extension\ncpp_extension.load('a', [])\n",
        ),
        (
            "import torch.utils.cpp_extension as ext\next.include_paths('cuda')\n",
            "import porter_runtime.build as ext\next.include_paths('cuda')\n",
        ),
        (
            "import torch.utils.cpp_extension\nhome = torch.utils.cpp_extension.CUDA_HOME\n",
            "import porter_runtime as prt\nimport torch.utils.cpp_extension\nhome = prt.build.CUDA_HOME\n",
        ),
        (
            "from torch.utils.cpp_extension import BuildExtension\n",
            "from porter_runtime.build import BuildExtension\n",
        ),
    ],
)
def test_every_import_form(before, after):
    assert_ports(before, after, **API)


def test_a_patch_still_reaches_torchs_builder_and_is_reported():
    remaining = assert_ports(
        """
        from torch.utils import cpp_extension
        cpp_extension._check_cuda_version = print
        cpp_extension.load("a", [])
        """,
        """
        import porter_runtime as prt
        from torch.utils import cpp_extension
        cpp_extension._check_cuda_version = print
        prt.build.load("a", [])
        """,
        rule="extension-api,extension-internals",
    )
    assert [(finding.rule, finding.line) for finding in remaining] == [("extension-internals", 3)]


def test_an_internal_is_still_reported_after_its_import_has_moved():
    names = " import CUDAExtension, _get_cuda_arch_flags\n"
    remaining = assert_ports(f"from torch.utils.cpp_extension{names}", f"from porter_runtime.build{names}")
    assert [finding.rule for finding in remaining] == ["extension-internals"]


@pytest.mark.parametrize(
    "source",
    [
        "from torch.utils.cpp_extension import BuildExtension, CppExtension\n",
        "from transformer_engine.pytorch.cpp_extensions import load\n",
        "from .cpp_extension import CUDAExtension\n",
        "from paddle.utils.cpp_extension import CUDAExtension\n",
        "import json\nfrom torch.utils.cpp_extension import CppExtension\njson.load(stream)\n",
        "if musa:\n    from torch_musa.utils.musa_extension import load\n"
        "else:\n    from torch.utils.cpp_extension import load\n",
    ],
)
def test_builds_that_need_no_helper(source):
    assert_unchanged(source, **API)


def test_paddle_builds_host_code_through_the_helper_too():
    names = " import BuildExtension, CppExtension\n"
    before, after = f"from torch.utils.cpp_extension{names}", f"from porter_runtime.build{names}"
    assert_ports(before, after, target="paddle", **API)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{'cxx': ['-O3'], 'nvcc': ['-lineinfo']}", "{'cxx': ['-O3'], 'nvcc': prt.build.device_flags(['-lineinfo'])}"),
        ("{'nvcc': ['-O3'] + arch}", "{'nvcc': prt.build.device_flags(['-O3'] + arch)}"),
        ("arguments", "prt.build.device_flags(arguments)"),
    ],
)
def test_flags_that_hipcc_rejects(before, after):
    text = (
        f"import porter_runtime as prt\n{SCRIPT}arch = ['-gencode', x]\nCUDAExtension('a', [], extra_compile_args=%s)\n"
    )
    assert_ports(text % before, text % after, **FLAGS)


@pytest.mark.parametrize(
    "source",
    [
        "other = ['-lineinfo']\nCUDAExtension('a', [], extra_compile_args={'nvcc': ['-O3', '-DX']})\n",
        "# -lineinfo\nCUDAExtension('a', [], extra_compile_args=flags)\n",
        "CUDAExtension('a', [], extra_compile_args={'cxx': ['--threads']})\n",
        "CUDAExtension('a', [], extra_compile_args={'nvcc': [] if torch.version.hip else ['-lineinfo']})\n",
        "Extension('a', [], extra_compile_args={'nvcc': ['-lineinfo']})\n",
    ],
)
def test_flags_that_need_no_help(source):
    assert_unchanged(SCRIPT + source, **FLAGS)


@pytest.mark.parametrize("pyproject", ["", "[build-system]\nrequires = [\n  # 'porter-runtime',\n]\n"])
def test_the_build_requirement_is_reported(pyproject):
    assert_reports(SCRIPT, "--no-build-isolation", filename="setup.py", files={"pyproject.toml": pyproject})


def test_a_listed_build_requirement_is_not():
    files = {"setup.py": SCRIPT, "pyproject.toml": "[build-system]\nrequires = ['torch', 'porter_runtime>=0.1']\n"}
    for name, text in files.items():
        assert_unchanged(text, filename=name, files=files)
    assert_unchanged(SCRIPT, filename="jit.py")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[]", '["porter-runtime"]'),
        ("[\n    # [sic]\n    'torch[x]',\n]", "[\n    # [sic]\n    'porter-runtime',\n    'torch[x]',\n]"),
    ],
)
def test_the_build_requirement_is_added_on_request(before, after):
    text = "[tool.tox]\nrequires = ['tox']\n\n[build-system]\nbuild-backend = 'x'\nrequires = %s\n"
    case = {"filename": "pyproject.toml", "files": {"setup.py": SCRIPT}}
    assert_ports(text % before, text % after, unsafe=True, **case)
    assert_reports(text % before, "not on PyPI", **case)
    assert_unchanged(text % before, filename="pyproject.toml", files={"setup.py": "setup()\n"}, unsafe=True)


def test_packaged_sources():
    assert_reports("[options.package_data]\nops =\n    *.cu\n\n[flake8]\nexclude = *.h\n", "*.h", filename="setup.cfg")
    assert_unchanged("setup(package_data={'ops': ['*.cu', '*.h']})\n")
    assert_unchanged("setup(package_data={'ops': ['*.json', 'a.cubin']})\n")


def test_a_vendored_runtime_is_reported_as_needed_before_the_build(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.porter]\nruntime-module = "ops._prt"\n')
    (tmp_path / "setup.py").write_text("from torch.utils.cpp_extension import CUDAExtension\nsetup(name='ops')\n")
    [finding] = port_tree(tmp_path).remaining
    assert (tmp_path / "setup.py").read_text().startswith("from ops._prt.build import CUDAExtension\n")
    assert "`ops._prt` before the project is built" in finding.message
