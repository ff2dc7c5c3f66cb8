"""The core remembers what it has checked. A later call must be checked no less."""

import gc
import struct
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import compile_library, run_python
from tests.support.python_api import WITH_PYTHON

OFTEN = range(8)
SHAPE = (1, 1, 1, 32, 1, 1, 0, None)


class OnDevice:
    def __init__(self, **changes):
        self._interface = {"shape": (2, 2), "typestr": "<f4", "data": (0x7000, False), **changes}

    @property
    def __cuda_array_interface__(self):
        return self._interface


@pytest.fixture
def launch(cu, c):
    cu.cuModuleUnload(1)  # forgets the signatures
    c.parameter_count.value = 0
    return lambda config: cu.cuLaunchKernelEx(config, cu.CUfunction(0x100))


def with_window(cu, memory, nbytes):
    attribute = cu.CUlaunchAttribute(id=cu.CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)
    attribute.value.accessPolicyWindow = {"base_ptr": memory, "num_bytes": nbytes}
    return cu.CUlaunchConfig(attrs=[attribute])


def test_a_change_behind_a_structs_pointer_is_noticed(cu, launch):
    config = with_window(cu, OnDevice(), 16)
    for _ in OFTEN:
        launch(config)
    config.attrs[0].value.accessPolicyWindow.num_bytes = 17
    with pytest.raises(ValueError, match="holds 16 bytes"):
        launch(config)


def test_less_memory_at_the_same_address_is_noticed(cu, launch):
    config = with_window(cu, OnDevice(), 16)
    for _ in OFTEN:
        launch(config)
    config.attrs[0].value.accessPolicyWindow.base_ptr = OnDevice(shape=(1,))
    with pytest.raises(ValueError, match="holds 4 bytes"):
        launch(config)


def test_an_unchanged_struct_is_not_walked_again(cuweld, cu, launch, backend, monkeypatch):
    config, walks = with_window(cu, OnDevice(), 16), []
    for _ in OFTEN:
        launch(config)
    monkeypatch.setattr(cuweld._runtime.structs, "walk", lambda s: walks.append(s) or ())
    config.gridDimX = 7
    launch(config)
    assert len(walks) == (backend == "cffi")


def test_a_reused_kernel_handle_gets_its_new_signature(cu, c, launch):
    node = cu.CUDA_KERNEL_NODE_PARAMS(func=0x100)
    for _ in OFTEN:
        cu.cuLaunchKernel(cu.CUfunction(0x100), *SHAPE)
        cu.cuGraphAddKernelNode(1, [], node)
    cu.cuModuleUnload(1)
    c.parameter_count.value = 1
    c.refuses(TypeError, "takes 1 arguments", cu.cuLaunchKernel, cu.CUfunction(0x100), *SHAPE)
    c.refuses(TypeError, "takes 1 arguments", cu.cuGraphAddKernelNode, 1, [], node)


def test_returned_structs_never_share_their_bytes(cu, c):
    def encode(size):
        return cu.cuTensorMapEncodeTiled(7, 1, 0x7000, [size], [], [8], [1], 0, 0, 0, 0)

    kept = [encode(size) for size in OFTEN]
    views = [encode(size).opaque for size in OFTEN]  # these outlive their structs
    for size, (each, view) in enumerate(zip(kept, views, strict=True)):
        each.opaque[15] = view[15] = size + 1
    gc.collect()
    assert [encode(size).opaque[15] for size in OFTEN] == [0] * len(OFTEN)
    assert [each.opaque[15] for each in kept] == [v[15] for v in views] == [s + 1 for s in OFTEN]
    assert all(each._address % cu.CUtensorMap._align_ == 0 for each in kept)


def test_a_known_dtype_is_still_checked_for_layout_and_writability(cu, c):
    array = np.zeros(8, np.uint8)
    for _ in OFTEN:
        cu.cuMemcpyDtoH(array, 0x7000)
    c.refuses(ValueError, "not C-contiguous", cu.cuMemcpyDtoH, array[::2], 0x7000)
    c.refuses(TypeError, "Python objects", cu.cuMemcpyDtoH, np.zeros(1, object), 0x7000)
    array.flags.writeable = False
    c.refuses(TypeError, "read-only", cu.cuMemcpyDtoH, array, 0x7000)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"shape": (3,)}, ValueError, "holds 12 bytes"),
        ({"shape": (0, 9)}, ValueError, "holds 0 bytes"),
        ({"typestr": "|u1"}, ValueError, "holds 4 bytes"),
        ({"data": (0x7000, True)}, TypeError, "read-only"),
        ({"strides": (4, 8)}, ValueError, "not C-contiguous"),
        ({"mask": OnDevice()}, ValueError, "masked"),
        ({"shape": (-2, -2)}, TypeError, "malformed"),
        ({"typestr": None}, TypeError, "malformed"),
        ({"data": (-1, False)}, TypeError, "malformed"),
    ],
)
def test_a_device_array_of_a_known_class_is_still_checked(cu, c, changes, error, message):
    cu.cuMemcpyHtoD(OnDevice(), bytes(16))
    assert (c.seen[0], 16 in c.seen) == (0x7000, True)
    c.refuses(error, message, cu.cuMemcpyHtoD, OnDevice(**changes), bytes(16), 16)


def test_an_objects_handle_is_read_at_every_call(cu, c):
    owner = SimpleNamespace()
    for number in (5, 6):
        owner.handle = cu.CUstream(number)
        cu.cuStreamQuery(owner)
        assert c.seen[0] == number
    owner.handle = cu.CUevent(7)
    c.refuses(TypeError, "expected CUstream", cu.cuStreamQuery, owner)


@pytest.mark.parametrize("number", [0, 1, 255, 256, 257, True])
def test_small_ints_keep_their_values(cu, c, number):
    cu.cuInit(number)
    assert bytes(c.seen)[:8] == struct.pack("Q", number)


def test_an_attribute_that_can_block_releases_the_gil(backend):
    source = """
        int PyGILState_Check(void);
        int cuDeviceGetAttribute(int *holds_gil) { return *holds_gil = PyGILState_Check(), 0; }
    """
    program = """
        from cuweld import driver as cu
        for attribute in (cu.CU_DEVICE_ATTRIBUTE_CLOCK_RATE, cu.CU_DEVICE_ATTRIBUTE_WARP_SIZE):
            print(cu.cuDeviceGetAttribute(attribute, 0))
    """
    # In a process of its own, since a callback that another test has left would change this.
    result = run_python(program, backend, driver=compile_library(source, None, WITH_PYTHON))
    assert result.stdout.split() == ["0", "1" if backend == "native" else "0"]


def test_a_plain_field_cannot_change_during_a_repeated_call(cu, c, launch):
    config, refusals = cu.CUlaunchConfig(gridDimX=1), []

    class Meddler:
        @property
        def handle(self):
            try:
                config.gridDimX = 2
            except BufferError as refusal:
                refusals.append(refusal)
            return cu.CUfunction(0x100)

    for _ in OFTEN:
        cu.cuLaunchKernelEx(config, Meddler())
    assert config.gridDimX == 1 and len(refusals) >= len(OFTEN)
