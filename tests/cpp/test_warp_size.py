"""A warp keeps its 32 lanes, or the code is reported. Safe code is not."""

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, ported
from tests.support.command import porter, write

SUM = {"sum.cuh": "__device__ float sum(float v) { return v + __shfl_xor_sync(~0u, v, 16); }\n"}
BY_HAND = {"wave.cuh": "#ifdef USE_ROCM\n#define SHUFFLE(v, d) __shfl_down(v, d)\n#endif\n"}


def case(target="rocm", **more):
    return {"rule": "warp-size", "target": target, "filename": "a.cu", **more}


@pytest.mark.parametrize("target", ["portable", "rocm", "musa"])
@pytest.mark.parametrize(
    "source",
    [
        "#define WARP_SIZE 32\nint lane = threadIdx.x % WARP_SIZE; v = __shfl_xor_sync(0xffffffff, v, 16);",
        "volatile int* s; if (tid < 32) s[tid] += s[tid + 16];",
        "v = __shfl_down_sync(~0u, v, 1, 16); cub::WarpReduce<float, 8> r;",
        "int tile[32]; int bits = n % 32; int lane = threadIdx.x % warpSize;",
        "void f() { const int warpSize = 32; v = __shfl_xor_sync(~0u, v, warpSize / 2); }",
        'cudaDeviceProp p; printf("%d", p.warpSize); std::cout << p.warpSize << 1; __shfl_xor_sync(~0u, v, 1);',
        "#ifdef USE_ROCM\n#define WARP_SIZE 64\n#else\n#define WARP_SIZE 32\n#endif",
    ],
)
def test_safe_code(source, target):
    assert_unchanged(source + "\n", **case(target))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("lane = threadIdx.x % warpSize;", "lane = threadIdx.x % 32;"),
        ("#define LANES (warpSize)", "#define LANES (32)"),
        ("n = C10_WARP_SIZE * at::cuda::warp_size();", "n = 32 * 32;"),
        (
            "n = 4 * at::cuda::getCurrentDeviceProperties()->warpSize; cudaDeviceProp p;",
            "n = 4 * 32; cudaDeviceProp p;",
        ),
        ("cudaDeviceProp p; get(&p); n = p.warpSize;", "cudaDeviceProp p; get(&p); n = 32;"),
    ],
)
def test_each_spelling_of_the_size_follows_a_shuffle_anywhere_in_the_project(before, after):
    assert not assert_ports(before + "\n", after + "\n", **case(files=SUM))
    assert_unchanged(before + "\n", **case())


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("rocm", "cub::WarpReduce<Pair<A, B>> r;", "cub::WarpReduce<Pair<A, B>, 32> r;"),
        ("rocm", "cub::WarpLoad<int, 4> r;", "cub::WarpLoad<int, 4, cub::WARP_LOAD_DIRECT, 32> r;"),
        ("rocm", "v = __shfl(v, 0);", "v = __shfl(v, 0, 32);"),
        ("musa", "v = __shfl_up_sync(m, f(v, 1), 1);", "v = __shfl_up_sync(m, f(v, 1), 1, 32);"),
    ],
)
def test_a_default_width_is_written_out(target, before, after):
    assert not assert_ports(before + "\n", after + "\n", **case(target))


@pytest.mark.parametrize(
    ("source", "files", "word"),
    [
        ("__shared__ int rows[32];\nrows[tid / warpSize] = 1; if (tid < 32) use(rows[tid]);", {}, "`rows`"),
        ("void f() { g(threadIdx.x, warpSize); k<<<1, dim3(32, 4)>>>(); }", {}, "stands for 32"),
        ("template <class... A> using R = cub::WarpReduce<A...>;", {}, "its width"),
        ("#define R(...) cub::WarpReduce<__VA_ARGS__>", {}, "its width"),
        ("template <class... A> int f(int v, A... a) { return __shfl(v, a...); }", {}, "the width"),
        ("if (__any(v)) f();", {}, "__any_sync"),
        ("for (int d = 16; d; d /= 2) v += WARP_SHFL_DOWN(v, d); if (tid % 32) f();", {}, "whole warp"),
        ('#include "sum.cuh"\n#ifdef USE_ROCM\n#define WARP_SIZE 64\n#endif', SUM, "whole warp"),
        ('#include "sum.cuh"\nlane = tid % warpSize;', SUM | BY_HAND, "one size"),
        ("cudaDeviceGetAttribute(&n, cudaDevAttrWarpSize, 0);", SUM, "use 32"),
        ("int f(const cudaDeviceProp& p) { return p.warpSize; }", SUM, "write 32"),
    ],
)
def test_what_cannot_be_mended_is_a_blocker(source, files, word):
    assert all(each.blocker for each in assert_reports(source + "\n", word, **case(files=files)))


def test_code_that_was_ported_for_the_whole_wavefront_keeps_its_size():
    assert_unchanged('#include "wave.cuh"\nv = SHUFFLE(v, warpSize / 2);\n', **case(files=SUM | BY_HAND))


