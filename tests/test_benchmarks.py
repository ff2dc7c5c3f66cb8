"""The benchmark still runs. What it measures is not judged here."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import cuweld
from cuweld._runtime.backends import FREE_THREADED
from tests.recording.interface import MODULES
from tests.support import ROOT, run_python
from tests.support.family import GENERATED

SCRIPT = ROOT / "benchmarks" / "run.py"
CALLS = tomllib.loads((ROOT / "benchmarks" / "suite" / "calls.toml").read_text())


def bench(*arguments):
    command = [sys.executable, SCRIPT, "--no-gpu", "--rounds", "2", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_section_gives_figures_and_only_the_terminal_judges_them(tmp_path):
    run_python("", "native")  # builds the C
    shutil.copytree(Path(cuweld.__file__).parent, tmp_path / "other" / "cuweld")
    page = tmp_path / "performance.md"
    page.write_text("<!-- written by benchmarks/run.py -->\n<!-- end -->\n")
    ended = bench("null", "sweep", "native", "--out", tmp_path, "--against", tmp_path / "other")
    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr
    results = json.loads((tmp_path / "performance.json").read_text())
    rows = results["null"]["rows"]

    def having(key):
        return {name for name, row in rows.items() if key in row or key in row["ns"]}

    ours = {name for name in CALLS if "cuweld" in CALLS[name]}
    assert having("cuweld") == having("cuweld (cffi)") == having("ns over released") == ours
    assert having("wrapper / bare cffi") == {name for name in CALLS if "cffi" in CALLS[name]}
    assert having("own package / shipped") >= {"cuCtxGetDevice", "cuLaunchKernelEx, 1 attribute"}
    assert not [what for what in results["null"]["failures"] if "cuda.bindings" not in what]
    assert sum(not row["extra"] for row in rows.values()) == 18  # those of the geometric mean

    sweep, native = results["sweep"], results["native"]["rows"]
    assert sweep["swept"] > 900 and sweep["median"] and not sweep["failures"]
    assert len(sweep["slowest"]) == len(sweep["lost most"]) == 20

    assert native.keys() == {*MODULES, *GENERATED}
    assert all(
        row["native"] >= 0.85 * row["functions"]
        for name, row in native.items()
        if name.startswith(("driver", "runtime"))
    )

    manual = page.read_text()
    assert "setting a nested field" in manual and manual.count("CPU: ") == 1
    for word in ("released", "Targets"):
        assert word in ended.stdout and word not in manual


def test_threads_are_measured_only_where_there_is_no_gil(tmp_path):
    run_python("", "native")
    ended = bench("threads", "--out", tmp_path)
    assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr
    assert ("left out: threads" in ended.stderr) != FREE_THREADED
    for words in ("cuStreamIsCapturing", "two threads", "at least 1.7"):
        assert (words in ended.stdout) == FREE_THREADED


def test_a_folder_with_no_cuweld_is_refused(tmp_path):
    ended = bench("native", "--out", tmp_path, "--against", tmp_path)
    assert ended.returncode and f"no cuweld is installed in {tmp_path}" in ended.stderr
