/* Devices, contexts and peer access. */
#include <stdio.h>

#include "fake.h"

const Gpu gpus[MOST_DEVICES] = {
    {"Fake Hopper", 9, 0, (size_t)80 << 30, 1},
    {"Fake Ampere", 8, 0, (size_t)40 << 30, 1},
    {"Fake Turing", 7, 5, (size_t)1 << 20, 2},
    {"Fake Blackwell", 12, 0, (size_t)16 << 30, 3},
};

static Object *primaries[MOST_DEVICES];
static _Thread_local Object *stack[64];
static _Thread_local int depth;

#define REQUIRE_DEVICE(device) REQUIRE(device >= 0 && device < state.device_count, INVALID_DEVICE)

Object *current_context(void) { return depth ? stack[depth - 1] : NULL; }

CUresult cuDeviceGetCount(int *count) {
    SPOIL(count);
    ENTER(INITIALISED);
    *count = state.device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    SPOIL(device);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    memset(name, 0xA5, length);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    snprintf(name, length, "%s", gpus[device].name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *nbytes, CUdevice device) {
    SPOIL(nbytes);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    *nbytes = gpus[device].memory;
    return CUDA_SUCCESS;
}

static int attribute_of(CUdevice_attribute attribute, CUdevice device) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return gpus[device].major;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return gpus[device].minor;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 100 + device;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return 228 << 10;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: return device != 0;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return device != 1 ? 3 : 0;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS: return device != 2;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return gpus[device].major >= 9;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED: return !state.is_limited;
    default: return 0;
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    SPOIL(value);
    ENTER(INITIALISED | NEVER_WAITS);
    REQUIRE_DEVICE(device);
    *value = attribute_of(attribute, device);
    return CUDA_SUCCESS;
}

static Object *create_context(CUdevice device, unsigned flags) {
    Object *context = create(CONTEXT, NULL);
    context->device = device;
    context->flags = flags;
    context->default_stream = create(DEFAULT_STREAM, context);
    return context;
}

static CUresult destroy_context(void *handle) {
    TRY(destroy(handle, CONTEXT));
    for (Object *object = state.live, *next; object; object = next) {
        next = object->next;
        if (object->context != handle) continue;
        if (object->kind < FUNCTION && !state.sticky) state.orphans++;
        destroy(object, object->kind);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    SPOIL(context);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    if (!find(primaries[device], CONTEXT)) primaries[device] = create_context(device, 0);
    primaries[device]->retains++;
    *context = (CUcontext)primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    if (find(primaries[device], CONTEXT) && --primaries[device]->retains) return CUDA_SUCCESS;
    return destroy_context(primaries[device]);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    SPOIL(context);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK), INVALID_VALUE);
    *context = (CUcontext)(stack[depth++] = create_context(device, flags));
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    ENTER(INITIALISED);
    if (current_context() == (Object *)context) depth--;
    return destroy_context(context);
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    SPOIL(context);
    ENTER(INITIALISED | NEVER_WAITS);
    *context = (CUcontext)current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER(INITIALISED);
    REQUIRE(!context || find(context, CONTEXT), INVALID_CONTEXT);
    if (depth) depth--;
    if (context) stack[depth++] = (Object *)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    ENTER(INITIALISED);
    REQUIRE(find(context, CONTEXT) && depth < 63, INVALID_CONTEXT);
    stack[depth++] = (Object *)context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    SPOIL(context);
    ENTER(INITIALISED);
    REQUIRE(depth, INVALID_CONTEXT);
    *context = (CUcontext)stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    SPOIL(device);
    ENTER(IN_CONTEXT | NEVER_WAITS);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags) {
    SPOIL(flags);
    ENTER(IN_CONTEXT);
    *flags = current_context()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
    ENTER(IN_CONTEXT);
    current_context()->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config) {
    SPOIL(config);
    ENTER(IN_CONTEXT);
    *config = current_context()->cache_config;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER(IN_CONTEXT);
    TRY(check_captures(true));
    wait_while_stalled();
    run_context(current_context());
    return state.sticky;
}

static bool are_peers(int device, int peer) {
    return device != peer && gpus[device].peer_group == gpus[peer].peer_group;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
    SPOIL(can);
    ENTER(INITIALISED);
    REQUIRE_DEVICE(device);
    REQUIRE_DEVICE(peer);
    *can = are_peers(device, peer);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
    ENTER(IN_CONTEXT);
    Object *context = current_context(), *peer = find(handle, CONTEXT);
    REQUIRE(!flags, INVALID_VALUE);
    REQUIRE(peer, INVALID_CONTEXT);
    REQUIRE(are_peers(context->device, peer->device), PEER_ACCESS_UNSUPPORTED);
    REQUIRE(context->peers[peer->device] != peer, PEER_ACCESS_ALREADY_ENABLED);
    context->peers[peer->device] = peer;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext handle) {
    ENTER(IN_CONTEXT);
    Object *context = current_context(), *peer = find(handle, CONTEXT);
    REQUIRE(peer, INVALID_CONTEXT);
    REQUIRE(context->peers[peer->device] == peer, PEER_ACCESS_NOT_ENABLED);
    context->peers[peer->device] = NULL;
    return CUDA_SUCCESS;
}

int fake_context_depth(void) { return depth; }
void fake_clear_context_stack(void) { depth = 0; }
