"""The results as Markdown: all of them for the terminal, and the current figures for the manual."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .targets import Results, overhead_ratios, verdicts

Section = dict[str, Any]

_COLUMNS = ("C", "cuweld", "cuweld (cffi)", "cuda.bindings", "CuPy", "cuda.core")
_PEERS = _COLUMNS[3:]
_TITLES = {
    "calls": "Calls on a GPU",
    "launches": "Kernel calls",
    "libraries": "cuBLAS and NCCL, with tensors",
    "null": "Calls on a driver that does nothing",
    "threads": "Threads with no GIL, on that driver",
    "sweep": "Every function",
    "copies": "Copies of 256 MiB",
    "memory": "Pools and small copies",
    "compiles": "Compiling a kernel that includes cuda_fp16.h",
    "startup": "Import and first call",
    "native": "Functions that run in C",
    "regenerate": "Regenerating",
    "install": "Installing",
}
_COSTS = {"regenerate": "regenerating every shipped module", "install": "pip install"}
_SWEPT = ("function", "ns", "arguments", "ns per argument", "in the core")
_SLOWEST_IN_THE_MANUAL = 5
_START, _END = "<!-- written by benchmarks/run.py -->", "<!-- end -->"


def for_terminal(results: Results) -> str:
    parts = list(_figures(results, full=True))
    for name, section in results.items():
        failures = section.get("failures", {})
        parts += [f"Left out of {name}: {what}: {why}" for what, why in failures.items()]
    rows = [(*each[:3], "met" if each.met else "**missed**") for each in verdicts(results)]
    if rows:
        parts += ["## Targets", _table(("", "target", "measured", ""), rows)]
    return "\n\n".join(parts)


def update_page(page: Path, results: Results) -> None:
    """Replace the tables in the manual's page."""
    before, _, rest = page.read_text().partition(_START)
    _, end, after = rest.partition(_END)
    if not end:
        raise ValueError(f"{page} lacks {_START} or {_END}")
    figures = "\n\n".join(_figures(results, full=False))
    page.write_text(f"{before}{_START}\n\n{figures}\n\n{_END}{after}")


def _figures(results: Results, *, full: bool) -> Iterator[str]:
    tables = {
        "launches": _launches,
        "libraries": _libraries,
        "threads": _threads,
        "sweep": _sweep,
        "copies": _copies,
        "memory": _memory,
        "compiles": _compiles,
        "startup": _startup,
        "native": _native,
    }
    for name in filter(results.__contains__, _TITLES):
        if name in ("calls", "null"):
            yield from (f"## {_TITLES[name]}", *_calls(results, name, full))
        elif name in tables:
            yield from (f"## {_TITLES[name]}", *tables[name](results[name], full))
    if costs := [name for name in _COSTS if name in results]:
        units = ("seconds", "CPU seconds", "MiB")
        rows = [(_COSTS[name], *(results[name][unit] for unit in units)) for name in costs]
        yield from ("## Building, on 2 cores", _table(("", *units), rows))
    yield from ("## Machines", "\n".join(_machines(results)))


def _calls(results: Results, name: str, full: bool) -> Iterator[str]:
    """The manual has each row once: overheads from a GPU, and whole times from the null driver."""
    rows = results[name]["rows"]
    whole = {call: row for call, row in rows.items() if row.get("limit")}
    columns, lost = ((*_COLUMNS, "released"), ["ns over released"]) if full else (_COLUMNS, [])
    if full or name == "calls" or "calls" not in results:
        ratios, ratio = overhead_ratios(results[name]), "overhead / cuda.bindings'"
        others = {c: row | {ratio: ratios.get(c)} for c, row in rows.items() if c not in whole}
        yield from _times(others, columns, [ratio, *lost])
    if full or name == "null" or "null" not in results:
        yield from _times(whole, columns, ["time / cuda.bindings'", *lost])
    own, wrapper = "own package / shipped", "wrapper / bare cffi"
    if full:
        yield from _times({c: r for c, r in rows.items() if own in r}, ["own package"], [own])
        bare = {call: row for call, row in rows.items() if wrapper in row}
        yield from _times(bare, ["cuweld (cffi)", "bare cffi"], [wrapper])
        yield from _means_and_leads(results[name])
        return
    for ratio, sentence in (
        (own, "A user's own package takes {} times as long as the shipped one."),
        (wrapper, "A cffi wrapper of scalars takes {} times as long as a bare cffi call."),
    ):
        if found := [row[ratio] for row in rows.values() if ratio in row]:
            yield sentence.format(f"{min(found):.2f} to {max(found):.2f}")


def _times(rows: Section, contenders: Sequence[str], comparisons: Sequence[str]) -> Iterator[str]:
    """A table, less its empty columns."""
    contenders = [c for c in contenders if any(c in row["ns"] for row in rows.values())]
    comparisons = [c for c in comparisons if any(row.get(c) is not None for row in rows.values())]
    lines = [
        (
            name,
            *(_spread(row["ns"].get(contender), 0) for contender in contenders),
            *(_comparison(what, row.get(what)) for what in comparisons),
        )
        for name, row in rows.items()
    ]
    if lines:
        yield _table(("nanoseconds", *contenders, *comparisons), lines)


