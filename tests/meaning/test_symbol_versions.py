"""D4: a call reaches the symbol, and the version of it, that a C program's would."""

import ctypes

import pytest

from tests.support import compile_library
from tests.userspec.projects import Project, only_on_linux

pytestmark = only_on_linux("the symbols of a DLL have no versions")

LIBRARY = "".join(
    f"""
    int {name}_1(void) {{ return 1; }}
    int {name}_2(void) {{ return 2; }}
    __asm__(".symver {name}_1, {name}@V1\\n.symver {name}_2, {name}@@V2");
    """
    for name in ("answer", "before", "plain", "first", "second", "real", "three")
)
# A C program may use all of these.
CALLER = r"""
__asm__(".symver before, before@V1");
int answer(void), before(void), plain(void), first(void), second(void), old(void), three(void);
int labelled(void) __asm__("real"), set(void);
static inline int wrapped(void) { return answer(); }
__asm__(".symver answer,answer@V1");
__asm__(".symver first, " "first@V1\n\t" ".symver second,second@V2; .symver old, plain@V1");
__asm__(".symver real, real@V1");
__asm__(".symver three, three@@@V1");
__asm__(".set set, answer_1");
"""
NAMES = [
    "answer",
    "before",
    "plain",
    "first",
    "second",
    "old",
    "labelled",
    "wrapped",
    "three",
    "set",
]
REST = """
int newest(void), absent(void);
__asm__(".symver newest, answer@@V2");
__asm__(".symver absent, answer@V3");
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    (folder / "versions").write_text("V1 {}; V2 {} V1;")
    flags = [f"-Wl,--version-script={folder / 'versions'}"]
    library = compile_library(LIBRARY, release=None, flags=flags)
    project = Project(folder).write(CALLER + REST, load=library).generate()
    calls = "".join(f"int call_{name}(void) {{ return {name}(); }}" for name in NAMES)
    project.caller = ctypes.CDLL(compile_library(CALLER + calls, release=None, flags=[library]))
    return project


def test_d4_each_function_is_the_one_that_c_calls(api, generated):
    in_c = [generated.caller[f"call_{name}"]() for name in NAMES]
    assert in_c == [1, 1, 2, 1, 2, 1, 1, 1, 1, 1]
    assert [getattr(api, name)() for name in NAMES] == in_c
    assert [getattr(api.raw, name)() for name in NAMES] == in_c
    assert api.address("old") != api.address("plain")


def test_d4_the_default_version_may_be_named(api):
    assert api.newest() == 2


def test_d4_no_other_version_stands_in_for_a_missing_one(api):
    assert not api.available("absent")
    with pytest.raises(Exception, match="has no symbol answer@V3"):
        api.absent()
