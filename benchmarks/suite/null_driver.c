/* A driver and a runtime whose functions do nothing, so that only a binding's own cost is left. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { INVALID_VALUE = 1, NOT_FOUND = 500 };
enum { NODES = 10 };

/* Like real handles and addresses, this is too large for a one-digit Python int. */
static const uint64_t HANDLE = 0x7f0000001000;

#define NOTHING(name) int name(void) { return 0; }
#define GIVES(name, type, value) int name(type *out) { *out = (value); return 0; }
#define MAKES(name) GIVES(name, uint64_t, HANDLE)

GIVES(cuDriverGetVersion, int, 13050)
GIVES(cudaRuntimeGetVersion, int, 13050)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuCtxGetDevice, int, 0)
GIVES(cuCtxGetFlags, int, 0)
GIVES(cudaGetDevice, int, 0)
GIVES(cuDeviceGetAttribute, int, 132)
GIVES(cuPointerGetAttribute, int, 2)
GIVES(cuDeviceTotalMem_v2, uint64_t, 1ull << 36)

MAKES(cuCtxGetCurrent)
MAKES(cuDeviceGetDefaultMemPool)
MAKES(cuDevicePrimaryCtxRetain)
MAKES(cuEventCreate)
MAKES(cuGraphAddEmptyNode)
MAKES(cuGraphCreate)
MAKES(cuGraphInstantiateWithFlags)
MAKES(cuMemAlloc_v2)
MAKES(cuMemAllocAsync)
MAKES(cuModuleLoadData)
MAKES(cuModuleLoadDataEx)
MAKES(cuStreamCreate)
MAKES(cuMemAllocFromPoolAsync)
MAKES(cuMemPoolCreate)

NOTHING(cuCtxPopCurrent_v2)
NOTHING(cuCtxPushCurrent_v2)
NOTHING(cuCtxRecordEvent)
NOTHING(cuCtxSetCurrent)
NOTHING(cuCtxSynchronize)
NOTHING(cuDeviceGetUuid_v2)
NOTHING(cuDevicePrimaryCtxRelease_v2)
NOTHING(cuEventDestroy_v2)
NOTHING(cuEventQuery)
NOTHING(cuEventRecord)
NOTHING(cuEventSynchronize)
NOTHING(cuGraphLaunch)
NOTHING(cuInit)
NOTHING(cuLaunchKernel)
NOTHING(cuLaunchKernelEx)
NOTHING(cuMemcpyHtoDAsync_v2)
NOTHING(cuMemFree_v2)
NOTHING(cuMemFreeAsync)
NOTHING(cuMemPoolDestroy)
NOTHING(cuMemPoolSetAttribute)
NOTHING(cuModuleUnload)
NOTHING(cuPointerGetAttributes)
NOTHING(cuStreamBeginCapture_v2)
NOTHING(cuStreamDestroy_v2)
NOTHING(cuStreamGetCaptureInfo_v2)
NOTHING(cuStreamGetId)
NOTHING(cuStreamQuery)
NOTHING(cuStreamSynchronize)
NOTHING(cuStreamWaitEvent)
NOTHING(cuTensorMapEncodeTiled)
NOTHING(cuThreadExchangeStreamCaptureMode)
NOTHING(cudaMemcpyAsync)
NOTHING(cudaSetDevice)

int cuDeviceGetName(char *name, int room)
{
    static const char ours[] = "NVIDIA H100 80GB HBM3";
    if (room < (int)sizeof ours) return INVALID_VALUE;
    memcpy(name, ours, sizeof ours);
    return 0;
}

/* Every graph has ten nodes. No handle comes twice, so that a cache of them cannot help. */
int cuGraphGetNodes(void *graph, uint64_t *nodes, size_t *count)
{
    static uint64_t given;
    (void)graph;
    if (!nodes || *count > NODES) *count = NODES;
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = HANDLE + 64 * ++given;
    return 0;
}

/* The objects keep their work by stream, so theirs must differ. */
int cuStreamCreateWithPriority(uint64_t *stream)
{
    static _Atomic uint64_t made;
    *stream = HANDLE + 64 * ++made;
    return 0;
}

int cuStreamIsCapturing(void *stream, int *status)
{
    (void)stream;
    return *status = 0;
}

int cuStreamEndCapture(void *stream, uint64_t *graph)
{
    (void)stream;
    *graph = HANDLE;
    return 0;
}

/* The benchmark's kernels are named for their number of parameters, which the handle keeps. */
int cuModuleGetFunction(uint64_t *function, void *module, const char *name)
{
    (void)module;
    unsigned count = 0;
    sscanf(name, "takes%u", &count);
    *function = HANDLE + count;
    return 0;
}

/* Their parameters repeat (float, pointer, pointer, int). */
int cuFuncGetParamInfo(uint64_t function, size_t index, size_t *offset, size_t *size)
{
    static const size_t offsets[] = {0, 8, 16, 24}, sizes[] = {4, 8, 8, 4};
    if (index >= function - HANDLE) return INVALID_VALUE;
    *offset = index / 4 * 32 + offsets[index % 4];
    *size = sizes[index % 4];
    return 0;
}

/* How cuda.bindings finds functions. */
int cuGetProcAddress_v2(const char *name, void **function)
{
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    char newer[256];
    snprintf(newer, sizeof newer, "%s_v2", name);
    *function = dlsym(self, newer);
    if (!*function) *function = dlsym(self, name);
    return *function ? 0 : NOT_FOUND;
}
