"""cuFile: the real one on host memory, and a stand-in for its failures and its older versions."""

import errno
import gc
import importlib
from pathlib import Path

import numpy as np
import pytest

from tests.gpu.family.cufile_cases import HOST_CASES
from tests.libraries.arrays import OnDevice
from tests.support import IS_WINDOWS, ROOT, compile_library, fresh_cuweld, run_python
from tests.support.cufile import environment

pytestmark = pytest.mark.skipif(IS_WINDOWS, reason="cuFile does not exist on Windows")

FILE, FULL_DISK, WRONG_POINTER, BATCH = 1, 2, 3, 4


def stand_in(version):
    source = Path(__file__).with_name("cufile.c")
    return compile_library(source, release=None, flags=[f"-DVERSION={version}"])


@pytest.fixture(scope="module")
def cufile(backend):
    with fresh_cuweld(backend, cufile=stand_in(1200)):
        yield importlib.import_module("cuweld.cufile")


def test_the_real_library_moves_host_memory(backend, family_site, tmp_path):
    """The newest needs no driver for that."""
    code = f"""
        from cuweld import cufile
        from tests.gpu.family.cufile_cases import HOST_CASES, HostRig, run_all
        run_all(HostRig(cufile, {str(tmp_path)!r}), HOST_CASES)
    """
    ended = run_python(code, backend, env=environment(tmp_path), path=[family_site(), ROOT])
    assert ended.stdout.split() == [case.__name__ for case in HOST_CASES]


def test_the_real_library_takes_settings_before_it_starts(backend, release, family_site, tmp_path):
    code = """
        from cuweld import cufile as f
        f.cuFileSetParameterSizeT(f.CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE, 64)
        assert f.cuFileGetParameterSizeT(f.CUFILE_PARAM_PROPERTIES_IO_BATCHSIZE) == 64
        f.cuFileSetParameterString(f.CUFILE_PARAM_LOGGING_LEVEL, "INFO")
        assert f.cuFileGetParameterString(f.CUFILE_PARAM_LOGGING_LEVEL) == "INFO"
        if f.available("cuFileSetParameterPosixPoolSlabArray"):
            f.cuFileSetParameterPosixPoolSlabArray([4, 64, 1024], [8, 4, 2])
            assert f.cuFileGetParameterPosixPoolSlabArray(3) == ([4, 64, 1024], [8, 4, 2])
        try:
            f.cuFileGetParameterBool(1000)
        except f.CuFileError as error:
            print(error.name)
    """
    ended = run_python(code, backend, env=environment(tmp_path), path=[family_site(release)])
    assert ended.stdout == "CU_FILE_INVALID_VALUE\n"


def test_a_failure_carries_the_drivers_status(cufile):
    with pytest.raises(cufile.CuFileError, match="CU_FILE_CUDA_DRIVER_ERROR") as raised:
        cufile.cuFileDriverOpen()
    cu = importlib.import_module("cuweld.driver")
    assert raised.value.outputs["cu_err"] is cu.CUDA_ERROR_NO_DEVICE


def test_a_read_gives_its_count_or_raises(cufile):
    buffer = bytearray(6)
    assert cufile.cuFileRead(FILE, buffer, 3, ord("x"), 2) == 3
    assert buffer == b"\0\0xxx\0"
    with pytest.raises(OSError, match="cuFileRead") as raised:
        cufile.cuFileRead(FULL_DISK, buffer, 1, 0, 0)
    assert raised.value.errno == errno.ENOSPC
    with pytest.raises(cufile.CuFileError) as raised:
        cufile.cuFileRead(WRONG_POINTER, buffer, 1, 0, 0)
    assert raised.value.code is cufile.CU_FILE_CUDA_POINTER_INVALID


@pytest.mark.parametrize("array", [np.zeros(2, "float32"), OnDevice(2)], ids=["host", "device"])
@pytest.mark.parametrize(("size", "offset"), [(9, 0), (8, 1), (1, 8), (4, -1)])
@pytest.mark.parametrize("function", ["cuFileRead", "cuFileWrite"])
def test_a_transfer_stays_within_its_array(cufile, function, array, size, offset):
    with pytest.raises(ValueError, match=r"'bufPtr_(base|offset)'"):
        getattr(cufile, function)(FILE, array, size, 0, offset)


