/* Device memory, pinned memory and copies. */
#include "fake.h"

Object *memory_at(uintptr_t address) {
    for (Object *object = state.live; object; object = object->next)
        if (object->start && address - (uintptr_t)object->start < object->nbytes) return object;
    return NULL;
}

size_t free_bytes(int device) {
    size_t left = gpus[device].memory;
    for (Object *object = state.live; object; object = object->next)
        if (object->kind == POOL && object->context->device == device)
            left -= object->reserved;
        else if (object->kind == DEVICE_MEMORY && object->context->device == device)
            left -= object->pool ? 0 : object->nbytes;
    return left;
}

CUresult allocate(Kind kind, size_t nbytes, void **start) {
    REQUIRE(nbytes, INVALID_VALUE);
    char *mapped = map(nbytes);
    REQUIRE(mapped, OUT_OF_MEMORY);
    memset(mapped, 0xCD, nbytes < 4096 ? nbytes : 4096);
    Object *memory = create(kind, current_context());
    *start = memory->start = mapped;
    memory->nbytes = nbytes;
    return CUDA_SUCCESS;
}

/* The real one also runs all work first. Not doing so shows a free that relies on that. Only the
   free of a single byte does, which is how a pool waits. */
static CUresult release(Kind kind, void *start) {
    wait_while_stalled();
    Object *memory = memory_at((uintptr_t)start);
    if (kind == DEVICE_MEMORY && memory && memory->nbytes == 1 && !memory->pending_uses)
        run_context(memory->context);
    TRY(destroy(memory && memory->start == start ? memory : NULL, kind));
    if (kind != REGISTRATION && !memory->pending_uses) unmap(start, memory->nbytes);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(size_t *left, size_t *total) {
    SPOIL(left);
    SPOIL(total);
    ENTER(IN_CONTEXT);
    *left = free_bytes(current_context()->device);
    *total = gpus[current_context()->device].memory;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t nbytes) {
    SPOIL(address);
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE(nbytes <= free_bytes(current_context()->device), OUT_OF_MEMORY);
    void *start;
    TRY(allocate(DEVICE_MEMORY, nbytes, &start));
    *address = (uintptr_t)start;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    return release(DEVICE_MEMORY, (void *)address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t nbytes, unsigned flags) {
    SPOIL(address);
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL, INVALID_VALUE);
    TRY(allocate(DEVICE_MEMORY, nbytes, (void **)address));
    memory_at(*address)->is_managed = true;
    return CUDA_SUCCESS;
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t nbytes, CUdevice to, CUstream stream) {
    (void)nbytes, (void)to, (void)stream;
    ENTER(IN_CONTEXT);
    REQUIRE(memory_at(address) && memory_at(address)->is_managed, INVALID_VALUE);
    return state.is_limited ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t nbytes, CUmem_advise advice, CUdevice where) {
    (void)nbytes, (void)advice;
    ENTER(IN_CONTEXT);
    REQUIRE(memory_at(address) && memory_at(address)->is_managed, INVALID_VALUE);
    return state.is_limited && where != CU_DEVICE_CPU ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *nbytes, CUdeviceptr address) {
    ENTER(IN_CONTEXT);
    REQUIRE(memory_at(address), NOT_FOUND);
    *start = (uintptr_t)memory_at(address)->start;
    *nbytes = memory_at(address)->nbytes;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **start, size_t nbytes, unsigned flags) {
    SPOIL(start);
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE(flags < 8, INVALID_VALUE);
    return allocate(HOST_MEMORY, nbytes, start);
}

CUresult cuMemFreeHost(void *start) {
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    return release(HOST_MEMORY, start);
}

CUresult cuMemHostRegister_v2(void *start, size_t nbytes, unsigned flags) {
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    REQUIRE(start && nbytes, INVALID_VALUE);
    REQUIRE(!memory_at((uintptr_t)start), HOST_MEMORY_ALREADY_REGISTERED);
    Object *memory = create(REGISTRATION, current_context());
    memory->start = start;
    memory->nbytes = nbytes;
    memory->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *start) {
    ENTER(IN_CONTEXT | UNSAFE_IN_CAPTURE);
    return release(REGISTRATION, start);
}

static bool on_device(const Object *memory) {
    return memory && (memory->kind == DEVICE_MEMORY || memory->kind == MODULE);
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
    int *number = value;
    SPOIL(number);
    ENTER(INITIALISED);
    Object *memory = memory_at(address);
    REQUIRE(memory, INVALID_VALUE);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *number = on_device(memory) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: *number = 0; return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *number = memory->context->device; return CUDA_SUCCESS;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    ENTER(INITIALISED);
    Object *memory = memory_at(address);
    for (unsigned at = 0; at < count; at++) {
        int *number = values[at];
        int kind = on_device(memory) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        switch (attributes[at]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *number = memory ? kind : 0; break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: *number = memory && memory->is_managed; break;
        case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
            *number = memory && memory->kind == DEVICE_MEMORY && !memory->pool &&
                      !memory->is_managed && !state.is_limited;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
            *(char **)number = memory ? memory->start : NULL;
            break;
        case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)number = memory ? memory->nbytes : 0; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *number = memory ? memory->context->device : -2;
            break;
        case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
            *(CUdeviceptr *)number = memory ? address : 0;
            break;
        default: return CUDA_ERROR_NOT_SUPPORTED;
        }
    }
    return CUDA_SUCCESS;
}

