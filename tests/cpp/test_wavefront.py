"""Runs what the generated header defines, against what CUDA defines for two warps.

It runs on a simulated 64-lane wavefront. With an NVIDIA GPU it also runs there, and so do NVIDIA's own builtins.
"""

import math
import re
import shutil
import subprocess
from itertools import accumulate

import pytest

from porter.testing import port_tree
from tests.support.command import ROOT, write

needs_nvidia = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")


def value(thread):
    return thread * 37 % 11 - 4


def warp(thread, mask=0xFFFFFFFF):
    return [other for other in range(thread & 32, (thread & 32) + 32) if mask >> other % 32 & 1]


def ballot(thread, test, mask=0xFFFFFFFF):
    return sum(1 << other % 32 for other in warp(thread, mask) if test(other))


CASES = {
    "__shfl_sync(~0u, t, 5)": lambda t: (t & 32) + 5,
    "__shfl_sync(-1, t, t + 33)": lambda t: (t & 32) + (t + 1) % 32,
    "__shfl_sync(~0u, t, 11, 8)": lambda t: t // 8 * 8 + 3,
    "__shfl_sync(~0u, t * 0x100000001ll, 2)": lambda t: ((t & 32) + 2) * 0x100000001,
    "__shfl_sync(~0u, t + 0.5, 31) * 2": lambda t: ((t & 32) + 31) * 2 + 1,
    "__shfl_sync(~0u, short(-t), 1)": lambda t: -((t & 32) + 1),
    "__shfl_up_sync(~0u, t, 3)": lambda t: t - 3 if t % 32 >= 3 else t,
    "__shfl_up_sync(~0u, t, 1, 4)": lambda t: t - 1 if t % 4 else t,
    "__shfl_down_sync(~0u, t, 16)": lambda t: t + 16 if t % 32 < 16 else t,
    "__shfl_xor_sync(0xffffffff, t, 16)": lambda t: t ^ 16,
    "__shfl_xor_sync(~0u, t, 8, 8)": lambda t: t ^ 8 if t & 8 else t,
    "__shfl_down_sync(~0u, threadIdx.x, 1)": lambda t: t + (t % 32 < 31),
    "__ballot_sync(~0u, v > 0)": lambda t: ballot(t, lambda other: value(other) > 0),
    "__any_sync(~0u, t == 40)": lambda t: int(t >= 32),
    "__all_sync(~0u, t != 40)": lambda t: int(t < 32),
    "__uni_sync(~0u, t > 40)": lambda t: int(t < 32),
    "(__syncwarp(), __syncwarp(~0u), __activemask())": lambda t: 0xFFFFFFFF,
    "__match_any_sync(~0u, v)": lambda t: ballot(t, lambda other: value(other) == value(t)),
    "__reduce_add_sync(~0u, v)": lambda t: sum(map(value, warp(t))),
    "__reduce_min_sync(~0u, v - t)": lambda t: min(value(other) - other for other in warp(t)),
    "__reduce_max_sync(~0u, unsigned(v))": lambda t: 0xFFFFFFFF,
    "__reduce_and_sync(~0u, t | 64)": lambda t: 64 | t & 32,
    "__reduce_or_sync(~0u, t)": lambda t: t | 31,
    "__dp4a(0x01ff0203, 0x02020202, t)": lambda t: t + 10,
    "__dp4a(0x01ff0203u, 0x02020202u, 0u)": lambda t: 522,
    "umin(t, 7) + umax(t, 7) + llmin(-t, 0) + ullmax(0, t)": lambda t: t + 7,
}


