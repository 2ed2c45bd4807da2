// Paddle's header, with what libtorch's also brings in.
#pragma once

#include_next <torch/extension.h>

#include <ATen/ATen.h>
#include <torch/library.h>

// Paddle converts at::Tensor only in its GPU builds. Without this a binding compiles, and rejects every tensor.
#if !defined(PADDLE_WITH_CUDA) && !defined(PADDLE_WITH_HIP)
template <>
struct pybind11::detail::type_caster<at::Tensor> {
  PYBIND11_TYPE_CASTER(at::Tensor, const_name("torch.Tensor"));

  bool load(handle source, bool convert) {
    make_caster<paddle::Tensor> inner;
    if (!inner.load(source, convert)) return false;
    value = cast_op<paddle::Tensor&>(inner);
    return true;
  }

  static handle cast(const at::Tensor& tensor, return_value_policy policy, handle parent) {
    return make_caster<paddle::Tensor>::cast(tensor._PD_GetInner(), policy, parent);
  }
};
#endif
