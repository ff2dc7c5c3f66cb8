import re
import runpy

import pytest

from tests.objects.helpers import on_threads
from tests.support import ROOT, run_python


def indices(gpus):
    return [gpu.index for gpu in gpus]


def test_devices_are_selected_by_capability_and_memory(cuweld):
    assert indices(cuweld.devices()) == [0, 1, 2]
    assert indices(cuweld.devices(min_compute_capability=(8, 0))) == [0, 1]
    assert indices(cuweld.devices(min_compute_capability=(7, 6), min_memory=41 << 30)) == [0]
    assert indices(cuweld.devices(min_memory=40 << 30)) == [0, 1]
    assert cuweld.devices(min_compute_capability=(10, 0)) == []


def test_listing_and_describing_create_no_context(cuweld, fake):
    gpu = cuweld.devices()[1]
    assert (gpu.name, gpu.compute_capability, gpu.arch) == ("Fake Ampere", (8, 0), "sm_80")
    assert (gpu.total_memory, gpu.allocated_memory) == (40 << 30, 0)
    assert (gpu.multiprocessor_count, gpu.warp_size) == (101, 32)
    assert gpu.shared_memory_per_block == 48 << 10
    assert gpu.max_shared_memory_per_block == 227 << 10
    assert gpu.shared_memory_per_multiprocessor == 228 << 10
    assert fake.live == {}


def test_abilities(cuweld):
    found = [
        (gpu.can_map_host_memory, gpu.can_overlap_copies, gpu.can_run_concurrent_kernels)
        for gpu in cuweld.devices()
    ]
    assert found == [(False, True, True), (True, False, True), (True, True, False)]


def test_require_device_says_what_each_gpu_lacks(cuweld):
    with pytest.raises(cuweld.DeviceNotFound) as raised:
        cuweld.require_device(min_compute_capability=(8, 0), min_memory=90 << 30)
    _, hopper, _, turing = str(raised.value).splitlines()
    assert "Fake Hopper" in hopper and "memory" in hopper and "capability" not in hopper
    assert "compute capability 7.5, below 8.0" in turing


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"devices": 0}, "no GPU is present"),
        ({"version": 11080}, "too old: it supports CUDA 11.8"),
        ({"init_status": 34}, "no NVIDIA driver"),
        ({"init_status": 800}, "not permitted"),
        ({"init_status": 803}, "SYSTEM_DRIVER_MISMATCH"),
    ],
)
def test_a_machine_without_a_usable_gpu(cuweld, fake, machine, reason):
    fake.configure(**machine)
    assert cuweld.devices() == []
    with pytest.raises(cuweld.DeviceNotFound, match=reason):
        cuweld.require_device()


def test_the_report_example_says_why_there_is_no_driver(backend, tmp_path):
    example = str(ROOT / "examples/device_report.py")
    code = f"import runpy; runpy.run_path({example!r}, run_name='__main__')"
    assert "No GPU: no NVIDIA driver" in run_python(code, backend, driver=tmp_path / "no.so").stdout


def test_the_report_example_lists_every_gpu(cuweld, capsys):
    runpy.run_path(ROOT / "examples/device_report.py", run_name="__main__")
    assert "2: Fake Turing (sm_75)" in capsys.readouterr().out


@pytest.mark.parametrize("demand", [{"min_compute_capability": 8.0}, {"min_memory": "8G"}])
def test_a_bad_demand_is_refused_even_without_a_gpu(cuweld, fake, demand):
    fake.configure(devices=0)
    with pytest.raises(TypeError, match=next(iter(demand))):
        cuweld.devices(**demand)


def test_allocated_memory_is_counted_for_each_device_over_all_contexts(cuweld):
    first, second, _ = cuweld.devices()
    with second.create_context() as own, own.empty(10, "int8"), second.empty(10, "float64"):
        assert (first.allocated_memory, second.allocated_memory) == (0, 90)
        assert second.total_memory - second.free_memory == 90
    assert second.allocated_memory == 0


def test_allocated_memory_is_exact_under_threads(gpu):
    kept = []

    def allocate(number):
        for _ in range(20):
            gpu.empty(1000, "uint8")
            kept.append(gpu.empty(number + 1, "uint8"))

    on_threads(16, allocate)
    assert gpu.allocated_memory == 20 * sum(range(1, 17))