@pytest.mark.parametrize("array", [b"abcd", OnDevice(1, readonly=True)], ids=["host", "device"])
def test_nothing_read_only_is_read_into(cufile, array):
    numbers = [np.array([n]) for n in (4, 0, 0, 0)]
    for read in (
        lambda: cufile.cuFileRead(FILE, array, 4, 0, 0),
        lambda: cufile.cuFileReadAsync(FILE, array, *numbers, None),
        lambda: cufile.CUfileIOVec_t(base=array, len=4),
        lambda: request(cufile, array, 4),
    ):
        with pytest.raises((TypeError, ValueError), match="read-only"):
            read()


def test_what_is_read_only_can_be_written_out(cufile):
    assert cufile.cuFileWrite(FILE, b"abcd", 2, 0, 2) == ord("c")


def test_a_registered_buffer_is_held_until_it_is_deregistered(cufile):
    buffer = bytearray(8)
    cufile.cuFileBufRegister(buffer, None, 0)
    with pytest.raises(cufile.Error, match="NOT_REGISTERED"):
        cufile.cuFileBufDeregister(bytearray(8))
    with pytest.raises(BufferError):
        buffer.clear()
    cufile.cuFileBufDeregister(buffer)
    buffer.clear()
    with pytest.raises(ValueError, match="'bufPtr_base'"):
        cufile.cuFileBufRegister(bytearray(8), 9, 0)


def request(cufile, buffer, size, offset=0):
    batch = {"devPtr_base": buffer, "size": size, "devPtr_offset": offset}
    return cufile.CUfileIOParams_t(fh=FILE, opcode=cufile.CUFILE_READ, u={"batch": batch})


def test_a_batch_holds_its_buffers_until_it_is_destroyed(cufile):
    buffer = bytearray(8)
    requests = [request(cufile, buffer, 8)]
    assert requests[0].mode is cufile.CUFILE_BATCH
    cufile.cuFileBatchIOSubmit(BATCH, requests, 0)
    requests[0].u.batch.devPtr_base = None
    gc.collect()
    with pytest.raises(BufferError):
        buffer.clear()
    cufile.cuFileBatchIODestroy(BATCH)
    gc.collect()
    buffer.clear()


@pytest.mark.parametrize(("size", "offset"), [(9, 0), (8, 1), (4, -1)])
def test_a_request_stays_within_its_buffer(cufile, size, offset):
    with pytest.raises(ValueError, match="devPtr_"):
        cufile.cuFileBatchIOSubmit(BATCH, [request(cufile, bytearray(8), size, offset)], 0)


def test_a_stream_uses_the_callers_own_numbers_later(cufile):
    buffer, size, count = bytearray(4), np.array([4], "uint64"), np.array([0])
    at, offset = np.array([ord("x")]), np.array([1])
    cufile.cuFileReadAsync(FILE, buffer, size, at, offset, count, None)
    size[0] = 2
    cufile.cuFileStreamDeregister(None)
    assert (buffer, count[0]) == (b"\0xx\0", 2)


def test_a_streams_numbers_are_64_bit_arrays(cufile):
    buffer, number = bytearray(4), np.array([0])
    frozen = np.broadcast_to(number, 1)
    for wrong in (
        (np.array([4], "int32"), number, number, number),
        (number[:0], number, number, number),
        (number, number, number, frozen),
    ):
        with pytest.raises((TypeError, ValueError), match="_p'"):
            cufile.cuFileReadAsync(FILE, buffer, *wrong, None)


@pytest.mark.parametrize(("version", "has_them"), [(1180, False), (1190, True)])
def test_statistics_whose_fields_have_moved_count_as_missing(backend, version, has_them):
    with fresh_cuweld(backend, cufile=stand_in(version)) as cuweld:
        cufile = importlib.import_module("cuweld.cufile")
        assert cufile.cuFileGetStatsL1().read_ops.ok == 7
        for name in ("cuFileGetStatsL2", "cuFileGetStatsL3"):
            assert cufile.available(name) == has_them
        if has_them:
            assert cufile.cuFileGetStatsL3().detailed.basic.read_ops.ok == 7
        else:
            with pytest.raises(cuweld.SymbolNotFound, match="cuFileGetStatsL2"):
                cufile.cuFileGetStatsL2()
