"""Show the libraries found, their versions, the back end, the devices, and what is wrong."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import platform
import textwrap
from typing import Any

import cuweld

from ..._cuda.survey import survey

_WRAPPER = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the same as one JSON object")


def run(options: argparse.Namespace) -> int:
    findings, problems = survey()
    backend = _backend(problems)
    has_driver = any(finding.name == "driver" and finding.version for finding in findings)
    report = {
        "version": cuweld.__version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "backend": backend,
        "libraries": {finding.name: dataclasses.asdict(finding) for finding in findings},
        "devices": _devices(problems) if has_driver and backend else [],
        "problems": problems,
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    return 0


def _backend(problems: list[str]) -> str | None:
    try:
        backend = cuweld.backend()
    except (cuweld.Error, ImportError, ValueError) as error:
        problems.append(str(error))
        return None
    if backend != "native" and not os.environ.get("CUWELD_BACKEND"):
        problems.append(
            "cuweld is on its slower back end, because its core was not built. "
            "Install a C compiler and Python's headers, then install cuweld again."
        )
    return backend


def _devices(problems: list[str]) -> list[dict[str, object]]:
    devices: list[dict[str, object]] = []
    try:
        from cuweld import driver as cu

        cu.cuInit(0)
        for ordinal in range(cu.cuDeviceGetCount()):
            device = cu.cuDeviceGet(ordinal)
            capability = (
                cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device),
                cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device),
            )
            devices.append(
                {
                    "ordinal": ordinal,
                    "name": cu.cuDeviceGetName(device),
                    "compute_capability": capability,
                    "memory": cu.cuDeviceTotalMem(device),
                }
            )
    except (cuweld.Error, ImportError) as error:
        problems.append(str(error))
    return devices


def _as_text(report: dict[str, Any]) -> str:
    lines = [
        f"cuweld {report['version']}, Python {report['python']}, {report['platform']}",
        f"back end: {report['backend'] or 'none'}",
        "",
        "libraries",
    ]
    for name, found in report["libraries"].items():
        where = f"{found['path']} ({found['source']})" if found["path"] else "not found"
        if not found["on_this_system"]:
            where = f"does not exist on {platform.system()}"
        if found["extra"]:
            where += f" (the extra is {found['extra']})"
        lines.append(f"  {name:<10} {found['version'] or '-':<7} {where}")
        lines += [f"  {'':<10} also    {path}" for path in found["other_copies"]]
    lines += ["", "devices"]
    for device in report["devices"]:
        major, minor = device["compute_capability"]
        lines.append(
            f"  {device['ordinal']}: {device['name']}, compute capability {major}.{minor}, "
            f"{device['memory'] / 2**30:.1f} GiB"
        )
    if not report["devices"]:
        lines.append("  none")
    lines += ["", "problems"]
    for problem in report["problems"]:
        parts = [part for line in problem.splitlines() for part in _WRAPPER.wrap(line)]
        lines.append("  - " + "\n    ".join(parts))
    if not report["problems"]:
        lines.append("  none")
    return "\n".join(lines)
