"""What CUPTI does without a GPU, and its callbacks on a stand-in.

From 13.2 it answers nothing without a real driver, and it would take another test's fake one for
that. So each scenario has a process of its own.
"""

import gc
import os
import platform
import weakref

import numpy as np
import pytest

from cuweld._generator.releases.cache import cache_folder
from tests.conftest import why_no_gpu
from tests.loading.libraries import library_in
from tests.support import IS_WINDOWS, NEWEST, ROOT, compile_library, family_include_dirs, run_python

CHIP = "GH100"


def run(test, release, backend, library, env=None):
    code = f"""
    from cuweld import cupti{release.split(".")[0]} as cupti
    from tests.libraries.test_cupti import {test.__name__} as test
    test.scenario(cupti)
    """
    assert not run_python(code, backend, env=env, path=[ROOT], cupti=library).stderr


@pytest.fixture(scope="module")
def with_driver(pytestconfig, release):
    """The environment in which CUPTI finds a real driver."""
    if IS_WINDOWS and release == NEWEST and why_no_gpu():
        pytest.skip("this CUPTI needs a real driver, and Windows' cannot be had without a GPU")
    if IS_WINDOWS or os.path.exists("/proc/driver/nvidia"):
        return {}
    folder = cache_folder() / "drivers" / platform.machine() / "old"
    if not (folder / "libcuda.so.1").exists():
        refuse = pytest.fail if pytestconfig.getoption("--require-drivers") else pytest.skip
        refuse("run tools/fetch-drivers first")
    return {"LD_LIBRARY_PATH": folder}


def on_the_real_library(scenario):
    def test(backend, release, family_site, with_driver):
        library = library_in(family_site(release), "cupti")
        run(scenario, release, backend, library, with_driver)

    test.scenario = scenario
    return test


@on_the_real_library
def test_the_version_is_the_headers(cupti):
    assert cupti.cuptiGetVersion() == cupti.CUPTI_API_VERSION


@on_the_real_library
def test_a_failure_is_named_and_described(cupti):
    invalid = cupti.CUPTI_ERROR_INVALID_PARAMETER
    assert cupti.cuptiGetResultString(invalid) == invalid.name
    with pytest.raises(cupti.CuptiError) as raised:
        cupti.cuptiGetCallbackName(cupti.CUPTI_CB_DOMAIN_DRIVER_API, 100_000)
    assert raised.value.code == invalid
    assert "privileges" in cupti.cuptiGetErrorMessage(cupti.CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)


@on_the_real_library
def test_callbacks_have_the_names_of_their_ids(cupti):
    driver, runtime = cupti.CUPTI_CB_DOMAIN_DRIVER_API, cupti.CUPTI_CB_DOMAIN_RUNTIME_API
    launch = cupti.CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel
    assert cupti.cuptiGetCallbackName(driver, launch) == "cuLaunchKernel"
    allocate = cupti.CUPTI_RUNTIME_TRACE_CBID_cudaMalloc_v3020
    assert cupti.cuptiGetCallbackName(runtime, allocate) == "cudaMalloc_v3020"


@on_the_real_library
def test_every_parameter_struct_starts_with_its_macros_size(cupti):
    names = [name for name in dir(cupti) if name.startswith("CUpti_") and name.endswith("Params")]
    shorter = 0
    for name in names:
        struct = getattr(cupti, name)()
        size = int.from_bytes(bytes(struct)[:8], "little")
        assert size == (getattr(cupti, f"{name}_STRUCT_SIZE", 0) or getattr(cupti, f"{name}Size"))
        shorter += size < len(bytes(struct))
    assert len(names) > 70 and shorter > 5


def first_record(cupti, kind):
    """A record of zeros and its length, which is the least in which the library finds it."""
    buffer = bytes([kind]).ljust(1024, b"\0")
    for length in range(8, len(buffer), 8):
        if records := cupti.cuptiActivityGetNextRecord(buffer, length):
            return records[0], length
    raise AssertionError(f"no record of {kind.name}")


