"""The rules for what renaming alone leaves broken, or wrong."""

import json

import pytest

from porter.languages.cpp.conditions import holds
from porter.testing import assert_ports, assert_reports, assert_unchanged, ported
from tests.support.command import porter, write

HIP = "#include <hip/hip_runtime.h>\n"


def case(rule, target="rocm", filename="a.cu", **more):
    return {"rule": rule, "target": target, "filename": filename, **more}


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("defined(YES) && !defined NO", True),
        ("(NO || OPEN) && YES", None),
        ("(OPEN) && (NO)", False),
        ("!(YES || OPEN)", False),
        ("NO < 800", True),
        ("YES > 0", True),
        ("YES >= 60000", None),
        ("!NO == 2", None),
        ("YES ? NO : YES", None),
        ("(YES))", None),
        ("(" * 200 + "YES" + ")" * 200, None),
    ],
)
def test_conditions(condition, value):
    assert holds(condition.encode(), {b"YES": True, b"NO": False}.get) is value


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("musa", "#if __CUDA_ARCH__ >= 800", "#if __MUSA_ARCH__ >= 220"),
        (
            "musa",
            "#if !defined __CUDA_ARCH__ || (__CUDA_ARCH__<900)",
            "#if !defined __MUSA_ARCH__ || (__MUSA_ARCH__<310)",
        ),
        ("musa", "#ifdef CUBLAS_API_H_", "#ifdef MUBLAS_API_H_"),
        ("musa", "#ifdef __CUDA_RUNTIME_H__", "#ifdef __MUSA_RUNTIME_H__"),
        ("rocm", "#ifndef __CUDACC__ // host", "#ifndef __HIPCC__ // host"),
        ("rocm", "#if __CUDA_ARCH__ > 0", "#if __HIP_DEVICE_COMPILE__ > 0"),
        ("rocm", "#ifdef __DRIVER_TYPES_H__", "#ifdef HIP_INCLUDE_HIP_HIP_RUNTIME_API_H"),
        ("rocm", "#if A\n#undef __CUDA_NO_HALF_OPERATORS__", "#if A\n#undef __HIP_NO_HALF_OPERATORS__"),
        ("portable", "#ifndef __CUDACC__", "#if !defined(__CUDACC__) && !defined(__HIPCC__) && !defined(__MUSACC__)"),
        (
            "portable",
            "#if !defined(_CUFFT_H_)",
            "#if !(defined(_CUFFT_H_) || defined(HIPFFT_H_) || defined(_MUFFT_H_))",
        ),
        (
            "portable",
            "#if __CUDA_ARCH__ < 800 && !USE_ROCM",
            "#if (__CUDA_ARCH__ < 800 && __MUSA_ARCH__ < 220) && !USE_ROCM",
        ),
    ],
)
def test_guards_with_a_twin(target, before, after):
    assert not assert_ports(f"{before}\n#endif\n", f"{after}\n#endif\n", **case("cuda-guard", target))


def test_a_threshold_is_ported_for_musa_and_still_reported_for_rocm():
    before, after = "#if __CUDA_ARCH__ >= 900\n#endif\n", "#if __CUDA_ARCH__ >= 900 || __MUSA_ARCH__ >= 310\n#endif\n"
    [left] = assert_ports(before, after, **case("cuda-guard", "portable"))
    assert "on ROCm," in left.message


@pytest.mark.parametrize("target", ["portable", "musa", "rocm"])
@pytest.mark.parametrize(
    "source",
    [
        "#if CUDA_VERSION >= 12040\n#endif\n",
        "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700\n#endif\n",
        "#if __CUDA_ARCH__ > 800\n#endif\n",
        "#if __CUDA_ARCH__ >= 800 + 60\n#endif\n",
        "#if __CUDA_ARCH__ / 100 == 8\n#endif\n",
        "#if 800 <= __CUDA_ARCH__\n#endif\n",
        "#if __CUDACC_VER_MAJOR__ > 11\n#endif\n",
        "int version = CUDART_VERSION;\n",
        '#if __CUDA_ARCH__ >= 800\nasm("cp.async.wait_all;");\n#endif\n',
    ],
)
def test_guards_without_one(source, target):
    assert len(assert_reports(source, **case("cuda-guard", target))) == 1


