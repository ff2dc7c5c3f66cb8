/* Stands in for the NVML functions whose sizing is unusual, answering as the header documents. */
#define NVML_STATIC_IMPORT /* or on Windows each would be declared as another DLL's */
#include <nvml.h>
#include <string.h>

#define REQUIRE(condition) if (!(condition)) return NVML_ERROR_INVALID_ARGUMENT
#define VERSION(s, expected) if ((s)->version != (expected)) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH
#define ROOM(count, needed) do { unsigned room = (count); (count) = (needed); \
    if (room < (needed)) return NVML_ERROR_INSUFFICIENT_SIZE; } while (0)

nvmlReturn_t nvmlSystemGetDriverBranch(nvmlSystemDriverBranchInfo_t *info, unsigned length)
{
    VERSION(info, nvmlSystemDriverBranchInfo_v1);
    REQUIRE(length == sizeof info->branch);
    strcpy(info->branch, "r580");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedPerformanceStates(nvmlDevice_t, nvmlPstates_t *states, unsigned size)
{
    REQUIRE(size == NVML_MAX_GPU_PERF_PSTATES * sizeof *states);
    for (unsigned i = 0; i < size / sizeof *states; i++) states[i] = NVML_PSTATE_UNKNOWN;
    states[0] = NVML_PSTATE_0;
    states[1] = NVML_PSTATE_8;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t, nvmlProcessDetailList_t *list)
{
    VERSION(list, nvmlProcessDetailList_v1);
    ROOM(list->numProcArrayEntries, 3);
    for (unsigned i = 0; i < 3; i++) list->procArray[i].pid = 100 * list->mode + i;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSramUniqueUncorrectedEccErrorCounts(
    nvmlDevice_t, nvmlEccSramUniqueUncorrectedErrorCounts_t *counts)
{
    VERSION(counts, nvmlEccSramUniqueUncorrectedErrorCounts_v1);
    for (unsigned i = 0; counts->entries && i < counts->entryCount; i++) counts->entries[i].count = 7 + i;
    counts->entryCount = 2;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemEventSetWait(nvmlSystemEventSetWaitRequest_t *request)
{
    REQUIRE(request->dataSize >= 2);
    request->data[0].gpuId = 5;
    request->data[1].gpuId = 6;
    request->numEvent = 2;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetGetContextData_v1(nvmlEventSet_t, nvmlEventSetGetContextData_v1_t *context)
{
    ROOM(context->dataSize, 3);
    memcpy(context->data, "a\0b", 3);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkTelemetrySamples_v1(nvmlDevice_t, nvmlNvlinkTelemetrySamples_v1_t *batch)
{
    for (unsigned i = 0; i < batch->telemetryCount; i++) {
        nvmlNvlinkTelemetrySample_v1_t *slot = &batch->telemetrySamples[i];
        for (unsigned k = 0; k < slot->sampleCount; k++) slot->samples[k] = 10 * slot->linkId + k;
        if (!slot->sampleCount) slot->sampleCount = 2;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request)
{
    VERSION(request, NVML_GPM_METRICS_GET_VERSION);
    for (unsigned i = 0; i < request->numMetrics; i++) {
        request->metrics[i].value = request->metrics[i].metricId / 2.0;
        request->metrics[i].metricInfo.unit = "%";
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVgpuMetadata(nvmlDevice_t, nvmlVgpuPgpuMetadata_t *data, unsigned *size)
{
    ROOM(*size, sizeof *data + 96);
    data->opaqueDataSize = 100;
    memset((char *)data + __builtin_offsetof(nvmlVgpuPgpuMetadata_t, opaqueData), 'x', 100);
    return NVML_SUCCESS;
}
