import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, port_tree, ported
from tests.support.command import write

SAMPLE = Path(__file__).parents[2] / "samples" / "saxpy"
CMAKE = {"filename": "CMakeLists.txt"}
MAKE = {"filename": "Makefile"}
MARK = (
    'file(GLOB_RECURSE CU_SOURCES_FOR_HIP "${CMAKE_SOURCE_DIR}/*.cu")\n'
    "set_source_files_properties(${CU_SOURCES_FOR_HIP} PROPERTIES LANGUAGE HIP)\n"
)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("project(CUDA CXX CUDA)  # CUDA\n", "project(CUDA CXX HIP)  # CUDA\n"),
        ("FIND_PACKAGE(CUDAToolkit 12 REQUIRED COMPONENTS cublas)\n", "FIND_PACKAGE(hip REQUIRED)\n"),
        (
            "if(CUDAToolkit_FOUND)\n  target_link_libraries(a CUDA::cublas curand)\nendif()\n",
            "if(hip_FOUND)\n  find_package(hipblas REQUIRED)\n"
            "  target_link_libraries(a roc::hipblas hiprand)\nendif()\n",
        ),
        (
            'list(APPEND F\n  -O3\n  "-gencode" "arch=compute_${A},code=sm_${A}"\n  -lineinfo\n  -Xcompiler=-DA\n)\n',
            "list(APPEND F\n  -O3\n  -DA\n)\n",
        ),
        ('set(F -O3 -gencode "arch=x" -Xcompiler "-fPIC")\n', 'set(F -O3 "-fPIC")\n'),
        (
            'add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fPIC,-DA>")\n',
            'add_compile_options("$<$<COMPILE_LANGUAGE:HIP>:-fPIC;-DA>")\n',
        ),
        ('set(F "${F} -Xcompiler=-fPIC,-DA")\n', 'set(F "${F} -fPIC -DA")\n'),
        ("if(A)\n  add_library(a a.cu)\nendif()\n", MARK + "if(A)\n  add_library(a a.cu)\nendif()\n"),
        (
            "set_source_files_properties(a.cu PROPERTIES LANGUAGE CUDA)\n",
            "set_source_files_properties(a.cu PROPERTIES LANGUAGE HIP)\n",
        ),
        ("link_directories(/usr/local/cuda-12.4/lib64)\n", "link_directories(/opt/rocm/lib)\n"),
        ("add_compile_options(-I/opt/cuda/include)\n", "add_compile_options(-I/opt/rocm/include)\n"),
    ],
)
def test_cmake_for_rocm(before, after):
    assert not assert_ports(before, after, target="rocm", **CMAKE)


def test_cmake_for_musa_reports_the_language():
    remaining = assert_ports(
        "enable_language(CUDA)\nfind_package(CUDAToolkit)\ntarget_link_libraries(a CUDA::cudart nvjpeg)\n",
        'enable_language(CUDA)\nlist(APPEND CMAKE_MODULE_PATH "$ENV{MUSA_HOME}/cmake")\n'
        "find_package(MUSAToolkit)\ntarget_link_libraries(a MUSA::musart mtjpeg)\n",
        target="musa",
        **CMAKE,
    )
    assert [(finding.line, "-x musa" in finding.remedy) for finding in remaining] == [(1, True)]


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("set(CMAKE_CUDA_ARCHITECTURES 80)\n", "CMAKE_HIP_ARCHITECTURES"),
        ("find_package(CUDA)\n", "FindCUDA"),
        ("set(F \"--compiler-options '-fPIC -DA'\")\n", "--compiler-options"),
        ('set(F "-Xcompiler \\"-fPIC -DA\\"")\n', "-Xcompiler"),
        ("target_link_libraries(a cudnn)\n", "no plain equivalent"),
        ('string(REPLACE "-lineinfo" "" A "${A}")\n', "-lineinfo"),
        ("if(EXISTS /usr/local/cuda)\nendif()\n", "by hand"),
        ("link_directories(/usr/local/cuda-${V}/lib64)\n", "the whole path"),
        ("link_directories(/usr/local/cuda${SUFFIX})\n", "the whole path"),
        ("link_directories(/usr/local/cuda-12.${MINOR})\n", "the whole path"),
        *(
            (f"link_directories({path})\n", "the whole path")
            for path in (
                *("/opt/cuda/12.1/lib64", "/opt/cuda/v12", "/opt/cuda/${V}", "/opt/cuda/cuda-11.0", "/opt/cuda@V@"),
                *("/opt/cuda*", "$ENV{HOME}/opt/cuda-11.8", "~/opt/cuda", "src/opt/cuda", "@ROOT@/opt/cuda"),
                *("./opt/cuda", "/opt/cuda_11.8_linux.run", "/opt/cuda-11.8.tar.gz", "/opt/cuda-10.0-samples/inc"),
                *("/usr/lib/cuda", "/opt/cuda-11.8", '"${HOME}"/opt/cuda', "/usr/local/cuda/targets/x86_64-linux/lib"),
                *("/usr/local/cuda-11.8.tar.gz", "/usr/local/cuda11.8"),
                *("/opt/cuda2hip", "/opt/cuda/12.1/bin/nvcc", "/opt/cuda-${CUDA_V}/lib64/libcudart.so"),
            )
        ),
        ("if(USE_MUSA)\nelse()\n  enable_language(CUDA)\nendif()\n", "no arm for rocm"),
    ],
)
def test_what_cmake_leaves_to_a_person(source, word):
    assert_reports(source, word, target="rocm", **CMAKE)


