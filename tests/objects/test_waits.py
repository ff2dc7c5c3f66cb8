"""What may wait for the GPU and what may not. `fake.stalled()` is a kernel that never ends.

Most run in a process of their own, so that a hang ends in a traceback.
"""

import gc
import sys

import numpy as np
import pytest

from tests.objects.test_other_libraries import eventually
from tests.support import ROOT, run_python

PRELUDE = """
import faulthandler, os, signal, sys, threading, time
import numpy as np
import cuweld
from tests.fake_driver.control import PTX, FakeDriver
faulthandler.dump_traceback_later(60, exit=True)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
def interrupt(main_thread=False):
    if sys.platform == "win32":  # whose Ctrl-C is handled on a thread of its own, as here
        signal.raise_signal(signal.SIGINT)
    elif main_thread:
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)
fake = FakeDriver(os.environ["CUWELD_DRIVER_LIBRARY"])
fake.declare_kernel("touch", 8)
fake.declare_kernel("fault", 8)
gpu = cuweld.require_device()
module, stream = gpu.load(PTX), gpu.stream()
touch = module.kernel("touch", "void *")
"""


@pytest.fixture
def run(backend, fake):
    def run(code, first=""):
        no_core = "_core" in first
        result = run_python(
            first + PRELUDE + code, "cffi" if no_core else backend, path=[ROOT], driver=fake.path
        )
        assert result.stderr == ""
        return result.stdout.splitlines()

    return run


def test_a12_dropping_never_waits_for_the_gpu(run):
    code = """
idle = [gpu.empty(1 << 24, "int8"), gpu.pinned(4, "int8"), gpu.pin(bytearray(4)), gpu.load(PTX)]
idle += [gpu.create_context(), np.from_dlpack(gpu.pinned(4, "int8"))]
with fake.stalled():
    touch[1, 1, stream](gpu.empty(1, "int8"))
    while idle:
        idle.pop()
    print("dropped")
gpu.synchronize()
print(gpu.allocated_memory, fake.held)
"""
    assert run(code) == ["dropped", "0 {'context': 1, 'stream': 1, 'module': 1}"]


def test_a12_an_interrupt_during_a_drop_is_not_lost(run):
    code = """
from cuweld._objects.lifetimes import background, frees

def interrupt_the_wait():
    while (background.seconds_behind() or 0) < 0.1:
        time.sleep(0.01)
    interrupt(main_thread=True)

frees._PATIENCE_SECONDS = 30
idle = gpu.empty(1 << 24, "int8")
with fake.stalled():
    threading.Thread(target=interrupt_the_wait).start()
    try:
        del idle
        time.sleep(5)
    except KeyboardInterrupt:
        print("interrupted")
"""
    assert run(code) == ["interrupted"]


WAITS = """
array, pinned, event = gpu.zeros(4, "uint8"), gpu.pinned(4, "uint8"), gpu.event()
waits = [
    stream.synchronize, gpu.synchronize, event.synchronize, lambda: event.elapsed_ms(event),
    lambda: array.copy_to(bytearray(4)), lambda: array.copy_to(pinned), lambda: gpu.array(b"a"),
    lambda: gpu.zeros(1, "int8"), lambda: np.from_dlpack(pinned), array.close, stream.close,
    lambda: (gpu.empty(1, "int8").shape, gpu.allocated_memory),
]
with fake.stalled():
    array.copy_to(pinned, stream=stream)
    touch[1, 1](None)
    event.record(stream)
    for wait in waits:
        try:
            threading.Timer(0.05, interrupt).start()
            wait()
        except KeyboardInterrupt:
            print("interrupted")
gpu.synchronize()
print(fake.take_misuses())
"""


@pytest.mark.parametrize("has_context_events", [True, False])
def test_a13_every_wait_can_be_interrupted(run, has_context_events):
    older = "from cuweld._objects.lifetimes import places\nplaces._can_mark_contexts = bool\n"
    assert run(WAITS if has_context_events else older + WAITS) == ["interrupted"] * 12 + ["{}"]