def test_a_guard_that_names_the_vendor_is_left():
    assert_unchanged("#if defined(USE_ROCM) || __CUDA_ARCH__ < 600\n#endif\n", **case("cuda-guard"))
    assert_unchanged("#ifndef __CUDACC__\n#define __CUDACC__\n#endif\nint a;\n", **case("cuda-guard"))


OVERLOADS = (
    "void check(cudaError_t e, int line) {}\n#ifdef __cuda_cuda_h__\nvoid check(CUresult r, const int n) {}\n#endif\n"
)


def test_overloads_that_collide_are_reported_after_the_renaming_and_not_switched_on():
    result, left = ported(OVERLOADS, target="rocm", filename="a.h")
    assert result.decode() == OVERLOADS.replace("CUresult", "hipError_t").replace("cudaError_t", "hipError_t")
    assert [(finding.rule, finding.line) for finding in left] == [("cuda-guard", 2), ("hip-type", 3)]


def test_hip_type():
    labels = "switch (e) { case cudaErrorMemoryAllocation: case CUDA_ERROR_OUT_OF_MEMORY: break; }\n"
    assert_reports(labels, "line 1", **case("hip-type"))
    assert_reports("void f(CUdeviceptr base) { use(base + 4); }\n", "void*", **case("hip-type"))
    assert_unchanged("void f(CUdeviceptr base) { use((char*)base + 4); }\n", **case("hip-type"))
    assert_unchanged("void f(cudaError_t e) {}\nvoid f(CUresult r, int n) {}\n", **case("hip-type"))
    assert_unchanged("#if A\nvoid f(cudaError_t) {}\n#else\nvoid f(CUresult) {}\n#endif\n", **case("hip-type"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("cudaFuncSetAttribute(&k<A, B>, a, 1);", "cudaFuncSetAttribute((const void*)&k<A, B>, a, 1);"),
        ("cudaFuncGetAttributes(&a, x ? f : g);", "cudaFuncGetAttributes(&a, (const void*)(x ? f : g));"),
        ("cudaMallocPitch(&s->p[1], &n, w, h);", "cudaMallocPitch((void**)&s->p[1], &n, w, h);"),
        ("cudaMallocPitch(ps + 1, &n, w, h);", "cudaMallocPitch((void**)(ps + 1), &n, w, h);"),
        ("cudaStreamWaitEvent(s, f(a, b) /* , */);", "cudaStreamWaitEvent(s, f(a, b), 0 /* , */);"),
        ("cudaGraphInstantiate(&x, g);", "cudaGraphInstantiateWithFlags(&x, g, 0);"),
    ],
)
def test_overloads(before, after):
    assert_ports(before + "\n", after + "\n", **case("cuda-overload"))


@pytest.mark.parametrize(
    "source",
    [
        "cudaFuncSetAttribute((void *)k, a, 1); cudaMallocPitch(reinterpret_cast<void**>(&p), &n, w, h);",
        "cudaEventCreate(&e); cudaGraphInstantiate(&x, g, 0, 0, 0); cudaMemPrefetchAsync(p, n, 0);",
        "#define WAIT(s, ...) cudaStreamWaitEvent(s, __VA_ARGS__)",
        "cudaError_t cudaStreamWaitEvent(cudaStream_t s, cudaEvent_t e);",
    ],
)
def test_calls_that_need_nothing(source):
    assert_unchanged(source + "\n", **case("cuda-overload"))


def test_c_has_no_default_arguments():
    assert ported("cudaMallocHost(p, 4);\n", target="rocm", filename="a.c")[0] == b"hipHostMalloc(p, 4, 0);\n"


@pytest.mark.parametrize("call", ["cuCtxCreate(&c, 0, 0, d);", "cudaMemLocation at; cudaMemAdvise(p, n, a, at);"])
def test_a_call_that_cuda_13_changed_is_reported_after_the_renaming(call):
    assert [each.rule for each in ported(call + "\n", target="rocm", filename="a.cpp")[1]] == ["cuda-overload"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "// Licence\n\n// Clears x.\n__global__ void f();\n",
            f"// Licence\n\n{HIP}// Clears x.\n__global__ void f();\n",
        ),
        ("/* Licence\n */\n#include <map>\ndim3 d;\n", f"/* Licence\n */\n{HIP}#include <map>\ndim3 d;\n"),
        (
            "#ifndef A\n#define A\n__device__ int x;\n#endif\n",
            f"#ifndef A\n#define A\n{HIP}__device__ int x;\n#endif\n",
        ),
        ("#pragma once\n__device__ int x;", f"#pragma once\n{HIP}__device__ int x;"),
        ('#include "stdafx.h"\n__device__ int x;\n', f'#include "stdafx.h"\n{HIP}__device__ int x;\n'),
        ("#define T 1\n#include <cuda.h>\ndim3 d;\n", f"{HIP}#define T 1\n#include <cuda.h>\ndim3 d;\n"),
        ("bool f(float x) { return isnan(x); }\n", "#include <math.h>\nbool f(float x) { return isnan(x); }\n"),
    ],
)
def test_the_runtime_is_included_first(before, after):
    assert_ports(before, after, **case("implicit-runtime"))