@pytest.mark.parametrize(
    "source",
    [
        'option(WITH_CUDA "Build with nvcc" ON)\nmessage(STATUS "no CUDA::cudart (")\nadd_definitions(-DWITH_CUDA)\n',
        '#[[ enable_language(CUDA)\n]]\nset(MY_CUDA_FOUND "" CACHE STRING "flags for nvcc")\n',
        "add_library(cudnn a.cc)\ntarget_link_libraries(cuda cudnn my_cuda)\nadd_subdirectory(cuda)\n",
        "execute_process(COMMAND make -G x -t 4 --threads 2)\n",
        "if(USE_NVIDIA)\n  enable_language(CUDA)\nelseif(USE_ROCM)\n  enable_language(HIP)\nendif()\n",
    ],
)
def test_cmake_near_misses(source):
    assert_unchanged(source, target="rocm", **CMAKE)


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("rocm", "CC := $(shell which nvcc)  # nvcc\n", "CC := $(shell which hipcc)  # nvcc\n"),
        ("rocm", "ARCH = -gencode=a \\\n\t-gencode b \\\n\t-gencode=c\nX = 1\n", "ARCH =\nX = 1\n"),
        ("rocm", "a: a.cu\n\tnvcc -G -t 2 $< && sort -t , b\n", "a: a.cu\n\thipcc -g $< && sort -t , b\n"),
        ("rocm", "L = -L$(CUDA_HOME)/lib64 -lnccl -lnccl_mine\n", "L = -L$(ROCM_PATH)/lib -lrccl -lnccl_mine\n"),
        ("musa", "%.o: %.cu\n\t$(NVCC) -c $< -o $@\n", "%.o: %.cu\n\t$(NVCC) -c -x musa $< -o $@\n"),
        ("musa", "O = -o $@\na: a.o\n\tnvcc $^ $(O) 2>log\n", "O = -o $@\na: a.o\n\tmcc $^ $(O) -lmusart 2>log\n"),
        ("musa", "F = -c\na.o: a.c\n\tnvcc $(F) $<\n", "F = -c\na.o: a.c\n\tmcc $(F) $<\n"),
        ("rocm", "NVCCFLAGS = -DCUDA_API_PER_THREAD_DEFAULT_STREAM\n", "NVCCFLAGS = -fgpu-default-stream=per-thread\n"),
        ("musa", "a:\n\tnvcc a.cu b.o -o a -lcudart\n", "a:\n\tmcc -x musa a.cu -x none b.o -o a -lmusart\n"),
    ],
)
def test_makefiles(target, before, after):
    assert not assert_ports(before, after, target=target, **MAKE)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("a: a.cu $(OBJECTS)\n\t$(NVCC) -c $^\n", "-x musa"),
        ("F = $(foreach a,$(ARCHS),-gencode arch=compute_$a,code=sm_$a)\n", "-gencode"),
        ("NVCCFLAGS = -Xcompiler $(subst a,b,$(CFLAGS))\n", "-Xcompiler"),
        ("NVCCFLAGS = -fatbin\n", "-fatbin"),
    ],
)
def test_what_make_leaves_to_a_person(source, word):
    assert_reports(source, word, target="musa", **MAKE)


