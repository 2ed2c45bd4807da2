"""Where the generated header goes, and that it stays complete."""

import re
import shutil
import subprocess
import sys
import tarfile

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, port_tree
from porter_rules._facts.cuda import HEADERS
from porter_rules.cpp._headers import header, path_of
from tests.support.command import ROOT, git, porter, read, write

INCLUDE = '#include "porter_gpu.h"\n'
OTHERS = "defined(__HIP__) || defined(__HIP_PLATFORM_AMD__) || defined(__MUSACC__) || defined(USE_MUSA)"
GUARDED = f"#if {OTHERS}\n{INCLUDE}#endif\n"
FOR_CUDA = "#if !defined(__HIP_PLATFORM_AMD__) && !defined(USE_MUSA)\n"
PROJECT = {
    "pyproject.toml": "",
    "src/a.cu": "#include <cuda_fp16.h>\nvoid a() { cudaFree(0); }\n",
    "src/b.cpp": "#include <torch/cuda.h>\nvoid b() { cudaDeviceSynchronize(); }\n",
    "src/plain.cpp": "int plain;\n",
    "src/more/c.h": "void c(cudaStream_t);\n",
    "tools/d.cpp": "int d;\n",
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("whole"), PROJECT)
    port_tree(folder)
    return read(folder)


def test_the_project_gets_one_header_above_all_its_cuda(whole):
    assert whole.keys() - PROJECT.keys() == {"src/porter_gpu.h"}
    assert whole["src/plain.cpp"] == PROJECT["src/plain.cpp"]
    assert whole["src/more/c.h"] == GUARDED.replace('"p', '"../p') + PROJECT["src/more/c.h"]
    assert whole["src/b.cpp"].startswith(
        f"{GUARDED}#if defined(USE_MUSA)\n#include <torch/musa.h>\n#else\n#include <torch/cuda.h>\n#endif\n"
    )
    for line in ("cudaFree hipFree", "cudaFree musaFree", "cudaStream_t hipStream_t"):
        assert f"#define {line}\n" in whole["src/porter_gpu.h"]


def preprocessed(folder, name, *flags):
    """What a compiler for NVIDIA makes of a file, with a stand-in for each of CUDA's headers."""
    toolkit = write(
        folder.parent / "toolkit", {path: f"int from_{index};\n" for index, path in enumerate(sorted(HEADERS))}
    )
    command = ["g++", "-E", "-P", "-x", "c++", f"-I{toolkit}", *flags, name]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.split()


def test_on_nvidia_a_ported_file_is_the_same_and_needs_no_other(tmp_path):
    files = {**PROJECT, "src/e.cu": "#include <cuda.h>\n#include <nccl.h>\nTORCH_LIBRARY_IMPL(a, CUDA, m) {}\n"}
    before, after = (write(tmp_path / name, files) for name in ("before", "after"))
    port_tree(after)
    (after / "src/porter_gpu.h").unlink()
    for name in files.keys() - {"pyproject.toml"}:
        assert preprocessed(after, name) == preprocessed(before, name)


def test_the_header_has_its_place_whichever_files_are_passed(tmp_path, whole):
    write(tmp_path, PROJECT)
    for name in ("src/more/c.h", "src/b.cpp", "src/a.cu"):
        porter("apply", name, cwd=tmp_path)
    assert read(tmp_path) == whole


def test_a_part_of_a_tree_that_has_no_root_finds_the_header_above_it_complete(tmp_path, whole):
    write(tmp_path, {name: text for name, text in whole.items() if name != "pyproject.toml"})
    assert porter("check", "src/more", cwd=tmp_path).returncode == 0
    write(tmp_path, {"src/more/c.h": whole["src/more/c.h"] + "cudaGraph_t graph;\n"})
    assert porter("check", "src/more", cwd=tmp_path).returncode == 1


def test_includes_follow_a_header_that_was_moved(tmp_path, whole):
    write(tmp_path, whole).joinpath("src/porter_gpu.h").rename(tmp_path / "tools/porter_gpu.h")
    port_tree(tmp_path)
    assert '#include "../../tools/porter_gpu.h"' in read(tmp_path)["src/more/c.h"]
    assert not (tmp_path / "src/porter_gpu.h").exists()


