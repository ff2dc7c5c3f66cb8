"""Downloaded wheels, and the files unpacked from them.

Nothing in the cache is trusted. Each unpacked file is checked against the wheel's own checksum when
it is asked for, and unpacked again if it differs; a wheel that fails is fetched again.
"""

from __future__ import annotations

import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from ..._loading.cache_folder import cache_folder as cache_folder
from ..diagnostics import GenerationError
from ..host import locked
from . import index

HEADERS = "*/include/*"

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


def cached_versions(package: str) -> list[str]:
    return [wheel.parts[-3] for wheel in cache_folder().glob(f"wheels/{package}/*/*/wheel.zip")]


@dataclass(frozen=True)
class CachedWheel:
    package: str
    version: str
    machine: str
    headers_only: bool = False  # for a wheel whose libraries would fill the disk

    @property
    def folder(self) -> Path:
        return cache_folder() / "wheels" / self.package / self.version / self.machine

    def unpack(self, pattern: str) -> list[Path]:
        """The wheel's files that match, whole and in their places under `folder`."""
        try:
            with self._locked() as scratch:
                return self._fetch_and_unpack(pattern, scratch)
        except OSError as error:
            raise GenerationError(
                f"cannot keep {self.package} in {cache_folder()}: {error.strerror or error}. "
                "Set CUWELD_CACHE to a folder that is writable and has room."
            ) from None

    @contextmanager
    def _locked(self) -> Iterator[Path]:
        self.folder.mkdir(parents=True, exist_ok=True)
        scratch = self.folder / "partial"
        with locked(self.folder):
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def _fetch_and_unpack(self, pattern: str, scratch: Path) -> list[Path]:
        wheel = self.folder / ("headers.zip" if self.headers_only else "wheel.zip")
        if wheel.exists():
            try:
                return self._unpack(wheel, pattern, scratch)
            except _DAMAGE:
                _say(f"The cached {self.package} {self.version} is damaged.")
                wheel.unlink()
        try:
            self._download(wheel, scratch, afresh=False)
        except GenerationError:
            self._download(wheel, scratch, afresh=True)
        return self._unpack(wheel, pattern, scratch)

    def _download(self, wheel: Path, scratch: Path, *, afresh: bool) -> None:
        _say(f"Fetching {self.package} {self.version}{' again' if afresh else ''}")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        afresh |= self.headers_only  # or pip's cache would keep all of it
        fetched = index.download(self.package, self.version, self.machine, scratch, afresh=afresh)
        try:
            if self.headers_only:
                fetched = _copy_headers(fetched, scratch / wheel.name)
            with zipfile.ZipFile(fetched) as archive:
                whole = archive.testzip() is None
        except _DAMAGE:
            whole = False
        if not whole:
            raise GenerationError(
                f"the download of {self.package} {self.version} is damaged. "
                "Check the index or mirror that pip uses."
            )
        fetched.replace(wheel)

    def _unpack(self, wheel: Path, pattern: str, scratch: Path) -> list[Path]:
        paths = []
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                name = member.filename
                if member.is_dir() or not fnmatch(name, pattern):
                    continue
                if name.startswith("/") or ".." in name.split("/"):
                    raise GenerationError(f"{wheel} holds a file outside its own folder: {name}")
                path = self.folder / name
                if _checksum(path) != member.CRC:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    Path(archive.extract(member, scratch)).replace(path)
                paths.append(path)
        return paths


def _copy_headers(wheel: Path, to: Path) -> Path:
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(to, "w") as headers:
        for member in whole.infolist():
            if fnmatch(member.filename, HEADERS):
                headers.writestr(member, whole.read(member))
    return to


def _checksum(path: Path) -> int | None:
    if not path.is_file():
        return None
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
