import itertools

import numpy as np
import pytest

from tests.fake_driver.control import PTX
from tests.objects.helpers import DLPackArray, on_threads, read
from tests.support import IS_WINDOWS, ROOT, run_python

INJECTED = 304  # CUDA_ERROR_OPERATING_SYSTEM, which the layer has no reason to expect


def launch(gpu):
    kernel = gpu.load(PTX).kernel("touch", "void *")
    kernel.launch(1, 1, (gpu.empty(1, "int8"),), stream=gpu.stream(), shared_memory=50_000)


def capture(gpu):
    stream = gpu.stream()
    with stream.capture() as graph:
        gpu.zeros(4, "int8", stream=stream)
    graph.launch(stream)


def copy_on_a_foreign_stream(gpu):
    stream = gpu.stream()
    gpu.array(b"abc", stream=stream.handle)


def use_a_pool(gpu):
    pool, stream = gpu.memory_pool(), gpu.stream()
    for _ in range(2):
        pool.zeros(4, "int8", stream=stream)
    pool.array(b"abc", stream=stream).record_stream(gpu.stream())


JOBS = {
    "pool": use_a_pool,
    "managed": lambda gpu: gpu.managed(2, "float64").fill(0.1),
    "array": lambda gpu: gpu.array(b"abc"),
    "pinned": lambda gpu: gpu.pinned(4, "int8"),
    "pin": lambda gpu: gpu.pin(bytearray(4)),
    "event": lambda gpu: gpu.event().record(gpu.stream()),
    "wrap": lambda gpu: gpu.wrap_array(DLPackArray(gpu.zeros(4, "int8", stream=gpu.stream()))),
    "variable": lambda gpu: gpu.load(PTX).variable("table", "int8"),
    "context": lambda gpu: gpu.create_context(cache_config=1).stream(),
    "launch": launch,
    "capture": capture,
    "foreign stream": copy_on_a_foreign_stream,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_each_call_failing_in_turn_leaks_nothing_and_is_named(cuweld, gpu, fake, job):
    fake.declare_kernel("touch", 8)
    raised = 0
    for nth in itertools.count(1):
        named = None
        with fake.failing(nth, INJECTED) as failure:
            try:
                job(gpu)
            except cuweld.CudaError as error:
                named = (error.code, error.function)
        if named:  # else the call was housekeeping, which is tried again later
            # A wait is made of several calls, and goes by the name of the last.
            assert named in ((INJECTED, failure.function), (INJECTED, "cuStreamSynchronize"))
            raised += 1
        fake.reset_thread()
        fake.finish()
        for _ in range(2):  # an export is released one collection after the work that held it
            assert gpu.allocated_memory >= 0
        gpu.context.close()
        assert (fake.live, fake.take_misuses()) == ({}, {}), f"after {failure.function} failed"
        if failure.function is None:
            break
    assert raised >= 3


def test_sixteen_threads_share_arrays_streams_and_a_kernel(gpu, touch):
    shared_stream, shared_array = gpu.stream(), gpu.empty(1, "int8")

    def work(number):
        stream = [gpu.stream(), shared_stream, None, shared_stream.handle][number % 4]
        for step in range(12):
            expected = np.full(8, 100 * number + step, "int32")
            array = gpu.array(expected, stream=stream)
            touch(array, stream)
            touch(shared_array, stream)
            touch(gpu.empty(8, "int8"), stream)
            assert np.array_equal(read(array), expected)
            if step % 2:
                array.close()

    on_threads(16, work)
    gpu.synchronize()
    assert gpu.allocated_memory == 1


def test_closing_while_other_threads_launch_frees_nothing_early(gpu, touch):
    arrays = [gpu.empty(1, "int8") for _ in range(20)]

    def work(number):
        stream = gpu.stream()
        for array in arrays:
            try:
                touch(array, stream) if number else array.close()
            except ValueError as error:
                assert "closed" in str(error)

    on_threads(8, work)
    gpu.synchronize()
    assert gpu.allocated_memory == 0


PRELUDE = """
import os, sys, cuweld
from tests.fake_driver.control import PTX, FakeDriver
fake = FakeDriver(os.environ["CUWELD_DRIVER_LIBRARY"])
fake.declare_kernel("touch", 8)
fake.declare_kernel("fault", 8)
gpu = cuweld.require_device()
context = gpu.create_context()
module, stream, array = context.load(PTX), context.stream(), context.empty(4, "int8")
others = [gpu.pinned(4, "int8"), gpu.pin(bytearray(4)), gpu.event()]
with stream.capture() as graph:
    module.kernel("touch", "void *").launch(1, 1, (array,), stream=stream)
graph.launch(stream)
"""


@pytest.fixture
def run(backend, fake):
    def run(code):
        env = {"FAKE_DRIVER_REPORT": 1}
        result = run_python(PRELUDE + code, backend, env=env, path=[ROOT], driver=fake.path)
        assert result.stderr == ""
        return result.stdout.splitlines()

    return run


def test_exit_with_live_objects_and_queued_work_frees_everything(run):
    assert run("") == ["live 0, misuses 0"]


def test_finalizers_import_nothing(run):
    # The collector can run them while that very module is half imported.
    code = """
stream.synchronize()
context.close()
gpu.context.close()
before = {*sys.modules, *vars(cuweld.driver)}
del module, stream, array, others, graph
gpu.allocated_memory
print(fake.live, {*sys.modules, *vars(cuweld.driver)} - before)
"""
    assert run(code)[0] == "{} set()"


def test_exit_leaves_memory_that_a_view_still_uses(run):
    code = """
import numpy
class Late:
    view = numpy.from_dlpack(others[0])
    def __del__(self, write=os.write):
        self.view[:] = 65
        write(1, bytes(self.view) + b"\\n")
late = Late()
"""
    assert run(code) == ["AAAA", "live 2, misuses 0"]


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no fork")
def test_a_forked_child_frees_nothing_and_is_told_why_cuda_fails(run):
    code = """
if os.fork() == 0:
    before = fake.calls()
    array.close()
    del module, stream, others, graph, context
    print(fake.calls() - before)
    try:
        cuweld.devices()
    except cuweld.CudaError as error:
        print("fork" in str(error))
    before = sum(fake.live.values())
    print(f"live {before}, misuses 0")
    sys.exit()
os.wait()
"""
    calls, blames_fork, before_exit, child, parent = run(code)
    assert (calls, blames_fork, parent) == ("0", "True", "live 0, misuses 0")
    assert child == before_exit != parent


def test_after_a_fault_the_error_is_raised_and_clean_up_is_quiet(run):
    code = """
try:
    with context, module, stream, array, graph:
        module.kernel("fault", "void *").launch(1, 1, (array,), stream=stream)
        stream.synchronize()
except cuweld.CudaError as error:
    print(error.name, error.function, error.__context__)
print(gpu.allocated_memory)
"""
    assert run(code)[:2] == ["CUDA_ERROR_ILLEGAL_ADDRESS cuStreamSynchronize None", "0"]