@on_the_real_library
def test_each_kinds_class_is_as_long_as_the_librarys_record(cupti):
    lengths = {}
    for kind in cupti.CUpti_ActivityKind:
        if kind.name.endswith(("INVALID", "COUNT", "FORCE_INT")):
            continue
        try:
            record, lengths[kind] = first_record(cupti, kind)
        except cupti.CuptiError as error:  # as for the kinds that 13 has dropped
            assert error.code == cupti.CUPTI_ERROR_INVALID_KIND
        else:
            assert (record.kind, len(bytes(record))) == (kind, lengths[kind])
    assert len(lengths) >= 35


@on_the_real_library
def test_records_are_copies_of_their_own_classes(cupti):
    def record(kind, **fields):
        return type(first_record(cupti, kind)[0])(kind=kind, **fields)

    written = [
        record(cupti.CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, name="scale", gridX=7, end=2**40),
        record(cupti.CUPTI_ACTIVITY_KIND_MEMCPY, bytes=4096),
        record(cupti.CUPTI_ACTIVITY_KIND_MARKER, name="step", id=3),
    ]
    buffer = bytearray(b"".join(map(bytes, written)))
    with pytest.raises(ValueError, match="'buffer'"):
        cupti.cuptiActivityGetNextRecord(buffer, len(buffer) + 8)
    assert cupti.cuptiActivityGetNextRecord(buffer, 0) == []

    kernel, copy, marker = cupti.cuptiActivityGetNextRecord(buffer)
    buffer[:] = bytes(len(buffer))
    del written
    assert (kernel.name, kernel.gridX, kernel.end, copy.bytes) == ("scale", 7, 2**40, 4096)
    assert (marker.name, marker.domain, marker.id) == ("step", None, 3)


def on_host(cupti, name, **fields):
    parameters = getattr(cupti, f"CUpti_Profiler_Host_{name}_Params")(**fields)
    getattr(cupti, f"cuptiProfilerHost{name}")(parameters)
    return parameters


@on_the_real_library
def test_a_chips_metrics_are_listed_and_described(cupti):
    assert CHIP in on_host(cupti, "GetSupportedChips").ppChipNames
    host = {"pHostObject": on_host(cupti, "Initialize", pChipName=CHIP).pHostObject}
    counters = {"metricType": cupti.CUPTI_METRIC_TYPE_COUNTER, **host}
    metric = {"pMetricName": "dram__bytes_read.sum"}
    names = on_host(cupti, "GetBaseMetrics", **counters).ppMetricNames
    parts = on_host(cupti, "GetSubMetrics", **metric, **counters).ppSubMetrics
    properties = on_host(cupti, "GetMetricProperties", **metric, **host)
    on_host(cupti, "Deinitialize", **host)

    assert "dram__bytes_read" in names and len(names) > 1000
    assert ".sum" in parts
    assert properties.pHwUnit == "dram" and "bytes" in properties.pDescription


@on_the_real_library
def test_more_metrics_need_more_passes(cupti):
    def passes(*metrics):
        host = {"pHostObject": on_host(cupti, "Initialize", pChipName=CHIP).pHostObject}
        on_host(cupti, "ConfigAddMetrics", ppMetricNames=metrics, **host)
        size = on_host(cupti, "GetConfigImageSize", **host).configImageSize
        image = {"pConfigImage": bytearray(size), "configImageSize": size}
        with pytest.raises(ValueError, match="pConfigImage"):
            on_host(cupti, "GetConfigImage", **{**image, "configImageSize": size + 1}, **host)
        on_host(cupti, "GetConfigImage", **image, **host)
        on_host(cupti, "Deinitialize", **host)
        return on_host(cupti, "GetNumOfPasses", **image).numOfPasses

    throughputs = [
        f"{unit}__throughput.avg.pct_of_peak_sustained_elapsed" for unit in ("sm", "lts")
    ]
    assert 1 == passes("sm__ctas_launched.sum") < passes(*throughputs)


@on_the_real_library
def test_there_must_be_room_for_each_metrics_value(cupti):
    with pytest.raises(ValueError, match="pMetricValues"):
        on_host(cupti, "EvaluateToGpuValues", ppMetricNames=["a", "b"], pMetricValues=np.zeros(1))


@on_the_real_library
def test_legacy_metrics_are_listed_by_12_and_refused_by_13(cupti):
    if cupti.CUPTI_API_VERSION >= 130000:
        with pytest.raises(cupti.CuptiError, match="LEGACY_PROFILER_NOT_SUPPORTED"):
            cupti.cuptiGetNumMetrics()
        return
    count = cupti.cuptiGetNumMetrics()
    used, metrics = cupti.cuptiEnumMetrics(4 * count)
    assert used == 4 * len(set(metrics)) == 4 * count
    names = [cupti.cuptiMetricGetAttribute(m, cupti.CUPTI_METRIC_ATTR_NAME) for m in metrics]
    assert "achieved_occupancy" in names


