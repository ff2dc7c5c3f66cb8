"""Whether files are still as they were."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
from typing import NamedTuple

# Timestamps are coarse, so a file that changed this lately may change again and keep its stamp.
_SETTLES_IN_NS = 3 * 10**9


class State(NamedTuple):
    """Of a regular file."""

    stamp: list[int]
    is_settled: bool
    digest: str


if sys.platform == "win32":
    import ctypes
    import msvcrt

    _EPOCH = 116444736 * 10**9  # 1970, in Windows' steps of 100 ns since 1601
    _describe = ctypes.WinDLL("kernel32").GetFileInformationByHandleEx

    def _changed(path: str, status: os.stat_result) -> int:
        """Python's ctime is the time of creation there. FAT has only that of the last write."""
        times = (ctypes.c_int64 * 5)()  # a FILE_BASIC_INFO
        with open(path, "rb", buffering=0) as file:
            _describe(ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno())), 0, times, 40)
        return (int(times[3]) - _EPOCH) * 100 if times[3] else status.st_mtime_ns

else:

    def _changed(path: str, status: os.stat_result) -> int:
        return status.st_ctime_ns


def stamp_of(path: str) -> list[int] | None:
    """None unless it is a regular file. No program can set the last number, the ctime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, _changed(path, status)]


def read(path: str) -> tuple[State, bytes] | None:
    now = time.time_ns()
    if (stamp := stamp_of(path)) is None:
        return None
    with open(path, "rb") as file:
        content = file.read()
    return State(
        stamp, stamp[-1] < now - _SETTLES_IN_NS, hashlib.sha256(content).hexdigest()
    ), content


class Snapshot(NamedTuple):
    """Files that exist, and those that do not. `folder/` stands for all below a missing folder."""

    present: dict[str, State]
    absent: list[str]

    def again(self) -> Snapshot | None:
        """With today's stamps, or None if any content differs. Only doubtful files are read."""
        if any(map(_has_appeared, self.absent)):
            return None
        present = dict(self.present)
        for path, (stamp, is_settled, digest) in self.present.items():
            if not is_settled or stamp_of(path) != stamp:
                found = read(path)
                if found is None or found[0].digest != digest:
                    return None
                present[path] = found[0]
        return Snapshot(present, self.absent)


def missing_part(path: str) -> str:
    """What a snapshot lists for a file that is absent."""
    while (folder := os.path.dirname(path.rstrip("/"))) and not os.path.isdir(folder):
        path = f"{folder}/"
        if os.path.dirname(folder) == folder:  # a drive that does not exist
            break
    return path


def _has_appeared(path: str) -> bool:
    return os.access(path, os.F_OK) and (path.endswith("/") or os.path.isfile(path))
