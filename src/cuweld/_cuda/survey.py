"""What `cuweld info` reports: the libraries on this machine, and what is wrong with them."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass, replace

from .._errors import LibraryNotFound
from .._loading.family import FAMILY, Member, member_of
from .._loading.family_search import FamilySearch
from .._loading.places import LOADED, SYSTEM, places, variable_for
from .._loading.products import DRIVER, PRODUCTS, RUNTIME, Product, as_soname, dotted
from .._loading.search import check_platform, paths_in, search
from .._loading.shared_library import SharedLibrary
from .._loading.system import system
from .._shipped import MAJORS
from . import advice
from .choice import choose_major

# In a process of its own, since a soname that is loaded here hides any other copy.
_ASK_THE_SYSTEM = """
import os, sys
from cuweld._loading.shared_library import SharedLibrary
for name in sys.argv[1:]:
    try:
        os.write(1, os.fsencode(SharedLibrary(name, "").path) + b"\\0")
    except OSError:
        pass
"""


@dataclass(frozen=True)
class Finding:
    """The library that a module would use."""

    name: str
    module: str | None = None
    path: str | None = None
    version: str | None = None
    source: str | None = None
    other_copies: tuple[str, ...] = ()
    extra: str | None = None  # that installs it, if it is optional and missing
    on_this_system: bool = True  # whether NVIDIA makes it at all


def survey() -> tuple[list[Finding], list[str]]:
    """A finding for each of CUDA's libraries, and the problems in plain words."""
    try:
        check_platform("CUDA")
    except LibraryNotFound as error:
        return [], [str(error)]
    if not MAJORS:
        return [], ["cuweld's modules have not been generated. Run `make generate`."]
    findings, problems, opened = [], [], {}
    copies = _copies()
    # Asked before the survey has loaded a runtime, which would sway the choice of a major.
    searches = {member: FamilySearch(member, member.name, member.load) for member in FAMILY}
    extras = {member: search.extra() for member, search in searches.items()}
    for product in PRODUCTS:
        major = choose_major(product.name, MAJORS) if product.in_toolkit else 1
        try:
            library = opened[product] = search(product.name, product.sonames(major), None)
        except LibraryNotFound as error:
            findings.append(Finding(product.name, other_copies=tuple(copies[product.name])))
            problems.append(_missing(product, error))
            continue
        findings.append(
            Finding(
                product.name,
                f"cuweld.{product.name}{major if product.in_toolkit else ''}",
                library.path,
                product.version_text(library),
                library.source,
                _others(copies[product.name], library),
            )
        )
    problems += _driver_problems(opened)
    problems += [_two_runtimes(f) for f in findings if f.name == RUNTIME.name and f.other_copies]
    for member, its_search in searches.items():
        found = _family_finding(member, its_search, copies[member.name], problems)
        findings.append(found if found.path else replace(found, extra=extras[member]))
    return findings, [problem for problem in problems if problem]


def _family_finding(
    member: Member, search: FamilySearch, copies: list[str], problems: list[str]
) -> Finding:
    """These are optional, so one that is missing is a problem only if somebody provided it."""
    if system.why_none(member.load[0]):
        return Finding(member.name, on_this_system=False)
    try:
        library = search.run()
    except LibraryNotFound as error:
        if copies or os.environ.get(variable_for(member.name)):
            problems.append(str(error))
        return Finding(member.name, other_copies=tuple(copies))
    version, others = member.version(library), _others(copies, library)
    module = f"cuweld.{member.name}{choose_major(member.name, MAJORS) if member.numbered else ''}"
    return Finding(member.name, module, library.path, version, library.source, others)


def _others(copies: list[str], library: SharedLibrary) -> tuple[str, ...]:
    return tuple(path for path in copies if not _same(path, library.path))


def _missing(product: Product, error: LibraryNotFound) -> str:
    if product is DRIVER and not os.environ.get(variable_for(product.name)):
        return f"No NVIDIA driver is installed: {error}"
    return str(error)


def _driver_problems(opened: dict[Product, SharedLibrary]) -> list[str]:
    driver, runtime = opened.get(DRIVER), opened.get(RUNTIME)
    if driver is None:
        return []
    if DRIVER.is_stub(driver):
        return [advice.stub(driver)]
    version = DRIVER.version(driver)
    if version and version[0] < MAJORS[-1]:
        return [
            f"The driver supports CUDA up to {dotted(version)}, and cuweld's modules need "
            f"{MAJORS[-1]}.0 or later. Update the driver."
        ]
    return [advice.driver_too_old(driver, runtime)] if runtime else []


def _two_runtimes(finding: Finding) -> str:
    if finding.path is None:
        return ""
    return (
        f"More than one CUDA runtime is installed. cuweld uses {finding.path}, and not "
        f"{' or '.join(finding.other_copies)}. That is harmless unless another package loads a "
        "different one into the same process. Import that package first, so that cuweld shares "
        f"its runtime, or choose with {variable_for(RUNTIME.name)}."
    )


def _copies() -> dict[str, list[str]]:
    owners = {soname: member.name for member in FAMILY for soname in member.load}
    owners |= {
        product.sonames(major)[0]: product.name
        for product in PRODUCTS
        for major in (MAJORS if product.in_toolkit else [1])
    }
    found: list[tuple[str, str]] = []  # each soname and path
    for place, folders in places(tuple(folder for member in FAMILY for folder in member.folders)):
        if place == SYSTEM:
            names = [name for soname in owners for name in system.file_names(soname, "")]
            command = [sys.executable, "-c", _ASK_THE_SYSTEM, *names]
            paths = os.fsdecode(subprocess.run(command, capture_output=True).stdout).split("\0")
            found += [(as_soname(path), path) for path in paths]
        elif place != LOADED:
            found += [(s, path) for folder in folders for s in owners for path in _paths(folder, s)]
    copies: dict[str, list[str]] = {name: [] for name in owners.values()}
    for soname, path in found:
        name = owners.get(soname)
        if name and os.path.isfile(path) and not any(_same(path, known) for known in copies[name]):
            copies[name].append(path)
    return copies


def _paths(folder: str, soname: str) -> list[str]:
    member = member_of(soname)
    return member.paths(folder, soname) if member else paths_in(folder, soname)


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