@pytest.mark.parametrize(
    "source",
    [
        "#include <stdio.h>\n#include <cuda_runtime.h>\n__device__ int x;\n",
        "#ifdef __CUDACC__\n__device__ int x;\n#endif\n",
        "#ifndef __host__\n#define __host__\n#endif\n__host__ void f();\n",
        "#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif\n__device__ int x;\n",
        "struct float4 { float x; };\nfloat4 v;\n",
    ],
)
def test_a_header_that_needs_no_runtime(source):
    assert_unchanged(source, **case("implicit-runtime", filename="a.h"))


def test_nvcc_dialect():
    assert_ports("k< < <1, f<2>(n)> > >(p);\n", "k<<<1, f<2>(n)>>>(p);\n", **case("nvcc-dialect"))
    assert_ports("for (register int i;;);\n", "for (int i;;);\n", **case("nvcc-dialect"))
    for source in ("friend O& operator<< <T>(O&, A<B<C> > >(x));", 'register long r asm("r1");', "#define register"):
        assert_unchanged(source + "\n", **case("nvcc-dialect"))
    assert_unchanged("register int i;\n", **case("nvcc-dialect", filename="a.c"))


def test_vector_initialisers():
    assert_ports(
        "float4 a{1}, b; int3 c = {x, y};\n", "float4 a{1, 0, 0, 0}, b; int3 c = {x, y, 0};\n", **case("vector-type")
    )
    assert_ports("float4 a[N] = { 0.0f };\n", "float4 a[N] = { };\n", **case("vector-type"))
    assert_reports("float2 a[] = {1, 2, 3, 4};\n", "braces", **case("vector-type"))
    assert_unchanged("float2 a = {1, 2}; float4 b{other}; float2 c[1] = {{1, 2}}; int2 d{};\n", **case("vector-type"))
    assert_unchanged("float4 a = {0};\n", **case("vector-type", filename="opencl_host.cpp"))


def test_vector_operators():
    product = "inline __device__\nint2 operator*(int2 a, const int2& b) { return make_int2(a.x * b.x, a.y * b.y); }\n"
    assert_ports(
        f"#define A\n{product}", f"#define A\n#ifndef __HIP_PLATFORM_AMD__\n{product}#endif\n", **case("vector-type")
    )
    assert_reports(product.replace("b.x,", "b.x - a.y * b.y,"), "named function", **case("vector-type"))
    assert_unchanged(
        "float2 operator+(float2 a, float2 b) {}\nvoid operator*=(float2& a, float b) {}\n", **case("vector-type")
    )


@pytest.mark.parametrize("target", ["portable", "musa", "rocm"])
def test_inline_ptx_is_a_blocker(target):
    source = 'void f() { __asm__ __volatile__("{\\n" "ld.global.cv.f32 %0, [%1];" "}" : "=f"(x) : "l"(p)); }\n'
    [finding] = assert_reports(source, **case("inline-ptx", target, "a.h"))
    assert finding.blocker


def test_other_assembly_is_not_ptx():
    source = """
        asm volatile("" ::: "memory"); asm volatile("pause"); asm("vadd.f32 q0, q1, q2");
        asm volatile("s_waitcnt lgkmcnt(0)"); void f() asm("g");
        #ifndef USE_ROCM
        asm("bar.sync 0;");
        #endif
    """
    assert_unchanged(source, **case("inline-ptx"))
    assert_reports(source, "on MUSA", **case("inline-ptx", "portable"))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("#include <cuda/std/atomic>", "libcu++"),
        ("cuda::std::numeric_limits<__half>::max();", "libcu++"),
        ("::cuda::atomic<int, cuda::thread_scope_block> a;", "libcu++"),
        ('#include "cutlass/gemm/device/gemm.h"', "MUTLASS"),
        ("using namespace cute;", "Composable Kernel"),
        ("wmma::mma_sync(c, a, b, c);", "rocWMMA"),
    ],
)
def test_nvidias_libraries(line, said):
    assert len(assert_reports(line + "\n", said, **case("nvidia-library", "portable"))) == 1


