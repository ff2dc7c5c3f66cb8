"""Builds the fake driver, and reads and sets its state."""

import ctypes
import functools
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support import IS_WINDOWS, compile_library

KINDS = (
    *("context", "device_memory", "host_memory", "registration", "stream", "event", "module"),
    *("graph", "executable", "user_object", "pool"),
)
MISUSES = ("double_frees", "early_frees", "forbidden_calls", "orphans")
PTX = "// The fake takes any text with this in it:\n.version 8.0\n"


@functools.cache
def fake_driver_library():
    # -Bsymbolic keeps its calls to itself away from any other driver in the process.
    flags = ["-Wno-deprecated-declarations", *([] if IS_WINDOWS else ["-Wl,-Bsymbolic"])]
    return compile_library(sorted(Path(__file__).parent.glob("*.c")), flags=flags)


class _Launch(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("cluster", ctypes.c_uint * 3),
        *((name, ctypes.c_uint) for name in ("shared_memory", "cooperative", "pdl", "priority")),
        ("stream", ctypes.c_uint64),
        ("arguments", ctypes.c_ubyte * 128 * 400),
    )


class FakeDriver:
    """By default it has three GPUs: 9.0 with 80 GiB, its peer 8.0 with 40 GiB, 7.5 with 1 MiB."""

    def __init__(self, path):
        self.path = path
        self._c = c = ctypes.CDLL(str(path))
        c.fake_calls.restype = c.fake_live.restype = ctypes.c_long
        c.fake_failed_function.restype = ctypes.c_char_p
        c.fake_last_launch.restype = ctypes.POINTER(_Launch)
        self.declare_kernel("cuweld_read_condition", 8, 8, 4, 4, 4)

    @classmethod
    def fresh(cls, folder):
        """A copy of the library, and so a state of its own."""
        built = fake_driver_library()
        return cls(shutil.copy(built, folder / f"libfake{built.suffix}"))

    def configure(self, devices=3, version=13000, init_status=0):
        self._c.fake_configure(devices, version, init_status)

    def declare_kernel(self, name, *sizes):
        """Put a kernel with parameters of these sizes in every module.

        "fault" faults, "bounded" takes 256 threads, and "mix" computes what fake.h says.
        """
        self._c.fake_declare_kernel(name.encode(), len(sizes), (ctypes.c_int * len(sizes))(*sizes))

    def finish(self):
        """Run all queued work, as time would."""
        self._c.fake_finish()

    def run_until(self, event):
        self._c.fake_run_until(ctypes.c_void_p(event))

    @contextmanager
    def failing(self, nth, status):
        """This thread's nth call fails, or its next that is no free. `function` then names it."""
        outcome = SimpleNamespace(function=None)
        self._c.fake_fail_call(ctypes.c_long(nth), status)
        try:
            yield outcome
        finally:
            name = self._c.fake_failed_function()
            outcome.function = name and name.decode()
            self._c.fake_fail_call(ctypes.c_long(0), 0)

    @contextmanager
    def stalled(self):
        """No work runs meanwhile, and every wait or free blocks, as under a long kernel."""
        self._c.fake_stall(True)
        try:
            yield
        finally:
            self._c.fake_stall(False)

    @contextmanager
    def jittering(self):
        """Gives other threads time to begin a capture just after one has asked about it."""
        self._c.fake_jitter(True)
        try:
            yield
        finally:
            self._c.fake_jitter(False)

    @contextmanager
    def limited(self):
        """Its GPUs lack what Windows' may: concurrent managed access, and sharing."""
        self._c.fake_limit(True)
        try:
            yield
        finally:
            self._c.fake_limit(False)

    def reset_thread(self):
        self._c.fake_clear_context_stack()
        self._c.fake_reset_capture_mode()

    def calls(self, symbol=None):
        return self._c.fake_calls(symbol and symbol.encode())

    @property
    def launches(self):
        return self.calls("cuLaunchKernel") + self.calls("cuLaunchKernelEx")

    @property
    def context_depth(self):
        return self._c.fake_context_depth()

    @property
    def live(self):
        """How many resources of each kind exist, leaving out the kinds with none."""
        return {kind: n for at, kind in enumerate(KINDS) if (n := self._c.fake_live(at))}

    @property
    def held(self):
        """The same without events, of which a context keeps some spare."""
        return {kind: count for kind, count in self.live.items() if kind != "event"}

    def take_misuses(self):
        """What went wrong since the last call. An orphan outlived its context."""
        counts = (ctypes.c_long * len(MISUSES))()
        self._c.fake_take_misuses(counts)
        return {name: count for name, count in zip(MISUSES, counts, strict=True) if count}

    @property
    def last_launch(self):
        launch = self._c.fake_last_launch().contents
        return SimpleNamespace(
            grid=tuple(launch.grid),
            block=tuple(launch.block),
            cluster=tuple(launch.cluster),
            shared_memory=launch.shared_memory,
            cooperative=launch.cooperative,
            pdl=launch.pdl,
            priority=launch.priority,
            stream=launch.stream,
            arguments=[bytes(argument) for argument in launch.arguments],
        )