def tile(thread, size):
    return range(thread // size * size, thread // size * size + size)


def alike(thread):
    """The group of `labeled_partition` by `t % 3`."""
    return [other for other in warp(thread) if other % 3 == thread % 3]


def scan(thread, group):
    return [0, *accumulate(map(value, group))][list(group).index(thread) :]


CASES |= {
    "block.thread_rank() * 100 + block.num_threads() + block.group_dim().x": lambda t: t * 100 + 128,
    "cg::this_grid().thread_rank() + cg::this_grid().num_blocks()": lambda t: t + 1,
    "cg::this_grid().thread_index().x + cg::this_grid().dim_threads().x + cg::grid_group::size()": lambda t: t + 128,
    "(cg::memcpy_async(block, copied, sixteen, 64), cg::wait(block), copied[t % 16])": lambda t: 7 * (t % 16 == 1),
    "(cg::invoke_one(eight, [] { add_one(words + 5); }), block.sync(), words[5])": lambda t: 8,
    "(cg::sync(block), warp.sync(), warp.meta_group_rank() * 10 + warp.meta_group_size())": lambda t: t // 32 * 10 + 2,
    "eight.meta_group_rank() * 100 + eight.meta_group_size() * 10 + eight.thread_rank()": lambda t: (
        t % 32 // 8 * 100 + 40 + t % 8
    ),
    "cg::tiled_partition(block, 4).thread_rank() + cg::group_size(eight)": lambda t: t % 4 + 8,
    "eight.shfl(t, 3) + eight.shfl_xor(t, 1) * 100": lambda t: t // 8 * 8 + 3 + (t ^ 1) * 100,
    "eight.shfl_up(t, 2)": lambda t: t - 2 if t % 8 >= 2 else t,
    "eight.shfl_down(t, 2)": lambda t: t + 2 if t % 8 < 6 else t,
    "eight.ballot(v > 0)": lambda t: sum(1 << other % 8 for other in tile(t, 8) if value(other) > 0),
    "eight.any(t == 40) * 2 + eight.all(t != 9)": lambda t: (t // 8 == 5) * 2 + (t // 8 != 1),
    "eight.match_any(t / 2)": lambda t: 3 << t % 8 // 2 * 2,
    "cg::reduce(warp, v, cg::plus<int>())": lambda t: sum(map(value, warp(t))),
    "cg::reduce(eight, v * 0.5f, cg::greater<float>()) * 2": lambda t: max(map(value, tile(t, 8))),
    "cg::reduce(eight, v, cg::less<int>())": lambda t: min(map(value, tile(t, 8))),
    "cg::reduce(eight, t, cg::bit_or<int>()) + cg::reduce(eight, t, cg::bit_and<int>())": lambda t: (t | 7) + (t & ~7),
    "cg::inclusive_scan(warp, v)": lambda t: scan(t, warp(t))[1],
    "cg::exclusive_scan(eight, v, cg::plus<int>())": lambda t: scan(t, tile(t, 8))[0],
    "cg::coalesced_threads().size() + cg::coalesced_threads().thread_rank()": lambda t: 32 + t % 32,
    "third.size() * 100 + third.thread_rank()": lambda t: len(alike(t)) * 100 + alike(t).index(t),
    "third.meta_group_rank() * 10 + third.meta_group_size()": lambda t: alike(t)[0] % 32 * 10 + 3,
    "third.shfl(t, 2)": lambda t: alike(t)[2],
    "third.shfl_down(t, 1)": lambda t: min(t + 3, alike(t)[-1]),
    "third.ballot(v > 0)": lambda t: sum(1 << rank for rank, other in enumerate(alike(t)) if value(other) > 0),
    "cg::reduce(third, v, cg::plus<int>())": lambda t: sum(map(value, alike(t))),
    "cg::exclusive_scan(third, v)": lambda t: scan(t, alike(t))[0],
    "cg::binary_partition(warp, t < 5).size()": lambda t: 5 if t < 5 else 27 if t < 32 else 32,
    "cg::binary_partition(warp, t % 2).meta_group_rank()": lambda t: t % 2,
    # Every thread adds, and the word beside a lone value must stay. 8 is 0x4800 as a half, and 0x4100 as a bfloat16.
    "added<__half>(0, 2, 0x3000)": lambda t: 0x4800_0000,
    "added<__half2>(1, 0, 0x3400'3000)": lambda t: 0x4C00_4800,
    "added<__nv_bfloat16>(2, 0, 0x3e00)": lambda t: 0x4100,
    "added<__nv_bfloat162>(3, 0, 0x3e80'3e00)": lambda t: 0x4180_4100,
    "(atomicCAS((ushort*)&words[4] + 1, ushort(0), ushort(7)), block.sync(), words[4])": lambda t: 7 << 16,
    # The halves are 1 and a NaN, against 2 and -1.
    "as<unsigned>(__hmax2(as<__half2>(0x3c00'7e00), as<__half2>(0x4000'bc00)))": lambda t: 0x4000_BC00,
    "as<ushort>(__hmin(as<__half>(0x3c00), as<__half>(0x4000)))": lambda t: 0x3C00,
    "as<ushort>(__ldg((const __nv_bfloat16*)&constant))": lambda t: 0x4100,
    # Fused, the product would keep its last bit, and the sum be 1.
    "__fadd_rn(__fmul_rn(near, near), -1 - 0x1p-11f) * 0x1p24f": lambda t: 0,
    "__fsub_rn(__fsqrt_rn(t * t), __frsqrt_rn(0.25f)) + __dadd_rn(__dmul_rn(t, 2), 1)": lambda t: 3 * t - 1,
    "__fmul_rz(4097.f + t * 4, -4099.f)": lambda t: -((4097 + t * 4) * 4099 - 1),
    "__int2float_ru(16777217 + t * 2)": lambda t: 16777218 + t * 2,
    "__uint2float_rd(16777219u + t * 4)": lambda t: 16777218 + t * 4,
    "__double2float_rz(-16777219.0 - t * 4)": lambda t: -16777218 - t * 4,
    "__ll2float_ru((1ll << 60) + t) - 0x1p60f": lambda t: (t > 0) << 37,
    "__ll2float_rz(-(1ll << 60) + t) + 0x1p60f": lambda t: (t > 0) << 36,
    "__ll2double_rd(-(1ll << 60) - t) + 0x1p60": lambda t: -256 * (t > 0),
    "0x1p63 - __ll2double_rz(0x7fffffffffffffff - t)": lambda t: 1024,
    "0x1p64f - __ull2float_rd(~0ull - t) + (__ull2double_ru(~0ull - t) - 0x1p64)": lambda t: 1 << 40,
    "__ull2float_rz(t) + __uint2double_rn(~0u)": lambda t: t + 0xFFFFFFFF,
    "__shfl_xor_sync(0xffffffffUL, 0ll + t, 1) + __ballot_sync(0xFFFFFFFFull, t < 34)": lambda t: (
        (t ^ 1) + ballot(t, (34).__gt__)
    ),
    "cuda::std::numeric_limits<short>::max() + cuda::std::is_same<int, long>::value": lambda t: 32767,
    "cuda::std::get<1>(cuda::std::make_pair(v, t)) + cuda::std::array<int, 2>{v, t}[0]": lambda t: t + value(t),
    "swapped(v, t)": lambda t: t,
}
# The simulated lanes all make each call. On CUDA only those of the mask may, and `min` is the host's.
SIMULATED_ONLY = {
    "__shfl_down_sync(0xffff, t, 3, 16)": lambda t: t + 3 if t % 16 < 13 else t,
    "__ballot_sync(0xff00, t % 3 == 0)": lambda t: ballot(t, lambda other: other % 3 == 0, 0xFF00),
    "__all_sync(0xff, t != 40)": lambda t: 1,
    "__reduce_add_sync(0xf0u, t)": lambda t: sum(warp(t, 0xF0)),
    "__reduce_xor_sync(0x7u, t)": lambda t: t & 32 | 3,
    # The stand-in on an NVIDIA GPU has 32 lanes.
    "cg::reduce(cg::tiled_partition<64>(block), v, cg::plus<int>())": lambda t: sum(map(value, range(64))),
    "cg::inclusive_scan(cg::tiled_partition<64>(block), v)": lambda t: scan(t, range(64))[1],
    "cg::tiled_partition<64>(block).shfl(t, 40) + cg::tiled_partition<64>(block).any(t == 63)": lambda t: 41,
    "cg::tiled_partition<64>(block).shfl_down(t, 20)": lambda t: t + 20 if t < 44 else t,
    # As in HIP 5.2, the index is an object.
    "__shfl_sync(~0u, Index(), 3) + eight.shfl_xor(Index(), 1) * 100": lambda t: (t & 32) + 3 + (t ^ 1) * 100,
    "__match_any_sync(~0u, Index()) + cg::labeled_partition(warp, Index()).size()": lambda t: (1 << t % 32) + 1,
    "min(t + 0.5f, 3.5) * 2": lambda t: min(2 * t + 1, 7),
    "max(1ll << 40, t)": lambda t: 1 << 40,
}

A, B, C = 0x8123_45F7, 0x7FED_CB09, 0x0F0F_33CC
# An instruction, its inputs, and its result. A float is compared in hundredths.
PTX = [
    ("ex2.approx.f32 %0, %1", '"f"(v * 1.f)', lambda t: round(100 * 2 ** value(t))),
    ("lg2.approx.ftz.f32 %0, %1", '"f"(t + 1.f)', lambda t: round(100 * math.log2(t + 1))),
    ("rcp.approx.ftz.f32 %0, %1", '"f"(t + 0.3f)', lambda t: round(100 / (t + 0.3))),
    ("rsqrt.approx.f32 %0, %1", '"f"(t + 0.3f)', lambda t: round(100 / math.sqrt(t + 0.3))),
    ("sqrt.approx.ftz.f32 %0, %1", '"f"(t * 1.f)', lambda t: round(100 * math.sqrt(t))),
    ("sin.approx.f32 %0, %1", '"f"(v * 1.f)', lambda t: round(100 * math.sin(value(t)))),
    ("cos.approx.f32 %0, %1", '"f"(v * 1.f)', lambda t: round(100 * math.cos(value(t)))),
    ("tanh.approx.f32 %0, %1", '"f"(v * 1.f)', lambda t: round(100 * math.tanh(value(t)))),
    ("lop3.b32 %0, %1, %2, %3, 0xEA", f'"r"({A}u), "r"({B}u + t), "r"({C}u)', lambda t: A & B + t | C),
    ("lop3.b32 %0, %1, %2, %3, %4", f'"r"({A}u), "r"(t), "n"({C}), "n"(0x96)', lambda t: A ^ t ^ C),
    (
        "prmt.b32 %0, %1, %2, %3",
        f'"r"({A}u), "r"({B}u), "r"(0x5c8b + t / 32 * 0x1000)',
        lambda t: 0xCB00FFFF + t // 32 * 0x22000000,
    ),
    ("bfe.u32 %0, %1, %2, 9", f'"r"({A}u), "r"(t)', lambda t: A >> t & 511),
    (
        "bfi.b32 %0, %1, %2, %3, 9",
        f'"r"({A}u), "r"({B}u), "r"(t)',
        lambda t: (B & ~(511 << t) | (A & 511) << t) & 0xFFFFFFFF,
    ),
    ("mov.u32 %0, %%laneid", "", lambda t: t % 32),
    ("mov.u32 %0, %%lanemask_lt", "", lambda t: (1 << t % 32) - 1),
    ("mov.u32 %0, %%lanemask_gt", "", lambda t: 0xFFFFFFFE << t % 32 & 0xFFFFFFFF),
]
MOVES = """asm volatile("st.global.cs.v2.b32 [%2], {%1, %0};" : : "r"(t), "r"(47), "l"(pairs + t) : "memory");
  asm volatile("ld.global.cs.v2.u32 {%0, %1}, [%2];" : "=r"(bits), "=r"(more) : "l"(size_t(pairs + t)) : "memory");
  *out++ = more * 100 + bits;"""

PROGRAM = """
#include <cstdio>
#include <thread>
#include <vector>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/std/array>
#include <cuda/std/limits>
#include <cuda/std/utility>
namespace cg = cooperative_groups;

__device__ unsigned words[6];
__device__ int copied[16], sixteen[16] = {0, 7};
__device__ void add_one(unsigned* to) {
  for (unsigned seen = 0, was; (was = atomicCAS(to, seen, seen + 1)) != seen;) seen = was;
}
__device__ long long pairs[64], results[64][COUNT];

template <class T> __device__ unsigned added(int word, int offset, unsigned bits) {
  atomicAdd(reinterpret_cast<T*>(reinterpret_cast<char*>(words + word) + offset), *reinterpret_cast<T*>(&bits));
  __syncthreads();
  return *static_cast<volatile unsigned*>(words + word);
}

__device__ unsigned constant = 0x4100;
template <class T, class U> __device__ T as(U value) { return *reinterpret_cast<T*>(&value); }

struct Index { __device__ operator unsigned() const { return threadIdx.x; } };
int on_the_host() { return min(1, 2) + max(1, 2); }
__device__ int swapped(int a, int b) { return cuda::std::swap(a, b), a; }

__device__ void lane(int t) {
  const int v = t * 37 % 11 - 4;
  const float near = 1 + 0x1p-12f + t / 64;
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const auto eight = cg::tiled_partition<8>(warp);
  const auto third = cg::labeled_partition(warp, t % 3);
  long long* out = results[t];
  float real;
  unsigned bits, more;
  CASES
}

#if ON_A_GPU
__global__ void kernel() { lane(threadIdx.x); }
#endif

int main() {
  static long long copy[64][COUNT];
#if ON_A_GPU
  kernel<<<1, 64>>>();
  cudaMemcpyFromSymbol(copy, results, sizeof(copy));
#else
  pthread_barrier_init(&barrier, nullptr, 64);
  std::vector<std::thread> lanes;
  for (int t = 0; t < 64; ++t) lanes.emplace_back([t] { lane(threadIdx.x = t); });
  for (auto& each : lanes) each.join();
  __builtin_memcpy(copy, results, sizeof(copy));
#endif
  for (auto& row : copy) for (long long result : row) std::printf("%lld ", result);
}
"""
NVCC = ["nvcc", "-std=c++17", "-arch=native", "-w", "-DON_A_GPU", "--expt-relaxed-constexpr"]


def program(folder, more=()):
    """Writes the program, and returns what each of its statements should give."""
    statements = {f"*out++ = {case};": expected for case, expected in {**CASES, **dict(more)}.items()}
    for instruction, inputs, expected in PTX:
        output, result = ('"=f"(real)', "rintf(real * 100)") if "f32" in instruction else ('"=r"(bits)', "bits")
        statements[f'asm("{instruction};" : {output} : {inputs});\n  *out++ = {result};'] = expected
    statements[MOVES] = lambda t: t * 100 + 47
    # On hardware, lanes that have parted need not meet again unasked.
    body = "\n  __syncthreads();\n  ".join(statements)
    write(folder, {"warp.cu": PROGRAM.replace("COUNT", str(len(statements))).replace("CASES", body)})
    return statements


def assert_gives(statements, folder, *command):
    subprocess.run([*command, "warp.cu", "-o", "warp"], cwd=folder, check=True)
    results = list(map(int, subprocess.check_output([folder / "warp"], timeout=120).split()))
    got = {statement: results[index :: len(statements)] for index, statement in enumerate(statements)}
    wrong = [each for each, expected in statements.items() if got[each] != list(map(expected, range(64)))]
    assert not wrong, "\n".join(f"{each} gave {got[each]}" for each in wrong)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_each_half_of_a_wavefront_acts_as_a_cuda_warp(tmp_path):
    statements = program(tmp_path, SIMULATED_ONLY)
    port_tree(tmp_path)
    stand_in = ROOT / "tests/fixtures/wavefront"
    assert_gives(statements, tmp_path, "g++", "-std=c++17", "-pthread", "-D__HIP__", f"-I{stand_in}", "-x", "c++")


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
def test_hipcc_compiles_that_program_and_the_header_is_cpp_11(tmp_path, monkeypatch):
    program(tmp_path)
    source = (tmp_path / "warp.cu").read_text()
    # HIP 5.2 has no bfloat16.
    write(tmp_path, {"warp.cu": re.sub(r".*b(?:f|float)16.*", "", source)})
    port_tree(tmp_path)
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    command = [
        "hipcc",
        "--offload-arch=gfx90a",
        "-std=c++17",
        "-w",
        "-DON_A_GPU",
        "--cuda-device-only",
        "-c",
        "warp.cu",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    write(tmp_path, {"empty.cu": '#include "porter_gpu.h"\n'})
    subprocess.run([*command[:-1], "-std=c++11", "-fsyntax-only", "empty.cu"], cwd=tmp_path, check=True)


@needs_nvidia
@pytest.mark.parametrize("is_ported", [False, True])
def test_nvidias_own_give_the_same(tmp_path, is_ported):
    statements = program(tmp_path)
    if is_ported:
        port_tree(tmp_path)
        (tmp_path / "porter_gpu.h").unlink()
    assert_gives(statements, tmp_path, *NVCC)


@needs_nvidia
def test_the_generated_ones_give_the_same_on_an_nvidia_gpu(tmp_path):
    statements = program(tmp_path)
    port_tree(tmp_path)
    header = (tmp_path / "porter_gpu.h").read_text().replace("!defined(__NVCC__) && ", "")
    builtins = sorted(
        set(
            re.findall(
                r"\b(?:__\w+_sync|__syncwarp|__dp4a|__hm[a-z]+2?|__ldg|atomic[A-Z]\w+|u?(?:ll|u)m(?:in|ax))\b", header
            )
        )
    )
    renamed = "".join(f"#define {name} generated_{name}\n" for name in builtins if "ockl" not in name)
    write(tmp_path, {"porter_gpu.h": re.sub(r"#define cudaMemcpy.*", "", header), "renamed.h": renamed})
    stand_in = ROOT / "tests/fixtures/wavefront_on_nvidia"
    # nvcc does not read clang's pragma against fusing.
    assert_gives(statements, tmp_path, *NVCC, "-D__HIP__", "-fmad=false", "-I.", f"-I{stand_in}")
