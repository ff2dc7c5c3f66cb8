"""Copies whose size depends on a CUDA array's format, on a pitch, or on a memory type."""

import contextlib
import importlib

import pytest

from tests.support import fresh_cuweld, real_library

FLOAT4, HALF2, BYTE, BC1 = 0x420, 0x210, 0x101, 0x491  # to the stand-in, arrays of these
SIZES = [(FLOAT4, 16), (HALF2, 4), (BYTE, 1)]


@pytest.fixture(scope="module", params=["12.9", "13.5"])
def rt(request, backend, stand_in_path):
    with fresh_cuweld(
        backend, driver=stand_in_path, runtime=real_library("runtime", request.param)
    ):
        yield importlib.import_module(f"cuweld.runtime{request.param[:2]}")


def needs_exactly(nbytes, call):
    call(bytearray(nbytes))
    with pytest.raises(ValueError, match=f"holds {nbytes - 1} bytes, and the call needs {nbytes}"):
        call(bytearray(nbytes - 1))


def batch_op(cls, kinds, array, memory, side):
    sides = (
        {"type": kinds[0], "op": {"array": {"array": array}}},
        {"type": kinds[1], "op": {"ptr": {"ptr": memory, "rowLength": 20}}},
    )
    src, dst = sides if side == "dst" else sides[::-1]
    return cls(src=src, dst=dst, extent={"width": 16, "height": 16, "depth": 1})


@pytest.mark.parametrize("side", ["src", "dst"])
@pytest.mark.parametrize(("array", "size"), [*SIZES, (BC1, 8)])
def test_b2_a_batched_copy_counts_in_the_arrays_elements(cu, c, array, size, side):
    def op(memory):
        kinds = cu.CU_MEMCPY_OPERAND_TYPE_ARRAY, cu.CU_MEMCPY_OPERAND_TYPE_POINTER
        return batch_op(cu.CUDA_MEMCPY3D_BATCH_OP, kinds, array, memory, side)

    nbytes = (15 * 20 + 16) * size
    needs_exactly(nbytes, lambda memory: cu.cuMemcpy3DBatchAsync([op(memory)], 0, None))
    needs_exactly(nbytes, lambda memory: cu.cuMemcpy3DWithAttributesAsync(op(memory), 0, None))
    assert c.calls.value == 2


def test_only_the_chosen_sides_memory_is_checked(cu):
    def copy(memory):
        both = cu.CUDA_MEMCPY2D(srcHost=memory, srcDevice=4096, WidthInBytes=8, Height=2)
        both.srcMemoryType = cu.CU_MEMORYTYPE_DEVICE
        cu.cuMemcpy2D(both)
        both.srcMemoryType = cu.CU_MEMORYTYPE_HOST
        cu.cuMemcpy2D(both)

    needs_exactly(16, copy)


def reaching(rt, function, *arguments):
    with contextlib.suppress(rt.Error):  # it got as far as the library
        function(*arguments)


@pytest.mark.parametrize("pitch", [0, 512])
@pytest.mark.parametrize(("array", "size"), SIZES)
def test_b2_and_b3_a_pitched_copy_ends_with_its_last_rows_elements(rt, array, size, pitch):
    extent = {"width": 16, "height": 16, "depth": 1}

    def out(memory, cls=rt.cudaMemcpy3DParms):
        return cls(srcArray=array, dstPtr={"ptr": memory, "pitch": pitch}, extent=extent)

    def into(memory):
        return rt.cudaMemcpy3DParms(
            dstArray=array, srcPtr={"ptr": memory, "pitch": pitch}, extent=extent
        )

    for call in (
        lambda memory: reaching(rt, rt.cudaMemcpy3D, out(memory)),
        lambda memory: reaching(rt, rt.cudaMemcpy3DAsync, into(memory), None),
        lambda memory: reaching(rt, rt.cudaMemcpy3DPeer, out(memory, rt.cudaMemcpy3DPeerParms)),
        lambda memory: reaching(rt, rt.cudaGraphMemcpyNodeSetParams, 8, out(memory)),
    ):
        needs_exactly(15 * (pitch or 16 * size) + 16 * size, call)


def test_b2_so_does_the_runtimes_batched_copy(rt):
    def copy(memory):
        kinds = rt.cudaMemcpyOperandTypeArray, rt.cudaMemcpyOperandTypePointer
        op = batch_op(rt.cudaMemcpy3DBatchOp, kinds, FLOAT4, memory, "dst")
        reaching(rt, rt.cudaMemcpy3DBatchAsync, [op], 0, None)

    needs_exactly((15 * 20 + 16) * 16, copy)


def test_a_pitch_of_zero_does_not_make_many_rows_look_like_one(rt):
    def copy(memory):
        reaching(rt, rt.cudaMemcpy2D, memory, 0, bytes(99), 8, 8, 3, rt.cudaMemcpyHostToHost)

    needs_exactly(24, copy)


def test_b2_the_older_copies_count_a_compressed_arrays_texels(rt):
    def copy(memory):
        target, extent = {"ptr": memory, "pitch": 256}, {"width": 8, "height": 8, "depth": 1}
        reaching(
            rt, rt.cudaMemcpy3D, rt.cudaMemcpy3DParms(srcArray=BC1, dstPtr=target, extent=extent)
        )

    needs_exactly(256 + 2 * 8, copy)
