"""The targets, each judged against the results."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

Results = dict[str, Any]

_GETTERS = ("cuCtxGetDevice", "cuCtxGetCurrent", "cuDeviceGetAttribute")
_LARGE_MODULES = ("driver", "runtime", "nvml", "cublas", "cudnn", "cusolver", "cusparse")
_ARRAYS = "Kernel.launch, device arrays"
_TENSORS, _OURS = (
    ("tensors", "tensors on a side stream"),
    ("cuweld's arrays", "cuweld's arrays and stream"),
)
_UNUSUAL = ("tensors and a cluster", "tensors and a __half", "CuPy's arrays")


class Verdict(NamedTuple):
    what: str
    target: str
    measured: str
    met: bool


def overhead_ratios(section: dict[str, Any], who: str = "cuweld") -> dict[str, float]:
    """Over that of cuda.bindings. An overhead lost in the noise counts as 1 ns."""
    return {
        name: max(ns[who]["overhead"], 1) / max(ns["cuda.bindings"]["overhead"], 1)
        for name, row in section["rows"].items()
        if not row["extra"] and {who, "cuda.bindings"} <= (ns := row["ns"]).keys()
    }


def verdicts(results: Results) -> Iterator[Verdict]:
    """Of the targets that these results can speak to."""
    for what, (limit, figure) in _targets(results).items():
        with suppress(KeyError, ValueError):
            value = figure()
            met = value >= -limit if limit < 0 else value <= limit
            target = f"at least {-limit:g}" if limit < 0 else f"at most {limit:g}"
            yield Verdict(what, target, f"{value:.4g}", met)


def _targets(results: Results) -> dict[str, tuple[float, Callable[[], float]]]:
    """A negative limit is a lower one."""

    def against(peer: str, *calls: str) -> Callable[[], float]:
        def ratio(ns: dict[str, Any]) -> float:
            # By overheads, which are taken within a round and so do not drift.
            ours, theirs = (ns["C"]["median"] + ns[who]["overhead"] for who in ("cuweld", peer))
            return float(ours / theirs)

        return lambda: max(ratio(results["calls"]["rows"][call]["ns"]) for call in calls)

    def of_launches(rows: Sequence[str], *peers: str, ours: str = "cuweld") -> Callable[[], float]:
        """The worst ratio, to any of the peers that took part."""
        return lambda: max(
            ratio
            for row in rows
            for peer, ratio in results["launches"]["rows"][row][f"{ours} /"].items()
            if peer in peers
        )

    def of_copies(figure: str, *ways: str) -> float:
        return float(
            max(row[way][figure] for row in results["copies"]["rows"].values() for way in ways)
        )

    def of_memory(ratio: str, start: str) -> Callable[[], float]:
        return lambda: max(
            row[ratio] for name, row in results["memory"]["rows"].items() if name.startswith(start)
        )

    def of_startup(unit: str) -> float:
        rows = results["startup"]["rows"]
        return float(rows["cuweld"][unit]["median"] / rows["cuda.bindings"][unit]["median"])

    def worst(comparison: str, *calls: str) -> Callable[[], float]:
        """On the driver that does nothing, of these calls or of all."""
        return lambda: max(
            row[comparison]
            for name, row in results["null"]["rows"].items()
            if comparison in row and (name in calls or not calls)
        )

    def scaling() -> float:
        rows = results["threads"]["rows"].values()
        return float(min(row["one / two"] for row in rows if not row["extra"]))

    def modules(*, large: bool) -> list[dict[str, int]]:
        rows = results["native"]["rows"].items()
        return [row for name, row in rows if name.startswith(_LARGE_MODULES) == large]

    def native_share() -> float:
        return min(row["native"] / row["functions"] for row in modules(large=True))

    def not_native() -> float:
        return max(row["functions"] - row["native"] for row in modules(large=False))

    def regeneration() -> float:
        cost = results["regenerate"]
        return float(cost["CPU seconds"] / cost["pycparser seconds"])

    def mean_overhead() -> float:
        return statistics.geometric_mean(overhead_ratios(results["calls"]).values())

    def worst_overhead() -> float:
        return max(overhead_ratios(results["calls"]).values())

    whole_times = {
        f"{name} / cuda.bindings": (row["limit"], worst("time / cuda.bindings'", name))
        for name, row in results.get("null", {}).get("rows", {}).items()
        if row["limit"]
    }
    return {
        **whole_times,
        "a user's package / the shipped one, worst": (1.3, worst("own package / shipped")),
        "a cffi wrapper / a bare cffi call, worst": (4, worst("wrapper / bare cffi")),
        "ns slower than released, worst": (15, worst("ns over released")),
        "calls on two threads / on one, with no GIL, least": (-1.7, scaling),
        "overhead / cuda.bindings', geometric mean": (0.28, mean_overhead),
        "overhead / cuda.bindings', worst call": (0.5, worst_overhead),
        "three getters / CuPy's, worst": (1, against("CuPy", *_GETTERS)),
        "Kernel.launch / C": (1.15, against("C", _ARRAYS)),
        "Kernel.launch / CuPy": (1, against("CuPy", _ARRAYS)),
        "Kernel.launch / cuda.core": (1, against("cuda.core", _ARRAYS)),
        "a call with tensors / cuda.bindings": (1, of_launches(_TENSORS, "cuda.bindings")),
        "the same / cuda.bindings packed once": (1, of_launches(_TENSORS, "the same, packed once")),
        "a call with tensors / C": (1.3, of_launches(_TENSORS, "C")),
        "a call with cuweld's arrays / C": (1.1, of_launches(_OURS, "C")),
        "a cluster, a __half or CuPy's arrays / the fastest peer": (
            1,
            of_launches(_UNUSUAL, "cuda.bindings", "CuPy", "cuda.core"),
        ),
        "Kernel.launch on PyTorch's stream / cuda.bindings": (
            1.5,
            of_launches(_TENSORS, "cuda.bindings", ours="Kernel.launch"),
        ),
        "an empty cublasSgemm / CuPy's": (
            1,
            lambda: results["libraries"]["rows"]["cublasSgemm, empty"]["cuweld /"]["CuPy"],
        ),
        "ns to read a tensor": (300, lambda: results["launches"]["reading"]["a tensor"]),
        "256 MiB copy / C, worst, by the bindings": (1.02, lambda: of_copies("ratio", "binding")),
        "the same by a DeviceArray": (1.02, lambda: of_copies("ratio", "DeviceArray")),
        "MiB allocated during those copies": (
            1,
            lambda: of_copies("host bytes", "binding", "DeviceArray") / 2**20,
        ),
        "allocating from a pool and dropping / cuda.core, worst": (
            1,
            of_memory("cuweld / cuda.core", "allocate and drop"),
        ),
        "a blocking 4 KiB copy / the binding, worst": (1.3, of_memory("cuweld / binding", "4 KiB")),
        "a fresh compile / a cached one": (-20, lambda: results["compiles"]["fresh / cached"]),
        "import time / cuda.bindings'": (0.1, lambda: of_startup("ms")),
        "import memory / cuda.bindings'": (0.3, lambda: of_startup("MiB")),
        "native share of a large module, least": (-0.97, native_share),
        "functions of a small module that are not native, most": (2, not_native),
        "regenerating / pycparser alone, in CPU time": (10, regeneration),
        "regenerating, MiB": (500, lambda: results["regenerate"]["MiB"]),
        "pip install, seconds": (120, lambda: results["install"]["seconds"]),
    }
