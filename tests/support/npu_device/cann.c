// The part of Ascend's C libraries that torch_npu needs, for two GPUs in host memory. All work is done at once.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kOk = 0, kNoContext = 107002, kNoSuchGpu = 107001, kNotMocked = 500000, kGpus = 2 };
static const size_t kMemory = (size_t)64 << 30;
static __thread int32_t current = -1;

static uint32_t visible(void) {
  const char* listed = getenv("ASCEND_RT_VISIBLE_DEVICES");
  return listed ? (strchr(listed, '0') != NULL) + (strchr(listed, '1') != NULL) : kGpus;
}

#define GIVE(place, value) return *(place) = (value), kOk

const char* aclrtGetSocName(void) { return "Ascend910B1"; }
const char* aclGetRecentErrMsg(void) { return "the mock of CANN lacks this call"; }
int aclrtGetDeviceCount(uint32_t* count) { GIVE(count, visible()); }
int aclrtSetDevice(int32_t gpu) { return (uint32_t)gpu < visible() ? (current = gpu, kOk) : kNoSuchGpu; }
int aclrtGetDevice(int32_t* gpu) { return current < 0 ? kNoContext : (*gpu = current, kOk); }
int aclrtGetCurrentContext(intptr_t* context) { GIVE(context, current + 1); }
int aclrtSetCurrentContext(intptr_t context) { GIVE(&current, context - 1); }
int aclrtGetPrimaryCtxState(int32_t gpu, uint32_t* flags, int32_t* active) { GIVE(active, 1); }
int aclrtDeviceCanAccessPeer(int32_t* can, int32_t gpu, int32_t peer) { GIVE(can, 1); }
// 24 cube cores and 48 vector cores.
int aclGetDeviceCapability(uint32_t gpu, int kind, int64_t* value) { GIVE(value, kind == 2 ? 192 << 20 : 24 << kind); }
int aclrtGetDeviceResLimit(int32_t gpu, int kind, uint32_t* value) { GIVE(value, 24 << kind); }
int aclrtDeviceGetUuid(int32_t gpu, char* uuid) { return memset(uuid, gpu + 1, 16), kOk; }
int aclrtGetSysParamOpt(int option, int64_t* value) { GIVE(value, 0); }
// torch_npu asks whether operators are compiled at run time.
size_t aclGetCompileoptSize(void) { return sizeof "disable"; }
int aclGetCompileopt(int option, char* value) { return strcpy(value, "disable"), kOk; }

// Memory

int aclrtMalloc(void** data, size_t size) { return posix_memalign(data, 512, size); }
int aclrtMallocAlign32(void** data, size_t size) { return aclrtMalloc(data, size); }
int aclrtMallocHost(void** data, size_t size) { return aclrtMalloc(data, size); }
int aclrtFree(void* data) { return free(data), kOk; }
int aclrtFreeHost(void* data) { return aclrtFree(data); }
int aclrtMemcpy(void* to, size_t room, const void* from, size_t size) { return memmove(to, from, size), kOk; }
int aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t size) { return aclrtMemcpy(to, room, from, size); }
int aclrtMemset(void* to, size_t room, int32_t value, size_t size) { return memset(to, value, size), kOk; }
int aclrtGetMemInfo(int kind, size_t* available, size_t* total) { GIVE(available, (*total = kMemory) / 2); }

// A stream is only a handle, and an event is the time at which it was recorded.

int aclrtCreateStream(void** stream) { GIVE(stream, malloc(1)); }
int aclrtCreateStreamWithConfig(void** stream) { return aclrtCreateStream(stream); }
int aclrtStreamQuery(void* stream, int* is_busy) { GIVE(is_busy, 0); }
int aclmdlRICaptureGetInfo(void* stream, int* is_capturing) { GIVE(is_capturing, 0); }
int aclrtCreateEventWithFlag(struct timespec** event) { GIVE(event, calloc(1, sizeof **event)); }
int aclrtCreateEventExWithFlag(struct timespec** event) { return aclrtCreateEventWithFlag(event); }
int aclrtRecordEvent(struct timespec* event) { return clock_gettime(CLOCK_MONOTONIC, event); }
int aclrtQueryEventStatus(void* event, int* is_done) { GIVE(is_done, 1); }
int aclrtQueryEventWaitStatus(void* event, int* is_waiting) { GIVE(is_waiting, 0); }
int aclrtEventElapsedTime(float* ms, struct timespec* start, struct timespec* end) {
  GIVE(ms, (end->tv_sec - start->tv_sec) * 1e3 + (end->tv_nsec - start->tv_nsec) / 1e6);
}

