/* A driver whose answers follow from its arguments. It has no lock, which would order its callers
   and hide their races from ThreadSanitizer. */
#include <cuda.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#define NUMBER(handle) ((uintptr_t)(handle))

static _Atomic uint64_t total;

static CUresult add(uint64_t amount)
{
    atomic_fetch_add_explicit(&total, amount, memory_order_relaxed);
    return CUDA_SUCCESS;
}

uint64_t take_total(void) { return atomic_exchange(&total, 0); }

CUresult cuDeviceGetAttribute(int *out, CUdevice_attribute attribute, CUdevice device)
{
    *out = 1000 * (int)attribute + device;
    return device < 0 ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device)
{
    snprintf(name, (size_t)room, "device %d", device);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    *context = (CUcontext)(NUMBER(stream) + 1);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = (CUstreamCaptureStatus)(NUMBER(stream) % 3);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t nbytes)
{
    while (nbytes--) to += ((const unsigned char *)from)[nbytes];
    return add(to);
}

/* Every byte must be 1. */
CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
    for (size_t at = 0; at < copy->WidthInBytes; at++)
        if (((const unsigned char *)copy->srcHost)[at] != 1) return CUDA_ERROR_UNKNOWN;
    return add(1);
}

/* A kernel takes as many ints as its lowest four bits say, and adds them up. */
CUresult cuFuncGetParamInfo(CUfunction kernel, size_t index, size_t *offset, size_t *size)
{
    *offset = 4 * index, *size = 4;
    return index < NUMBER(kernel) % 16 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Each attribute's priority must be the number of attributes. */
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction kernel, void **values,
                          void **extra)
{
    (void)extra;
    for (unsigned at = 0; at < config->numAttrs; at++)
        if (config->attrs[at].value.priority != (int)config->numAttrs) return CUDA_ERROR_UNKNOWN;
    for (size_t at = 0; at < NUMBER(kernel) % 16; at++) add((uint64_t)*(int *)values[at]);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    (void)stream;
    function(data);
    return CUDA_SUCCESS;
}

CUresult cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host)
{
    (void)node;
    host->fn(host->userData);
    return CUDA_SUCCESS;
}
