"""Awaits that meet a fault, an exit or a fork, each in a process of its own."""

import pytest

from tests.objects.test_waits import PRELUDE
from tests.support import IS_WINDOWS, ROOT, run_python


@pytest.fixture
def run(backend, fake):
    def run(code, first=""):
        code, env = first + PRELUDE + code, {"FAKE_DRIVER_REPORT": 1}
        result = run_python(code, backend, env=env, path=[ROOT], driver=fake.path)
        assert result.stderr == ""
        return result.stdout.splitlines()

    return run


def test_a_fault_raises_in_every_awaiter(run):
    code = """
import asyncio
async def main():
    other = gpu.stream()
    touch[1, 1, other](None)
    module.kernel("fault", "void *")[1, 1, stream](None)
    event = stream.record()
    asyncio.get_running_loop().call_later(0.01, fake.run_until, event.handle)
    errors = await asyncio.gather(stream, event, other, return_exceptions=True)
    errors += await asyncio.gather(stream, event, return_exceptions=True)
    print(*[error.name for error in errors])
asyncio.run(main())
"""
    assert run(code)[0].split() == ["CUDA_ERROR_ILLEGAL_ADDRESS"] * 5


def test_asyncio_comes_late_and_a_fork_and_an_exit_may_find_awaits_pending(run):
    first = """
import cuweld, sys, threading
cuweld.require_device().stream().record().synchronize()
print("asyncio" in sys.modules, threading.active_count())
"""
    code = """
import asyncio, warnings
async def main():
    touch[1, 1, stream](gpu.empty(1, "int8"))
    asyncio.get_running_loop().call_later(0.01, waiting.set)
    await asyncio.gather(stream, stream.record())
waiting = threading.Event()
threading.Thread(target=asyncio.run, args=(main(),), daemon=True).start()
waiting.wait()
"""
    if IS_WINDOWS:  # which has no fork
        assert run(code, first) == ["False 1", "live 0, misuses 0"]
        return
    code += """
sys.stdout.flush()
warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside threads
faulthandler.cancel_dump_traceback_later()  # at its exit, a child would wait for that thread
signal.alarm(60)
if not os.fork():
    signal.alarm(60)
    del os.environ["FAKE_DRIVER_REPORT"]
    print(gpu, stream)
    sys.exit()
print(os.wait()[1])
"""
    before, child, status, report = run(code, first)
    assert (before, status, report) == ("False 1", "0", "live 0, misuses 0")
    assert child.startswith("<cuweld.Device 0> <cuweld.Stream 0x")
