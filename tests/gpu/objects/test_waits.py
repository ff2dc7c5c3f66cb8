"""What waits for the GPU, and for how long. Each runs in a process of its own."""

import json

import pytest

from tests.support import run_python

pytestmark = pytest.mark.no_memcheck

PRELUDE = """
import gc, json, os, signal, threading, time
import numpy as np
import cuweld
from cuweld import driver as cu
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
gpu = cuweld.require_device()
gpu.make_current()
source = '''
__global__ void hold(volatile int *flag) { while (!*flag) {} }
__global__ void fault(int *nowhere, int *) { *nowhere = 1; }
__global__ void nothing() {}
'''
program = cuweld.compile(source, kernels=["hold", "fault", "nothing"])
module, stream, flag = gpu.load(program), gpu.stream(), gpu.pinned(1, "int32")
hold, fault, nothing = map(module.kernel, program.symbols)
release = np.asarray(flag)
release[0] = 0
# So that a wait which should not be there ends all the same.
rescue = threading.Timer(20, release.fill, (1,))
rescue.daemon = True
rescue.start()
"""


@pytest.fixture
def run(backend):
    def run(code):
        result = run_python(PRELUDE + code, backend)
        assert result.stderr == ""
        print(result.stdout)
        return json.loads(result.stdout)

    return run


def test_a12_drops_and_later_launches_do_not_wait_for_another_stream(run):
    code = """
other = gpu.stream()
idle = [gpu.empty(1 << 24, "int8"), gpu.pinned(1 << 24, "int8"), gpu.load(program)]
nothing[1, 1, other]()
hold[1, 1, stream](flag)
start = time.perf_counter()
idle.clear()
dropping = time.perf_counter() - start
time.sleep(0.05)
nothing[1, 1, other]()
other.synchronize()
is_running = not stream.query()
release[0] = 1
print(json.dumps([is_running, gpu.allocated_memory, dropping]))
"""
    assert run(code)[:2] == [True, 0]


def test_a13_ctrl_c_ends_every_wait(run):
    code = """
array, pinned, event = gpu.zeros(4, "uint8"), gpu.pinned(4, "uint8"), gpu.event()
hold[1, 1, stream](flag)
array.copy_to(pinned, stream=stream)
event.record(stream)
delays, sent = [], []
def interrupt():
    sent.append(time.perf_counter())
    os.kill(os.getpid(), signal.SIGINT)
for wait in (
    stream.synchronize, gpu.synchronize, event.synchronize, lambda: array.copy_to(bytearray(4)),
    lambda: np.from_dlpack(pinned), array.close, stream.close,
):
    threading.Timer(0.1, interrupt).start()
    try:
        wait()
    except KeyboardInterrupt:
        delays.append(time.perf_counter() - sent[-1])
is_running = not release[0]
release[0] = 1
print(json.dumps([is_running, len(delays), max(delays)]))
"""
    assert run(code)[:2] == [True, 7]


def test_synchronizing_a_device_waits_for_host_functions_and_flushes_printf(run):
    code = """
say = cuweld.compile('__global__ void say() { printf("["); }', kernels=["say"])
done = []
gpu.load(say).kernel("say")[1, 1, stream]()
cu.cuLaunchHostFunc(stream, lambda _: (time.sleep(0.1), done.append(1)), None)
gpu.synchronize()
import ctypes; ctypes.CDLL(None).fflush(None)
print(len(done), "]")
"""
    assert run(code) == [1]


@pytest.mark.parametrize("before", ["", "time.sleep(0.2); gpu.allocated_memory"])
def test_a15_a_fault_reaches_a_host_export_and_later_errors_say_so(run, before):
    code = f"""
errors = []
fault[1, 1, stream](None, flag)
{before}
for attempt in (lambda: np.from_dlpack(flag), lambda: gpu.empty(1, "int8")):
    try:
        attempt()
    except cuweld.CudaError as error:
        errors.append("earlier fault on the GPU has ended CUDA" in str(error))
print(json.dumps(errors))
"""
    assert run(code) == [True, True]


def test_a16_dead_exports_do_not_pile_up_among_live_ones(run):
    pytest.importorskip("torch")
    code = """
import torch
from cuweld._objects.lifetimes import background
def is_allocated(address):  # the device's free memory would count other processes too
    try:
        return cu.cuMemGetAddressRange(address)[0] == address
    except cu.Error:
        return False
alive = [torch.from_dlpack(gpu.empty(1, "int8")) for _ in range(10_000)]
pins = [gpu.pin(bytearray(8192)) for _ in range(3000)]
assert is_allocated(alive[0].data_ptr())
dropped, most = set(), 0
for _ in range(100):
    dropped.add(torch.from_dlpack(gpu.empty(64 << 20, "int8")).data_ptr())
    background.drain()  # frees that have begun are slow on a shared GPU; this begins none
    most = max(most, sum(map(is_allocated, dropped)))
print(json.dumps(most))
"""
    assert run(code) <= 4


def test_a17_and_a18_memory_comes_back_for_pytorch_and_from_cycles(run):
    pytest.importorskip("torch")
    code = """
import torch
gc.disable()
most = gpu.free_memory * 6 // 10
for _ in range(3):
    theirs = torch.from_dlpack(gpu.zeros(most, "uint8", stream=stream))
    torch.cuda.synchronize()
    del theirs
    torch.empty(most, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()
for _ in range(3):
    cycle = [gpu.empty(most, "uint8")]
    cycle.append(cycle)
    del cycle
print(json.dumps(gpu.allocated_memory == most))
"""
    assert run(code) is True