def test_a_project_inside_another_has_its_own(tmp_path):
    port_tree(write(tmp_path, {**PROJECT, "inner/setup.py": "", "inner/a.cu": PROJECT["src/a.cu"]}))
    assert {name for name in read(tmp_path) if "porter" in name} == {"src/porter_gpu.h", "inner/porter_gpu.h"}


@pytest.fixture
def in_format_1(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format_1", tmp_path / "project")
    listed = "include include/porter_gpu.h\ninclude src/porter_gpu.h\n"
    return write(folder, {"setup.py": SETUP, "MANIFEST.in": listed})


def test_format_1_is_migrated(in_format_1):
    before = [preprocessed(in_format_1, name) for name in ("src/a.cu", "src/b.cpp")]
    copy = shutil.copytree(in_format_1, in_format_1.parent / "copy")
    git("apply", cwd=copy, input=porter("apply", "--diff", cwd=copy).stdout.encode())
    porter("apply", "--out", in_format_1.parent / "out", cwd=in_format_1)
    port_tree(in_format_1)
    files = read(in_format_1)
    assert files == read(copy) == read(in_format_1.parent / "out")
    assert [name for name in files if "porter" in name] == ["porter_gpu.h"]
    assert files["MANIFEST.in"] == "include porter_gpu.h\n"
    assert not any("include PORTER_" in text for text in files.values())
    (in_format_1 / "porter_gpu.h").unlink()
    assert [preprocessed(in_format_1, name) for name in ("src/a.cu", "src/b.cpp")] == before


@pytest.mark.parametrize("name", ["meson.build", "src/BUILD", "src/made.cu.in", "pack.sh"])
def test_an_old_header_stays_while_a_build_or_a_template_names_it(in_format_1, name):
    write(in_format_1, {name: '#include "porter_gpu.h"\n'})
    port_tree(in_format_1)
    assert (in_format_1 / "src/porter_gpu.h").exists()


def test_removing_a_link_to_an_old_header_leaves_the_header(in_format_1):
    link = in_format_1 / "include/porter_gpu.h"
    link.unlink()
    link.symlink_to("../src/porter_gpu.h")
    porter("apply", "include", cwd=in_format_1)
    assert "format 1" in (in_format_1 / "src/porter_gpu.h").read_text()


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
def test_format_1_builds_as_it_is_and_half_migrated(in_format_1, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    command = ["hipcc", "--offload-arch=gfx90a", "--cuda-device-only", "-fsyntax-only", "-w", "src/a.cu"]
    subprocess.run(command, cwd=in_format_1, check=True)
    porter("apply", "src/a.cu", cwd=in_format_1)
    assert "format 1" in read(in_format_1)["src/porter_gpu.h"]
    subprocess.run(command, cwd=in_format_1, check=True)


def test_a_header_that_takes_the_place_of_format_1_still_serves_the_files_in_that_format(in_format_1):
    shutil.rmtree(in_format_1 / "include")
    before = preprocessed(in_format_1, "src/b.cpp")
    porter("apply", "src/a.cu", cwd=in_format_1)
    assert "format 2" in read(in_format_1)["src/porter_gpu.h"]
    assert preprocessed(in_format_1, "src/b.cpp") == before


def test_a_new_name_makes_the_header_stale_and_one_file_brings_it_up_to_date(tmp_path, whole):
    write(tmp_path, whole)
    assert porter("check", cwd=tmp_path).returncode == 0
    write(tmp_path, {"src/a.cu": whole["src/a.cu"].replace("cudaFree(0)", "cudaDeviceReset()")})
    assert "gpu-header" in porter("check", "src/a.cu", cwd=tmp_path).stdout
    porter("apply", "src/a.cu", cwd=tmp_path)
    header = read(tmp_path)["src/porter_gpu.h"]
    assert ("hipDeviceReset" in header, "hipDeviceSynchronize" in header, "hipFree" in header) == (True, True, False)


def test_the_diff_and_a_copy_hold_the_header(tmp_path, whole):
    project = write(tmp_path / "project", PROJECT)
    porter("apply", "src", "--out", tmp_path / "copy", cwd=project)
    assert "hipStream_t" in next((tmp_path / "copy").rglob("porter_gpu.h")).read_text()
    git("apply", cwd=project, input=porter("apply", "--diff", cwd=project).stdout.encode())
    assert read(project) == whole


@pytest.mark.parametrize("content", ["#define MINE\n", "// Generated by Porter, format 99, from\n"])
def test_somebody_elses_header_is_never_overwritten(tmp_path, content):
    files = {"a.cu": INCLUDE + "#include <cuda.h>\n", "porter_gpu.h": content}
    assert "did not write" in port_tree(write(tmp_path, files)).remaining[0].message
    assert read(tmp_path) == files


def test_the_header_keeps_the_line_endings_of_a_windows_checkout(tmp_path, whole):
    assert not port_tree(write(tmp_path, {name: text.replace("\n", "\r\n") for name, text in whole.items()})).changes


def test_a_suppressed_line_does_not_cost_the_others_their_header():
    source = "#include <cuda.h>  // porter: ignore\nvoid a() { cudaFree(0); }\n"
    assert_ports(source, GUARDED + source, filename="a.cpp")


def test_an_include_added_above_the_header_gets_it_too():
    source = f"#define A\n#include <cuda.h>\n{GUARDED}"
    assert_ports(source, f"{GUARDED}#define A\n{FOR_CUDA}#include <cuda.h>\n#endif\n{GUARDED}", filename="a.cpp")


def test_the_header_comes_below_the_macros_that_configure_the_runtime():
    define = "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n"
    assert not assert_ports(
        define + PROJECT["src/more/c.h"], define + GUARDED + PROJECT["src/more/c.h"], filename="a.cpp"
    )
    late = f"int early;\n{define}"
    assert "HIP_API_PER_THREAD" in assert_reports(late, filename="a.cpp")[0].remedy


def test_a_header_that_one_vendor_lacks_stays_and_is_reported_there():
    arms = "#if defined(__HIP_PLATFORM_AMD__)\n#include <hip/hiprtc.h>\n#else\n#include <nvrtc.h>\n#endif"
    [left] = assert_ports("#include <nvrtc.h>", GUARDED + arms, filename="a.cpp")
    assert left.message == "`nvrtc.h` has no equivalent on MUSA"


@pytest.mark.parametrize(("name", "target"), [("a.cpp", "portable"), ("a.cu", "portable"), ("a.h", "rocm")])
def test_a_source_that_is_already_hip_is_left_alone(name, target):
    source = '#include "own.h"\n__global__ void k(int* x) { x[warpSize] = __shfl(*x, 0) + __fmul_rn(1, 2); }\n'
    assert_unchanged(source, filename=name, target=target, files={"own.h": "#include <hip/hip_runtime.h>\n"})


def test_for_rocm_the_header_holds_only_builtins(tmp_path):
    source = "__device__ int f(int v) { return __shfl_xor_sync(0xffffffff, v, 16); }\nvoid g() { cudaFree(0); }\n"
    assert not port_tree(write(tmp_path, {"a.cu": source}), "rocm").remaining
    files = read(tmp_path)
    assert files["a.cu"] == INCLUDE + source.replace("cudaFree", "hipFree")
    assert "int width = 32" in files["porter_gpu.h"]
    assert "cudaFree" not in files["porter_gpu.h"] and "MUSA" not in files["porter_gpu.h"]


SETUP = """\
from setuptools import Extension, setup

setup(name="a", version="1", ext_modules=[Extension("a", ["src/a.cu"])])
"""


def test_the_sdist_ships_the_header(tmp_path):
    port_tree(write(tmp_path, {"setup.py": SETUP, "src/a.cu": PROJECT["src/a.cu"]}))
    subprocess.run([sys.executable, "setup.py", "-q", "sdist"], cwd=tmp_path, check=True, capture_output=True)
    with tarfile.open(tmp_path / "dist/a-1.tar.gz") as archive:
        assert "a-1/src/porter_gpu.h" in archive.getnames()


@pytest.mark.parametrize(
    ("line", "covers"),
    [
        ("graft src", True),
        ("recursive-include src *.cu *.h", True),
        ("global-include *.h", True),
        ("include src/*", True),
        ("recursive-include src *.cuh", False),
        ("include *.h", False),
        ("graft source", False),
    ],
)
def test_the_manifest_changes_only_if_it_has_to(tmp_path, line, covers):
    port_tree(write(tmp_path, {"setup.py": SETUP, "src/a.cu": PROJECT["src/a.cu"], "MANIFEST.in": line}))
    assert read(tmp_path)["MANIFEST.in"] == (line if covers else f"{line}\ninclude src/porter_gpu.h\n")


def test_torchs_bare_key_becomes_a_macro_that_the_file_defines_itself(tmp_path):
    port_tree(write(tmp_path, {"a.cpp": "TORCH_LIBRARY_IMPL(a, CUDA, m) {}\n"}))
    files = read(tmp_path)
    default = "#ifndef PORTER_CUDA\n#define PORTER_CUDA CUDA\n#endif\n"
    assert files["a.cpp"] == GUARDED + default + "TORCH_LIBRARY_IMPL(a, PORTER_CUDA, m) {}\n"
    assert re.findall(r"#define PORTER_CUDA (.*)", files["porter_gpu.h"]) == ["PrivateUse1", "CUDA"]


def test_a_file_that_is_compiled_from_its_text_does_not_ask_hiprtc_for_the_header():
    files = {"run.py": 'module = cupy.RawModule(code=open("kernels/a.cu").read())\n'}
    source = "__global__ void k() {}\n"
    after = f"#if ({OTHERS}) && !defined(__HIPCC_RTC__)\n{INCLUDE}#endif\n{source}"
    assert_ports(source, after, filename="kernels/a.cu", files=files)


def test_every_header_can_be_read_back_from_its_macro():
    others = ["cub/block/block_load.cuh", "cub/util_type.cuh", "ATen/cuda/detail/IndexUtils.cuh", "THC/THCAtomics.cuh"]
    for path in [*HEADERS, *others, "c10/cuda/impl/CUDAGuardImpl.h", "thrust/system/cuda/execution_policy.h"]:
        assert path_of(header(path).macro) == path


def test_a_header_that_only_hips_build_includes_does_not_make_a_file_hip():
    source = (
        '#ifdef __HIPCC__\n#include "own.h"\n#endif\n__device__ int f(int v) { return __shfl_xor_sync(~0u, v, 1); }\n'
    )
    assert_ports(source, GUARDED + source, filename="a.cu", files={"own.h": "#include <hip/hip_runtime.h>\n"})


def test_a_projects_overload_of_a_builtin_does_not_cost_other_files_the_builtin(tmp_path):
    own = "#if OLD\n__device__ Pair __ldcs(const Pair* p) { return *p; }\n#endif\n"
    own += "__device__ int g(int* p) { return __ldcs(p); }\n"
    port_tree(write(tmp_path, {"own.cu": own}))
    assert "T __ldcs(const T* from)" in read(tmp_path)["porter_gpu.h"]


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": "CXXFLAGS = -DUSE_MUSA=0\n"},
        {"CMakeLists.txt": "add_compile_definitions(USE_MUSA=$<BOOL:${MUSA}>)\n"},
        {"build.py": 'macros = [("USE_MUSA", int(has_musa))]\n'},
        {"pick.h": "#if A && USE_MUSA\n#endif\n"},
    ],
)
def test_a_switch_that_nvidias_build_sets_to_0_picks_no_vendor(tmp_path, files):
    files = {**files, "a.cu": PROJECT["src/a.cu"], "pyproject.toml": ""}
    before, after = (write(tmp_path / name, files) for name in ("before", "after"))
    port_tree(after)
    (after / "porter_gpu.h").unlink()
    assert preprocessed(after, "a.cu", "-DUSE_MUSA=0") == preprocessed(before, "a.cu")


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("__global__ void reduce(int* a, int* b, int n); greater<int> order;", []),
        ("v = reduce(tile, v, plus<int>());", ["REDUCE"]),
        ("cg::memcpy_async(block, to, from, 4);", ["MEMCPY_ASYNC"]),
    ],
)
def test_groups_bring_no_name_that_cuda_has_only_on_request(tmp_path, line, parts):
    files = {"a.h": "namespace cg = cooperative_groups;\nusing namespace cg;\n", "a.cu": f'#include "a.h"\n{line}\n'}
    port_tree(write(tmp_path, files))
    assert re.findall(r"define PORTER_HAS_COOPERATIVE_GROUPS_(\w+)", read(tmp_path)["porter_gpu.h"]) == parts
