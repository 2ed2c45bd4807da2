// Error handling. It works with or without the CUDA runtime, so that the host's tools can share it.
#ifndef REDUCTION_CHECK_H
#define REDUCTION_CHECK_H

#include <cstdio>
#include <cstdlib>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

#ifdef __DRIVER_TYPES_H__
#define CHECK(call)                                                             \
  do {                                                                          \
    cudaError_t status = (call); /* cudaSuccess is zero */                      \
    if (status != cudaSuccess) {                                                \
      std::fprintf(stderr, "%s failed: %s\n", #call, cudaGetErrorString(status)); \
      std::exit(1);                                                             \
    }                                                                           \
  } while (0)
#endif

HOST_DEVICE inline int ceil_div(int a, int b) { return (a + b - 1) / b; }

#endif
