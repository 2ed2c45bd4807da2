"""Runs the generated `*_sync` builtins on a simulated 64-lane wavefront, against what CUDA defines for two warps."""

import shutil
import subprocess

import pytest

from porter.testing import port_tree
from tests.support.command import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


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
    "__shfl_down_sync(0xffff, t, 3, 16)": lambda t: t + 3 if t % 16 < 13 else t,
    "__shfl_xor_sync(0xffffffff, t, 16)": lambda t: t ^ 16,
    "__shfl_xor_sync(~0u, t, 8, 8)": lambda t: t ^ 8 if t & 8 else t,
    "__ballot_sync(~0u, v > 0)": lambda t: ballot(t, lambda other: value(other) > 0),
    "__ballot_sync(0xff00, t % 3 == 0)": lambda t: ballot(t, lambda other: other % 3 == 0, 0xFF00),
    "__any_sync(~0u, t == 40)": lambda t: int(t >= 32),
    "__all_sync(~0u, t != 40)": lambda t: int(t < 32),
    "__all_sync(0xff, t != 40)": lambda t: 1,
    "__uni_sync(~0u, t > 40)": lambda t: int(t < 32),
    "(__syncwarp(), __syncwarp(~0u), __activemask())": lambda t: 0xFFFFFFFF,
    "__match_any_sync(~0u, v)": lambda t: ballot(t, lambda other: value(other) == value(t)),
    "__reduce_add_sync(~0u, v)": lambda t: sum(map(value, warp(t))),
    "__reduce_add_sync(0xf0u, t)": lambda t: sum(warp(t, 0xF0)),
    "__reduce_min_sync(~0u, v - t)": lambda t: min(value(other) - other for other in warp(t)),
    "__reduce_max_sync(~0u, unsigned(v))": lambda t: 0xFFFFFFFF,
    "__reduce_and_sync(~0u, t | 64)": lambda t: 64 | t & 32,
    "__reduce_or_sync(~0u, t)": lambda t: t | 31,
    "__reduce_xor_sync(0x7u, t)": lambda t: t & 32 | 3,
    "__dp4a(0x01ff0203, 0x02020202, t)": lambda t: t + 10,
    "__dp4a(0x01ff0203u, 0x02020202u, 0u)": lambda t: 522,
    "umin(t, 7) + umax(t, 7) + llmin(-t, 0) + ullmax(0, t)": lambda t: t + 7,
    "min(t + 0.5f, 3.5) * 2": lambda t: min(2 * t + 1, 7),
    "max(1ll << 40, t)": lambda t: 1 << 40,
}

PROGRAM = """
#include <cstdio>
#include <thread>
#include <vector>

long long results[64][%d];

void lane(int t) {
  this_lane = t;
  const int v = t * 37 %% 11 - 4;
  long long* out = results[t];
  %s
}

int main() {
  pthread_barrier_init(&barrier, nullptr, 64);
  std::vector<std::thread> lanes;
  for (int t = 0; t < 64; ++t) lanes.emplace_back(lane, t);
  for (auto& each : lanes) each.join();
  for (auto& row : results) for (long long result : row) std::printf("%%lld ", result);
}
"""


def test_each_half_of_a_wavefront_acts_as_a_cuda_warp(tmp_path):
    (tmp_path / "warp.cu").write_text(PROGRAM % (len(CASES), "\n  ".join(f"*out++ = {case};" for case in CASES)))
    port_tree(tmp_path, "rocm")
    stand_in = ROOT / "tests/fixtures/wavefront"
    command = ["g++", "-std=c++17", "-pthread", "-D__HIP__", f"-I{stand_in}", "-x", "c++", "warp.cu", "-o", "warp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    results = list(map(int, subprocess.check_output([tmp_path / "warp"], timeout=120).split()))
    for index, (case, expected) in enumerate(CASES.items()):
        assert results[index :: len(CASES)] == [expected(thread) for thread in range(64)], case
