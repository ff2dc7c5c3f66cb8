/* A stand-in for the driver, with just enough behaviour to show each role at work. */
#include <cuda.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* The tests set `status`, and read the rest. */
int status;
int calls;
uint64_t seen[8];
unsigned char bytes[256];

#define SEE(...)                                   \
    do {                                           \
        uint64_t values[] = {__VA_ARGS__};         \
        memcpy(seen, values, sizeof values);       \
        calls++;                                   \
        if (status) return (CUresult)status;       \
    } while (0)
#define AT(pointer) ((uintptr_t)(pointer))

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = error == CUDA_ERROR_OUT_OF_MEMORY ? "no room" : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version) { *version = CUDA_VERSION; return CUDA_SUCCESS; }
CUresult cuInit(unsigned flags) { SEE(flags); return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { SEE(AT(context)); return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext *context) { *context = (CUcontext)seen[0]; return CUDA_SUCCESS; }
CUresult cuCtxGetCacheConfig(CUfunc_cache *config) { *config = 77; return CUDA_SUCCESS; }
CUresult cuCtxDetach(CUcontext context) { SEE(AT(context)); return CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) { SEE(attribute); return CUDA_SUCCESS; }
CUresult cuStreamQuery(CUstream stream) { SEE(AT(stream)); return CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream stream) { SEE(AT(event), AT(stream)); return CUDA_SUCCESS; }
CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) { SEE(size); *pointer = 0x7000; return CUDA_SUCCESS; }
CUresult cuMemHostRegister(void *p, size_t size, unsigned flags) { SEE(AT(p), size); return CUDA_SUCCESS; }
CUresult cuMemHostUnregister(void *p) { SEE(AT(p)); return CUDA_SUCCESS; }
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) { SEE(to, from, size); return CUDA_SUCCESS; }
CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy) { SEE(AT(copy->srcHost)); return CUDA_SUCCESS; }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D *copy) { SEE(AT(copy->dstHost)); return CUDA_SUCCESS; }
CUresult cuFabricCpyBatchAsync(size_t count, CUDA_FABRIC_COPY_BATCH_OP *copies, unsigned long long flags, CUstream stream) { SEE(count); return CUDA_SUCCESS; }
CUresult cuMemDiscardBatchAsync(CUdeviceptr *dptrs, size_t *sizes, size_t count, unsigned long long flags, CUstream stream) { SEE(count, dptrs[0], dptrs[count - 1]); return CUDA_SUCCESS; }
CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *operations, unsigned flags) { SEE(count); return CUDA_SUCCESS; }
CUresult cuSurfObjectCreate(CUsurfObject *surface, const CUDA_RESOURCE_DESC *resource) { SEE(resource->resType); return CUDA_SUCCESS; }
CUresult cuModuleUnload(CUmodule module) { SEE(AT(module)); return CUDA_SUCCESS; }
CUresult cuLinkDestroy(CUlinkState state) { SEE(AT(state)); return CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    strncpy(name, "Stand-in \xc3\xa9", (size_t)length);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    SEE(to, AT(from), size, 0);
    memcpy(bytes, from, size);
    return CUDA_SUCCESS;
}

__typeof__(cuMemcpyHtoD) cuMemcpyHtoD_v2_ptds;
CUresult cuMemcpyHtoD_v2_ptds(CUdeviceptr to, const void *from, size_t size)
{
    SEE(to, AT(from), size, 1);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    SEE(AT(to), from, size);
    memcpy(to, bytes, size);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) { SEE(to, value, count); return CUDA_SUCCESS; }

CUresult cuMemAdvise(CUdeviceptr pointer, size_t size, CUmem_advise advice, CUmemLocation location)
{
    SEE(pointer, size, advice, location.type, (uint64_t)location.id);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    SEE(0);
    strcpy((char *)bytes, path);
    *module = (CUmodule)0x30;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) { return cuModuleLoad(module, image); }

static CUresult apply_options(unsigned count, CUjit_option *keys, void **values)
{
    for (unsigned i = 0; i < count; i++) {
        float milliseconds = 1.5f;
        if (keys[i] == CU_JIT_ERROR_LOG_BUFFER) strcpy(values[i], "line 1");
        if (keys[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) seen[0] = AT(values[i]);
        if (keys[i] == CU_JIT_OPTIMIZATION_LEVEL) seen[1] = AT(values[i]);
        if (keys[i] == CU_JIT_WALL_TIME) memcpy(&values[i], &milliseconds, sizeof milliseconds);
    }
    return (CUresult)status;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *keys, void **values)
{
    return apply_options(count, keys, values);
}

static void **link_values;

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *size)
{
    float milliseconds = 2.5f;
    memcpy(link_values, &milliseconds, sizeof milliseconds);
    return (CUresult)status;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *keys, void **values, CUlinkState *state)
{
    link_values = values;
    *state = (CUlinkState)0x40;
    return apply_options(count, keys, values);
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer)
{
    CUDA_POINTER_ATTRIBUTE_P2P_TOKENS tokens = {1ULL << 40, 9};
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *(int *)data = -2;
    if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT) *(CUcontext *)data = (CUcontext)0x50;
    if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID) *(unsigned long long *)data = 1ULL << 63;
    if (attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS) memcpy(data, &tokens, sizeof tokens);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared, CUmemAllocationHandleType type)
{
    SEE(type == CU_MEM_HANDLE_TYPE_FABRIC ? ((CUmemFabricHandle *)shared)->data[0] : AT(shared));
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, const CUgraphEdgeData *data, size_t count)
{
    SEE(count, count ? AT(from[count - 1]) : AT(from), count ? AT(to[count - 1]) : AT(to), AT(data));
    return CUDA_SUCCESS;
}

