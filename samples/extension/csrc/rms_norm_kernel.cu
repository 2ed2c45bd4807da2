#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <cuda_runtime.h>

// One block normalises one row.
template <typename T>
__global__ void rms_norm_kernel(const T* input, const T* weight, T* output, int64_t columns, float epsilon) {
  __shared__ float sums[ROW_THREADS];
  input += blockIdx.x * columns;
  output += blockIdx.x * columns;

  float sum = 0;
  for (int64_t i = threadIdx.x; i < columns; i += ROW_THREADS) {
    const float value = input[i];
    sum += value * value;
  }
  sums[threadIdx.x] = sum;
  __syncthreads();
  for (int half = ROW_THREADS / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    __syncthreads();
  }

  const float scale = rsqrtf(sums[0] / columns + epsilon);
  for (int64_t i = threadIdx.x; i < columns; i += ROW_THREADS) {
    output[i] = static_cast<float>(input[i]) * scale * static_cast<float>(weight[i]);
  }
}

void launch_rms_norm(const at::Tensor& input, const at::Tensor& weight, at::Tensor& output, float epsilon) {
  cudaStream_t stream = at::cuda::getCurrentCUDAStream();
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, input.scalar_type(), "rms_norm", [&] {
    rms_norm_kernel<scalar_t><<<input.size(0), ROW_THREADS, 0, stream>>>(
        input.data_ptr<scalar_t>(), weight.data_ptr<scalar_t>(), output.data_ptr<scalar_t>(), input.size(1), epsilon);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
}