def test_a_wait_for_a_stream_ignores_what_another_thread_queues_later(run):
    code = """
def feed():
    time.sleep(0.2)
    gpu.make_current()
    earlier = gpu.event()
    earlier.record(stream)
    touch[1, 1, stream](None)
    fake.run_until(earlier.handle)

with fake.stalled():
    touch[1, 1, stream](None)
    threading.Thread(target=feed).start()
    stream.synchronize()
    print(stream.query())
"""
    assert run(code) == ["False"]


def test_getters_that_keep_the_gil_answer_while_a_graph_s_host_function_runs(run):
    code = """
from cuweld import driver as cu
is_ready, has_begun, is_answered = (threading.Event() for _ in range(3))

def ask():
    gpu.make_current()
    is_ready.set()
    has_begun.wait()
    major = cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0)
    print(bool(cu.cuCtxGetCurrent()), int(cu.cuCtxGetDevice()), major)
    is_answered.set()

with stream.capture() as graph:
    graph.on_host(lambda: (has_begun.set(), is_answered.wait()))
threading.Thread(target=ask).start()
is_ready.wait()
graph.launch(stream)
stream.synchronize()
"""
    assert run(code) == ["True 0 9"]


def test_another_library_s_destructor_runs_on_the_program_s_thread(run):
    code = """
lock, threads = threading.RLock(), []

class Pooled(bytearray):
    def __del__(self):
        with lock:
            threads.append(threading.get_ident())

with lock:
    gpu.empty(4, "uint8").copy_from(Pooled(4), stream=stream.handle)
    gpu.pin(Pooled(4))
    fake.finish()
    time.sleep(0.1)
    gpu.synchronize()
print(threads == [threading.get_ident()] * 2)
"""
    assert run(code) == ["True"]


def test_a14_an_earlier_exit_function_can_still_use_its_arrays(run):
    first = "import atexit; atexit.register(lambda: print(array.copy_to(found), found))\n"
    code = "array, found = gpu.array(b'abc', stream=stream), bytearray(3)"
    assert run(code, first) == ["None bytearray(b'abc')"]


@pytest.mark.parametrize("before", ["", "fake.finish(); gpu.allocated_memory"])
def test_a15_a_fault_is_not_hidden_from_a_host_export(run, before):
    code = f"""
pinned = gpu.pinned(4, "int8")
module.kernel("fault", "void *").launch(1, 1, (pinned,), stream=stream)
{before}
for attempt in (lambda: np.from_dlpack(pinned), lambda: gpu.empty(1, "int8")):
    try:
        attempt()
    except cuweld.CudaError as error:
        print(error.name, "earlier fault on the GPU has ended CUDA in this process" in str(error))
"""
    assert run(code) == ["CUDA_ERROR_ILLEGAL_ADDRESS True"] * 2


def steps_of(work):
    """How many functions of Python or C it calls."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(events)


def test_a16_the_cost_of_a_call_does_not_depend_on_what_is_alive(gpu, fake):
    stream, array, host = gpu.stream(), gpu.empty(4, "uint8"), bytearray(4)

    def work():
        array.copy_from(host, stream=stream)
        stream.synchronize()
        gpu.empty(100, "uint8").__dlpack__()
        gpu.empty(1, "int8").close()
        gpu.synchronize()

    work()
    few = steps_of(work)
    exports = [gpu.empty(1, "uint8").__dlpack__() for _ in range(1000)]
    pins = [gpu.pin(bytearray(4)) for _ in range(1000)]
    assert steps_of(work) < 1.5 * few
    assert gpu.allocated_memory == 4 + len(exports) and fake.live["registration"] == len(pins)


def test_a17_an_export_with_queued_work_is_freed_after_it_with_no_further_call(gpu, fake, touch):
    array = gpu.empty(100, "uint8")
    capsule = array.__dlpack__()
    touch(array, gpu.stream())
    del array, capsule
    assert fake.live["device_memory"] == 1
    fake.finish()
    assert eventually(lambda: "device_memory" not in fake.live)


def test_a17_so_it_is_in_an_install_with_no_core(run):
    code = """