/* The graph's handle is its number of nodes. */
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    if (!nodes || *count > AT(graph)) *count = AT(graph);
    for (size_t i = 0; nodes && i < *count; i++) nodes[i] = (CUgraphNode)(i + 1);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    info->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *dims, const cuuint64_t *strides, const cuuint32_t *box, const cuuint32_t *steps,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    SEE(AT(map), rank, dims[rank - 1], strides != NULL);
    return CUDA_SUCCESS;
}

/* An array's handle is its format, with its channels in the next byte. */
CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array)
{
    *descriptor = (CUDA_ARRAY3D_DESCRIPTOR){16, 16, 0, AT(array) & 0xff, AT(array) >> 8, 0};
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream stream) { SEE(count); return CUDA_SUCCESS; }
CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags, CUstream stream) { SEE(0); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *size, CUdevice device) { SEE(device); return CUDA_SUCCESS; }
CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr to, cuuint64_t value, unsigned flags) { SEE(AT(stream), to, value); return CUDA_SUCCESS; }

CUresult cuDevSmResourceSplitByCount(CUdevResource *result, unsigned *groups, const CUdevResource *input, CUdevResource *remainder, unsigned flags, unsigned least)
{
    SEE(AT(result), AT(remainder));
    *groups = input->sm.smCount / least;
    return CUDA_SUCCESS;
}

CUresult cuDevSmResourceSplit(CUdevResource *result, unsigned groups, const CUdevResource *input, CUdevResource *remainder, unsigned flags, CU_DEV_SM_RESOURCE_GROUP_PARAMS *parameters)
{
    SEE(AT(result), groups);
    for (unsigned i = 0; i < groups; i++) parameters[i].smCount = input->sm.smCount / groups;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters) { SEE(parameters->type); return CUDA_SUCCESS; }

/* The node's `extra` is the library's own, and the next call overwrites it. */
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    static char buffer[3];
    static size_t size = sizeof buffer;
    static void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, buffer, CU_LAUNCH_PARAM_END};
    memset(buffer, (int)AT(node), size);
    kernel->extra = extra;
    return CUDA_SUCCESS;
}

void host_function(void *data) { seen[7] = AT(data); }
size_t twice(int block) { return 2 * (size_t)block; }

/* Every kernel takes (char, double, short, dim) unless `parameter_count` is lowered. */
size_t parameter_count;
static const size_t sizes[] = {1, 8, 2, sizeof(CUmemLocation)};

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    if (index >= parameter_count) return CUDA_ERROR_INVALID_VALUE;
    *size = sizes[index];
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
    unsigned shared, CUstream stream, void **parameters, void **extra)
{
    SEE(AT(f), gx, bx);
    unsigned char *end = bytes;
    for (size_t i = 0; parameters && i < parameter_count; end += sizes[i++]) memcpy(end, parameters[i], sizes[i]);
    if (extra && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END)
        memcpy(bytes, extra[1], *(size_t *)extra[3]);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **parameters, void **extra)
{
    SEE(config->numAttrs, config->numAttrs ? config->attrs[config->numAttrs - 1].value.clusterDim.y : 0);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    SEE(AT(kernel->func));
    return CUDA_SUCCESS;
}

/* Stream 0xCA is capturing. The tests call `fire` and `end_graph`. */
static CUhostFn queued, destructor;
static void *queued_data, *destructor_data;
void fire(void) { queued(queued_data); }
void end_graph(void) { destructor(destructor_data); }

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    SEE(AT(stream));
    queued = function;
    queued_data = data;
    return CUDA_SUCCESS;
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count, const CUDA_HOST_NODE_PARAMS *host)
{
    return cuLaunchHostFunc(NULL, host->fn, host->userData);
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *host)
{
    *host = (CUDA_HOST_NODE_PARAMS){queued, queued_data};
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *capture, cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes, size_t *count)
{
    *capture = AT(stream) == 0xCA ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    *graph = (CUgraph)0x60;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy, unsigned count, unsigned flags)
{
    destructor = destroy;
    destructor_data = data;
    *object = (CUuserObject)0x70;
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) { SEE(AT(graph)); return CUDA_SUCCESS; }

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function, CUoccupancyB2DSize shared, size_t fixed, int limit)
{
    *grid = (int)(shared ? shared(32) : fixed);
    *block = limit;
    return CUDA_SUCCESS;
}

/* The descriptors are the library's own, and the next call overwrites them. */
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS *parameters)
{
    static CUmemAccessDesc access[2];
    access[1].location.id = (int)AT(node);
    parameters->accessDescs = access;
    parameters->accessDescCount = 2;
    return CUDA_SUCCESS;
}

/* An NT handle fills a pointer. A KMT handle has 32 bits. */
CUresult cuMemExportToShareableHandle(void *shared, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    memcpy(shared, &handle, type == CU_MEM_HANDLE_TYPE_WIN32 ? 8 : 4);
    return CUDA_SUCCESS;
}

/* A name is four wide characters, with its end. */
CUresult cuImportExternalMemory(CUexternalMemory *memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *described)
{
    const void *name = described->handle.win32.name;
    SEE(described->type, AT(described->handle.win32.handle), described->size);
    if (name) memcpy(bytes, name, 4 * sizeof(wchar_t));
    return CUDA_SUCCESS;
}

CUresult cuImportExternalSemaphore(CUexternalSemaphore *semaphore,
                                   const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *described)
{
    SEE(described->type, AT(described->handle.win32.handle), AT(described->handle.win32.name));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetLuid(char *luid, unsigned *nodes, CUdevice device)
{
    memcpy(luid, "\x2a\xd1\0\0\1\0\0\0", 8);
    *nodes = 1;
    return CUDA_SUCCESS;
}