# A CUPTI 13.0, which is older than the module's headers. Each flush gives one kernel's record.
STAND_IN = r"""
#ifdef __MINGW32__ /* the header takes any compiler for Windows to be Microsoft's */
#define __pragma(x) _Pragma(#x)
#define align(x) aligned(x)
#endif
#include <cupti_activity.h>
#include <cupti_version.h>

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_CallbackFunc subscribed;
static void *user_data;

CUptiResult cuptiGetVersion(uint32_t *version) { *version = 130001; return CUPTI_SUCCESS; }

CUptiResult cuptiActivityRegisterCallbacks(
    CUpti_BuffersCallbackRequestFunc requested, CUpti_BuffersCallbackCompleteFunc completed) {
    request = requested, complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    uint8_t *buffer;
    size_t size, most;
    request(&buffer, &size, &most);
    CUpti_ActivityKernel10 kernel = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "scale", .start = most, .end = flag};
    if (!buffer || size < sizeof kernel) return CUPTI_ERROR_OUT_OF_MEMORY;
    memcpy(buffer, &kernel, sizeof kernel);
    complete(NULL, 0, buffer, size, sizeof kernel);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid, CUpti_Activity **record) {
    if (*record || !valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)buffer;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *made, CUpti_CallbackFunc callback, void *data) {
    subscribed = callback, user_data = data, *made = (CUpti_SubscriberHandle)64;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) { return !subscriber; }

CUptiResult cuptiEnableAllDomains(uint32_t enable, CUpti_SubscriberHandle subscriber) {
    CUpti_CallbackData call = {
        .functionName = "cuInit", .symbolName = (char *)8, .correlationId = 5};
    CUpti_SynchronizeData wait = {.stream = (CUstream)32};
    CUpti_StateData state = {.notification = {CUPTI_ERROR_UNKNOWN, "trouble"}};
    subscribed(user_data, CUPTI_CB_DOMAIN_DRIVER_API, enable, &call);
    subscribed(user_data, CUPTI_CB_DOMAIN_SYNCHRONIZE, enable, &wait);
    subscribed(user_data, CUPTI_CB_DOMAIN_STATE, enable, &state);
    return !subscriber;
}
"""


def on_the_stand_in(scenario):
    @pytest.mark.family("cupti")
    def test(backend):
        flags = [f"-isystem{folder}" for folder in family_include_dirs("cupti", NEWEST)]
        run(scenario, NEWEST, backend, compile_library(STAND_IN, flags=flags))

    test.scenario = scenario
    return test


@on_the_stand_in
def test_a_lent_buffer_comes_back_with_the_older_librarys_records(cupti):
    lent, seen = bytearray(4096), []

    def completed(context, stream_id, buffer, size, valid):
        seen.extend([buffer is lent, size, *cupti.cuptiActivityGetNextRecord(buffer, valid)])

    cupti.cuptiActivityRegisterCallbacks(lambda: (lent, 10), completed)
    del completed
    gc.collect()
    cupti.cuptiActivityFlushAll(25)

    is_ours, size, kernel = seen
    assert is_ours and size == 4096
    assert type(kernel) is cupti.CUpti_ActivityKernel10
    assert (kernel.name, kernel.start, kernel.end) == ("scale", 10, 25)
    lent.clear()  # which fails while it is lent


@on_the_stand_in
def test_a_subscriber_gets_each_domains_struct_until_it_leaves(cupti):
    def note(seen, domain, cbid, data):
        seen.append(data)

    seen, alive = [], weakref.ref(note)
    subscriber = cupti.cuptiSubscribe(note, seen)
    del note
    cupti.cuptiEnableAllDomains(1, subscriber)
    cupti.cuptiUnsubscribe(subscriber)
    gc.collect()

    call, wait, state = seen
    assert (call.functionName, call.symbolName, call.correlationId) == ("cuInit", 8, 5)
    assert (int(wait.stream), state.notification.message) == (32, "trouble")
    assert alive() is None
