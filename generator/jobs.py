"""Which specs to generate, and from which headers."""

from __future__ import annotations

import functools
import os
import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from .._loading.dlls import has_dll
from .._loading.products import product_of, split_soname
from .diagnostics import Diagnostic, GenerationError, Location
from .parallel import run_all
from .pipeline import blaming, build
from .releases import SPECS, Release, catalog, shipped_specs, wheel_include_dirs
from .releases.catalog import version_key
from .spec import Spec, read_spec
from .spec.choices import MAJOR, with_major


@dataclass(frozen=True)
class Job:
    spec: Spec
    include: tuple[Path, ...]
    release: str | None
    command: str  # for the banner, so it holds no path of this machine

    @property
    def module(self) -> str:
        return with_major(self.spec.library.name, self.release)


@dataclass(frozen=True)
class Result:
    """A package without its model, so that it is cheap to send back from a worker."""

    name: str
    files: dict[str, str]
    notes: tuple[Diagnostic, ...]
    absent: tuple[Diagnostic, ...]


def generate_all(jobs: Sequence[Job], *, strict: bool = False) -> list[Result]:
    return run_all(functools.partial(_generate, strict=strict), jobs)


def _generate(job: Job, *, strict: bool) -> Result:
    package = build(job.spec, job.include, job.release, command=job.command, strict=strict)
    return Result(package.name, dict(package.files), package.notes, package.module.absent)


class Planner:
    """Fetches what headers it must, and keeps notes on what it leaves out."""

    def __init__(self, cuda: str | None = None, include: Sequence[Path] = ()) -> None:
        for folder in include:
            if not folder.is_dir():
                raise GenerationError(f"{folder} is not a folder of headers")
        self._cuda = cuda
        self._include = tuple(include)
        self._release = functools.cache(Release)
        self.release = self._release(cuda) if cuda is not None else None
        self.notes: list[Diagnostic] = []

    def shipped(self, libraries: Collection[str] = ()) -> list[Job]:
        """The built-in specs, with these of the family. One that the headers lack is left out."""
        specs = {path: read_spec(path) for path in _shipped_specs(libraries)}
        headers = (spec.library.headers[0] for spec in specs.values())
        if self._include and not self._cuda and not any(_has(self._include, h) for h in headers):
            folders = ", ".join(map(str, self._include))
            raise GenerationError(f"none of the built-in specs' headers is in {folders}")
        jobs = []
        for path, spec in specs.items():
            usual = catalog().shipped if MAJOR in spec.library.name else catalog().shipped[-1:]
            for cuda in [self._cuda] if self._cuda or self._include else usual:
                is_usual = cuda in usual and not self._include
                job = self._job(spec, cuda, self._command([], None if is_usual else cuda))
                if usable := self._without_absent_headers(job, path):
                    jobs.append(usable)
        return jobs

    def named(self, paths: Sequence[Path], out: Path | None = None) -> list[Job]:
        """With `out`, a library's relative path is given from its package there."""
        jobs: dict[str, Job] = {}
        problems: list[Diagnostic] = []
        for path in paths:
            try:
                job = self._own_job(read_spec(path, forgiving=True), out)
            except GenerationError as error:
                problems += error.problems
                continue
            if jobs.setdefault(job.module, job) is not job:
                message = f"another of the specs is also named {job.module!r}"
                problems.append(Diagnostic(message, job.spec.library.locate("name")))
            elif job.module in sys.stdlib_module_names or job.module == "cuweld":
                message = f"Python has a module {job.module!r} too, and `import` may find either"
                self.notes.append(Diagnostic(message, job.spec.library.locate("name")))
        if problems:
            raise GenerationError(*problems)
        return list(jobs.values())

    def _own_job(self, spec: Spec, out: Path | None) -> Job:
        library, cuda, folder = spec.library, self._cuda, spec.path.parent
        if not cuda and not self._include:
            cuda = library.cuda or _usual_release(spec)
        with blaming(spec, "wheels"):
            fetched = library.wheels if self._cuda or not self._include else ()
            wheels = [path for wheel in fetched for path in wheel_include_dirs(wheel)]
        with blaming(spec, "cuda"):
            command = self._command([spec.path.name], None if cuda == library.cuda else cuda)
            job = self._job(spec, cuda, command, wheels)
        with blaming(spec, "load"):
            _check_majors(job)
        package = out and out / job.module
        load = tuple(_placed(name, folder, package) for name in job.spec.library.load)
        windows = library.windows
        if isinstance(windows, tuple):
            windows = tuple(_placed(name.replace("\\", "/"), folder, package) for name in windows)
        elif windows and not any(has_dll(with_major(name, job.release)) for name in load):
            message = f'the DLL of {" or ".join(load)} is not known: write `windows = "NAME.dll"`'
            raise GenerationError(Diagnostic(message, library.locate("windows")))
        spec = replace(spec, library=replace(library, load=load, windows=windows))
        return replace(job, spec=spec, include=(*job.include, folder))

    def _job(self, spec: Spec, cuda: str | None, command: str, wheels: Sequence[Path] = ()) -> Job:
        library = spec.library
        own = list(map(Path, library.include))
        include = [*own, *self._include]
        member = _family_member(spec)
        if cuda and member and not _has([*include, *wheels], library.headers[0]):
            include += self._release(cuda).family_include_dirs(member)
        elif cuda:
            include += self._release(cuda).include_dirs(
                header for header in library.headers if not _has([*own, *wheels], header)
            )
        include += wheels
        versioned = any(MAJOR in text for text in (library.name, *library.load))
        release = cuda
        if versioned or member or catalog().lists_any(library.headers):
            release = catalog().release_of(self._include) or cuda
        if versioned and release is None:
            raise GenerationError(
                f"the spec of {library.name} needs the release's major version, and no folder has "
                f"{' or '.join(catalog().version_macros)} to tell it. Add that folder with "
                "--include, or name a release with --cuda."
            )
        load = (catalog().sonames.get(with_major(name, release), name) for name in library.load)
        spec = replace(spec, library=replace(library, load=tuple(load)))
        return Job(spec, tuple(include), release, command)

    def _without_absent_headers(self, job: Job, path: Path) -> Job | None:
        """The first header is the library's own. The rest add to it."""
        headers = job.spec.library.headers
        absent = [h for h in headers if not _has(job.include, h)]
        if not absent:
            return job
        source = "the headers given have" if self._include else f"release {job.release} has"
        lacks = f"{source} no {' and no '.join(absent)}"
        if headers[0] in absent:
            self.notes.append(Diagnostic(f"{job.module} is left out: {lacks}", Location(path.name)))
            return None
        self.notes.append(Diagnostic(f"{job.module} is incomplete: {lacks}", Location(path.name)))
        library = replace(job.spec.library, headers=tuple(h for h in headers if h not in absent))
        return replace(job, spec=replace(job.spec, library=library))

    def _command(self, specs: list[str], cuda: str | None) -> str:
        options = ["--cuda", cuda] if cuda else []
        if self._include:
            options += ["--include", "DIR"]
        return shlex.join(["cuweld", "generate", *specs, *options])


