"""Builds a seed's library and package, and runs the processes that try them."""

import json
import traceback
from collections import Counter

from tests.fuzz.library import Library
from tests.support import ROOT, run_python
from tests.userspec.projects import Project


def generate(folder):
    (folder / "notes.txt").write_text(Project(folder).generate().notes, "utf-8")


def build(seed, size, folder):
    """Gives what went wrong."""
    library = Library(seed, size)
    library.write(folder)
    try:
        library.compile(folder)
        generate(folder)
    except Exception:
        return [f"{folder}: {traceback.format_exc(limit=-4)}"]
    return []


def verdict(module, backend, seed, size, folder):
    """What the module's `main` counted, and what it found wrong."""
    code = f"from tests.fuzz.{module} import main; main({seed}, {size}, {str(folder)!r})"
    ended = run_python(code, backend, path=[ROOT], check=False)
    said = {"trying": [], "wrong": [], "counts": [{}]}
    for key, value in map(json.loads, ended.stdout.splitlines()):
        said[key].append(value)
    if ended.returncode:
        last = "".join(said["trying"][-1:])
        said["wrong"].append(f"{last}: ended with {ended.returncode}\n{ended.stderr[-4000:]}")
    return said["counts"][-1], said["wrong"]


def summary(reports_by_outcome):
    total = Counter()
    for outcome in ("passed", "failed"):
        for report in reports_by_outcome.get(outcome, ()):
            total.update(dict(report.user_properties).get("fuzz", {}))
    listed = ", ".join(f"{count:,} {what}" for what, count in sorted(total.items()))
    return listed and f"tests/fuzz tried, over all back ends: {listed}."
