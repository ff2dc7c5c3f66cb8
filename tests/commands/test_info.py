import json

from cuweld._generator.releases import catalog
from tests.loading.libraries import driver, library_in, site
from tests.support import IS_WINDOWS, real_library, run_python
from tests.support.family import FAMILY, GENERATED, library_of, own_version


def info(*options, backend=None, **settings):
    code = (
        f"import sys; from cuweld._generator.cli import main; sys.exit(main({['info', *options]}))"
    )
    return run_python(code, backend, **settings).stdout


def problems(**settings):
    return "\n".join(json.loads(info("--json", **settings))["problems"])


def test_libraries_back_end_and_devices_are_shown(backend):
    libraries = {"driver": driver(), "runtime": real_library("runtime", "12.9")}
    report = json.loads(info("--json", backend=backend, **libraries))
    assert report["backend"] == backend
    assert report["libraries"]["driver"]["version"] == "13.5"
    runtime = report["libraries"]["runtime"]
    assert (runtime["module"], runtime["version"]) == ("cuweld.runtime12", "12.9")
    assert runtime["source"] == "CUWELD_RUNTIME_LIBRARY"
    assert report["devices"] == [
        {"ordinal": 0, "name": "Test GPU", "compute_capability": [8, 6], "memory": 3 << 30}
    ]
    text = info(backend=backend, **libraries)
    assert "0: Test GPU, compute capability 8.6, 3.0 GiB" in text
    assert str(libraries["runtime"]) in text


def test_a_missing_driver_is_explained(tmp_path):
    assert f"CUWELD_DRIVER_LIBRARY names {tmp_path / 'none'}" in problems(driver=tmp_path / "none")


def test_a_stub_is_explained():
    assert problems(driver=driver(status=34)).count("is the toolkit's stub") == 1


def test_a_driver_too_old_for_the_runtime_is_explained():
    runtime = real_library("runtime", "13.5")
    words = f"12.2, which is too old for runtime {'13 ' if IS_WINDOWS else '13.5'}"
    assert words in problems(driver=driver(12020), runtime=runtime)
    assert "too old" not in problems(driver=driver(13000), runtime=runtime)


def test_two_runtimes_are_explained():
    path = [site("runtime", "12.9"), site("runtime", "13.5")]
    found = problems(driver=driver(), runtime="", path=path)
    newer, older = real_library("runtime", "13.5"), real_library("runtime", "12.9")
    assert f"cuweld uses {newer}, and not {older}" in found


def test_a_back_end_that_cannot_be_had_is_a_problem_and_no_crash():
    assert "CUWELD_BACKEND" in problems(backend="fastest", driver=driver())


def test_the_library_family_is_shown_with_its_own_versions(family_site):
    found = json.loads(info("--json", path=[family_site()]))["libraries"]
    modules = {library_of(module): module for module in GENERATED}  # the newest of each
    lacking = {"cufile", "nccl"} if IS_WINDOWS else set()
    assert {name for name in found if not found[name]["on_this_system"]} == lacking
    for name in set(FAMILY) - lacking - ({"nvtx"} if IS_WINDOWS else set()):
        assert (found[name]["module"], found[name]["extra"]) == (f"cuweld.{modules[name]}", None)
        if version := own_version(name):
            assert found[name]["version"] == version


def test_a_copy_in_a_folder_of_its_own_is_listed(family_site):
    older, newer = (family_site(release) for release in catalog().shipped)
    found = json.loads(info("--json", path=[older, newer], driver=driver()))["libraries"]["nvvm"]
    assert found["path"] == str(library_in(newer, "nvvm"))
    assert str(library_in(older, "nvvm")) in found["other_copies"]


def test_one_of_the_family_that_is_missing_gets_its_extra(tmp_path):
    report = json.loads(info("--json", driver=driver(12020), cudnn=tmp_path / "none"))
    assert report["libraries"]["cudnn"]["extra"] == "cudnn-cu12"
    # Only the one that was named is a problem, whichever others this machine lacks.
    (problem,) = (p for p in report["problems"] if any(name in p.lower() for name in FAMILY))
    assert problem.startswith("CUWELD_CUDNN_LIBRARY names")
