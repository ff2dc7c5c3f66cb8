"""Threads share functions, structs, buffers and callbacks. Each answer and each count is exact."""

import copy
import ctypes
import gc
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from tests.objects.helpers import on_threads
from tests.support import compile_library, fresh_cuweld

THREADS = 4
BASE = 0x7F00_0000_0000  # so that no handle is a small int


@pytest.fixture(scope="module")
def echo():
    return compile_library(Path(__file__).with_name("echo.c"))


@pytest.fixture(scope="module")
def cuweld(backend, echo):
    with fresh_cuweld(backend, driver=echo) as fresh:
        fresh.driver  # noqa: B018, which threads then race to fill
        yield fresh


@pytest.fixture
def take_total(echo):
    take = ctypes.CDLL(str(echo)).take_total
    take.restype = ctypes.c_uint64
    take()
    return take


def attributes(cu, count):
    return [cu.CUlaunchAttribute(value={"priority": count})] * count


def test_each_thread_gets_the_answer_to_its_own_question(cu, rounds):
    def ask(number):
        for turn in rounds():
            stream = cu.CUstream(BASE + 16 * number + turn % 2)
            attribute = cu.CUdevice_attribute(1 + number)
            assert cu.cuDeviceGetAttribute(attribute, number) == 1000 * attribute + number
            assert cu.cuDeviceGetName(number) == f"device {number}"
            context = cu.cuStreamGetCtx_v1(stream)
            assert (type(context), context) == (cu.CUcontext, stream + 1)
            assert cu.cuStreamIsCapturing(stream) is cu.CUstreamCaptureStatus(stream % 3)

    on_threads(THREADS, ask)


def test_each_thread_gets_its_own_failure(cu, rounds):
    def fail(number):
        for _ in rounds():
            try:
                cu.cuDeviceGetAttribute(1, -1 if number % 2 else "first")
            except (cu.Error, TypeError) as error:
                assert type(error) is (cu.Error if number % 2 else TypeError)
            else:
                pytest.fail("it was accepted")

    on_threads(THREADS, fail)


def test_each_launch_is_checked_against_its_own_kernel(cu, cuweld, rounds, take_total):
    config, sums = cu.CUlaunchConfig(), []

    def launch(number):
        count, total = number + 1, 0
        packed = cuweld.KernelArgs(["int"] * count, [1] * count)
        for turn in rounds():
            kernel = cu.CUfunction(BASE + 16 * (turn % 40) + count)
            cu.cuLaunchKernelEx(config, kernel, [np.int32(number)] * count)
            cu.cuLaunchKernelEx(config, kernel, packed)
            total += number * count + count
            with pytest.raises(TypeError, match=f"takes {count + 1} arguments; got {count}"):
                cu.cuLaunchKernelEx(config, cu.CUfunction(kernel + 1), packed)
        sums.append(total)

    on_threads(THREADS, launch)
    assert take_total() == sum(sums)


def test_e3_a_struct_that_threads_have_shared_can_change_again(cu, rounds, take_total):
    config, counts = cu.CUlaunchConfig(attrs=attributes(cu, 2)), []
    kernel, values = cu.CUfunction(BASE + 1), [np.int32(1)]

    def launch(_):
        counts.append(sum(cu.cuLaunchKernelEx(config, kernel, values) is None for _ in rounds()))

    on_threads(THREADS, launch)
    assert take_total() == sum(counts)
    config.attrs[0].value.priority = 3
    config.attrs = None


def test_e3_the_count_of_loans_is_exact(cu, rounds):
    """Too low a count would let a struct change under C."""
    config = cu.CUlaunchConfig()
    lend = config._block.lend

    def borrow(_):
        for _ in rounds():
            for calls in (1, -1) * 100:
                lend(calls)

    on_threads(THREADS, borrow)
    config.gridDimX = 1
    lend(1)
    with pytest.raises(BufferError):
        config.gridDimX = 2


def test_threads_that_keep_changing_structs_never_mislead_c(cu, rounds, take_total):
    plan = cu.CUDA_MEMCPY2D(srcHost=bytearray(b"\1" * 8), WidthInBytes=8, Height=1)
    config, kernel, passed = cu.CUlaunchConfig(), cu.CUfunction(BASE + 1), []

    def change(turn):
        with suppress(BufferError):
            plan.srcHost = bytearray(b"\1" * (8 << turn % 2 * 9))
        with suppress(BufferError):
            plan.WidthInBytes = 8 << turn % 3 // 2 * 9
        with suppress(BufferError):
            config.attrs = attributes(cu, 1 + turn % 3)

    def call(_):
        # C fails with another error if it reads a wrong byte.
        with suppress(ValueError):
            passed.append(cu.cuMemcpy2D(plan))
        with suppress(ValueError):
            passed.append(cu.cuLaunchKernelEx(config, kernel, [np.int32(1)]))

    on_threads(THREADS, lambda number: [*map(change if number % 2 else call, rounds())])
    assert take_total() == len(passed) > 0


def test_a_field_is_read_and_copied_whole(cu, rounds):
    values = (0x1111_1111_1111_1111, 0x2222_2222_2222_2222)
    sources = [bytes([number]) * 8 for number in range(2)]
    plan = cu.CUDA_MEMCPY2D(Height=values[0], srcHost=sources[0])

    def use(number):
        for turn in rounds():
            if number % 2:
                plan.Height, plan.srcHost = values[turn % 2], sources[turn % 2]
            else:
                for each in (plan, copy.copy(plan)):
                    assert each.Height in values and each.srcHost in sources

    on_threads(THREADS, use)


def test_threads_read_one_struct_s_bytes(cu, rounds):
    location = cu.CUmemLocation(id=7)
    expected = bytes(location)

    def read(_):
        for _ in rounds():
            assert {bytes(location) for _ in range(100)} == {expected}

    on_threads(THREADS, read)


@pytest.mark.parametrize("make", [bytearray, memoryview, np.array], ids=lambda f: f.__name__)
def test_threads_copy_from_one_buffer(cu, make, rounds, take_total):
    memory, counts = bytearray(b"\1" * 8), []
    source = memory if make is bytearray else make(memory)

    def send(_):
        plan, count = cu.CUDA_MEMCPY2D(WidthInBytes=8, Height=1), 0
        for _ in rounds():
            for _ in range(20):
                plan.srcHost = source
            cu.cuMemcpy2D(plan)
            cu.cuMemcpyHtoD(cu.CUdeviceptr(0), source)
            count += 1 + 8
        plan.srcHost = None
        counts.append(count)

    on_threads(THREADS, send)
    assert take_total() == sum(counts)
    if make is memoryview:
        source.release()
    memory.append(1)  # which no export is left to forbid


class Data:
    fired = 0


def fire(data):
    data.fired += 1


def test_each_callback_fires_once_with_its_own_data_and_is_released(cu, rounds):
    watched = []

    def queue(_):
        for turn in rounds():
            cu.cuLaunchHostFunc(None, fire, data := Data())
            assert data.fired == 1
            if turn < 1000:
                watched.append(weakref.ref(data))

    on_threads(THREADS, queue)
    gc.collect()
    assert watched and not any(each() for each in watched)


def test_threads_share_a_struct_that_holds_a_callback(cu, rounds):
    fired, counts = [], []
    host = cu.CUDA_HOST_NODE_PARAMS(fn=fired.append, userData="mine")

    def call(number):
        counts.append(sum(cu.cuGraphHostNodeSetParams(1 + number, host) is None for _ in rounds()))

    on_threads(THREADS, call)
    assert fired == ["mine"] * sum(counts)
    host.userData = None
