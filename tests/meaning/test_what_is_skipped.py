"""The manual's list of what is skipped: each example in it is tried."""

import re

import pytest

from tests.support import IS_WINDOWS, ROOT
from tests.userspec.projects import EVERYTHING, Project, import_anew

PAGE = (ROOT / "docs/headers.md").read_text("utf-8")
SECTION = PAGE[PAGE.index("## What is skipped") : PAGE.index("## Windows")]
ROWS = [
    (what, "\n".join(re.findall("`(.*?)`", example)), reason)
    for what, example, reason in re.findall(r"^\| (.*) \| (`.*`) \| (.*) \|$", SECTION, re.M)
]
# What specs.md says cannot go by value.
BY_VALUE = {
    "empty": "struct s {}",
    "larger than 64 KiB": "struct s { char a[65537]; }",
    "aligned to more than 8 bytes": "struct s { _Alignas(16) long a; }",
    "misaligned field": "struct __attribute__((packed)) s { char a; int b; }",
    "bit-field with no name": "struct s { int a, : 3; }",
    "empty array": "struct s { int a, b[0]; }",
    "type with no Python form": "struct s { long double a; }",
    "`float` over a `double`": "struct s { union { float a; double b; }; }",
    "padding between floating fields": "struct s { float a; _Alignas(8) float b; }",
}
ORDER = "struct s { long a; double b; }; void x(long, long, long, long, long, double, struct s);"
CASES = [
    *((what, f"{c}; void x(struct s a);", "cannot go by value") for what, c in BY_VALUE.items()),
    ("one rare order of parameters", ORDER, "libffi"),
    *ROWS,  # last, since a pragma holds for all that follows
]
OTHERS = """
int next(void), variadic(int n, ...);
typedef struct { int kept; __int128 wide; } mixed;
#define NOTHING
typedef int row[2], *pointer;
typedef __int128 real;
"""


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    examples = (
        re.sub(r"(?<![\\\w])([xsA])\b", rf"\g<1>{number}", example)
        for number, (_, example, _) in enumerate(CASES)
    )
    header = OTHERS + "\n".join(examples) + "\n"
    spec = EVERYTHING + 'variables = ["*"]\n'
    project = Project(tmp_path_factory.mktemp("skipped")).write(header, spec).generate()
    project.api = import_anew(project.package)
    return project


def test_every_row_of_the_pages_is_a_case():
    assert len(ROWS) == SECTION.count("\n| ") - SECTION.count("\n|---") > 30
    prose = " ".join((ROOT / "docs/specs.md").read_text("utf-8").split())
    assert [what for what, _, _ in CASES[: -len(ROWS)] if what not in prose] == []


@pytest.mark.parametrize("number", range(len(CASES)), ids=[what[:40] for what, _, _ in CASES])
def test_it_is_left_out_and_reported_with_that_reason(generated, number):
    name, (_, example, reason) = f"x{number}", CASES[number]
    if IS_WINDOWS and re.search("ms_abi|ms_struct|1L << 31", example):
        pytest.skip("that is Windows' own way, or overflows its long")
    (note,) = (
        line for line in generated.notes.split("\n") if line.startswith(f"{name} is skipped")
    )
    assert reason in note or (IS_WINDOWS and "Windows' compilers differ over" in note)
    assert name not in {*dir(generated.api), *dir(generated.api.raw)}


def test_a_field_with_no_form_is_reported_and_a_variadic_function_is_raw(generated):
    api = generated.api
    assert "mixed.wide is left out" in generated.notes
    assert hasattr(api.mixed, "kept") and not hasattr(api.mixed, "wide")
    assert "variadic is variadic" in generated.notes
    assert hasattr(api.raw, "variadic") and not hasattr(api, "variadic")


def test_what_has_no_name_and_no_report(generated):
    for name in ("NOTHING", "row", "pointer", "real"):
        assert not hasattr(generated.api, name) and not re.search(
            f"^{name} ", generated.notes, re.M
        )
    assert [generated.api.ffi.sizeof(name) for name in ("row", "pointer", "real")] == [8, 8, 16]
