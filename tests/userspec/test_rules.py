"""Roles by pattern."""

from pathlib import Path

import pytest

from cuweld._generator.spec import read
from tests.userspec.projects import EVERYTHING

HEADER = """
int sum(int n, const int *x, int *total);
int dot(int n, const int *x, const int *y, int *total);
int count_up(int *total);
"""
SOURCE = """
int sum(int n, const int *x, int *total) { for (*total = 0; n--;) *total += x[n]; return 0; }
int dot(int n, const int *x, const int *y, int *total)
{ for (*total = 0; n--;) *total += x[n] * y[n]; return 0; }
int count_up(int *total) { return ++*total, 0; }
"""
START = 'status = { type = "int", success = 0 }\n' + EVERYTHING
VECTORS = '[rules.vectors]\ntypes = ["const int *"]\nrole = "array_in"\nlength = "n"\n'
TOTALS = '[rules.totals]\nparameters = ["total"]\nrole = "out"\n'
FIRST_RULE = 10  # its line


def matches(project):
    return (project.package / "rules.txt").read_text().splitlines()[1:]


def test_rules_give_roles_and_an_entry_beats_them(project, on_backend):
    entry = '[functions]\ncount_up = { total = "inout" }'
    api = project.write(HEADER, START + VECTORS + TOTALS + entry, SOURCE).module()
    assert (api.sum([1, 2, 3]), api.dot([1, 2], [3, 4]), api.count_up(5)) == (6, 11, 6)
    assert matches(project) == [
        "totals: count_up(int *total) [overruled]",
        "totals: dot(int *total)",
        "totals: sum(int *total)",
        "vectors: dot(const int *x)",
        "vectors: dot(const int *y)",
        "vectors: sum(const int *x)",
    ]


def test_a_rule_makes_what_entries_would(project):
    def files(spec):
        package = project.write(HEADER, START + spec).generate().package
        return {path: path.read_text() for path in package.rglob("*.*")}

    by_rules = files(VECTORS + TOTALS)
    del by_rules[project.package / "rules.txt"]
    assert by_rules == files("""
        [functions]
        sum = { x = { role = "array_in", length = "n" }, total = "out" }
        dot.x = { role = "array_in", length = "n" }
        dot.y = { role = "array_in", length = "n" }
        dot.total = "out"
        count_up = { total = "out" }
    """)


TYPES = """
typedef struct mat *matDescr_t;
typedef float my_const;
void f(const float *a, float *b, const float *const c[], float **d, unsigned int *e,
       matDescr_t *g, float *const h, my_const *i, const double j[4]);
"""


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["float *"], "bh"),
        (["  float*"], "bh"),
        (["const float *"], "a"),
        (["float * *"], "d"),
        (["const ... *"], "aj"),
        (["... *"], "beghi"),
        (["const ... *const *"], "c"),
        (["...Descr_t *"], "g"),
        (["unsigned int *", "float **"], "de"),
        (["... *", "!float *"], "egi"),
        (["!... *", "!const ... *"], "cd"),
    ],
)
def test_a_star_in_a_type_is_no_wildcard(project, patterns, expected):
    rule = f'[rules.r]\ntypes = {patterns}\nrole = "address"'
    project.write(TYPES, EVERYTHING + rule).generate()
    assert "".join(line[-2] for line in matches(project)) == expected


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["get"], ["get_v1", "get_v2"]),
        (["get_v2"], ["get_v2"]),
        (["get", "!*_v1"], ["get_v2"]),
        (["!get"], ["other"]),
        (["?[a-t]h*"], ["other"]),
    ],
)
def test_functions_match_by_any_of_their_names(project, patterns, expected):
    header = "void get(int *p); void get_v2(long *p); void other(int *p);\n#define get get_v2\n"
    rule = f'[rules.r]\nfunctions = {patterns}\nparameters = ["p"]\nrole = "out"'
    project.write(header, EVERYTHING + rule).generate()
    assert [line[3 : line.index("(")] for line in matches(project)] == expected


def test_a_rule_chooses_nothing(project):
    api = project.write(HEADER, "[functions]\ncount_up = {}\n" + TOTALS).module()
    assert not hasattr(api, "sum") and matches(project) == ["totals: count_up(int *total)"]


@pytest.mark.parametrize(("name", "expected"), [("*", "*p)"), ("return", "*return)")])
def test_the_result_matches_only_by_name(project, name, expected):
    rule = f'[rules.r]\nparameters = ["{name}"]\nrole = "address"'
    project.write("void *next(void *p);", EVERYTHING + rule).generate()
    assert matches(project) == [f"r: next(void {expected}"]


def test_a_rule_can_give_only_an_option(project, on_backend):
    header, source = "int is_null(const char *s);", "int is_null(const char *s) { return !s; }"
    rule = '[rules.r]\ntypes = ["const char *"]\nnullable = true'
    assert project.write(header, EVERYTHING + rule, source).module().is_null(None) == 1


def test_an_entry_under_another_name_beats_a_rule(project):
    entry = '[functions]\ncount_up = { start = { role = "inout", aka = ["total"] } }'
    project.write(HEADER, START + TOTALS + entry).generate()
    assert "count_up(start: " in (project.package / "api.txt").read_text()