#define SUCCEEDS(name) int name(void) { return kOk; }
SUCCEEDS(aclInit) SUCCEEDS(aclFinalize) SUCCEEDS(aclAppLog) SUCCEEDS(aclSetCompileopt)
SUCCEEDS(aclmdlInitDump) SUCCEEDS(aclmdlFinalizeDump) SUCCEEDS(MsprofRegisterCallback)
SUCCEEDS(aclrtResetDevice) SUCCEEDS(aclrtDeviceEnablePeerAccess) SUCCEEDS(aclrtSetDeviceSatMode)
SUCCEEDS(aclrtSetOpExecuteTimeOut) SUCCEEDS(aclrtSetOpWaitTimeout) SUCCEEDS(aclrtCtxSetSysParamOpt)
SUCCEEDS(aclrtSetSysParamOpt) SUCCEEDS(aclrtSetStreamFailureMode) SUCCEEDS(aclrtSetStreamOverflowSwitch)
SUCCEEDS(aclrtDestroyStream) SUCCEEDS(aclrtDestroyStreamForce) SUCCEEDS(aclrtDestroyEvent) SUCCEEDS(aclrtResetEvent)
SUCCEEDS(aclrtStreamWaitEvent) SUCCEEDS(aclrtSynchronizeEvent) SUCCEEDS(aclrtSynchronizeStream)
SUCCEEDS(aclrtSynchronizeStreamWithTimeout) SUCCEEDS(aclrtSynchronizeDevice) SUCCEEDS(aclrtSynchronizeDeviceWithTimeout)

// The profiler records nothing.
SUCCEEDS(msptiSubscribe) SUCCEEDS(msptiUnsubscribe) SUCCEEDS(msptiActivityEnable) SUCCEEDS(msptiActivityDisable)
SUCCEEDS(msptiActivityIsEnabled) SUCCEEDS(msptiActivityRegisterCallbacks) SUCCEEDS(msptiActivityFlushAll)
SUCCEEDS(msptiActivityPushExternalCorrelationId) SUCCEEDS(msptiActivityPopExternalCorrelationId)

// The loader demands these. They launch Ascend's own kernels, map memory, and profile.
#define FAILS(name) int name(void) { return kNotMocked; }
FAILS(MsprofGetHashId) FAILS(MsprofReportAdditionalInfo) FAILS(MsprofReportApi) FAILS(MsprofReportCompactInfo)
FAILS(MsprofSysCycleTime) FAILS(aclCreateDataBuffer) FAILS(aclCreateTensorDesc) FAILS(aclDestroyDataBuffer)
FAILS(aclDestroyTensorDesc) FAILS(aclGetTensorDescDimV2) FAILS(aclGetTensorDescFormat) FAILS(aclGetTensorDescNumDims)
FAILS(aclGetTensorDescType) FAILS(aclSetTensorDescName) FAILS(aclSetTensorFormat) FAILS(aclSetTensorPlaceMent)
FAILS(aclSetTensorShape) FAILS(aclmdlSetDump) FAILS(aclopCompileAndExecute) FAILS(aclopCreateAttr)
FAILS(aclopDestroyAttr) FAILS(aclopSetAttrBool) FAILS(aclopSetAttrDataType) FAILS(aclopSetAttrFloat)
FAILS(aclopSetAttrInt) FAILS(aclopSetAttrListBool) FAILS(aclopSetAttrListFloat) FAILS(aclopSetAttrListInt)
FAILS(aclopSetAttrListListInt) FAILS(aclopSetAttrString) FAILS(aclrtBinaryGetFunction) FAILS(aclrtBinaryLoadFromData)
FAILS(aclrtDeviceGetBareTgid) FAILS(aclrtFreePhysical) FAILS(aclrtGetFunctionAddr) FAILS(aclrtMallocPhysical)
FAILS(aclrtMapMem) FAILS(aclrtMemExportToShareableHandle) FAILS(aclrtMemImportFromShareableHandle)
FAILS(aclrtMemSetPidToShareableHandle) FAILS(aclrtProcessReport) FAILS(aclrtReleaseMemAddress)
FAILS(aclrtReserveMemAddress) FAILS(aclrtUnmapMem) FAILS(rtDevBinaryRegister) FAILS(rtFunctionRegister)
FAILS(rtGetC2cCtrlAddr) FAILS(rtKernelLaunch)