def _means_and_leads(section: Section) -> Iterator[str]:
    means = [
        f"{who} {statistics.geometric_mean(ratios.values()):.3f} ({len(ratios)} calls)"
        for who in ("cuweld", "released")
        if (ratios := overhead_ratios(section, who))
    ]
    if means:
        yield f"Geometric mean of overhead / cuda.bindings': {', '.join(means)}."
    leads = [
        f"- {name}: {peer}, by {lead:.0f} ns"
        for name, row in section["rows"].items()
        for peer in _PEERS
        if {"cuweld", peer} <= (ns := row["ns"]).keys()
        and (lead := ns["cuweld"]["overhead"] - ns[peer]["overhead"]) > 0
    ]
    if leads:
        yield from ("A peer is ahead on these:", "\n".join(leads))


def _launches(section: Section, full: bool) -> Iterator[str]:
    rows = {
        name: row | {"cuweld / C": row.get("cuweld /", {}).get("C")}
        for name, row in section["rows"].items()
    }
    contenders = {label: None for row in rows.values() for label in row["ns"]}
    yield from _times(rows, list(contenders), ["cuweld / C"])
    costs = [f"{what} {ns:.0f} ns" for what, ns in section["reading"].items() if ns]
    yield f"Over a bare address, reading an array with every check adds: {', '.join(costs)}."
    objects = {name: {"ns": row} for name, row in section["objects"].items()}
    yield from _times(objects, ["cuweld", "released"] if full else ["cuweld"], [])


def _libraries(section: Section, full: bool) -> Iterator[str]:
    rows = {
        name: row | {"cuweld / CuPy": row["cuweld /"].get("CuPy")}
        for name, row in section["rows"].items()
    }
    contenders = {label: None for row in rows.values() for label in row["ns"]}
    yield from _times(rows, list(contenders), ["cuweld / CuPy"])


def _threads(section: Section, full: bool) -> Iterator[str]:
    ratios = ["one / two", "CPU time, two / one"] if full else ["one / two"]
    yield from _times(section["rows"], ["one thread", "two threads"], ratios)


def _sweep(section: Section, full: bool) -> Iterator[str]:
    def listed(rows: list[Section], *columns: str) -> str:
        shown = (row | {"in the core": "yes" if row["in the core"] else "no"} for row in rows)
        return _table(columns, ([row[column] for column in columns] for row in shown))

    if not section["swept"]:
        return
    yield (
        f"Of {section['swept']} functions of the driver and the runtime "
        f"({len(section['failures'])} left out), the median takes {section['median']:.0f} ns,\n"
        "including the test library that fills in its outputs. The slowest for their number of C "
        "arguments:"
    )
    yield listed(section["slowest"][: None if full else _SLOWEST_IN_THE_MANUAL], *_SWEPT)
    if full and section["lost most"]:
        yield "Of those that are native in the released cuweld, these lost the most:"
        yield listed(section["lost most"], *_SWEPT, "ns over released")


def _copies(section: Section, full: bool) -> Iterator[str]:
    columns = ("C", "binding", "DeviceArray")
    rows = [(name, *(_spread(row[c], 2) for c in columns)) for name, row in section["rows"].items()]
    yield _table(("milliseconds", *columns), rows)


def _memory(section: Section, full: bool) -> Iterator[str]:
    for peer, *others in (("cuda.core", "CuPy", "PyTorch"), ("binding",)):
        rows = {name: row for name, row in section["rows"].items() if peer in row["ns"]}
        yield from _times(rows, ["cuweld", peer, *others], [f"cuweld / {peer}"])


def _compiles(section: Section, full: bool) -> Iterator[str]:
    rows = [(name, _spread(row, 2)) for name, row in section["rows"].items()]
    yield _table((f"with NVRTC {section['NVRTC']}", "milliseconds"), rows)


def _startup(section: Section, full: bool) -> Iterator[str]:
    rows = [
        (name, _spread(row["ms"], 1), _spread(row["MiB"], 1))
        for name, row in section["rows"].items()
        if full or name != "released"
    ]
    yield _table(("", "milliseconds", "added MiB"), rows)


def _native(section: Section, full: bool) -> Iterator[str]:
    shares = [f"{row['native']} of {row['functions']}" for row in section["rows"].values()]
    yield _table(("module", "functions"), zip(section["rows"], shares, strict=True))


def _machines(results: Results) -> Iterator[str]:
    """Each once. A section names only what it used of its machine."""
    machines: list[tuple[list[str], dict[str, str]]] = []
    for name in filter(results.__contains__, _TITLES):
        used = results[name]["machine"]
        agreeing = [each for each in machines if each[1] | used == used | each[1]]
        if not agreeing:
            machines.append(([], {}))
        titles, parts = agreeing[0] if agreeing else machines[-1]
        titles.append(_TITLES[name])
        parts.update(used)
    for titles, parts in machines:
        described = "; ".join(f"{part}: {which}" for part, which in parts.items())
        yield f"- {described}." + f" Used for: {'; '.join(titles)}." * (len(machines) > 1)


def _comparison(what: str, value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}" if "/" in what else f"{value:+z.0f}"


def _spread(figure: dict[str, float] | None, digits: int) -> str:
    if figure is None:
        return ""
    return f"{figure['median']:.{digits}f} ± {figure['spread'] / 2:.{digits}f}"


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---", *["---:"] * (len(head) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