view, capsule = np.from_dlpack(gpu.pinned(4, "int8")), gpu.empty(1, "int8").__dlpack__()
time.sleep(0.1)
print({"host_memory", "device_memory"} <= set(fake.live))
del view, capsule
while {"host_memory", "device_memory"} & set(fake.live):
    time.sleep(0.01)
"""
    assert run(code, "import sys; sys.modules['cuweld._core'] = None\n") == ["True"]


def test_a17_a_small_free_does_not_spoil_the_wait_for_a_large_one(gpu, fake, monkeypatch):
    monkeypatch.setattr("cuweld._objects.lifetimes.frees._PATIENCE_SECONDS", 30)
    for _ in range(100):
        small, large = gpu.empty(1, "int8"), gpu.empty(1 << 24, "int8")
        del small, large
        assert "device_memory" not in fake.live


def test_a_host_export_works_during_and_after_a_capture_that_forks(gpu):
    stream, side, pinned = gpu.stream(), gpu.stream(), gpu.pinned(1, "int8")
    with stream.capture():
        side.wait(stream)
        stream.wait(side)
        assert np.from_dlpack(pinned).shape == (1,)
    assert np.from_dlpack(pinned).shape == (1,)


@pytest.mark.parametrize("ending", ["close", "drop", "drop first"])
def test_a_context_that_has_ended_is_not_left_current(gpu, cu, ending, monkeypatch):
    monkeypatch.setattr("cuweld._objects.lifetimes.frees._PATIENCE_SECONDS", 30)
    context = gpu.create_context()
    context.make_current()
    arrays = [context.empty(1, "int8")]
    if ending == "drop first":
        arrays.clear()
    context.close()
    arrays.pop().close() if ending == "close" else arrays.clear()
    assert not cu.cuCtxGetCurrent()


def test_a_wait_unlocks_the_buffers_of_streams_that_it_followed(gpu):
    first, second, buffer = gpu.stream(), gpu.stream(), bytearray(1)
    array = gpu.array(buffer, stream=first)
    second.wait(first)
    second.synchronize()
    buffer.extend(b"a")
    assert (array.size, len(buffer)) == (1, 2)


def test_work_that_joins_a_batch_as_it_finishes_leaks_nothing(gpu, touch, monkeypatch):
    from cuweld._objects.lifetimes.batches import Batch

    stream, array, add = gpu.stream(), gpu.empty(1, "int8"), Batch.add
    for _ in range(2):
        touch(array, stream)
    monkeypatch.setattr(Batch, "add", lambda *each: (stream.synchronize(), add(*each)))
    array.copy_from(np.zeros(1, "int8"), stream=stream)
    monkeypatch.undo()
    array.close()
    assert gpu.allocated_memory == 0


def test_a18_an_allocation_collects_cycles_before_it_fails(cuweld):
    small = cuweld.devices()[2]
    gc.disable()
    try:
        for _ in range(3):
            cycle = [small.zeros(small.total_memory, "uint8", stream=small.stream())]
            cycle.append(cycle)
            del cycle
    finally:
        gc.enable()
    assert small.allocated_memory == small.total_memory


def test_a_blocking_copy_says_when_a_capture_hides_the_work_that_it_must_follow(cuweld, gpu, cu):
    gpu.make_current()
    stream = gpu.stream()
    array = gpu.array(b"a", stream=stream)
    cu.cuStreamBeginCapture(stream, cu.CU_STREAM_CAPTURE_MODE_RELAXED)
    with pytest.raises(cuweld.Error, match="synchronize that stream before capturing"):
        array.copy_to(np.empty(1, "uint8"))
    cu.cuGraphDestroy(cu.cuStreamEndCapture(stream))
