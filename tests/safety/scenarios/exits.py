"""Programs that end while the driver can still call them.

They have C wait for the driver after Python has gone. So a driver thread that Python ended shows
as a hang, and one that entered too late as a crash.
"""

import atexit
import ctypes
import os
import sys
import threading
import time

from cuweld import driver as cu

from .steps import capture_host_function, load_add, start

if sys.platform == "win32":
    _library = ctypes.CDLL(os.environ["AFTER_PYTHON"])
    _at_exit, _sleep = _library.after_python, _library.sleep_for
else:
    _library = ctypes.CDLL(None)
    _at_exit, _sleep = _library["__cxa_atexit"], _library.usleep


def after_python(address, argument):
    """Has C's exit call a function. The last to be given comes first."""
    _at_exit(ctypes.c_void_p(address), ctypes.c_void_p(argument), None)


def outlive_python(stream):
    after_python(ctypes.cast(_sleep, ctypes.c_void_p).value, 100_000)
    after_python(cu.address("cuStreamSynchronize"), stream)


class DuringShutdown:
    """Makes a call, and lets other threads run, when this module is torn down."""

    def __init__(self, function, argument):
        self.function, self.argument = function, argument

    def __del__(self, sleep=_sleep, write=os.write, is_finalizing=sys.is_finalizing):
        self.function(self.argument)
        sleep(100_000)  # on Windows, Python's own no longer works
        write(1, b"torn down" if is_finalizing() else b"too early")


class Unflushed:
    """A real file can lose its buffer where the collector ends modules, as it does with no GIL."""

    def __del__(self, write=os.write):
        write(1, b"flushed")


def graph_that_owns_an_object():
    graph = cu.cuGraphCreate(0)
    user = cu.cuUserObjectCreate("ended", print, 1, cu.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
    cu.cuGraphRetainUserObject(graph, user, 1, cu.CU_GRAPH_USER_OBJECT_MOVE)
    return graph


def queued_host_functions():
    outlive_python(stream := start())
    for _ in range(200):
        cu.cuLaunchHostFunc(stream, time.sleep, 0.05)


def a_host_function_that_has_begun():
    begun = threading.Event()

    def slow(word):
        begun.set()
        time.sleep(0.3)
        print(word)

    outlive_python(stream := start())
    cu.cuLaunchHostFunc(stream, slow, "finished")
    begun.wait()


def a_graph_that_is_still_running():
    outlive_python(stream := start())
    graph, executable = capture_host_function(stream, time.sleep, 0.05)
    after_python(cu.address("cuGraphDestroy"), graph)
    after_python(cu.address("cuGraphExecDestroy"), executable)
    after_python(cu.address("cuStreamSynchronize"), stream)
    for _ in range(100):
        cu.cuGraphLaunch(executable, stream)


def a_user_object_that_ends_during_shutdown():
    global _last_words
    outlive_python(start())
    cu.cuGraphDestroy(cu.cuGraphCreate(0))  # a first call imports, which shutdown forbids
    _last_words = DuringShutdown(cu.cuGraphDestroy, graph_that_owns_an_object())


def a_user_object_that_ends_after_shutdown():
    outlive_python(start())
    after_python(cu.address("cuGraphDestroy"), graph_that_owns_an_object())


def a_callback_whose_globals_hold_an_open_file():
    global _unflushed
    _unflushed = Unflushed()
    capture_host_function(start(), lambda _: None)


def a_log_callback():
    outlive_python(start())
    if cu.available("cuLogsRegisterCallback"):
        cu.cuLogsRegisterCallback(lambda *_: print("logged"), None)
    after_python(cu.address("cuMemFree"), 1)


def a_callback_whose_context_died():
    stream, add, slept, sleep = start(), load_add(), [], time.sleep
    try:
        cu.cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, [cu.CUdeviceptr(8), ctypes.c_int()])
        cu.cuLaunchHostFunc(stream, print, "fired")
        cu.cuStreamSynchronize(stream)
    except cu.Error as error:
        print(error.name)

    def watched_sleep(seconds):
        slept.append(seconds)
        if sum(slept) > 0.5:
            print("waited for nothing")
        sleep(seconds)

    time.sleep = watched_sleep


def an_exit_function_that_needs_a_callback():
    def last():
        cu.cuLaunchHostFunc(stream, print, "fired")
        cu.cuStreamSynchronize(stream)

    atexit.register(last)  # before cuweld registers its own, so it runs after that
    outlive_python(stream := start())
    cu.cuLaunchHostFunc(stream, id, None)


def a_first_callback_during_exit():
    atexit.register(queued_host_functions)


def a_child_forked_during_a_callback():
    stream, begun, ended = start(), threading.Event(), threading.Event()
    cu.cuLaunchHostFunc(stream, lambda _: (begun.set(), ended.wait()), None)
    begun.wait()
    if child := os.fork():
        print(os.waitpid(child, 0)[1])
        ended.set()
    else:
        time.sleep = lambda seconds: seconds < 0.01 and os._exit(1)  # it polls for no one
        atexit._run_exitfuncs()
        os._exit(0)
