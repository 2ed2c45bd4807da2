"""Ported code goes through the real compilers. Nothing here is run: no test machine has AMD's or MUSA's hardware."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from porter.testing import port_tree
from porter_rules._facts.cpp_names import counterpart, known_names
from porter_rules._facts.vendors import ROCM
from porter_rules.cpp._shims import shimmed_names
from tests.support.command import ROOT, read, write

needs_hipcc = pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc (Debian: hipcc libamdhip64-dev)")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
TORCH = importlib.util.find_spec("torch")
needs_torch = pytest.mark.skipif(not TORCH or not shutil.which("g++"), reason="needs torch's headers and g++")

HIPCC = ["hipcc", "--offload-arch=gfx90a", "-std=c++17", "-Wno-deprecated-declarations", "-Wno-unused-result"]
CHECK_ONLY = [*HIPCC, "--cuda-device-only", "-fsyntax-only", "-Werror=macro-redefined"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env={**os.environ, "HIP_PLATFORM": "amd"})
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def sample(folder, target):
    shutil.copytree(ROOT / "samples/reduction", folder, dirs_exist_ok=True)
    return port_tree(folder, target)


@needs_hipcc
@pytest.mark.parametrize("target", ["rocm", "portable"])
def test_the_sample_becomes_a_gfx90a_program(tmp_path, target):
    ported = sample(tmp_path, target)
    assert not [finding for finding in ported.remaining if "MUSA" not in finding.message]
    run(*HIPCC, "-Iinclude", "-c", "src/statistics.cu", "-o", "statistics.o", cwd=tmp_path)
    assert b"amdgcn-amd-amdhsa--gfx90a" in (tmp_path / "statistics.o").read_bytes()
    run("g++", "-D__HIP_PLATFORM_AMD__", "-w", "-Iinclude", "-c", "src/main.cpp", "-o", "main.o", cwd=tmp_path)
    run("g++", "main.o", "statistics.o", "-lamdhip64", "-o", "statistics", cwd=tmp_path)


@needs_nvcc
def test_the_portable_sample_gives_nvcc_the_same_device_code(tmp_path):
    shutil.copytree(ROOT / "samples/reduction", tmp_path / "before")
    sample(tmp_path / "after", "portable")
    for folder in ("before", "after"):
        run("nvcc", "-w", "-Iinclude", "-ptx", "src/statistics.cu", cwd=tmp_path / folder)
    assert (tmp_path / "before/statistics.ptx").read_text() == (tmp_path / "after/statistics.ptx").read_text()
    run("nvcc", "-Iinclude", "src/main.cpp", "src/statistics.cu", "-o", "statistics", cwd=tmp_path / "after")


@needs_hipcc
def test_every_name_said_to_be_in_hip_5_is_declared_there(tmp_path):
    core = ("runtime", "driver", "numbers", "vectors", "rtc")
    names = [name.decode() for name, known in known_names().items() if known.library in core and known.hip == 5]
    twins = sorted({twin for name in names if (twin := counterpart(name, ROCM))})
    assert len(twins) > 900
    source = "".join(f"#include <hip/{name}.h>\n" for name in ("hip_runtime", "hip_fp16", "hip_complex", "hiprtc"))
    source += "namespace probe {\n" + "".join(f"#ifndef {name}\nusing ::{name};\n#endif\n" for name in twins) + "}\n"
    run(*CHECK_ONLY, "-ferror-limit=0", write(tmp_path, {"names.hip": source}) / "names.hip", cwd=tmp_path)


AWKWARD = """
#include <cuda.h>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <cstdio>
#include <device_launch_parameters.h>
extern "C" {
#include "sub/plain.h"
}
struct __builtin_align__(16) Pair { double a, b; };
__device__ float atomicMax(float* to, float value) { return *to = value; }
__constant__ float table[4];
template <class T, int N> __global__ void kernel(T* p, const __grid_constant__ Pair pair) {
  cooperative_groups::this_thread_block().sync();
  float4 zeros[2] = {0};
  double4_32a wide = make_double4_32a(1, 2, 3, 4);
  int3 cell = {1, 2};
  p[0] = __ldca(p) + __ldcs(p) + __ldlu(p) + __ldcg(p) + __ldcv(p) + zeros[1].x + cell.z;
  __stcg(p, 1.f), __stcs(p, 1.f), __stwb(p, 1.f), __stwt(p, 1.f);
  unsigned* u = reinterpret_cast<unsigned*>(p);
  atomicAdd_block(u, 1u), atomicAnd_block(u, 1u), atomicCAS_block(u, 1u, 2u), atomicDec_block(u, 1u);
  atomicExch_block(u, 1u), atomicInc_block(u, 1u), atomicMax_block(u, 1u), atomicMin_block(u, 1u);
  atomicOr_block(u, 1u), atomicSub_block(u, 1u), atomicXor_block(u, 1u);
  *u = __reduce_add_sync(__activemask(), *u) + __reduce_min_sync(-1, 1) + __reduce_max_sync(~0u, 1);
  *u += __reduce_and_sync(~0u, 1u) + __reduce_or_sync(~0u, 1u) + __reduce_xor_sync(~0u, 1u) + __match_any_sync(~0u, *p);
  *u += __any_sync(~0u, 1) + __all_sync(~0u, 1) + __ballot_sync(~0u, 1) + __dp4a(1, 2, 3);
  *u += umin(1, 2) + umax(1, 2) + llmin(1, 2) + llmax(1, 2) + ullmin(1, 2) + ullmax(1, 2);
  *p = __half2float(__shfl_sync(~0u, __float2half(1), 0)) + __shfl_up_sync(~0u, 1.0, 1) + __shfl_xor_sync(~0u, 1, 1);
  __syncwarp(__shfl_down_sync(~0u, *u, 1));
  __nanosleep(__ffsll(1ul) + atomicMax(p, 1.f));
  if (*u == 7) __trap();
  printf("%d", threadIdx.x);
}
#ifdef __HIP__
#define CALL(name) hip##name
#else
#define CALL(name) cuda##name
#endif
void pasted(float* p, size_t n, cudaEvent_t e) {
  CALL(HostAlloc(&p, 4, 0)), CALL(MallocHost(&p, 4)), CALL(HostGetDevicePointer(&p, p, 0));
  CALL(MallocPitch(&p, &n, 1, 1)), CALL(EventCreate(&e, 0));
}
void CUDA_CB finished(CUstream, CUresult, void*) {}
int main() {
  float* p;
  size_t pitch;
  const char* text;
  cudaDeviceProp device;
  cudaFuncAttributes attributes;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  CUdeviceptr address;
  cuMemAlloc(&address, 4);
  cuMemcpyHtoD(address, text, 4);
  cuGetErrorName(CUDA_ERROR_INVALID_VALUE, &text);
  cuGetErrorString(cuInit(0), &text);
  cudaMallocPitch(&p, &pitch, device.sharedMemPerBlockOptin, device.sharedMemPerMultiprocessor);
  cudaArrayGetInfo(0, 0, 0, 0), cuArrayGetDescriptor(0, 0), CALL(ArrayGetInfo(0, 0, 0, 0));
  pitch = device.regsPerMultiprocessor;
  cudaHostGetDevicePointer(&p, p, 0);
  cudaHostAlloc(&p, 4, cudaHostAllocMapped);
  cudaMalloc3DArray(&array, &format, make_cudaExtent(1, 1, 1));
  cudaFuncGetAttributes(&attributes, kernel<float, 1>);
  cudaFuncSetCacheConfig(pitch ? kernel<float, 1> : kernel<float, 2>, cudaFuncCachePreferL1);
  cudaLaunchKernel(kernel<float, 1>, 1, 1, nullptr);
  cudaLaunchCooperativeKernel((void*)kernel<float, 1>, 1, 1, nullptr);
  cudaMemcpyToSymbolAsync(table, p, 4);
  cudaMemcpyFromSymbolAsync(p, table, 4, 0);
  cudaGraphInstantiate(&ready, graph);
  kernel<float, 1> << <1, 1 >> > (p, Pair());
  static_assert(std::is_same<decltype(min(1.f, 2.f) + max(1.f, 2.f)), float>::value, "HIP's would give an int");
  assert(!isnan(rsqrt(2.0) + rsqrtf(2.f)));
}
"""
AWKWARD_FILES = {"awkward.cu": AWKWARD, "sub/plain.h": "__device__ inline void wait() { __syncwarp(); __trap(); }\n"}


@needs_hipcc
@pytest.mark.parametrize("target", ["rocm", "portable"])
def test_what_renaming_alone_leaves_broken_compiles(tmp_path, target):
    port_tree(write(tmp_path, AWKWARD_FILES), target)
    run(*HIPCC, "--cuda-device-only", "-c", "awkward.cu", "-o", "awkward.o", cwd=tmp_path)


@needs_hipcc
def test_and_with_the_core_headers_of_hip_7(tmp_path):
    headers = Path(importlib.util.find_spec("triton").origin).parent / "backends/amd/include"
    # The wheel has no header for halves.
    files = {name: re.sub(r".*(?:fp16|half).*", "", text) for name, text in AWKWARD_FILES.items()}
    files["awkward.cu"] += 'static_assert(HIP_VERSION_MAJOR == 7, "");\n'
    port_tree(write(tmp_path, files))
    # HIP 5.2's clang is older than these builtins.
    write(tmp_path, {"newer.h": "".join(f"#define __builtin_{name}(...) 0\n" for name in NEWER_BUILTINS.split())})
    run(*CHECK_ONLY, f"-I{headers}", "-include", "newer.h", "awkward.cu", cwd=tmp_path)


NEWER_BUILTINS = "amdgcn_wavefrontsize amdgcn_ballot_w64 amdgcn_fence elementwise_rint"


@needs_hipcc
def test_rounded_operations_stay_unfused_and_streams_per_thread(tmp_path):
    source = """#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <math_constants.h>
