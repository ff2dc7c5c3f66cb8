"""Threads share the objects. The fixtures fail a test that leaks, or frees anything early."""

import gc
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.fake_driver.control import PTX
from tests.objects.helpers import on_threads, read

THREADS = 4


def one(value):
    return np.array([value], np.int32)


def mixed(value, addend, salt):
    return (31 * value + addend + salt) % 2**32


def value_of(array):
    return int(read(array)[0]) % 2**32


def test_threads_share_a_kernel_and_a_pool_on_their_own_streams(gpu, fake, mix, rounds):
    pool, common, counts = gpu.memory_pool(), gpu.array(one(5)), []
    before = fake.launches

    def work(number):
        with gpu.stream() as stream:
            out, expected = pool.zeros(1, "int32", stream=stream), 0
            for turn in rounds():
                addend = pool.array(one(number), stream=stream)
                mix[1, 1, stream](out, addend, turn % 7)
                mix.launch(1, 1, (out, common, 1), stream=stream)
                expected = mixed(mixed(expected, number, turn % 7), 5, 1)
                if turn % 8 == 0:
                    assert value_of(out) == expected
            assert value_of(out) == expected
        counts.append(2 * (turn + 1))

    on_threads(THREADS, work)
    gc.collect()
    assert (fake.launches - before, pool.used_bytes) == (sum(counts), 0)


def test_threads_launch_on_one_stream_while_others_wait_for_it(gpu, mix, rounds):
    stream = gpu.stream()

    def work(number):
        out, expected = gpu.array(one(0)), 0
        for turn in rounds():
            if number % 2:
                stream.synchronize()
            else:
                mix[1, 1, stream](out, gpu.array(one(turn % 9)), 0)
                expected = mixed(expected, turn % 9, 0)
        assert value_of(out) == expected

    on_threads(THREADS, work)
    stream.synchronize()
    assert gpu.allocated_memory == 0


def test_what_joins_a_batch_as_it_finishes_is_not_kept(gpu, touch, rounds):
    stream = gpu.stream()

    def work(number):
        for _ in rounds():
            arrays = [] if number % 2 else [gpu.empty(1, "int32") for _ in range(16)]
            for array in arrays:
                touch(array, stream)
            stream.synchronize()

    on_threads(THREADS, work)
    assert gpu.allocated_memory == 0


@pytest.mark.parametrize("is_pooled", [False, True], ids=["plain", "pooled"])
def test_one_thread_s_results_are_read_and_dropped_by_another(gpu, mix, is_pooled, rounds):
    # The arrays travel alone: CPython may keep a tuple of them until the next collection.
    pool, results, expected = gpu.memory_pool(), queue.Queue(8), {}

    def produce(stream):
        for turn in rounds():
            out = pool.array(one(turn), stream=stream) if is_pooled else gpu.array(one(turn))
            mix[1, 1, stream](out, out, 3)
            expected[id(out)] = mixed(turn, turn, 3)
            results.put(out)

    def work(number):
        if number % 2:
            pairs = [(value_of(out), expected.pop(id(out))) for out in iter(results.get, None)]
            assert all(found == right for found, right in pairs)
        else:
            try:
                produce(gpu.stream())
            finally:
                results.put(None)

    on_threads(THREADS, work)
    assert gpu.allocated_memory == 0


def test_threads_capture_and_replay_while_others_trim(gpu, mix, rounds):
    pool = gpu.memory_pool()

    def work(number):
        stream, out, expected = gpu.stream(), gpu.array(one(0)), 0
        for turn in rounds():
            addend = pool.array(one(turn % 5), stream=stream)
            if not number:
                pool.trim()
                continue
            with stream.capture() as graph:
                mix[1, 1, stream](out, addend, 2)
            del addend
            graph.launch(stream)
            stream.synchronize()
            expected = mixed(expected, turn % 5, 2)
        assert value_of(out) == expected

    on_threads(THREADS, work)


def test_threads_export_one_array(gpu, rounds):
    array = gpu.pinned(4, "int32")
    np.from_dlpack(array)[:] = 7

    def work(_):
        for _ in rounds():
            assert np.from_dlpack(array).sum() == 28

    on_threads(THREADS, work)


