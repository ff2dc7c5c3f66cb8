"""Times cuweld beside C, cuda.bindings, CuPy and cuda.core, and judges the targets.

The sections `calls`, `launches`, `libraries`, `copies` and `memory` need a GPU. `null` makes the
same calls on a driver whose functions do nothing. `threads` needs a free-threaded Python. Peers
that are not installed are left out. It prints tables and verdicts, writes performance.json and
.svg, and puts the figures in performance.md there.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suite import (
    building,
    calls,
    chart,
    compiles,
    copies,
    installing,
    launches,
    libraries,
    memory,
    report,
    startup,
    threads,
)
from suite.machine import ROOT, Machine, describe, has_gpu, in_a_child
from suite.timing import surviving

import cuweld
from cuweld._runtime.backends import FREE_THREADED

SECTIONS = (
    "calls",
    "launches",
    "libraries",
    "null",
    "threads",
    "sweep",
    "copies",
    "memory",
    "compiles",
    "startup",
    "native",
    "regenerate",
    "install",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)} (default: all)")
    add("--out", type=Path, default=ROOT / "build" / "bench", help="where the files go")
    add("--update", action="store_true", help="keep the other sections of the JSON that is there")
    add("--merge", type=Path, metavar="JSON", help="take sections from another machine's run")
    add("--no-gpu", action="store_true", help="behave as if there were no GPU")
    add("--rounds", type=int, default=201, help="batches of each call; the rest get fewer")
    add(
        "--call",
        default="",
        metavar="TEXT",
        help="only calls and functions with this in their name",
    )
    add("--include", type=Path, action="append", default=[], help="CUDA's headers, if not cached")
    add("--wheel", type=Path, help="time the import of this wheel, instead of building one")
    add(
        "--against",
        metavar="PATH_OR_COMMIT",
        help="time another cuweld too: a folder that it is installed in, or a commit",
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    if options.rounds < 2:
        parser.error("a spread needs at least 2 rounds")
    return options


def measure(
    name: str, options: argparse.Namespace, gpu: bool, installed: Path | None, released: Path | None
) -> dict[str, Any]:
    """One section. It needs a process to itself, since that can have only one libcuda.so.1."""
    if cuweld.backend() != "native":
        raise RuntimeError("cuweld's C is not built: run `make build`")
    rounds, few = options.rounds, max(options.rounds // 10, 3)
    with tempfile.TemporaryDirectory() as scratch:
        if name == "native":
            return {"machine": describe(), **building.native_share()}
        if name == "regenerate":
            return {"machine": describe(), **building.regenerate(Path(scratch))}
        if name == "compiles":
            return {"machine": describe(), **compiles.measure(Path(scratch), few)}
        if name == "sweep":
            from suite import sweep  # which brings in the tests

            swept = sweep.measure(options.include, few, options.call, released)
            return {"machine": describe(), **swept}
        on_gpu = gpu and name not in ("null", "threads")
        machine = Machine(Path(scratch), gpu=on_gpu, include=options.include)
        if name == "threads":
            return {"machine": describe(), **threads.measure(max(rounds // 2, 2), options.call)}
        where = describe(with_peers=True, with_gpu=machine.gpu)
        if name == "copies":
            return {"machine": where, **copies.measure(machine, max(rounds // 3, 3))}
        if name == "memory":
            return {"machine": where, **memory.measure(rounds)}
        if name == "launches":
            return {"machine": where, **launches.measure(machine, rounds, options.call, released)}
        if name == "libraries":
            where = {part: which for part, which in where.items() if part != "cuda-bindings"}
            return {"machine": where, **libraries.measure(Path(scratch), rounds)}
        if name == "startup":
            assert installed
            return {"machine": where, **startup.measure(installed, released, few)}
        return {"machine": where, **calls.measure(machine, rounds, options.call, released)}


def chosen(options: argparse.Namespace, gpu: bool) -> Iterator[str]:
    obstacles = {
        "calls": not gpu and "it needs a GPU; the section `null` does not",
        "launches": not gpu and "it needs a GPU",
        "libraries": not gpu and "it needs a GPU",
        "memory": not gpu and "it needs a GPU",
        "copies": not gpu and "it needs a GPU",
        "threads": (not FREE_THREADED and "it needs no GIL: run `make bench-threads`")
        or (len(os.sched_getaffinity(0)) < 2 and "it needs two cores"),
        "regenerate": options.include and "it needs every release's headers, not --include",
        "install": options.wheel and "with --wheel there is nothing to build",
    }
    for name in options.sections or SECTIONS:
        if obstacle := obstacles.get(name):
            print(f"left out: {name}: {obstacle}", file=sys.stderr)
        else:
            yield name


def main() -> int:
    options = parse_arguments()
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "performance.json"
    results = json.loads(file.read_text()) if options.update and file.exists() else {}
    if options.merge:
        results |= json.loads(options.merge.read_text())
    os.environ.pop("CUWELD_BACKEND", None)  # each contender has its own
    failures: dict[str, str] = {}
    gpu = not options.no_gpu and has_gpu()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            released = installing.other(Path(scratch), options.against) if options.against else None
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            sys.exit(f"--against {options.against}: {error}")
        install = functools.cache(lambda: installing.checkout(Path(scratch), options.wheel))
        for name in chosen(options, gpu):
            print(f"measuring: {name}", file=sys.stderr)
            with surviving(name, failures):
                if name == "install":
                    results[name] = {"machine": describe(), **install()[1]}
                else:
                    installed = install()[0] if name == "startup" else None
                    results[name] = in_a_child(measure, name, options, gpu, installed, released)
                file.write_text(json.dumps(results, indent=1) + "\n")
    print(report.for_terminal(results))
    if (page := file.with_suffix(".md")).exists():
        report.update_page(page, results)
    if charted := results.get("calls", results.get("null")):
        with surviving("the chart", {}):
            chart.draw(charted, file.with_suffix(".svg"))
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
