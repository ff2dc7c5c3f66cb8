"""D7: generating again replaces only what the last generation wrote."""

import os
import shutil
import stat

import pytest

from cuweld._generator import output
from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.jobs import Planner, generate_all
from cuweld._generator.written import last_written
from tests.support import IS_WINDOWS, ROOT
from tests.userspec.projects import Project

with_links = pytest.mark.skipif(IS_WINDOWS, reason="Wine makes no symbolic links")
RULE = '[rules.all]\nparameters = ["p"]\nrole = "out"\n'


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two generations of a package, of which each has files that the other lacks."""

    def files(topic, rules):
        header = "".join(f"void {topic}_{n}(int *p, int x);" for n in "abc") + "void zoo(void);"
        spec = f'[select]\nfunctions = ["*"]\n{rules}'
        project = Project(tmp_path_factory.mktemp("api")).write(header, spec)
        return generate_all(Planner().named([project.spec], project.folder))[0].files

    entries = "[functions]\n" + "".join(f'new_{n}.p = "out"\n' for n in "abc")
    return files("old", RULE), files("new", entries)


@pytest.fixture
def folder(tmp_path, versions):
    output.write(tmp_path / "out", {"api": versions[0]})
    return tmp_path / "out/api"


def again(folder, files):
    return output.write(folder.parent, {folder.name: files})


def identity(folder, names):
    return {
        name: (found.st_ino, found.st_mode) for name in names if (found := os.lstat(folder / name))
    }


@with_links
def test_d7_the_users_files_links_and_modes_stay(folder, versions, tmp_path):
    copies = ["my_raw.py", "_wrappers/mine.py", "_plans/old.py.orig", "backup/raw.py"]
    others = ["my_native.abi3.so", "_native.abi3.so", "backup/_native.abi3.so", ".hidden"]
    links = {"alias.py": "raw.py", "dangling": "nowhere", "outside": tmp_path, "loop": "."}
    for name in ("backup", "empty"):
        (folder / name).mkdir()
    for name in copies:
        (folder / name).write_text((folder / "raw.py").read_text() + "# edited\n")
    for name in others:
        (folder / name).write_text("mine")
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe")
    modes = {".": 0o750, "_wrappers": 0o2770, "empty": 0o700, "backup": 0o555, "raw.py": 0o640}
    for name, mode in modes.items():
        (folder / name).chmod(mode)
    mine = [*copies, *others, *links, "pipe"]
    before = identity(folder, mine)

    assert output.differences(folder, versions[0]) == []
    assert f"{folder}/rules.txt is no longer generated" in output.differences(folder, versions[1])
    assert again(folder, versions[1]) == ["api"]
    assert identity(folder, mine) == before
    assert {name: stat.S_IMODE((folder / name).stat().st_mode) for name in modes} == modes
    assert output.listing(folder) == {*versions[1], *mine}
    assert (again(folder, versions[1]), os.listdir(folder.parent)) == ([], ["api"])


def test_d7_a_package_from_before_the_core_loses_only_its_own_files(tmp_path, versions):
    folder = shutil.copytree(ROOT / "tests/format1/stored/demo", tmp_path / "demo")
    mine = ["my_native.abi3.so", "_wrappers/mine.py", "my_native.c"]
    for name in [*mine, "_native.abi3.so"]:
        shutil.copy(folder / "_native.c", folder / name)
    again(folder, versions[1])
    assert output.listing(folder) == {*versions[1], *mine}


@pytest.mark.parametrize("name", ["driver", "cublas", "nvrtc13"])
def test_d7_a_package_tells_exactly_what_was_written(name):
    folder = ROOT / "generated" / name
    assert last_written(folder) == output.listing(folder)


def test_d7_a_damaged_package_is_mended_and_loses_nothing_on_a_guess(folder, versions):
    (folder / "raw.py").write_text("")
    again(folder, versions[0])
    assert (folder / "raw.py").read_text() == versions[0]["raw.py"]
    (folder / "_library.py").unlink()
    again(folder, versions[1])
    assert output.listing(folder) == {
        *versions[1],
        "_plans/old.py",
        "_wrappers/old.py",
        "rules.txt",
    }


@with_links
@pytest.mark.parametrize("name", ["_wrappers/new.py", "raw.py", "_plans"])
def test_d7_what_the_user_put_under_a_name_that_is_needed_stops_the_run(folder, versions, name):
    moved = folder.parent.parent / "moved"
    if (folder / name).exists():
        (folder / name).rename(moved)
        (folder / name).symlink_to(moved)
    else:
        shutil.copy(folder / "raw.py", folder / name)
    before = identity(folder, output.listing(folder))
    with pytest.raises(GenerationError, match=f"needs the name {folder / name},"):
        again(folder, versions[1])
    assert identity(folder, output.listing(folder)) == before


@with_links
def test_d7_a_link_to_the_package_stays_a_link(folder, versions):
    (link := folder.with_name("linked")).symlink_to(folder)
    again(link, versions[1])
    assert link.is_symlink() and output.listing(folder) == set(versions[1])


def test_d7_what_an_interrupted_run_set_aside_is_not_dropped_for_a_newer_folder(folder, versions):
    (folder / "notes.txt").write_text("mine")
    aside = folder.rename(folder.with_name(".api.cuweld-old"))
    folder.with_name(".api.cuweld-new").mkdir()
    folder.mkdir()
    with pytest.raises(GenerationError, match="an interrupted run left the package in"):
        again(folder, versions[1])
    assert (aside / "notes.txt").exists()
    folder.rmdir()
    again(folder, versions[1])
    assert output.listing(folder) == {*versions[1], "notes.txt"}
