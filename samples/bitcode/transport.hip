// Device functions that other compilers' kernels link as bitcode.
#include <hip/hip_runtime.h>

__device__ int nic_doorbell;
__device__ int proxy_doorbell;

extern "C" __device__ __attribute__((used)) void put(int slot, bool reachable) {
#if PROXY_ENABLED
  if (!reachable) {
    atomicAdd(&proxy_doorbell, 1);
    return;
  }
#endif
  atomicExch(&nic_doorbell, slot % QUEUE_DEPTH);
}