def test_objects_are_accepted_where_their_handles_are(cuweld, cu):
    gpu = cuweld.devices()[1]
    assert cu.cuDeviceGetName(gpu) == "Fake Ampere"
    cu.cuCtxSetCurrent(gpu.context)
    assert cu.cuCtxGetDevice() == gpu.handle
    stream, event = gpu.stream(priority=-2), gpu.event()
    cu.cuEventRecord(event, stream)
    assert cu.cuStreamGetPriority(stream) == -2
    pinned, array = gpu.pinned(4, "uint8"), gpu.empty(4, "uint8")
    cu.cuMemsetD8Async(array, 9, 4, stream)
    cu.cuMemcpyDtoHAsync(pinned, array, 4, stream)
    stream.synchronize()
    assert bytes(pinned.data) == b"\x09" * 4


def test_the_primary_context_is_the_default(gpu, cu):
    assert gpu.empty(1, "int8").context.handle == cu.cuDevicePrimaryCtxRetain(gpu)
    cu.cuDevicePrimaryCtxRelease(gpu)


def test_an_own_context_has_its_flags_and_is_not_made_current(gpu, cu):
    config = cu.CU_FUNC_CACHE_PREFER_L1
    with gpu.create_context(flags=cu.CU_CTX_SCHED_YIELD, cache_config=config) as context:
        assert not cu.cuCtxGetCurrent()
        context.make_current()
        assert (cu.cuCtxGetFlags(), cu.cuCtxGetCacheConfig()) == (cu.CU_CTX_SCHED_YIELD, config)


def test_objects_leave_the_current_context_as_they_found_it(cuweld, cu, fake, touch):
    first, second, _ = cuweld.devices()
    second.make_current()
    with first.zeros(4, "int32") as array, first.stream() as stream:
        touch(array, stream)
    assert (cu.cuCtxGetCurrent(), fake.context_depth) == (second.context.handle, 1)


def test_a_closed_context_lasts_until_its_last_object(gpu, fake):
    with gpu.create_context() as context:
        array = context.array(b"abc")
    with pytest.raises(ValueError, match="Context is closed"):
        context.stream()
    array.copy_to(found := bytearray(3))
    assert found == b"abc"
    array.close()
    assert fake.live == {}


def test_a_peer_s_array_needs_peer_access(cuweld, touch):
    first, second, third = cuweld.devices()
    assert [first.can_access_peer(gpu) for gpu in (first, second, third)] == [False, True, False]
    theirs = second.empty(4, "int8")
    with pytest.raises(ValueError, match="on device 1; copy it, or call enable_peer_access"):
        touch(theirs)

    first.enable_peer_access(second)
    first.enable_peer_access(second)
    touch(theirs)
    first.synchronize()  # the fake faults here if access is not enabled

    first.disable_peer_access(second)
    first.disable_peer_access(second)
    with pytest.raises(ValueError, match="enable_peer_access"):
        touch(theirs)
    with pytest.raises(ValueError, match="device 0 cannot access device 2"):
        first.enable_peer_access(third)


def test_only_functions_of_the_12_0_driver_are_used(cuweld):
    from cuweld.driver._library import LIBRARY

    source = "".join(path.read_text() for path in (ROOT / "src/cuweld/_objects").rglob("*.py"))
    names = set(re.findall(r"\bcu[A-Z]\w+", source))
    releases = {name: tuple(map(int, LIBRARY.row(name)[4].split("."))) for name in names}
    assert len(releases) > 50
    assert {name: since for name, since in releases.items() if since > (12, 0)} == {
        "cuCtxRecordEvent": (12, 5),  # only where it is available
        # For conditional blocks, which ask for the driver's version.
        "cuGraphAddNode_v2": (12, 3),
        "cuGraphConditionalHandleCreate": (12, 3),
        "cuStreamBeginCaptureToGraph": (12, 3),
        # Only where they are available.
        "cuFuncGetName": (12, 3),
        "cuStreamGetCaptureInfo_v3": (12, 3),
    }