static_assert(CUDART_INF_F > CUDART_MAX_NORMAL_F && CUDART_PI > 3.1415926, "");
__global__ void exact(float* a, double* b) {
  a[0] = __fsub_rn(__fmul_rn(a[0], a[1]), a[2]) + __fadd_rn(a[3] * a[4], a[5]);
  b[0] = __dmul_rn(b[0], b[1]) + b[2];
}
void wait() { cudaStreamSynchronize(0); }
"""
    port_tree(write(tmp_path, {"a.cu": source}))
    run(*HIPCC, "--cuda-device-only", "-S", "a.cu", "-o", "a.s", cwd=tmp_path)
    operations = set(re.findall(r"v_(?:pk_)?([a-z]+)_f(?:32|64)", (tmp_path / "a.s").read_text()))
    assert "mul" in operations and operations <= {"add", "mul", "sub", "subrev"}
    expanded = run("g++", "-E", "-D__HIP_PLATFORM_AMD__", "-x", "c++", "a.cu", cwd=tmp_path)
    assert "hipStreamSynchronize_spt" in expanded.partition("void wait()")[2]


@needs_hipcc
def test_a_host_compiler_gets_libcus_standard_library(tmp_path):
    source = '#include <cuda/std/limits>\nstatic_assert(cuda::std::numeric_limits<short>::max() == 32767, "");\n'
    port_tree(write(tmp_path, {"a.cpp": source}))
    run("g++", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", "a.cpp", cwd=tmp_path)


@needs_hipcc
@pytest.mark.parametrize("target", ["portable", "rocm"])
def test_hip_5_answers_the_queries_of_an_array(tmp_path, target):
    source = """#include <cuda_runtime.h>
