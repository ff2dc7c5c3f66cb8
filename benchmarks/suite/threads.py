"""How much more two threads get done than one, with no GIL, on the driver that does nothing."""

from __future__ import annotations

import os
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import truediv
from typing import Any, NamedTuple

import numpy

import cuweld
from cuweld import driver as cu
from cuweld import runtime as rt

from .contenders import PTX, SHAPE, SIGNATURE
from .loops import Loop, free_names, python_loop
from .timing import paired, summary

# The threads share the modules, the functions and a CUfunction. Each has its own stream and memory.
CALLS = {
    "cuCtxGetCurrent": "cu.cuCtxGetCurrent()",
    "cuDeviceGetAttribute": (
        "cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0)"
    ),
    "cuDeviceGetName": "cu.cuDeviceGetName(0)",
    "cuStreamIsCapturing": "cu.cuStreamIsCapturing(stream)",
    "cuPointerGetAttribute": "cu.cuPointerGetAttribute(cu.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, x)",
    "cuEventRecord + cuEventQuery": "cu.cuEventRecord(event, stream); cu.cuEventQuery(event)",
    "cuMemAllocAsync + cuMemFreeAsync": (
        "cu.cuMemFreeAsync(cu.cuMemAllocAsync(4096, stream), stream)"
    ),
    "cuMemcpyHtoDAsync, from NumPy": "cu.cuMemcpyHtoDAsync(x, host, 8, stream)",
    "cudaMemcpyAsync": "rt.cudaMemcpyAsync(y, x, 8, rt.cudaMemcpyDeviceToDevice, stream)",
    "cuLaunchKernel, 4 loose arguments": (
        "cu.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, (a, x, y, n), None)"
    ),
    "setting a field + cuLaunchKernelEx": (
        "config.gridDimX = 2; cu.cuLaunchKernelEx(config, function, packed, None)"
    ),
    "building a config with an attribute + cuLaunchKernelEx": """
attribute = cu.CUlaunchAttribute(id=cu.CU_LAUNCH_ATTRIBUTE_PRIORITY)
attribute.value.priority = 0
built = cu.CUlaunchConfig(gridDimX=1, blockDimX=32, hStream=stream, attrs=[attribute])
cu.cuLaunchKernelEx(built, function, packed, None)""",
    "a kernel call, each thread with its own Module": (
        "own_kernel[1, 32, own_stream](2.0, array_x, array_y, 1)"
    ),
}
# These have no target. The first shows what the machine and Python allow.
OTHERS = {
    "Python alone": "sum([1.5, 2.5])",
    "a kernel call, with one Module": "kernel[1, 32, own_stream](2.0, array_x, array_y, 1)",
    "allocating from one pool and dropping": "pool.empty(64, 'float32', stream=own_stream)",
}
_BATCH_NS = 5_000_000
_TRIAL = 1000


class Run(NamedTuple):
    start: int
    end: int
    cpu: int


def measure(rounds: int, only: str) -> dict[str, Any]:
    gpu = cuweld.require_device()
    function = cu.cuModuleGetFunction(cu.cuModuleLoadData(PTX.encode()), "takes4")
    kernel = gpu.load(PTX).kernel("takes4", SIGNATURE)
    common = {"cu": cu, "rt": rt, "sum": sum, "function": function, "kernel": kernel}
    common["pool"] = gpu.memory_pool()
    cores = sorted(os.sched_getaffinity(0))[:2]
    workers = [ThreadPoolExecutor(1, "", os.sched_setaffinity, (0, [core])) for core in cores]
    scenes = [common | worker.submit(_own_things, gpu).result() for worker in workers]
    rows = {}
    for name, code in (CALLS | OTHERS).items():
        if only in name:
            loops = [python_loop(code, {n: scene[n] for n in free_names(code)}) for scene in scenes]
            rows[name] = {"extra": name in OTHERS, **_figures(workers, loops, rounds)}
    for worker in workers:
        worker.shutdown()
    return {"rows": rows, "rounds": rounds}


def _own_things(gpu: cuweld.Device) -> dict[str, Any]:
    stream, x, y = cu.cuStreamCreate(0), cu.cuMemAlloc(256), cu.cuMemAlloc(256)
    return {
        **{"stream": stream, "event": cu.cuEventCreate(0), "x": x, "y": y},
        **{"a": numpy.float32(2), "n": numpy.int32(1), "host": numpy.ones(2, numpy.float32)},
        "config": cu.CUlaunchConfig(hStream=stream, attrs=[cu.CUlaunchAttribute()], **SHAPE),
        "packed": cuweld.KernelArgs(SIGNATURE, [2.0, x, y, 1]),
        "own_kernel": gpu.load(PTX).kernel("takes4", SIGNATURE),
        "own_stream": gpu.stream(),
        "array_x": gpu.empty(64, "float32"),
        "array_y": gpu.empty(64, "float32"),
    }


def _figures(workers: list[ThreadPoolExecutor], loops: list[Loop], rounds: int) -> dict[str, Any]:
    def run(which: list[int], count: int) -> list[Run]:
        barrier = threading.Barrier(len(which))
        started = [workers[i].submit(_timed, barrier.wait, loops[i], count) for i in which]
        return [each.result() for each in started]

    trial = min(run([turn % 2], _TRIAL)[0].cpu for turn in range(6))
    count = max(_BATCH_NS // trial, 1) * _TRIAL
    alone, together = [], []
    for turn in range(rounds):
        alone.append(run([turn % 2], count))
        together.append(run([0, 1], count))

    def wall(runs: list[Run]) -> float:
        return (max(r.end for r in runs) - min(r.start for r in runs)) / count / len(runs)

    def cpu(runs: list[Run]) -> float:
        return statistics.mean(r.cpu for r in runs) / count

    one, two = list(map(wall, alone)), list(map(wall, together))
    return {
        "ns": {"one thread": summary(one), "two threads": summary(two)},
        "one / two": paired(truediv, one, two),
        # A busy machine disturbs this less, but it misses any wait for a lock.
        "CPU time, two / one": paired(truediv, list(map(cpu, together)), list(map(cpu, alone))),
    }


def _timed(meet: Callable[[], object], loop: Loop, count: int) -> Run:
    meet()
    start, cpu = time.perf_counter_ns(), time.thread_time_ns()
    loop(count)
    return Run(start, time.perf_counter_ns(), time.thread_time_ns() - cpu)