def test_a_projects_cuda_folder_is_not_libcuxx():
    assert_unchanged('#include "cuda/scatter_cuda.h"\n#include <cuda/utils.cuh>\n', **case("nvidia-library"))


def test_rocm_requirements_are_reported_once_and_outlast_the_port():
    source = "#include <cub/cub.cuh>\n#include <cub/util_type.cuh>\n__nv_bfloat16 a;\n__nv_bfloat162 b;\n"
    for target in ("portable", "rocm"):
        left = ported(source, target=target, filename="a.cpp")[1]
        assert [(each.rule, "hipCUB" in each.message, "HIP 6" in each.message) for each in left] == [
            ("rocm-requirement", True, False),
            ("rocm-requirement", False, True),
        ]


@pytest.mark.parametrize("target", ["triton", "accelerator"])
def test_targets_without_a_compiler_report_each_cuda_file_once(target):
    source = "#include <cuda.h>\n__global__ void f() {}\n"
    assert [each.line for each in assert_reports(source, target=target, filename="a.cu")] == [1]
    assert_unchanged("int main() { return 0; } // cudaFree\n", target=target, filename="a.cpp")


def test_porting_a_guard_hides_nothing_inside_it():
    source = "#ifdef __CUDACC__\n#define VOTE __ballot(1)\n#endif\n"
    for target in ("portable", "musa", "rocm"):
        assert [each.rule for each in ported(source, target=target, filename="a.h")[1]] == ["warp-size"]


def test_nvcc_stands_for_any_device_compiler_only_around_plain_device_code():
    source = "#ifdef __NVCC__\n__global__ void f();\n#endif\n"
    assert_ports(source, source.replace("__NVCC__", "__HIPCC__"), **case("cuda-guard"))
    assert_reports(source.replace("__global__", "#pragma nv_exec_check_disable\n__global__"), **case("cuda-guard"))


def test_an_atomic_that_hip_lacks_or_that_is_in_a_namespace_stays():
    source = "namespace my {\nfloat atomicMax(float* a, float b) {}\n}\nhalf atomicMax(half* a, half b) {}\n"
    assert_unchanged(source, **case("own-atomic"))


def test_only_device_code_is_dynamic_parallelism():
    source = "__global__ void k();\n__device__ int x;\nvoid f() { k<<<1, 1>>>(); cudaGetLastError(); }\n"
    assert_unchanged(source, **case("dynamic-parallelism"))
    assert len(assert_reports(source.replace("void f", "__device__ void f"), **case("dynamic-parallelism"))) == 2


def test_porting_one_threshold_does_not_hide_the_next():
    source = "#if __CUDA_ARCH__ >= 800\n#elif __CUDA_ARCH__ >= 700\n#endif\n"
    after = source.replace("__CUDA_ARCH__ >= 800", "__MUSA_ARCH__ >= 220")
    assert [each.line for each in assert_ports(source, after, **case("cuda-guard", "musa"))] == [2]


def test_findings_follow_the_release_of_rocm(tmp_path):
    write(
        tmp_path,
        {"a.cu": "#include <cublas_v2.h>\n__nv_bfloat16 a;\n", "b.cu": "__nv_fp8_e4m3 b;\nCUlaunchAttribute c;\n"},
    )

    def found(*flags):
        said = porter(
            "check",
            "--target",
            "rocm",
            "--select",
            "rocm-requirement,cuda-api",
            "--format",
            "json",
            *flags,
            cwd=tmp_path,
        )
        findings = json.loads(said.stdout)["findings"]
        return [(each["path"], each["blocker"]) for each in findings if each["fix"] != "safe"]

    assert found() == [("a.cu", False), ("a.cu", False), ("b.cu", False), ("b.cu", False)]
    assert found("--toolkits", "rocm-5.7") == [("a.cu", True), ("b.cu", True), ("b.cu", False)]
    assert found("--toolkits", "rocm-7.1") == []
    assert "such as `rocm-6.4`" in porter("check", "--toolkits", "6.4", cwd=tmp_path).stderr
    assert "gfx942" in porter("check", "--gpus", "gfx943", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("source", "is_blocker"),
    [
        ("#define N 128\nk<<<dim3(1, 2), 64, N * (N + 1) * sizeof(float), s>>>(x);", True),
        ("const int n = 100 << 10;\ncuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, n);", True),
        ("__global__ void k() { __shared__ double a[64][64]; __shared__ double b[65][64]; }", True),
        ("cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, tile * 4);", False),
    ],
)
def test_too_much_shared_memory(source, is_blocker):
    assert [each.blocker for each in assert_reports(source, "64 KiB", **case("shared-memory"))] == [is_blocker]


