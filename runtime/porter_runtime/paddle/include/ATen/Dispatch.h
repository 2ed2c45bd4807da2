// The AT_DISPATCH macros, which Paddle's headers lack.
#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                    \
  [&] {                                                                        \
    switch (TYPE) {                                                            \
      __VA_ARGS__                                                              \
      default:                                                                 \
        PD_THROW("\"", NAME, "\" not implemented for the dtype of its input"); \
    }                                                                          \
  }()

#define AT_DISPATCH_CASE(TYPE, ...)                                                \
  case TYPE: {                                                                     \
    using scalar_t [[maybe_unused]] = typename c10::impl::ScalarTypeToCPPType<TYPE>::type; \
    return __VA_ARGS__();                                                          \
  }

#define AT_DISPATCH_CASE_FLOATING_TYPES(...) \
  AT_DISPATCH_CASE(c10::ScalarType::Double, __VA_ARGS__) AT_DISPATCH_CASE(c10::ScalarType::Float, __VA_ARGS__)

#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)                                                                \
  AT_DISPATCH_CASE(c10::ScalarType::Byte, __VA_ARGS__) AT_DISPATCH_CASE(c10::ScalarType::Char, __VA_ARGS__) \
  AT_DISPATCH_CASE(c10::ScalarType::Short, __VA_ARGS__) AT_DISPATCH_CASE(c10::ScalarType::Int, __VA_ARGS__) \
  AT_DISPATCH_CASE(c10::ScalarType::Long, __VA_ARGS__)

#define AT_DISPATCH_CASE_ALL_TYPES(...) \
  AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES_AND(EXTRA, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(EXTRA, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(TYPE, NAME, ...) \
  AT_DISPATCH_FLOATING_TYPES_AND(c10::ScalarType::Half, TYPE, NAME, __VA_ARGS__)

#define AT_DISPATCH_FLOATING_TYPES_AND2(FIRST, SECOND, TYPE, NAME, ...)       \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
                     AT_DISPATCH_CASE(FIRST, __VA_ARGS__) AT_DISPATCH_CASE(SECOND, __VA_ARGS__))

#define AT_DISPATCH_INTEGRAL_TYPES(TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))

#define AT_DISPATCH_ALL_TYPES(TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))

#define AT_DISPATCH_ALL_TYPES_AND(EXTRA, TYPE, NAME, ...) \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(EXTRA, __VA_ARGS__))

#define AT_DISPATCH_ALL_TYPES_AND2(FIRST, SECOND, TYPE, NAME, ...)       \
  AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
                     AT_DISPATCH_CASE(FIRST, __VA_ARGS__) AT_DISPATCH_CASE(SECOND, __VA_ARGS__))
