// Paddle's header, with what libtorch's also brings in.
#pragma once

#include_next <ATen/ATen.h>

#include <ATen/Dispatch.h>
#include <ATen/ops/sum.h>

#define AT_ERROR(...) TORCH_CHECK(false, __VA_ARGS__)
#define AT_ASSERT(condition) TORCH_CHECK(condition, #condition)
#define AT_ASSERTM TORCH_CHECK

namespace at {

#define PORTER_ARITHMETIC(symbol, function)                                                       \
  inline Tensor operator symbol(const Tensor& left, const Tensor& right) {                        \
    return function(left._PD_GetInner(), right._PD_GetInner());                                   \
  }                                                                                               \
  inline Tensor operator symbol(const Tensor& left, double right) {                               \
    return left symbol porter_filled_like(left, right);                                           \
  }                                                                                               \
  inline Tensor operator symbol(double left, const Tensor& right) {                               \
    return porter_filled_like(right, left) symbol right;                                          \
  }

inline void porter_require_floating(const Tensor& tensor) {
  // torch would promote integers, and Paddle would truncate.
  auto type = tensor.scalar_type();
  TORCH_CHECK(type == kFloat || type == kDouble || type == kHalf || type == kBFloat16,
              "On Paddle, arithmetic in C++ needs floating-point tensors");
}

inline Tensor porter_filled_like(const Tensor& tensor, double value) {
  porter_require_floating(tensor);
  const auto inner = tensor._PD_GetInner();
  return paddle::experimental::full({}, value, inner.dtype(), inner.place());
}

inline paddle::Tensor porter_divide(const paddle::Tensor& left, const paddle::Tensor& right) {
  porter_require_floating(left);
  return paddle::experimental::divide(left, right);
}

PORTER_ARITHMETIC(+, paddle::experimental::add)
PORTER_ARITHMETIC(-, paddle::experimental::subtract)
PORTER_ARITHMETIC(*, paddle::experimental::multiply)
PORTER_ARITHMETIC(/, porter_divide)
#undef PORTER_ARITHMETIC

#define PORTER_UNARY(name) \
  inline Tensor name(const Tensor& input) { return paddle::experimental::name(input._PD_GetInner()); }
PORTER_UNARY(exp)
PORTER_UNARY(log)
PORTER_UNARY(relu)
PORTER_UNARY(sigmoid)
PORTER_UNARY(sqrt)
PORTER_UNARY(tanh)
#undef PORTER_UNARY

inline Tensor matmul(const Tensor& left, const Tensor& right) {
  return paddle::experimental::matmul(left._PD_GetInner(), right._PD_GetInner());
}

inline Tensor mm(const Tensor& left, const Tensor& right) { return matmul(left, right); }

}  // namespace at
