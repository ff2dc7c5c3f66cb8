import pytest

from tests.fake_driver.control import fake_driver_library
from tests.support import IS_WINDOWS, run_python


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no fork")
def test_a_child_forked_before_cuda_started_is_another_process():
    program = """
        import os
        from cuweld import driver as cu
        from cuweld._objects.streams import tickets

        theirs, ours = os.pipe()
        is_parent = os.fork()
        cu.cuInit(0)
        if not is_parent:
            os.write(ours, tickets.write("array", 0, bytes(64), b"layout"))
            os._exit(0)
        os.close(ours)
        print(tickets.read("array", 0, os.read(theirs, 1000))[1])
        try:
            tickets.read("array", 0, tickets.write("array", 0, bytes(64)))
        except ValueError as error:
            print(error)
    """
    assert run_python(program, driver=fake_driver_library()).stdout.splitlines() == [
        "b'layout'",
        "the array was shared by this process, which can use it as it is",
    ]
