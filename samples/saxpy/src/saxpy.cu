#include <cuda_runtime.h>

#include <cstdio>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

int main() {
  constexpr int n = 1000;
  float* both;
  if (cudaMallocManaged(reinterpret_cast<void**>(&both), 2 * n * sizeof(float)) != cudaSuccess) return 2;
  for (int i = 0; i < 2 * n; ++i) both[i] = 1;
  saxpy<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(n, 2, both, both + n);
  cudaDeviceSynchronize();
  std::printf("%g\n", both[2 * n - 1]);
  return both[2 * n - 1] == 3 ? 0 : 1;
}
