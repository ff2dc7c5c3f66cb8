"""What the generator asks of the system that it runs on, where Linux and Windows differ."""

from __future__ import annotations

import ctypes
import errno
import hashlib
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import _winapi

    PRIVATE = 0o777  # With 0o700, Python gives a folder an access list that no chmod undoes.

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        """A folder cannot be locked there. A named mutex leaves no file, and ends with us."""
        name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        if not (mutex := kernel.CreateMutexW(None, False, f"Global\\cuweld-{name}")):
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            _winapi.WaitForMultipleObjects([mutex], False, _winapi.INFINITE)
            yield
        finally:
            kernel.ReleaseMutex(mutex)
            _winapi.CloseHandle(mutex)

    @contextmanager
    def uninterrupted() -> Iterator[None]:
        """Windows has no mask. What an interrupt leaves, the next run recovers."""
        yield

    def copy_owner(source: os.stat_result, target: Path) -> None:
        """A new file takes its access from its folder."""

    def exchange(one: Path, other: Path) -> bool:
        return False

    def usable_cores() -> int:
        """A worker would have to run the user's main module again."""
        return 1

    def split_command(text: str) -> list[str]:
        """A backslash is part of a path."""
        return [word.strip('"') for word in shlex.split(text, posix=False)]

    def start_limited(
        command: list[str],
        streams: tuple[IO[bytes], IO[bytes], IO[bytes]],
        environment: Mapping[str, str],
        *,
        file_bytes: int,
        memory_bytes: int,
    ) -> subprocess.Popen[bytes]:
        """Only its time can be limited."""
        stdin, stdout, stderr = streams
        return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, env=environment)

    def kill_with_children(process: subprocess.Popen[bytes]) -> None:
        taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
        process.kill()

else:
    import fcntl
    from contextlib import suppress

    PRIVATE = 0o700
    _AT_FDCWD, _RENAME_EXCHANGE = -100, 2

    @contextmanager
    def locked(folder: Path) -> Iterator[None]:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def uninterrupted() -> Iterator[None]:
        interrupts = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, interrupts)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def copy_owner(source: os.stat_result, target: Path) -> None:
        """The owner and the group, as far as this user may give them."""
        for owner in ((-1, source.st_gid), (source.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, *owner)

    def exchange(one: Path, other: Path) -> bool:
        """Swaps two folders in one step, or gives False where the file system cannot."""
        rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
        if rename is None:
            return False
        if rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0:
            return True
        code = ctypes.get_errno()
        if code in (errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP):
            return False
        raise OSError(code, os.strerror(code))

    def usable_cores() -> int:
        return len(os.sched_getaffinity(0))

    def split_command(text: str) -> list[str]:
        return shlex.split(text)

    def start_limited(
        command: list[str],
        streams: tuple[IO[bytes], IO[bytes], IO[bytes]],
        environment: Mapping[str, str],
        *,
        file_bytes: int,
        memory_bytes: int,
    ) -> subprocess.Popen[bytes]:
        # The shell sets the limits, since preexec_fn is unsafe with threads. It counts file sizes
        # in blocks of 512 bytes or more, and cannot raise a limit that is lower already.
        script = (
            f"{{ ulimit -c 0; ulimit -f {file_bytes // 512 + 1}; "
            f'ulimit -v {memory_bytes >> 10}; }} 2>/dev/null; exec "$@"'
        )
        stdin, stdout, stderr = streams
        return subprocess.Popen(
            ["/bin/sh", "-c", script, "sh", *command],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env=environment,
            start_new_session=True,
        )

    def kill_with_children(process: subprocess.Popen[bytes]) -> None:
        os.killpg(process.pid, signal.SIGKILL)
