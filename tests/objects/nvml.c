/* The fake driver's GPUs as NVML sees them when CUDA_VISIBLE_DEVICES hides and reorders some. */
#define NVML_STATIC_IMPORT /* or on Windows each would be declared as another DLL's */
#include <nvml.h>
#include <stdio.h>
#include <string.h>

#define REST "112233-4455-6677-8899-aabbccddeeff"

static int starts;
static const struct nvmlDevice_st { const char *uuid, *name; } known[] = {
    {"GPU-ff" REST, "hidden"}, {"GPU-02" REST, "Fake Turing"}, {"GPU-01" REST, "all of it"},
    {"GPU-00" REST, "Fake Hopper"}, {"MIG-a1" REST, "Fake Ampere"},
};

nvmlReturn_t nvmlInit_v2(void) { return starts++, NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown(void) { return starts-- ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED; }

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    if (!starts) return NVML_ERROR_UNINITIALIZED;
    for (size_t at = 0; at < sizeof known / sizeof *known; at++)
        if (!strcmp(known[at].uuid, uuid)) return *device = (nvmlDevice_t)&known[at], NVML_SUCCESS;
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned room) {
    if (!starts) return NVML_ERROR_UNINITIALIZED;
    snprintf(name, room, "%s", device->name);
    return NVML_SUCCESS;
}
