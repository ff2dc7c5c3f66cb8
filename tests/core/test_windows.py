"""What only Windows has: a C run time for each DLL, and a last error beside errno."""

import ctypes

import pytest

from tests.support import IS_WINDOWS, compile_library
from tests.userspec.projects import EVERYTHING

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows has these")

OWN_HEAP = """
    static char own[] = "its own";
    int frees;
    char *take(void) { return own; }
    void free(void *block) { frees += block == own; }
"""


def test_free_is_that_of_the_run_time_that_the_dll_was_linked_to(project, on_backend):
    """The process's usual one would corrupt its heap."""
    heap = compile_library(OWN_HEAP, release=None, flags=["-w"], name="ownheap.dll")
    frees = ctypes.c_int.in_dll(ctypes.CDLL(str(heap)), "frees")
    source = "char *take(void); void free(void *);"
    source += "char *motto(void) { return take(); } void drop(void *p) { free(p); }"
    library = compile_library(source, release=None, flags=["-w", heap])
    spec = '[functions]\nmotto.return = { role = "string", free = "free" }'
    api = project.write("char *motto(void);", spec, load=library.as_posix()).module()
    before = frees.value
    assert (api.motto(), frees.value) == ("its own", before + 1)


def test_the_last_error_is_kept_from_one_call_to_the_next(project, on_backend):
    header = "void fail_with(unsigned code); unsigned last_error(void);"
    source = """
        void SetLastError(unsigned); unsigned GetLastError(void);
        void fail_with(unsigned code) { SetLastError(code); }
        unsigned last_error(void) { return GetLastError(); }
    """
    api = project.write(header, EVERYTHING, source).module()
    for code in (5, 32, 87):
        api.fail_with(code)
        assert not (project.folder / "nothing").exists()  # which sets it in Python
        assert api.ffi.getwinerror()[0] == api.last_error() == code
