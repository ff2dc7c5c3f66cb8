"""From a kernel's second launch on, the core takes the common cases. Nothing may differ."""

import ctypes
import inspect

import numpy as np
import pytest

from tests.objects.helpers import InterfaceArray, ProtocolStream

SIZES = {"bool": 1, "char": 1, "unsigned short": 2, "int": 4, "long long": 8, "size_t": 8}
SIZES |= {"long": ctypes.sizeof(ctypes.c_long), "half": 2, "float": 4, "double": 8}
POWERS = [sign * 2**bits for bits in (0, 7, 8, 16, 31, 63, 64) for sign in (1, -1)]
EDGES = [*POWERS, *(power - 1 for power in POWERS)]
NUMBERS = [*EDGES, 10**400, True, 0.1, -0.0, 1e39, 3.4028235e38, float("inf"), float("nan"), None]
NUMBERS += [np.int8(-3), np.uint64(2**64 - 1), np.float32(0.1), np.float64(2), np.complex64(1)]
NUMBERS += [np.True_, np.timedelta64(1, "s"), np.ones(1, "int32"), ctypes.c_int(3), "1"]


@pytest.fixture
def in_python(cuweld, monkeypatch):
    """The launches that the core has handed back."""
    handed, reference = [], cuweld.Kernel._launch_in_python
    monkeypatch.setattr(
        cuweld.Kernel, "_launch_in_python", lambda *a, **k: handed.append(1) or reference(*a, **k)
    )
    return handed


@pytest.fixture
def warm(make_kernel, gpu):
    def make(signature, size, first):
        kernel = make_kernel(signature, size)
        kernel.launch(1, 1, (first,))
        gpu.synchronize()
        return kernel

    return make


def outcome(fake, launch, *arguments, **keywords):
    before = fake.launches
    try:
        launch(*arguments, **keywords)
    except (TypeError, ValueError, OverflowError) as error:
        return type(error), str(error), fake.launches - before
    return fake.last_launch, fake.launches - before


def agree(fake, kernel, *arguments, **keywords):
    expected = outcome(fake, kernel._launch_in_python, *arguments, **keywords)
    assert outcome(fake, kernel.launch, *arguments, **keywords) == expected, (arguments, keywords)


@pytest.mark.parametrize("c_type", SIZES)
def test_numbers_convert_alike(warm, fake, c_type):
    kernel = warm(c_type, SIZES[c_type], 0)
    for value in NUMBERS:
        agree(fake, kernel, 1, 1, (value,))


def test_shapes_and_options_are_read_alike(warm, fake, gpu):
    kernel = warm("int", 4, 0)
    for shape in (0, -1, 300, 2**32, 1.0, (), (2,), (2, 3), (2, 3, 4), (1, 1, 1, 1), (2, 0), [2]):
        agree(fake, kernel, shape, 1, (0,))
        agree(fake, kernel, args=[0], block=shape, grid=1)
    for args in ((), (0, 0), None, range(1)):
        agree(fake, kernel, 1, 1, args)
    for nbytes in (0, 16, 8, -1, None, 1 << 30):
        agree(fake, kernel, 1, 1, (0,), shared_memory=nbytes)
    own, closed, elsewhere = gpu.stream(), gpu.stream(), gpu.create_context().stream()
    closed.close()
    for stream in (None, own, closed, elsewhere, own.handle, ProtocolStream(own.handle), 0, "x"):
        agree(fake, kernel, 1, 1, (0,), stream=stream)


def test_arrays_are_checked_alike(warm, fake, gpu, cu):
    kernel, closed = warm("float *", 8, None), gpu.empty(4, "float32")
    closed.close()
    good = gpu.empty(4, "float32")
    read_only = gpu.wrap_array(InterfaceArray(cu, gpu.context, readonly=True))
    others = [gpu.empty(4, "int32"), gpu.pinned(4, "float32")]
    others.append(gpu.create_context().empty(4, "float32"))
    for value in (good, good.handle, None, closed, read_only, *others, np.zeros(4, "float32"), 16):
        agree(fake, kernel, 1, 1, (value,))


def test_the_common_launch_stays_in_c(make_kernel, gpu, cu, fake, backend, in_python):
    kernel = make_kernel(["float", "const float *", "int", cu.CUmemLocation], 4, 8, 4, 8)
    arguments, stream = (
        (2.0, gpu.empty(4, "float32"), np.int64(4), cu.CUmemLocation()),
        gpu.stream(),
    )
    for _ in range(3):
        kernel.launch(grid=(2, 2), block=32, args=arguments, stream=stream)
    assert (len(in_python), fake.launches >= 3) == (backend == "native", True)
    assert fake.context_depth == 0
    assert list(inspect.signature(kernel.launch).parameters)[-1] == "cluster"


def test_each_launch_keeps_its_own_arrays_alive(warm, gpu):
    kernel, stream = warm("float *", 8, None), gpu.stream()
    for _ in range(2):  # the second time, in a new batch
        for _ in range(3):
            array = gpu.empty(4, "float32")
            for _ in range(3):
                kernel.launch(1, 1, (array,), stream=stream)
        del array
        assert gpu.allocated_memory == 3 * 16
        stream.synchronize()
        assert gpu.allocated_memory == 0


def test_a_capture_keeps_what_a_repeated_launch_uses(warm, gpu):
    kernel, stream = warm("float *", 8, None), gpu.stream()
    with stream.capture() as graph:
        kernel.launch(1, 1, (gpu.empty(4, "float32"),), stream=stream)
    gpu.synchronize()
    assert gpu.allocated_memory == 16
    graph.close()


def test_a_closed_module_refuses_a_repeated_launch(warm):
    kernel = warm("int", 4, 0)
    kernel.module.close()
    with pytest.raises(ValueError, match="closed"):
        kernel.launch(1, 1, (0,))


@pytest.mark.parametrize("nth", [1, 2, 3, 4])
def test_a_failure_is_raised_and_the_context_put_back(warm, gpu, fake, cuweld, nth):
    kernel, stream = warm("int", 4, 0), gpu.stream()
    with fake.failing(nth, 1) as failure, pytest.raises(cuweld.CudaError, match="INVALID_VALUE"):
        kernel.launch(1, 1, (0,), stream=stream)
    assert fake.context_depth == (failure.function == "cuCtxPopCurrent_v2")