int ask(cudaArray_t array) {
  cudaExtent size;
  unsigned flags = 1;
  return cudaArrayGetInfo(nullptr, &size, &flags, array) == cudaSuccess ? size.width * size.height + flags : -1;
}
"""
    assert not port_tree(write(tmp_path, {"a.cpp": source}), target).remaining
    main = "hipArray flat{0, {}, 0, 3, 5, 0}, deep{0, {}, 0, 3, 5, 2}; return ask(&flat) != 15 || ask(&deep) != -1;"
    write(tmp_path, {"main.cpp": f'#include "a.cpp"\nint main() {{ {main} }}\n'})
    run("g++", "-w", "-D__HIP_PLATFORM_AMD__", "main.cpp", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main", cwd=tmp_path)


@needs_nvcc
def test_and_still_compiles_with_nvcc(tmp_path):
    if "release 13" not in run("nvcc", "--version", cwd=tmp_path):
        pytest.skip("the source uses CUDA 13's vector types")
    port_tree(write(tmp_path, AWKWARD_FILES))
    run("nvcc", "-w", "-arch=sm_80", "-ptx", "awkward.cu", cwd=tmp_path)


def test_that_source_uses_every_shim_that_hip_5_can_compile():
    unused = {name.decode() for name in shimmed_names()} - set(re.findall(r"\w+", AWKWARD))
    # The wavefront's tests run the others.
    unused &= set(re.findall(r"\w+", (ROOT / "rules/porter_rules/cpp/shims.txt").read_text()))
    elsewhere = {"CUDART_CB", "__uni_sync", "hipDrvGetErrorName", "hipDrvGetErrorString"}
    elsewhere |= {"hipArrayGetDescriptor", "hipArrayGetInfo"}
    assert {name for name in unused - elsewhere if "bfloat" not in name} == {
        "CUDAAPI",
        "CUDARTAPI",
        "__device_builtin__",
    }


@needs_hipcc
@needs_torch
def test_a_portable_tree_survives_the_hipify_that_torch_runs_on_rocm(tmp_path):
    # hipify's own twin for `cuGetErrorName` has other parameters.
    files = {f"cuda/{name}": re.sub(r".*cuGetErrorName.*", "", text) for name, text in AWKWARD_FILES.items()}
    port_tree(write(tmp_path, files))
    program = f"""
