"""Windows' handles and names. The bindings have them on every system."""

import ctypes
from ctypes.wintypes import HANDLE

import pytest


@pytest.mark.parametrize(("kind", "number"), [("WIN32", 2**40 + 4), ("WIN32_KMT", 0xC0001242)])
def test_a_shareable_handle_comes_back_as_an_int_and_goes_in_as_the_pointer(cu, c, kind, number):
    kind = getattr(cu, f"CU_MEM_HANDLE_TYPE_{kind}")
    shared = cu.cuMemExportToShareableHandle(number, kind, 0)
    assert (type(shared), shared) == (int, number)
    for given in (shared, HANDLE(shared)):
        c.seen[0] = 0
        cu.cuMemImportFromShareableHandle(given, kind)
        assert c.seen[0] == number


@pytest.mark.parametrize("form", [int, HANDLE])
def test_external_memory_and_semaphores_are_imported_by_handle(cu, c, form):
    memory = cu.CUDA_EXTERNAL_MEMORY_HANDLE_DESC(size=4096)
    memory.type = cu.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE
    memory.handle.win32.handle = form(0x1A4)
    cu.cuImportExternalMemory(memory)
    assert c.seen[:3] == [memory.type, 0x1A4, 4096]
    fence = cu.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC(
        type=cu.CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE,
        handle={"win32": {"handle": form(0x1A8)}},
    )
    cu.cuImportExternalSemaphore(fence)
    assert c.seen[:3] == [fence.type, 0x1A8, 0]


@pytest.mark.parametrize("wide", [ctypes.create_unicode_buffer, ctypes.c_wchar_p])
def test_external_memory_is_imported_by_a_wide_name_which_the_struct_keeps(cu, c, wide):
    memory = cu.CUDA_EXTERNAL_MEMORY_HANDLE_DESC(
        type=cu.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32, handle={"win32": {"name": wide("gpü")}}
    )
    cu.cuImportExternalMemory(memory)
    assert ctypes.wstring_at(c.bytes) == "gpü"
    with pytest.raises(TypeError, match="name"):
        memory.handle.win32.name = "gpü"  # which has no one form in C


def test_a_luid_is_eight_bytes_with_their_zeros(cu, c):
    assert cu.cuDeviceGetLuid(0) == (b"\x2a\xd1\0\0\1\0\0\0", 1)
