"""The cost of a build on two cores, and how much of each module is native."""

from __future__ import annotations

import importlib
import inspect
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from pycparser import c_parser

from cuweld._generator.jobs import Job, Planner
from cuweld._generator.parse.preprocess import Preprocessor
from cuweld._generator.spec.forms import systems_of
from cuweld._generator.systems import System

from .machine import ROOT

# pycparser reads plain C99 alone.
_AS_PLAIN_C = (
    *("__attribute__(x)=", "__asm__(x)=", "__extension__=", "__inline__=", "__inline="),
    *("__restrict=", "__restrict__=", "__builtin_va_list=void*", "__signed__=signed"),
)


def native_share() -> dict[str, Any]:
    rows = {}
    for name in sorted(listing.parent.name for listing in ROOT.glob("generated/*/api.txt")):
        module = importlib.import_module(f"cuweld.{name}")
        functions = [getattr(module, each, None) for each in module._LIBRARY.functions]
        native = sum(map(inspect.isbuiltin, functions))
        rows[name] = {"native": native, "functions": len(functions)}
    return {"rows": rows}


def regenerate(scratch: Path) -> dict[str, Any]:
    jobs = Planner().shipped()  # which fetches any headers that are not cached
    texts = [_preprocessed(job, system) for job in jobs for system in systems_of(job.spec)]
    start = time.process_time()
    for text in texts:
        c_parser.CParser().parse(text)
    parsing = time.process_time() - start
    cost = on_two_cores("-m", "cuweld", "generate", "--out", scratch / "regenerated")
    return {**cost, "pycparser seconds": round(parsing, 2)}


def _preprocessed(job: Job, system: System) -> str:
    library = job.spec.library
    defines = (*library.defines, *_AS_PLAIN_C)
    text = Preprocessor(library.headers, job.include, defines, system).run()
    return re.sub(r"(?m)^#.*\n", "", text)


def on_two_cores(*arguments: str | Path) -> dict[str, float]:
    """The time of a Python command, and the most memory that its processes held together."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    before, start, peak = _children_cpu(), time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as child:
        while child.poll() is None:
            peak = max(peak, _resident(child.pid))
            time.sleep(0.05)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return {
        "seconds": round(time.perf_counter() - start, 1),
        "CPU seconds": round(_children_cpu() - before, 1),
        "MiB": round(peak / 2**20),
    }


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _resident(root: int) -> int:
    """Of a process and its descendants. Pages that they share count once for each."""
    parents, pages = {}, {}
    for entry in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = entry.read_text().rpartition(")")[2].split()
        except OSError:  # it has just ended
            continue
        pid = int(entry.parent.name)
        parents[pid], pages[pid] = int(fields[1]), int(fields[21])
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return sum(pages.get(pid, 0) for pid in family) * resource.getpagesize()
