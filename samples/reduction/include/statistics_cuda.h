#pragma once

#include <cuda_runtime.h>

// `totals` gets the sum and the sum of squares of `values`, and `positives` how many are above zero.
void statistics_cuda(const float* values, int count, float2* totals, unsigned* positives, cudaStream_t stream);