def test_a_vote_is_kept_on_rocm_and_reported_once_for_musa():
    [left] = ported("a = __ballot_sync(~0u, a);\nb = __ballot_sync(~0u, b);\n", **case("portable"))[1]
    assert "MUSA" in left.message and "AMD" not in left.message


def test_gpus_of_32_lanes_need_nothing(tmp_path):
    write(tmp_path, {"a.cu": "int a = __ballot_sync(~0u, warpSize);\n"})
    assert porter("check", "--select", "warp-size", "--gpus", "gfx1100", cwd=tmp_path).returncode == 1
    write(tmp_path, {"pyproject.toml": '[tool.porter]\ngpus = ["gfx1100", "mp_31"]\n'})
    assert porter("check", "--select", "warp-size", cwd=tmp_path).returncode == 0


def test_a_blocker_outlasts_the_renaming_of_a_host_file():
    source = "#include <cuda_runtime.h>\nvoid f(int* n) { cudaDeviceGetAttribute(n, cudaDevAttrWarpSize, 0); }\n"
    assert [each.rule for each in ported(source, target="rocm", filename="a.cpp", files=SUM)[1]] == ["warp-size"]


@pytest.mark.parametrize(
    "source",
    [
        "template <int warpSize> int f(int n) { return n / warpSize; }",
        "struct L { unsigned a, warpSize; L() : warpSize(16) {} };",
        "u32 f(u32 n, const u32 &warpSize) { return n / warpSize; }",
        "int f(UINT warpSize) { return 8 / warpSize; }",
        "#define DIV(n, warpSize) ((n) / (warpSize))",
        "void f() { cudaDeviceProp p; get(&p); p.warpSize = 16; use(&p.warpSize); }",
    ],
)
def test_a_namesake_or_a_place_is_not_the_size(source):
    assert_unchanged(source + "\n", **case(files=SUM))


@pytest.mark.parametrize(
    "source",
    [
        "int f(cudaDeviceProp p, Info info) { get(&info); return info.warpSize; }",
        "int f(cudaDeviceProp* all, int i) { get(all); return all[i++].warpSize; }",
        "int f(int warpSize) { return warpSize; }\n__global__ void k(int* n) { *n = threadIdx.x % warpSize; }",
    ],
)
def test_a_size_that_may_be_something_else_is_reported(source):
    [finding] = assert_reports(source + "\n", "write 32", **case(files=SUM))
    assert finding.blocker


@pytest.mark.parametrize(
    "source",
    [
        "__device__ P __shfl_down(P p, int d);\nvoid f(P p) { p = __shfl_down(p, 1); }",
        "#define __shfl_down(v, d) own(v, d)\nvoid f(int v) { v = __shfl_down(v, 1); }",
    ],
)
def test_the_projects_own_shuffle_gets_no_width_that_it_does_not_take(source):
    assert_reports(source + "\n", "pass it the width", **case())


def test_a_base_gets_no_typename():
    source = "struct Traits { using Base = B; };\n"
    source += "template <class T> struct D : A, T::Base { __device__ D(int x) : A(x), T::Base(x) {} };\n"
    assert_unchanged(source, rule="missing-typename", target="rocm", filename="a.cu")


@pytest.mark.parametrize("line", ["const int warpSize = 32;", "static constexpr int warpSize{32};"])
def test_the_projects_own_size_at_file_scope_is_a_blocker(line):
    [finding] = assert_reports(line + "\n", "rename it", **case())
    assert finding.blocker
    assert_unchanged(f"namespace own {{ {line} }}\nstruct S {{ {line} }};\n", **case())


@pytest.mark.parametrize(
    ("line", "mask"),
    [
        ("", "0xffffffffUL"),
        ("#define ALL 0xFFFFFFFFull", "ALL"),
        ("const unsigned long all = 0xffffffff;", "all"),
        ("void f(uint64_t live);", "live"),
    ],
)
def test_a_mask_of_32_lanes_in_a_wide_type_is_narrowed(line, mask):
    source = f"{line}\nv = __shfl_xor_sync({mask}, v, warpSize / 2);\n"
    assert not assert_ports(source, f"{line}\nv = __shfl_xor_sync((unsigned){mask}, v, 32 / 2);\n", **case())


def test_a_mask_for_the_whole_wavefront_is_followed_through_its_macro():
    masks = "#ifdef USE_ROCM\n#define ALL 0xffffffffffffffffULL\n#else\n#define ALL 0xffffffff\n#endif\n"
    source = '#include "masks.h"\nv += __shfl_down_sync(ALL, v, warpSize / 2);\n'
    assert_unchanged(source, **case(files={"masks.h": masks}))


@pytest.mark.parametrize("line", ["v = __shfl_sync(~0ul, v, 0, 64);", "size_t all = ~0ull; __syncwarp(all);"])
def test_a_mask_of_64_lanes_stays_and_needs_hip_7(line):
    assert_unchanged(line + "\n", **case())
    assert_reports(line + "\n", "needs HIP 7", **case() | {"rule": "rocm-requirement"})