def test_every_pinned_buffer_is_found(gpu, rounds):
    def work(_):
        for _ in rounds():
            pinned = [gpu.pin(np.zeros(4096, np.uint8)) for _ in range(8)]
            assert all(pins.find(each._address + 9) is each._lease for each in pinned)
            while pinned:
                pinned.pop().close()

    gpu.synchronize()
    pins = sys.modules["cuweld._objects.lifetimes.pins"]
    on_threads(THREADS, work)
    assert gpu.allocated_memory == 0 and not pins.spans


def test_a_module_keeps_track_of_every_variable_that_threads_find(gpu, rounds):
    """Or a copy of one would not wait for the module's kernels."""
    for _, _ in zip(rounds(), range(200), strict=False):
        resource = gpu.load(PTX)._live().resource

        def find(number, cover=resource.cover):
            for at in range(number, 32 * THREADS, THREADS):
                cover((8 * at, 8 * at + 4))

        on_threads(THREADS, find)
        found = len(resource.spans)
        del resource, find
        assert found == 32 * THREADS


def make_graph(gpu, stream, touch):
    with stream.capture() as graph:
        touch(gpu.empty(1, "int32"), stream)
    graph.launch(stream)
    return graph


def make_pool(gpu, stream, touch):
    pool = gpu.memory_pool()
    used(pool.empty(4, "int32", stream=stream), stream, touch)
    return pool


def used(array, stream, touch):
    touch(array, stream)
    touch(array, stream)  # which the core takes
    return array


MAKERS = {
    "array": lambda gpu, *how: used(gpu.empty(4, "int32"), *how),
    "view": lambda gpu, *how: used(gpu.empty(4, "int32")[1:], *how),
    "pinned": lambda gpu, *how: used(gpu.pinned(4, "int32"), *how),
    "pin": lambda gpu, *how: used(gpu.pin(bytearray(64)), *how),
    "stream": lambda gpu, *_: gpu.stream(),
    "module": lambda gpu, *_: gpu.load(PTX),
    "graph": make_graph,
    "pool": make_pool,
}


@pytest.fixture
def worker():
    """It is idle between its jobs, so CPython can leave nothing for it to free."""
    with ThreadPoolExecutor(1) as executor:

        def run(job):
            box = []
            executor.submit(lambda: box.append(job())).result()
            executor.submit(int).result()
            threading.Event().wait(0.02)
            return box.pop()

        yield run


@pytest.mark.parametrize("closes", [True, False], ids=["closed", "dropped"])
@pytest.mark.parametrize("what", MAKERS)
def test_what_an_idle_thread_made_is_freed_by_another(gpu, fake, touch, worker, what, closes):
    stream = gpu.stream()
    before = fake.held
    made = worker(lambda: MAKERS[what](gpu, stream, touch))
    assert fake.held != before
    if closes:
        made.close()
    else:
        del made
        stream.synchronize()
        assert gpu.allocated_memory == 0
    assert fake.held == before


@pytest.mark.parametrize("earlier", [0, 1])
def test_what_joins_a_batch_that_an_idle_thread_finished_is_freed(gpu, touch, worker, earlier):
    stream, held = gpu.stream(), gpu.empty(1, "int32")
    touch(held, stream)
    (batch,) = sys.modules["cuweld._objects.lifetimes.batches"].unfinished

    def finish():
        stream.synchronize()
        for _ in range(earlier):
            batch.add([held._lease.resource], (), 0)
            batch.forget_latecomers()

    worker(finish)
    batch.add([gpu.empty(1, "int32")._lease.resource], (), 0)
    batch.forget_latecomers()
    assert gpu.allocated_memory == held.nbytes


def test_a_pool_takes_back_what_an_idle_thread_allocated(gpu, touch, worker):
    pool, stream = gpu.memory_pool(), gpu.stream()
    worker(lambda: used(pool.empty(512, "int8", stream=stream), stream, touch).close())
    array = worker(lambda: used(pool.empty(1 << 20, "int8", stream=stream), stream, touch))
    assert pool.used_bytes == 1 << 20
    del array
    assert pool.used_bytes == 0
    pool.trim()
    assert pool.reserved_bytes == 0


def test_the_background_thread_stops_although_others_keep_starting_it(gpu, rounds):
    background = sys.modules["cuweld._objects.lifetimes.background"]

    def work(number):
        for _ in rounds():
            if number:
                assert background.submit(None).ends_within(60)
                threading.Event().wait(0.001)
            else:
                background.stop()

    on_threads(2, work)
