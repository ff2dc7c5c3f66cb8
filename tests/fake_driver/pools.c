/* Stream-ordered pools. Memory is there from when its allocation has run until its free has, and
   any use outside that time counts as an early free. */
#include "fake.h"

static size_t used_in(const Object *pool) {
    size_t used = 0;
    for (Object *object = state.live; object; object = object->next)
        if (object->pool == pool) used += object->nbytes;
    return used;
}

static void trim(Object *pool, size_t kept) {
    size_t least = used_in(pool) > kept ? used_in(pool) : kept;
    if (pool->reserved > least) pool->reserved = least;
}

void run_in_pool(const Work *work) {
    if (work->allocates) work->allocates->is_unborn = false;
    Object *memory = work->frees;
    if (!memory || destroy(memory, DEVICE_MEMORY)) return;
    if (!memory->pending_uses) unmap(memory->start, memory->nbytes);
    trim(memory->pool, memory->pool->threshold);
}

static CUresult queue(CUstream handle, Work work) {
    Object *stream = stream_of(handle);
    append_work(stream, work);
    has_reached(stream, stream->queued);
    return CUDA_SUCCESS;
}

/* In a graph these would be memory nodes, which the layer never wants. */
static CUresult check_stream(CUstream handle) {
    Object *stream = stream_of(handle);
    state.forbidden_calls += !stream || stream->capture;
    REQUIRE(stream && !stream->capture, INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *properties) {
    SPOIL(handle);
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE(properties->location.id == current_context()->device, INVALID_VALUE);
    Object *pool = create(POOL, current_context());
    pool->most = properties->maxSize ? properties->maxSize : SIZE_MAX;
    *handle = (CUmemoryPool)pool;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle) {
    ENTER(IN_CONTEXT);
    return destroy(handle, POOL);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER(IN_CONTEXT);
    Object *pool = find(handle, POOL);
    REQUIRE(pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, INVALID_VALUE);
    pool->threshold = *(cuuint64_t *)value;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
    ENTER(IN_CONTEXT);
    Object *pool = find(handle, POOL);
    REQUIRE(pool && attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, INVALID_VALUE);
    *(cuuint64_t *)value = pool->reserved;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t kept) {
    ENTER(IN_CONTEXT);
    REQUIRE(find(handle, POOL), INVALID_VALUE);
    trim((Object *)handle, kept);
    return CUDA_SUCCESS;
}

/* What has been freed on a stream can serve that stream before the free has run. */
static size_t freed_on(const Object *stream, const Object *pool) {
    size_t freed = 0;
    for (Work *work = stream->first; work; work = work->next) {
        if (work->frees && work->frees->pool == pool) freed += work->frees->nbytes;
    }
    return freed;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t nbytes, CUmemoryPool handle,
                                 CUstream stream) {
    SPOIL(address);
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    Object *pool = find(handle, POOL);
    REQUIRE(pool, INVALID_VALUE);
    TRY(check_stream(stream));
    size_t needed = used_in(pool) - freed_on(stream_of(stream), pool) + nbytes;
    REQUIRE(needed <= pool->most, OUT_OF_MEMORY);
    REQUIRE(needed <= pool->reserved + free_bytes(pool->context->device), OUT_OF_MEMORY);
    TRY(allocate(DEVICE_MEMORY, nbytes, (void **)address));
    if (pool->reserved < needed) pool->reserved = needed;
    Object *memory = memory_at(*address);
    memory->pool = pool;
    memory->is_unborn = true;
    return queue(stream, (Work){.allocates = memory});
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    Object *memory = memory_at(address);
    state.double_frees += !memory;
    REQUIRE(memory && memory->pool && (uintptr_t)memory->start == address, INVALID_VALUE);
    TRY(check_stream(stream));
    return queue(stream, (Work){.frees = memory});
}
