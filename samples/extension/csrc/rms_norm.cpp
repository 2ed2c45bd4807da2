#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

void launch_rms_norm(const at::Tensor& input, const at::Tensor& weight, at::Tensor& output, float epsilon);

at::Tensor rms_norm(const at::Tensor& input, const at::Tensor& weight, double epsilon) {
  TORCH_CHECK(input.is_cuda() && weight.is_cuda(), "rms_norm needs tensors on the GPU");
  TORCH_CHECK(input.dim() == 2 && weight.numel() == input.size(1), "rms_norm needs one weight for each column");
  const c10::cuda::CUDAGuard guard(input.device());
  at::Tensor output = at::empty(input.sizes(), input.options());
  if (output.numel() > 0) {
    launch_rms_norm(input.contiguous(), weight.contiguous(), output, static_cast<float>(epsilon));
  }
  return output;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("rms_norm", &rms_norm); }