static CUresult touch(Work *work, uintptr_t address, bool device) {
    Object *memory = memory_at(address);
    REQUIRE(on_device(memory) == device, INVALID_VALUE);
    if (!memory) return CUDA_SUCCESS; /* pageable */
    REQUIRE(address + work->nbytes <= (uintptr_t)memory->start + memory->nbytes, INVALID_VALUE);
    work->uses[work->use_count++] = memory;
    return CUDA_SUCCESS;
}

static CUresult copy(uintptr_t to, bool to_device, uintptr_t from, bool from_device, size_t nbytes,
                     CUstream stream) {
    Work work = {.to = (void *)to, .from = (void *)from, .nbytes = nbytes};
    TRY(touch(&work, to, to_device));
    TRY(touch(&work, from, from_device));
    Object *queue = stream_of(stream);
    bool is_pageable = work.use_count < 2; /* such a copy waits for the stream, inside the call */
    if (is_pageable && queue && queue->done < queue->queued) wait_while_stalled();
    return submit(stream, work);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t nbytes, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(to, true, (uintptr_t)from, false, nbytes, stream);
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t nbytes, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy((uintptr_t)to, false, from, true, nbytes, stream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t nbytes, CUstream stream) {
    ENTER(IN_CONTEXT);
    return copy(to, true, from, true, nbytes, stream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t nbytes, CUstream stream) {
    ENTER(IN_CONTEXT);
    REQUIRE(memory_at(to) && memory_at(to)->context == (Object *)to_context, INVALID_VALUE);
    REQUIRE(memory_at(from) && memory_at(from)->context == (Object *)from_context, INVALID_VALUE);
    return copy(to, true, from, true, nbytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t nbytes, CUstream stream) {
    ENTER(IN_CONTEXT);
    Work work = {.to = (void *)to, .fill = value, .nbytes = nbytes};
    TRY(touch(&work, to, true));
    return submit(stream, work);
}

static CUresult set(CUdeviceptr to, unsigned value, unsigned size, size_t count, CUstream stream) {
    REQUIRE(to % size == 0, INVALID_VALUE);
    Work work = {.to = (void *)to, .fill = value, .fill_size = size, .nbytes = size * count};
    TRY(touch(&work, to, true));
    return submit(stream, work);
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
    ENTER(IN_CONTEXT);
    return set(to, value, 2, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    ENTER(IN_CONTEXT);
    return set(to, value, 4, count, stream);
}