@pytest.mark.parametrize(
    "source",
    [
        'all: nvcc\nnvcc:\n\t@echo "nvcc is missing; -lcublas too"\n\tmkdir build/nvcc\n$(info no nvcc)\n',
        "CFLAGS = -arch x86_64 -t\nLIBS = -lcurl -lcups -lnvme\n",
        "ifdef USE_HIP\nCC = hipcc\nelse\nCC = nvcc -lineinfo\nendif\n",
    ],
)
def test_make_near_misses(source):
    assert_unchanged(source, target="rocm", **MAKE)


@pytest.mark.parametrize("target", ["paddle", "triton", "accelerator"])
def test_other_targets_report_each_line_once(target):
    for name, lines in (("CMakeLists.txt", [2, 4, 5, 6]), ("Makefile", [1, 2, 7])):
        found = assert_reports((SAMPLE / name).read_bytes(), filename=name, target=target)
        assert [finding.line for finding in found] == lines


@pytest.fixture(params=["rocm", "portable"])
def for_rocm(tmp_path, request):
    if not shutil.which("hipcc"):
        pytest.skip("needs hipcc")
    project = shutil.copytree(SAMPLE, tmp_path / "saxpy")
    left = port_tree(project, request.param).remaining
    assert not left, left
    return project


def build(*command, cwd, **variables):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    environment = {**os.environ, "HIP_PLATFORM": "amd", **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_ported_makefile_builds_with_hipcc(for_rocm):
    build("make", "GPU_BACKEND=HIP", "EXTRA_FLAGS=--offload-arch=gfx90a", cwd=for_rocm)
    assert b"amdgcn-amd-amdhsa--gfx90a" in (for_rocm / "saxpy").read_bytes()


def test_the_ported_cmake_project_builds_as_hip(for_rocm):
    # Debian keeps ROCm's files in the architecture's folder, where its own CMake does not look.
    libraries = next((path.parents[1] for path in Path("/usr/lib").glob("*/cmake/hip-lang")), None)
    if not libraries or not shutil.which("clang++-15"):
        pytest.skip("needs Debian 12's HIP packages")
    (for_rocm / "rocm").mkdir()
    (for_rocm / "rocm" / "lib").symlink_to(libraries)
    (for_rocm / "rocm" / "include").symlink_to("/usr/include")
    settings = [
        "-DGPU_BACKEND=HIP",
        "-DCMAKE_HIP_ARCHITECTURES=gfx90a",
        "-DCMAKE_HIP_COMPILER=clang++-15",
        f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={for_rocm}/rocm",
        f"-DCMAKE_HIP_FLAGS=--rocm-path=/usr --hip-device-lib-path={libraries}/amdgcn/bitcode",
    ]
    build("cmake", "-B", "out", *settings, cwd=for_rocm, CMAKE_PREFIX_PATH=f"{libraries}/cmake")
    build("cmake", "--build", "out", cwd=for_rocm)
    assert b"amdgcn-amd-amdhsa--gfx90a" in (for_rocm / "out" / "src" / "saxpy").read_bytes()


def test_one_option_picks_the_makefiles_backend_and_without_it_nothing_changes(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "saxpy")
    before = build("make", "-n", cwd=project)
    port_tree(project)
    assert build("make", "-n", cwd=project) == build("make", "-n", "GPU_BACKEND=CUDA", cwd=project) == before
    compile_it, link_it = build("make", "-n", "GPU_BACKEND=MUSA", cwd=project).splitlines()
    assert compile_it.startswith("mcc ") and "-x musa src/saxpy.cu" in compile_it and "gencode" not in compile_it
    assert link_it.endswith("-lmusart")


@pytest.mark.parametrize("before", ["@", "$(Q)", "${AT}", "cc -Wl,-R", "cc -isystem", "A=${A:-"])
def test_the_toolkits_folder_is_rewritten_after_what_is_no_path(before):
    result, _ = ported(f"a:\n\t{before}/usr/local/cuda/bin/nvcc\n", target="rocm", **MAKE)
    assert f"\t{before}/opt/rocm/bin/hipcc" in result.decode()


def test_a_folder_that_only_cuda_has_is_reported_below_a_variable():
    _, [left] = ported("I = -I$(CUDA_HOME)/targets/x86_64-linux/include\n", target="rocm", **MAKE)
    assert "`targets`" in left.message


@pytest.mark.parametrize("version", ["11.$(shell cat v)", "$(strip $(V))", "${V:-11}"])
def test_the_report_names_the_whole_path(version):
    path = f"/usr/local/cuda-{version}/bin/nvcc"
    assert_reports(f"NVCC = {path}\n", f"`{path}`", target="rocm", **MAKE)


def test_a_folder_that_stays_does_not_hold_back_another():
    result, [left] = ported("L = -L/opt/cuda-$(V)/lib64 -L$(CUDA_HOME)/lib64\n", target="rocm", **MAKE)
    assert (result, left.column) == (b"L = -L/opt/cuda-$(V)/lib64 -L$(ROCM_PATH)/lib\n", 7)


def test_a_line_that_only_adds_nvccs_flags_is_kept_to_cuda():
    line = "NVCCFLAGS += -arch=sm_80 -lineinfo\n"
    assert_ports(line, f"ifeq ($(filter HIP MUSA,$(GPU_BACKEND)),)\n{line}endif\n", **MAKE)


def test_host_code_is_told_the_vendor_and_what_has_no_equivalent_is_reported_in_its_arm():
    result, [left] = ported("CXXFLAGS = -I/usr/local/cuda/include -lcudnn\n", **MAKE)
    assert b"-I/opt/rocm/include -D__HIP_PLATFORM_AMD__ -lcudnn\n" in result
    assert (left.line, "hipcc" in left.remedy) == (2, True)


@pytest.mark.parametrize(
    ("source", "case"),
    [
        ("define RULE\n\tnvcc -c a.cu\nendef\n", MAKE),
        ("ifneq ($(shell which nvcc),)\nendif\n", MAKE),
        ("GPU_BACKEND = metal\nCC = nvcc\n", MAKE),
        ("ifeq ($(GPU_BACKEND),nvidia)\nCC = nvcc\nendif\n", MAKE),
        ('if(GPU_BACKEND STREQUAL "cuda")\n  enable_language(CUDA)\nendif()\n', CMAKE),
        ("target_link_libraries(a CUDA::nvml)\n", CMAKE),
        ("if(CUDA_VERSION VERSION_LESS 11)\nendif()\n", CMAKE),
        ("if(A) enable_language(CUDA) endif()\n", CMAKE),
    ],
)
def test_what_the_portable_port_leaves_to_a_person(source, case):
    assert_reports(source, **case)


LEGACY = """\
cmake_minimum_required(VERSION 3.5)
project(old)
find_package(CUDA REQUIRED)
list(APPEND CUDA_NVCC_FLAGS "-lineinfo;-ccbin;gcc-6;--compiler-options;-DHOST=1,-fPIC;-G;--use_fast_math;--fmad=false")
cuda_add_library(kernels STATIC a.cu b.cpp OPTIONS -gencode arch=compute_35,code=sm_35 -DLEGACY)
target_link_libraries(kernels ${CUDA_CUBLAS_LIBRARIES} curand)
add_subdirectory(inner)
"""
MODERN = """\
enable_language(CUDA)
set(CMAKE_CUDA_FLAGS "-Xptxas -v -DMODERN --expt-relaxed-constexpr")
add_executable(app ../a.cu)
target_compile_features(app PRIVATE cuda_std_20)
target_compile_options(app PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-DINNER;-lineinfo;-maxrregcount=64>")
target_link_libraries(app kernels)
"""


def test_the_cmake_module_gives_mcc_its_sources_flags_and_libraries(tmp_path):
    files = {
        "CMakeLists.txt": LEGACY,
        "inner/CMakeLists.txt": MODERN,
        "a.cu": "",
        "b.cpp": "",
        "sdk/mcc": '#!/bin/sh\nexec g++ "$@"\n',
    }
    assert not port_tree(write(tmp_path, files)).remaining
    (tmp_path / "sdk/mcc").chmod(0o755)
    settings = ["-DGPU_BACKEND=MUSA", f"-DCMAKE_CXX_COMPILER={tmp_path}/sdk/mcc", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    build("cmake", "-B", "out", *settings, cwd=tmp_path)
    entries = json.loads((tmp_path / "out/compile_commands.json").read_text())
    device, host, inner = (
        entry["command"].replace(" -x c++", "").partition(" -o ")[0].split()[1:] for entry in entries
    )
    assert device == ["-DUSE_MUSA", "-x", "musa", "-std=gnu++17", "-DHOST=1", "-fPIC", "-ffp-contract=off", "-DLEGACY"]
    assert host == ["-DUSE_MUSA"]
    assert inner == ["-DUSE_MUSA", "-DINNER", "-x", "musa", "-std=gnu++20", "-DMODERN"]
    linked = (tmp_path / "out/inner/CMakeFiles/app.dir/link.txt").read_text().split()
    assert {"-lmublas", "-lmurand", "-lmusart"} <= set(linked)


def test_the_text_in_a_project_command_is_the_same_on_every_backend():
    text = '"für  (two)\nlines # of text"'
    result = ported(f"project(app # why\n  DESCRIPTION {text}\n  LANGUAGES C CUDA)\n", **CMAKE)[0].decode()
    assert f"  project(app DESCRIPTION {text} LANGUAGES C CXX)\n" in result
    assert f"  project(app # why\n    DESCRIPTION {text}\n    LANGUAGES C CUDA)\n" in result


ONE_LINE = """\
all: a b nvcc
a: a.cu ; nvcc -arch=sm_80 $< -o $@
b: a.cu $(TOOLKIT)/include/cuda.h $(TOOLKIT)/lib64/libcublas.so.12
\t@echo $^
nvcc: ;@true
$(CUDA_HOME)/% $(ROCM_PATH)/% $(MUSA_HOME)/%: ;@true
""".replace("TOOLKIT", "CUDA_HOME")


def test_a_recipe_beside_its_rule_and_the_toolkits_files_among_prerequisites(tmp_path):
    write(tmp_path, {"Makefile": ONE_LINE, "a.cu": ""})
    make = ("make", "-n", "CUDA_HOME=nv", "ROCM_PATH=amd", "MUSA_HOME=mt")
    before = build(*make, cwd=tmp_path)
    assert not port_tree(tmp_path).remaining
    assert build(*make, cwd=tmp_path) == before
    assert [line for line in build(*make, "GPU_BACKEND=HIP", cwd=tmp_path).splitlines() if line != "true"] == [
        "hipcc -std=c++17 a.cu -o a",
        "echo a.cu amd/include/hip/hip_runtime.h amd/lib/libhipblas.so",
    ]
    assert "mcc -std=c++17 -x musa a.cu -x none -o a -lmusart" in build(*make, "GPU_BACKEND=MUSA", cwd=tmp_path)


def test_a_bare_header_of_the_toolkit_is_reported_unless_it_is_the_projects():
    assert_reports("a.o: a.c cuda.h\n", "no `cuda.h`", **MAKE)
    assert_unchanged("a.o: a.c cuda.h\nlibcuda.a: a.o\n", files={"src/cuda.h": ""}, **MAKE)


def test_a_library_of_the_toolkit_that_cmake_links_by_its_path_is_reported():
    assert_reports("target_link_libraries(a ${CUDA_TOOLKIT_ROOT_DIR}/lib64/libcudart.so)\n", "libcudart.so", **CMAKE)


MIXED = "SOURCES = $(wildcard *.cu)\nMADE = $(patsubst %.cu,out/%.o,$(SOURCES))\nLIBS = -lm z.a\na: a.cu b.o\n\t{} {}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-o a a.cu b.o c.o", "-o a a.cu -x none b.o c.o"),
        ("$(SOURCES) c.cpp $(MADE) -o $@", "$(SOURCES) c.cpp -x none $(MADE) -o $@"),
        ("$< $(LIBS)", "$< -x none $(LIBS)"),
        ("$^", "$(filter-out %.o %.a %.so,$^) -x none $(filter %.o %.a %.so,$^)"),
        *((same, same) for same in ("b.o a.cu", "$(MADE) $(LIBS)", "-shared a.cu -o a.so", "-c a.cu -o a.o")),
    ],
)
def test_hipcc_is_kept_from_compiling_the_objects_that_follow_a_source(before, after):
    assert not assert_ports(MIXED.format("nvcc", before), MIXED.format("hipcc", after), target="rocm", **MAKE)


def test_an_object_between_sources_is_reported():
    assert_reports(MIXED.format("hipcc", "a.cu b.o c.cu"), "sources first", target="rocm", **MAKE)