@pytest.mark.parametrize(
    "source",
    [
        "k<<<1, 64, 65536>>>(x); k<<<1, 64, bytes>>>(x); k<<<1, 1 / 0, 1 / 0>>>(x);",
        "int n = 1 << 20; n = 4; k<<<1, 64, n>>>(x);",
        "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, device.sharedMemPerBlockOptin);",
    ],
)
def test_shared_memory_that_fits(source):
    assert_unchanged(source, **case("shared-memory"))


def test_a_load_or_store_loses_its_hints():
    before = """asm("ld.global.nc.L1::no_allocate.f32 %0, [%1];" : "=f"(y) : "l"(p + 1));
asm("st.global.v2.b32 [%0], {%1, %2};" :: "l"(p), "r"(a), "r"(b));
"""
    after = "porter_ld_global((const void*)(p + 1), y);\nporter_st_global((void*)(p), a, b);\n"
    assert_ports(before, after, **case("inline-ptx"))


def test_one_ptx_instruction_is_replaced_for_a_named_target():
    before = '#define MIX(x) asm volatile("prmt.b32 %0, %1, " "%2, 0x5410;\\n" : "=r"(y[0]) : "r"(f(x, 1)), "n"(k))\n'
    assert_ports(before, "#define MIX(x) y[0] = porter_prmt(f(x, 1), k, 0x5410)\n", **case("inline-ptx", "musa"))
    assert_reports(before, "lines of its own", **case("inline-ptx", "portable"))


@pytest.mark.parametrize(
    "statement",
    [
        '"prmt.b32.f4e %0, %1, %1, 1;" : "=r"(y) : "r"(x)',
        '"ex2.approx.f32 %0, %1; ex2.approx.f32 %0, %0;" : "=f"(y) : "f"(x)',
        '"ex2.approx.f32 %0, %0;" : "+f"(y)',
        '"ex2.approx.f32 %0, %1;" : "=r"(y) : "r"(x)',
        '"lop3.b32 %0, %1, %1, %1, 8;" : "=r"(y) : "r"(x++)',
        '"ld.global.cg.b32 %0, [%1];" : "=r"(y) : "l"(p)',
        '"ld.global.nc.b32 %0, [%1+4];" : "=r"(y) : "l"(p)',
        '"ld.global.L2::cache_hint.b32 %0, [%1], %2;" : "=r"(y) : "l"(p), "l"(policy)',
        '"st.global.v2.b32 [%0], {%1, %1};" :: "l"(p), "r"(x++)',
    ],
)
def test_other_ptx_is_not(statement):
    assert_reports(f"asm({statement});\n", "write it in C++", **case("inline-ptx"))


@pytest.mark.parametrize(
    "line", ["T::Made(x);", "T::call(x).run();", "Plain::Made(x).run();", "y = typename T::Made(x);", "new T::Made(x);"]
)
def test_typename_is_left_out_where_it_would_be_wrong(line):
    source = f"struct Plain {{ using Made = A; A call(); }};\ntemplate <class T> void f() {{ {line} }}\n"
    assert_unchanged(source, **case("missing-typename"))