def shipped_modules(family: Collection[str] = ()) -> tuple[list[str], list[str], list[int]]:
    """The built-in libraries with one module, those with one for each major, and the majors."""
    libraries = [read_spec(path).library for path in _shipped_specs(family)]
    return (
        [library.name for library in libraries if MAJOR not in library.name],
        [library.stem for library in libraries if MAJOR in library.name],
        [version_key(release)[0] for release in catalog().shipped],
    )


def _shipped_specs(libraries: Collection[str]) -> list[Path]:
    unwanted = catalog().family.libraries.keys() - set(libraries)
    return [path for path in shipped_specs() if path.stem not in unwanted]


def _family_member(spec: Spec) -> str | None:
    """The family's spec that this is, or takes functions from. No other gets those wheels."""
    places = [entry.location for entry in spec.inherited.functions.values()]
    places += [rule.location for rule in spec.inherited.rules.values()]
    for file in {spec.path.resolve(), *(Path(place.file) for place in places)}:
        if file.is_relative_to(SPECS.resolve()):
            name = file.relative_to(SPECS.resolve()).parts[0].removesuffix(".toml")
            if name in catalog().family.libraries:
                return name
    return None


def _toolkit_majors(spec: Spec) -> list[int]:
    """Those of the toolkit's libraries that the spec loads. Their types differ between majors."""
    sonames = (s for s in spec.library.load if (p := product_of(s)) and p.in_toolkit)
    return [major for soname in sonames if (major := split_soname(soname)[1])]


def _usual_release(spec: Spec) -> str | None:
    """The newest that fits the spec's library, if it reads CUDA's headers."""
    if not spec.inherited.files and not catalog().lists_any(spec.library.headers):
        return None
    majors = _toolkit_majors(spec)
    fitting = [release for release in catalog().pins if version_key(release)[0] in majors]
    return max(fitting, key=version_key, default=catalog().shipped[-1])


def _check_majors(job: Job) -> None:
    if job.release and set(_toolkit_majors(job.spec)) - {version_key(job.release)[0]}:
        raise GenerationError(
            f"the headers are of release {job.release}, and {' or '.join(job.spec.library.load)} "
            f'is of another major version. Use that version\'s headers, or write "{MAJOR}" here.'
        )


def _placed(name: str, spec_folder: Path, package: Path | None) -> str:
    """A relative path in a spec starts at the spec, and in a package at the package."""
    if "/" not in name or PureWindowsPath(name).anchor:  # as an absolute path of either system has
        return name
    path = os.path.normpath(spec_folder.resolve() / name)
    return f"./{Path(os.path.relpath(path, package.resolve())).as_posix()}" if package else path


def _has(include: Sequence[Path], header: str) -> bool:
    return any(os.path.isfile(folder / header) for folder in include)
