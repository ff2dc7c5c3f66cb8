"""GPUs as Windows has them: no concurrent access to managed memory, and perhaps no sharing."""

import numpy as np
import pytest


def test_hints_for_managed_memory_are_given_only_where_they_are_taken(gpu, fake):
    def hints():
        before = fake.calls("cuMemPrefetchAsync") + fake.calls("cuMemAdvise")
        managed.prefetch()
        managed.advise(prefer=gpu)
        return fake.calls("cuMemPrefetchAsync") + fake.calls("cuMemAdvise") - before

    managed = gpu.managed(4, "int32")
    assert hints() == 2
    with fake.limited():
        assert hints() == 0


def test_where_the_host_may_touch_no_managed_memory_beside_a_kernel_all_work_ends(gpu, fake, touch):
    managed, stream = gpu.managed(4, "int32"), gpu.stream()
    touch(None, stream)
    with fake.limited():
        np.asarray(managed)
    assert stream.query()


def test_a_driver_that_cannot_share_memory_is_named(gpu, fake):
    with fake.limited(), pytest.raises(ValueError, match="driver cannot share memory"):
        gpu.empty(4, "int8").share()