@pytest.mark.parametrize(
    "source",
    [
        "struct A {\n public:\n  <HD>A();\n  ~A();\n};\ninline __device__ __host__\nA::A() {}",
        "struct A { <HD>A& operator+=(int); A& operator+=(A); };\n__host__ __device__ A& A::operator +=(int n) {}",
        "template <class T> struct A { __device__ T f(T x=1) const; };\ntemplate <class T> <D>T A<T>::f(T y) const {}",
        "namespace n { __global__ void k(float*); }\n<G>void n::k(float* x) {}",
        "__host__ __device__ int f(void);\n#define N 1\n<HD>int f() { return N; }",
    ],
)
def test_a_declaration_and_its_definition_get_the_same_execution_space(source):
    before = after = source + "\n"
    for mark, words in {"<HD>": "__host__ __device__ ", "<D>": "__device__ ", "<G>": "__global__ "}.items():
        before, after = before.replace(mark, ""), after.replace(mark, words)
    assert not assert_ports(before, after, **case("execution-space"))


@pytest.mark.parametrize(
    "source",
    [
        "int f(int);\n__device__ int f(float x) {}",
        "struct A { int f(); };\nstruct B { __device__ int f() {} };",
        "namespace cpu { int f(); }\nnamespace gpu { __device__ int f() {} }",
        "namespace cpu { struct A { int f(); }; }\nnamespace gpu { struct A { __device__ int f() {} }; }",
        "template <class T> struct A { int f(); };\ntemplate <> struct A<int> { __device__ int f() {} };",
        "template <class T> struct A { int f(); };\ntemplate <> __device__ int A<int>::f() {}",
        "HOST_DEVICE int f();\n__host__ __device__ int f() {}",
        "#define hd __host__ __device__\nhd int f();\n__host__ __device__ int f() {}",
        "#if A\n__device__\n#endif\nint f();\n__device__ int f() {}",
        "__device__ int f() {}\nvoid g() { return f(); }\nint x = f();",
        "__host__ int f();\nint f() {}\n__device__ int f(int) {}",
    ],
)
def test_other_functions_keep_their_execution_space(source):
    assert_unchanged(source + "\n", **case("execution-space"))


def test_a_declaration_that_a_host_compiler_reads_is_reported():
    source, files = '#include "a.h"\n__device__ void A::f() {}\n', {"a.h": "struct A {\n  void f();\n};\n"}
    assert_reports(source, "line 2 of `a.h`", **case("execution-space", files=files))


@pytest.mark.parametrize(
    "line",
    [
        "cg::experimental::this_thread_block();",
        "grid.num_clusters();",
        "cg::tiled_partition<128>(block);",
        "block_tile_memory<64> m;",
    ],
)
def test_what_the_headers_groups_lack_is_reported(line):
    files = {"groups.h": "namespace cg = cooperative_groups;\n"}
    assert_reports(f'#include "groups.h"\n{line}\n', "no equivalent", **case("cuda-only-api", files=files))


def test_a_tile_may_be_as_wide_as_the_gpus_warps(tmp_path):
    write(tmp_path, {"a.cu": "auto tile = cooperative_groups::tiled_partition<64>(block);\n"})
    check = ("check", "--select", "cuda-only-api", "--gpus")
    assert [porter(*check, gpu, cwd=tmp_path).returncode for gpu in ("gfx942", "gfx1100")] == [0, 1]


def test_the_limit_of_a_file_counts_its_gpu_code(tmp_path):
    write(tmp_path, {"dense.cu": "cudaFree(0);\n" * 50_001, "table.cu": "int a[] = {%s};\n" % ("1234567," * 90_000)})
    said = porter("check", cwd=tmp_path)
    assert "dense.cu: is larger than the limit of 50,000 words of GPU code" in said.stderr
    assert "table.cu" not in said.stderr


def test_the_name_after_many_others_is_found_as_a_whole_word():
    source = "".join(f"CUdeviceptr p{index};\n" for index in range(200)) + "x = p199 + 1; y = p1990 + 1;\n"
    assert len(assert_reports(source, "`p199`", **case("hip-type"))) == 1


def test_the_textures_that_a_gpu_lacks_are_reported(tmp_path):
    source = "a = tex2D<float>(t, x, y);\nb = tex2DLod<float>(t, x, y, 1) + tex2DLod<float>(t, x, y, 2);\n"
    write(tmp_path, {"a.cu": source + "int tex3D; own.tex1D(1);\n"})
    check = ("check", "--select", "gpu-feature", "--format", "json", "--gpus")
    said = (json.loads(porter(*check, gpu, cwd=tmp_path).stdout) for gpu in ("gfx90a", "gfx942", "gfx1100"))
    assert [[each["line"] for each in report["findings"]] for report in said] == [[2], [1, 2], []]
