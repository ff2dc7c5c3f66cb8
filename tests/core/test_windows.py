"""What only Windows has: a C run time for each DLL, and a last error beside errno."""

import pytest

from tests.support import IS_WINDOWS, compile_library
from tests.userspec.projects import EVERYTHING

pytestmark = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows has these")

ALLOCATING = """
    void *malloc(unsigned long long size), *_get_heap_handle(void);
    int HeapValidate(void *heap, unsigned flags, const void *block);
    static char *last;
    char *motto(void) { return __builtin_strcpy(last = malloc(100), "its own"); }
    char *leaked(void) { return motto(); }
    int is_allocated(void) { return HeapValidate(_get_heap_handle(), 0, last); }
"""


@pytest.mark.parametrize("run_time", ["ucrt", "msvcrt"])
def test_free_is_that_of_the_run_time_that_the_dll_was_linked_to(project, on_backend, run_time):
    library = compile_library(ALLOCATING, release=None, flags=["-w", f"-l{run_time}"])
    header = "char *motto(void), *leaked(void); int is_allocated(void);"
    spec = f"""{EVERYTHING}
        [functions]
        motto.return = {{ role = "string", free = "free" }}
        leaked.return = "string"
    """
    api = project.write(header, spec, load=library).module()
    assert (api.leaked(), api.is_allocated()) == ("its own", 1)
    assert (api.motto(), api.is_allocated()) == ("its own", 0)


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
