// Sums an array with warp shuffles, and counts its positive values with a ballot.

#include "check.h"
#include "statistics_cuda.h"

#define FULL_MASK 0xffffffffu
constexpr int kWarpSize = 32;
constexpr int kThreads = 256;

__device__ inline void operator+=(float2& a, float2 b) {
  a.x += b.x;
  a.y += b.y;
}

__device__ float2 warp_sum(float2 value) {
  for (int offset = kWarpSize / 2; offset > 0; offset /= 2) {
    value += make_float2(__shfl_down_sync(FULL_MASK, value.x, offset), __shfl_down_sync(FULL_MASK, value.y, offset));
  }
  return value;
}

template <typename T, int Threads>
__global__ void statistics(const T* values, const __grid_constant__ int count, float2* totals, unsigned* positives) {
  extern __shared__ float2 partial[];
  const int lane = threadIdx.x % kWarpSize, warp = threadIdx.x / kWarpSize;

  float2 sum = {0.f};
  unsigned found = 0;
  for (int base = blockIdx.x * Threads; base < count; base += gridDim.x * Threads) {
    register T value = base + threadIdx.x < count ? values[base + threadIdx.x] : T(0);
    sum += make_float2(value, value * value);
    found += __popc(__ballot_sync(FULL_MASK, value > 0));
  }
  sum = warp_sum(sum);
  __syncwarp();
  if (lane == 0) {
    partial[warp] = sum;
    atomicAdd(positives, found);
  }
  __syncthreads();

  if (warp == 0) {
    sum = warp_sum(lane < Threads / kWarpSize ? partial[lane] : make_float2(0, 0));
    if (lane == 0) {
      atomicAdd(&totals->x, sum.x);
      atomicAdd(&totals->y, sum.y);
    }
  }
}

void statistics_cuda(const float* values, int count, float2* totals, unsigned* positives, cudaStream_t stream) {
  const int bytes = kThreads / kWarpSize * sizeof(float2);
  CHECK(cudaFuncSetAttribute(statistics<float, kThreads>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  CHECK(cudaMemsetAsync(totals, 0, sizeof *totals, stream));
  CHECK(cudaMemsetAsync(positives, 0, sizeof *positives, stream));
  statistics<float, kThreads><<<umin(ceil_div(count, kThreads), 80), kThreads, bytes, stream>>>(values, count, totals, positives);
  CHECK(cudaGetLastError());
}
