"""The examples in docs/specs.md and docs/roles.md."""

import re
import shutil
import tomllib
import zlib

import pytest

from cuweld._generator.bind import field_roles, lifetimes, results, roles
from cuweld._generator.bind.roles.variadic import SETTING_OPTIONS
from cuweld._generator.cli import main
from cuweld._generator.spec import read
from tests.conventions import post
from tests.format1.demo import HERE, documented, run_session
from tests.numeric import algebra as numeric
from tests.structs import theatre
from tests.support import ROOT, run_python
from tests.system import journal
from tests.userspec.projects import only_on_linux

SPEC, SESSION = documented()


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    shutil.copy(HERE / "demo.h", folder)
    (folder / "demo.toml").write_text(SPEC)
    arguments = ["generate", str(folder / "demo.toml"), "--out", str(folder), "--strict", "--build"]
    assert main(arguments) == 0
    return folder


def test_every_example_gives_what_the_page_shows(generated, backend):
    assert run_session(SESSION, generated, backend, exact_messages=True) == SESSION.count(">>> ")


def test_so_does_every_example_for_numeric_libraries(tmp_path, backend):
    code = f"""
        import doctest
        test = doctest.DocTestParser().get_doctest({numeric.SESSION!r}, {{}}, "", None, 0)
        print(*doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test))
    """
    output = run_python(code, backend, path=[numeric.generate(tmp_path).parent]).stdout
    assert output == f"0 {numeric.SESSION.count('>>> ')}\n"


@pytest.mark.parametrize(
    ("spec", "header"),
    [
        (SPEC, HERE / "demo.h"),
        (numeric.SPEC, numeric.HERE / "algebra.h"),
        (journal.SPEC, journal.HERE / "journal.h"),
        (post.SPEC, post.HERE / "post.h"),
    ],
)
def test_the_c_in_the_examples_is_the_headers(spec, header):
    quoted = re.findall(r"^# (.*)", spec, re.MULTILINE)
    assert len(quoted) > 10
    assert set(quoted) - set(header.read_text().splitlines()) == set()


def test_every_role_has_an_example():
    def used(table, *, results=False):
        said = (
            choice
            for spec in (SPEC, numeric.SPEC, journal.SPEC, post.SPEC, theatre.SPEC)
            for entry in tomllib.loads(spec).get(table, {}).values()
            for key, choice in entry.items()
            if (key == "return") == results
        )
        return {None, *(c if isinstance(c, str) else c.get("role") for c in said)}

    by_rules = {rule.get("role") for rule in tomllib.loads(numeric.SPEC)["rules"].values()}
    assert used("functions") | by_rules == set(roles.ROLES)
    assert used("functions", results=True) == set(results._OPTIONS)
    assert used("structs") == set(field_roles.ROLES)


def test_every_key_and_option_is_described():
    names = ("specs.md", "roles.md", "numeric-specs.md", "system-specs.md", "c-specs.md")
    pages = "".join((ROOT / "docs" / page).read_text() for page in names)
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", pages))))
    tables = [read._TOP, read._LIBRARY, read._STATUS, read._SELECT, read._TYPE, read._RULE]
    tables += [lifetimes.OPTIONS, SETTING_OPTIONS, *results._OPTIONS.values()]
    tables += [role.options for role in roles.ROLES.values()]
    tables += [options for _, options in field_roles.ROLES.values()]
    assert {key for table in tables for key in table} - described == set()


def blocks(page, language):
    """Less those of the walk-through, which tests/real runs."""
    text = re.sub(r"## A walk-through.*?\n## ", "", (ROOT / "docs" / page).read_text(), flags=re.S)
    return re.findall(rf"```{language}\n([^`]*)```", text)


def test_the_example_of_extends_chooses_only_what_it_selects(project):
    (spec,) = (block for block in blocks("specs.md", "toml") if block.startswith("extends"))
    project.spec.write_text(spec)
    module = project.module()
    assert hasattr(module, "cuMemcpyHtoD") and not hasattr(module, "cuMemAlloc")
    assert project.notes == ""


@only_on_linux("it binds the system's zlib")
def test_the_how_to_works_step_by_step(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CUWELD_CACHE", str(tmp_path))
    drafting, generating = (block.split()[1:] for block in blocks("own-library.md", "sh"))
    (guess,), (program,) = (blocks("own-library.md", language) for language in ("toml", "python"))
    draft = command(*drafting[:-2]).out
    assert guess in draft
    (tmp_path / drafting[-1]).write_text(draft.replace(guess, guess.replace("\n# ", "\n")))
    assert int(run_python(program, "cffi").stdout) == zlib.crc32(b"data")
    assert "src/libz: written" in command(*generating).out