def test_rules_may_agree_but_not_disagree(project):
    other = '[rules.pointers]\ntypes = ["int *"]\nrole = "{}"\n'
    assert project.write(HEADER, START + TOTALS + other.format("out")).errors() == []
    ((line, message),) = project.write(HEADER, START + TOTALS + other.format("inout")).errors()
    assert line == FIRST_RULE + 3
    assert f"'pointers' disagrees with 'totals' ({project.spec}:{FIRST_RULE})" in message
    assert "total of sum" in message and "total of count_up" in message


def test_an_entry_settles_a_disagreement(project):
    other = '[rules.ups]\nfunctions = ["*_up"]\ntypes = ["int *"]\nrole = "inout"\n'
    assert project.write(HEADER, START + TOTALS + other).errors()
    entry = '[functions]\ncount_up = { total = "in" }'
    assert project.write(HEADER, START + TOTALS + other + entry).errors() == []


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('functions = ["dott"]\ntypes = ["int *"]\nrole = "out"', "chosen; did you mean 'dot'?"),
        ('parameters = ["totl"]\nrole = "out"', "none of theirs; did you mean 'total'?"),
        ('parameters = ["x"]\ntypes = ["int const *"]\nrole = "in"', "none of const int *"),
        ('functions = ["sum"]\nrole = "out"', "needs 'parameters' or 'types'"),
        ('parameters = ["total"]', "needs a 'role' or an option"),
        ('parameters = "total"\nrole = "out"', "must be a list of one or more strings"),
        ('parameters = []\nrole = "out"', "must be a list of one or more strings"),
        ('parameters = ["total"]\nrole = 1', "must be a string"),
        ('parameters = ["total"]\naka = ["t"]', "'aka' belongs under [functions]"),
        ('parameters = ["total"]\nrole = "ou"', "count_up, dot, sum: total: there is no role 'ou'"),
        ('parameters = ["y"]\nrole = "out"', "does not fit dot: y: the role 'out' is for memory"),
        ('parameters = ["total"]\nrole = "out"\nfunction = ["sum"]', "has no key 'function'"),
    ],
)
def test_a_slip_is_one_error_at_the_rule(project, rule, message):
    ((line, said),) = project.write(HEADER, START + "[rules.r]\n" + rule).errors()
    assert message in said and FIRST_RULE <= line <= FIRST_RULE + 2


def test_a_name_stays_on_its_line_of_the_report(project):
    rule = '[rules."a\\nb"]\nparameters = ["total"]\nrole = "out"'
    ((_, message),) = project.write(HEADER, START + rule).errors()
    assert "a rule's name is letters" in message


def test_for_many_releases_those_slips_are_reported(project):
    rules = TOTALS.replace('"total"', '"gone"') + '[rules.r]\nparameters = ["y"]\nrole = "out"'
    project.write(HEADER, "many_releases = true\n" + START + rules).generate()
    assert "the rule 'r' does not fit dot" in project.notes


def test_an_empty_entry_frees_a_parameter_for_another_role(project):
    header = "int fill(int *items, int *total);"
    entry = '[functions.fill]\nitems = { role = "array_out", length = "total" }\n'
    ((_, message),) = project.write(header, START + TOTALS + entry).errors()
    assert "'total' already has another role, from the rule 'totals'" in message
    assert project.write(header, START + TOTALS + entry + "total = {}").errors() == []


def test_rules_can_be_in_parts(project):
    (project.folder / "more.toml").write_text(TOTALS)
    project.write(HEADER, START)
    project.spec.write_text('parts = ["more.toml"]\n' + project.spec.read_text())
    assert len(matches(project.generate())) == 3


def test_rules_are_inherited_and_ones_own_win(project, monkeypatch):
    base = project.folder / "base.toml"
    base.write_text(project.write(HEADER, START + VECTORS + TOTALS).spec.read_text())
    monkeypatch.setattr(read, "shipped_specs", lambda: [base])
    start = 'extends = "base"\n[library]\nname = "api"\n[functions]\ncount_up = {}\n'
    own = '[rules.{}]\nparameters = ["total"]\nrole = "inout"'
    line = "count_up(int *total)"
    for rest, expected in (
        ("", [f"totals: {line}"]),
        (own.format("mine"), [f"mine: {line}", f"totals: {line} [overruled]"]),
        (own.format("totals"), [f"totals: {line}"]),
    ):
        project.spec.write_text(start + rest)
        assert matches(project.generate()) == expected
        assert ("count_up(total: " in (project.package / "api.txt").read_text()) == bool(rest)


def test_regenerating_shows_only_the_new_matches(project, command):
    def generate(header):
        return command("generate", project.write(header, START + TOTALS).spec).out

    assert "match" not in generate(HEADER) + generate(HEADER)
    assert generate(HEADER + "int peek(int *total);").splitlines()[:2] == [
        f"{Path('generated/api/rules.txt')}: 1 new match(es) to review",
        "  + totals: peek(int *total)",
    ]
