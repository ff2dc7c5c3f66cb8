"""One package with a form for each system. These run on both."""

import subprocess
import sys

import pytest

from cuweld._generator import output
from tests.support import IS_WINDOWS, compile_library, fresh_cuweld
from tests.userspec.projects import EVERYTHING, Project, import_anew

HEADER = """
#ifdef _WIN32
#include <windows.h>
#define API __declspec(dllexport)
#define CALL __stdcall
typedef HANDLE file_t;
API int only_windows(void);
#else
#define API
#define CALL
typedef int file_t;
int only_linux(void);
#endif
#define ALL_ONES (~0UL)
typedef enum { OK, BAD } status;
typedef enum { RED, GREEN } colour;
struct mixed { char low : 2; int high : 5; long wide; colour tint : 2; };
API status CALL fill(struct mixed *mixed);
API long CALL total(const long *numbers, int count);
API status CALL fail(void);
API colour CALL unknown(void);
API file_t CALL same(file_t file);
"""
SOURCE = """
#ifdef _WIN32
int only_windows(void) { return 7; }
#else
int only_linux(void) { return 7; }
#endif
status fill(struct mixed *mixed) { *mixed = (struct mixed){1, -3, -5, GREEN}; return OK; }
long total(const long *first, int count) {
    return count ? *first + total(first + 1, count - 1) : 0;
}
status fail(void) { return (status)-2; }
colour unknown(void) { return (colour)-1; }
file_t same(file_t file) { return file; }
"""
SPEC = f"""
status = {{ type = "status", success = "OK" }}
{EVERYTHING}
[functions]
fill = {{ mixed = "out" }}
total = {{ numbers = {{ role = "array_in", length = "count" }} }}
only_windows = {{}}
only_linux = {{}}
"""
FOR_WINDOWS = '[windows.functions]\nsame = { file = "address", return = "address" }\n'
HERE, THERE = ("windows", "linux") if IS_WINDOWS else ("linux", "windows")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def both(project, monkeypatch):
    library = compile_library(HEADER + SOURCE, release=None)
    monkeypatch.setenv("CUWELD_API_LIBRARY", str(library))
    return project.write(HEADER, f'windows = "api.dll"\n{SPEC}{FOR_WINDOWS}')


def test_each_system_gets_its_own_form(both, backend):
    bits = 32 if IS_WINDOWS else 64
    with fresh_cuweld(backend):
        api = both.module()
        mixed = api.fill()
        assert (mixed.low, mixed.high, mixed.wide, mixed.tint) == (1, -3, -5, api.GREEN)
        assert (len(bytes(mixed)), api.ALL_ONES) == (16 if IS_WINDOWS else 24, 2**bits - 1)
        assert api.ffi.sizeof("struct mixed") == len(bytes(mixed))
        assert api.total([1, -20, 300]) == 281 and api.same(12) == 12
        assert api.raw.total(api.ffi.new("long[]", [4, 5]), 2) == 9
        with pytest.raises(OverflowError):
            api.total([2 ** (bits - 1)])
        assert api.unknown() == api.raw.unknown() == (-1 if IS_WINDOWS else 2**32 - 1)
        with pytest.raises(api.Error) as caught:
            api.fail()
        assert caught.value.code == (-2 if IS_WINDOWS else 2**32 - 2)
        assert getattr(api, f"only_{HERE}")() == 7 and not hasattr(api, f"only_{THERE}")


def test_only_what_differs_is_kept_twice(both):
    package = both.generate().package
    kept = output.listing(package / "_windows")
    assert {"_library.py", "_definitions.py", "api.txt"} <= kept
    assert not kept & {"__init__.py", "per_thread.py", "__init__.pyi"}
    changes = (package / "_windows/api.txt").read_text()
    assert "+ function only_windows(" in changes and "- function only_linux(" in changes
    assert "fill(" not in changes


@pytest.mark.skipif(IS_WINDOWS, reason="mypy is installed on Linux alone")
@pytest.mark.parametrize(("platform", "line"), [("linux", 3), ("win32", 2)])
def test_type_checkers_see_the_form_of_their_platform(both, platform, line):
    folder = both.generate().package.parent
    (folder / "user.py").write_text("import api\napi.only_linux()\napi.only_windows()\n")
    command = [sys.executable, "-m", "mypy", "--platform", platform, "--follow-imports=silent"]
    said = subprocess.run([*command, "user.py"], cwd=folder, capture_output=True, text=True).stdout
    assert [each.split(":")[1] for each in said.splitlines() if "error:" in each] == [str(line)]


def test_a_package_for_the_other_system_refuses_by_name(project, backend):
    header = "struct s { long a; };\nlong f(long a);\n"
    package = project.write(header, f'windows = "api.dll"\n{EVERYTHING}').generate().package
    for path in output.listing(package / "_windows"):  # leave only the other system's form
        file = package / "_windows" / path
        if IS_WINDOWS or path.endswith("__init__.py"):
            file.unlink()
        else:
            file.replace(package / path)
    with fresh_cuweld(backend) as cuweld:
        api = import_anew(package)
        words = rf"{api.__name__} was generated for {THERE.title()} alone.*`windows = "
        for use in (lambda: api.f(1), lambda: api.raw.f(1), lambda: api.s()):
            with pytest.raises(cuweld.LibraryNotFound, match=words):
                use()
        assert not api.available("f")


def test_a_spec_that_does_not_ask_is_for_this_machine_alone(project):
    package = project.write("int f(void);", source="int f(void) { return 3; }").generate().package
    assert import_anew(package).f() == 3 and not (package / "_windows").exists()


def test_extending_a_built_in_spec_does_not_ask(project):
    project.spec.write_text(
        'extends = "nvrtc"\n[library]\nname = "api"\n[select]\nfunctions = ["nvrtcVersion"]\n'
    )
    assert not (project.generate().package / "_windows").exists()
    project.spec.write_text(
        project.spec.read_text().replace("[select]", "windows = true\n[select]")
    )
    assert (project.generate().package / "_windows").exists()


def test_the_form_goes_when_it_is_no_longer_asked_for_but_the_users_files_stay(both):
    folder = both.generate().package / "_windows"
    (folder / "mine.py").write_bytes((folder / "_library.py").read_bytes())
    both.write("int f(void);").generate()
    assert output.listing(folder) == {"mine.py"}


@pytest.mark.parametrize(
    ("spec", "line", "words"),
    [
        ("windows = true\n", 5, 'write `windows = "NAME.dll"`'),
        ("windows = 1\n", 5, "true, false, or the names of its DLLs"),
        ("[windows.exclude]\nf = 'no'\n", 5, "needs 'windows' under [library]"),
        ("windows = 'a.dll'\n[windows.rules]\n", 6, "rules"),
        ("windows = 'a.dll'\n[functions]\nneither = {}\n", 7, "neither"),
        ("windows = 'a.dll'\n[windows.functions]\nonly_linux = {}\n", 7, "for Windows, "),
        ("windows = 'a.dll'\n[functions]\nsame = { file = 'out' }\n", 7, "same"),
    ],
)
def test_a_slip_is_refused_at_its_line(project, spec, line, words):
    ((found, message),) = project.write(HEADER, spec).errors()
    assert found == line and words in message
