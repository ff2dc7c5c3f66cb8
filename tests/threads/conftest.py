import itertools
import sys
import time

import pytest

from tests.objects.conftest import _loaded, cu, cuweld, fake, gpu, make_kernel, mix, touch

__all__ = ["_loaded", "cu", "cuweld", "fake", "gpu", "make_kernel", "mix", "touch"]

FEWEST_ROUNDS = 20


@pytest.fixture
def rounds(pytestconfig):
    """`for turn in rounds()` counts for a tenth of --stress-seconds. A GIL changes hands often."""
    seconds, interval = pytestconfig.getoption("--stress-seconds") / 10, sys.getswitchinterval()

    def count():
        deadline = time.monotonic() + seconds
        return itertools.takewhile(
            lambda turn: turn < FEWEST_ROUNDS or time.monotonic() < deadline, itertools.count()
        )

    sys.setswitchinterval(1e-5)
    yield count
    sys.setswitchinterval(interval)