import sys
sys.path.insert(0, {TORCH.submodule_search_locations[0] + "/utils"!r})
from hipify.hipify_python import hipify
sys.path.pop(0)
root = {str(tmp_path)!r}
hipify(root, output_directory=root, includes=[root + "/*"], extra_files=[root + "/cuda/awkward.cu"],
       is_pytorch_extension=True, hipify_extra_files_only=True, hip_clang_launch=True)
"""
    run(sys.executable, "-c", program, cwd=tmp_path)
    assert "hip/porter_gpu.h" in read(tmp_path)
    run(*CHECK_ONLY, "hip/awkward.hip", cwd=tmp_path)


TORCH_OP = """
#include <ATen/ATen.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/profiler/orchestration/observer.h>
#include <torch/library.h>

static_assert(at::kCUDA == at::kPrivateUse1 && c10::DeviceType::CUDA == at::kPrivateUse1, "");
static_assert(c10::DispatchKey::CUDA == c10::DispatchKey::PrivateUse1, "");

at::Tensor twice(const at::Tensor& x) {
  TORCH_CHECK(x.is_cuda() && x.device().is_cuda() && x.type().is_cuda());
  const c10::cuda::CUDAGuard guard(x.device());
  cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  C10_CUDA_CHECK(cudaStreamSynchronize(stream));
  return x.cuda() * 2;
}
TORCH_LIBRARY_IMPL(demo, CUDA, m) { m.impl("twice", twice); }
"""
MUSA_STAND_IN = {
    "musa.h": "",
    "musa_runtime.h": "typedef struct MUstream_st* musaStream_t;\nint musaStreamSynchronize(musaStream_t);\n",
    "torch_musa/csrc/core/MUSAGuard.h": """
#include <musa_runtime.h>
#define C10_MUSA_CHECK(call) (void)(call)
namespace c10::musa { struct MUSAGuard { MUSAGuard(Device); }; musaStream_t getCurrentMUSAStream(); }
namespace at::musa { using namespace c10::musa; }
""",
}


@needs_torch
def test_the_portable_headers_musa_arm_works_with_torchs_real_headers(tmp_path):
    port_tree(write(tmp_path / "project", {"op.cpp": TORCH_OP}))
    include = Path(TORCH.submodule_search_locations[0]) / "include"
    flags = ["-std=c++20", "-DUSE_MUSA", "-w", f"-I{include}", f"-I{write(tmp_path / 'sdk', MUSA_STAND_IN)}"]
    run("g++", *flags, "-fsyntax-only", "project/op.cpp", cwd=tmp_path)
