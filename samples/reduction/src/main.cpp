// Build with: nvcc -Iinclude src/main.cpp src/statistics.cu -o statistics

#include <cuda_runtime.h>

#include "check.h"
#include "statistics_cuda.h"

struct Result {
  float2 totals;
  unsigned positives;
};

static void CUDART_CB report(cudaStream_t, cudaError_t, void* data) {
  const Result* result = static_cast<Result*>(data);
  std::printf("sum %.0f, squares %.0f, positives %u\n", result->totals.x, result->totals.y, result->positives);
}

int main() {
  const int count = 100000;
  float *host, *values;
  Result* result;
  CHECK(cudaMallocHost(&host, count * sizeof(float)));
  CHECK(cudaMalloc(&values, count * sizeof(float)));
  CHECK(cudaMallocManaged(&result, sizeof(Result)));
  for (int i = 0; i < count; ++i) host[i] = i % 7 - 3;

  cudaStream_t copies, work;
  cudaEvent_t copied;
  CHECK(cudaStreamCreate(&copies));
  CHECK(cudaStreamCreate(&work));
  CHECK(cudaEventCreate(&copied, cudaEventDisableTiming));
  CHECK(cudaMemcpyAsync(values, host, count * sizeof(float), cudaMemcpyHostToDevice, copies));
  CHECK(cudaEventRecord(copied, copies));
  CHECK(cudaStreamWaitEvent(work, copied));
  statistics_cuda(values, count, &result->totals, &result->positives, work);
  CHECK(cudaStreamAddCallback(work, report, result, 0));
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaFreeHost(host));
  CHECK(cudaFree(values));
  CHECK(cudaFree(result));
}
