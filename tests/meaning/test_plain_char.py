"""A plain char has the sign that the compiler gives it: none on aarch64."""

import os

import pytest

from tests.support import fresh_cuweld
from tests.userspec.projects import EVERYTHING, Project, import_anew

HEADER = """
#define HIGH ((char)200)
typedef char grade;
typedef struct { char whole; char part : 3; } marks;
int is_high(char c), widened(grade c);
char high(void);
void fill(char *one, marks *more);
"""
SOURCE = """
int is_high(char c) { return c == HIGH; }
int widened(grade c) { return c; }
char high(void) { return HIGH; }
void fill(char *one, marks *more) { *one = more->whole = HIGH; more->part = 7; }
"""
SPEC = EVERYTHING + '[functions]\nfill = { one = "out", more = "out" }\n'


@pytest.fixture(scope="module", params=["", "-fsigned-char", "-funsigned-char"])
def package(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", f"{os.environ.get('CC', 'cc')} {request.param}")
        project = Project(tmp_path_factory.mktemp("char"))
        return project.write(HEADER, SPEC, SOURCE).generate().package


def test_results_outputs_fields_and_constants_are_what_c_has(package, backend):
    with fresh_cuweld(backend):
        api = import_anew(package)
        one, more = api.fill()
        assert api.is_high(api.HIGH)
        assert api.high() == one == more.whole == api.HIGH == api.widened(api.HIGH)
        assert (api.HIGH, more.part) in [(200, 7), (-56, -1)]
