"""A folder of compiled code, which any number of processes share without a lock.

An entry is a checksum, a line of JSON and the image. It is renamed into place when it is whole.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
import time
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from ..._loading.cache_folder import cache_folder

CacheLike = bool | str | os.PathLike[str] | None

_FORMAT = 1
_LIMIT, _DEFAULT_MIB = "CUWELD_COMPILE_CACHE_MIB", 512
_MOST_ENTRIES = 5000  # each write looks at all of them
_PAUSES_SECONDS = (0.001, 0.004, 0.016, 0.064, 0.256)
# The folder may be the user's, so nothing else in it is counted or removed.
_OURS = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?\.cuweld")


class Built(NamedTuple):
    image: bytes
    log: str
    lowered: dict[str, str]  # by name expression


def key_of(*request: object) -> str:
    """`request` is whatever JSON can hold."""
    return hashlib.sha256(json.dumps([_FORMAT, *request]).encode()).hexdigest()


def warn_not_cached(why: str) -> None:
    warnings.warn(f"the compiled code is not cached: {why}", RuntimeWarning, stacklevel=2)


class Store(NamedTuple):
    folder: str
    limit: int  # in bytes

    @staticmethod
    def chosen_by(cache: CacheLike) -> Store | None:
        if cache is False or cache is None:
            return None
        if cache is True:
            cache = cache_folder() / "compiled"
        if not isinstance(cache, str | os.PathLike) or cache == "":
            raise TypeError(f"cache must be True, False or a folder, not {cache!r}")
        text = os.environ.get(_LIMIT) or str(_DEFAULT_MIB)
        if not re.fullmatch(r"\d+(\.\d+)?", text):
            raise ValueError(f"{_LIMIT} must be a number of MiB, not {text!r}")
        return Store(os.path.expanduser(cache), int(float(text) * 2**20))

    def read(self, key: str) -> tuple[Built, Any] | None:
        """What was built and the notes that were written with it, unless missing or damaged."""
        path = f"{self.folder}/{key}.cuweld"
        try:
            with open(path, "rb", buffering=0) as file:
                content = file.readall()
        except OSError:
            return None
        checksum, body = content[:32], content[32:]
        if checksum != _checksum(key, body):
            return None
        with suppress(OSError):
            os.utime(path)  # so that it is the last to be removed
        line, _, image = body.partition(b"\n")
        log, lowered, notes = json.loads(line)
        return Built(image, log, lowered), notes

    def write(self, key: str, built: Built, notes: object = None) -> None:
        """A folder that is full or read-only costs only the next compile, so it is a warning."""
        try:
            self.put(key, built, notes)
        except OSError as error:
            warn_not_cached(str(error))

    def put(self, key: str, built: Built, notes: object) -> None:
        body = json.dumps([built.log, built.lowered, notes]).encode() + b"\n" + built.image
        content = _checksum(key, body) + body
        if len(content) > self.limit:
            raise OSError(f"its {len(content)} bytes are more than {_LIMIT} allows")
        os.makedirs(self.folder, exist_ok=True)
        partial = f"{self.folder}/{key}.{os.urandom(8).hex()}.cuweld"
        try:
            # It is not found only if another process has just cleared or trimmed the folder.
            with suppress(FileNotFoundError):
                with open(partial, "xb") as file:
                    file.write(content)
                _replace(partial, f"{self.folder}/{key}.cuweld")
                self._trim(key)
        finally:
            with suppress(OSError):
                os.unlink(partial)

    def _trim(self, newest: str) -> None:
        """Removes what was used longest ago, and so in time what killed writers have left."""
        entries = []
        for name in filter(_OURS.fullmatch, os.listdir(self.folder)):
            with suppress(OSError):
                status = os.stat(f"{self.folder}/{name}")
                entries.append(
                    (name == f"{newest}.cuweld", status.st_mtime_ns, status.st_size, name)
                )
        total = 0
        for count, (*_, size, name) in enumerate(sorted(entries, reverse=True), start=1):
            total += size
            if total > self.limit or count > _MOST_ENTRIES:
                with suppress(OSError):
                    os.unlink(f"{self.folder}/{name}")


def _replace(new: str, old: str) -> None:
    """Windows refuses while another process reads the old one, which takes only a moment."""
    for pause in _PAUSES_SECONDS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(new, old)
        time.sleep(pause)
    return os.replace(new, old)


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()
