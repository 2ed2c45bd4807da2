#include <ATen/Parallel.h>
#include <torch/extension.h>

// The running total of each row.
torch::Tensor total(torch::Tensor input) {
  TORCH_CHECK(input.dim() == 2, "expected a matrix");
  input = input.contiguous();
  auto output = torch::empty_like(input);
  const int64_t columns = input.size(1);
  AT_DISPATCH_ALL_TYPES(input.scalar_type(), "total", [&] {
    const scalar_t* from = input.data_ptr<scalar_t>();
    scalar_t* to = output.data_ptr<scalar_t>();
    at::parallel_for(0, input.size(0), 1, [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        scalar_t sum = 0;
        for (int64_t at = row * columns; at < (row + 1) * columns; ++at) to[at] = sum += from[at];
      }
    });
  });
  return output;
}

torch::Tensor gated_total(torch::Tensor input) { return total(input) * torch::sigmoid(input) + 1; }

TORCH_LIBRARY(running, m) { m.def("gated_total", &gated_total); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("total", &total); }
