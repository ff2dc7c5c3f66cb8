"""Runs the scenarios in a child process: on the stand-in here, and on a GPU from tests/gpu."""

from pathlib import Path

from tests.support import IS_WINDOWS, ROOT, compile_library, run_python

_PATIENCE = 60

# What each program of scenarios/exits.py prints.
EXITS = {
    "queued_host_functions": "",
    "a_host_function_that_has_begun": "finished",
    "a_graph_that_is_still_running": "",
    "a_user_object_that_ends_during_shutdown": "torn down",
    "a_user_object_that_ends_after_shutdown": "",
    "a_callback_whose_globals_hold_an_open_file": "flushed",
    "a_log_callback": "",
    "a_callback_whose_context_died": "CUDA_ERROR_ILLEGAL_ADDRESS",
    "an_exit_function_that_needs_a_callback": "fired",
    "a_first_callback_during_exit": "",
    **({} if IS_WINDOWS else {"a_child_forked_during_a_callback": "0"}),
}


def run_scenario(module, call, backend, seconds=0, *, first="", **libraries):
    """What it prints. It must end in time, with status 0 and nothing on stderr.

    `first` is a line to run before cuweld is imported.
    """
    limit = int(seconds) + _PATIENCE
    code = f"""
        import faulthandler, signal, warnings
        faulthandler.enable()
        faulthandler.dump_traceback_later({limit - 1})
        if hasattr(signal, "alarm"):
            signal.alarm({limit})  # this still works once Python has gone
        warnings.filterwarnings("ignore", ".*use of fork")
        {first}
        from tests.safety.scenarios import {module}
        {module}.{call}
    """
    helper = Path(__file__).parent / "scenarios/after_python.c"
    env = {"AFTER_PYTHON": compile_library(helper, release=None)} if IS_WINDOWS else {}
    ended = run_python(code, backend, env=env, path=[ROOT], check=False, **libraries)
    assert (ended.returncode, ended.stderr) == (0, ""), ended.stderr
    return ended.stdout.strip()


def check_sixteen_threads(backend, seconds, **libraries):
    printed = run_scenario("threads", f"main({seconds})", backend, seconds, **libraries)
    rounds, bytes_lost, callbacks_kept = map(int, printed.split())
    print(f"{rounds} rounds in {seconds} s")
    assert (bytes_lost, callbacks_kept) == (0, 0)
