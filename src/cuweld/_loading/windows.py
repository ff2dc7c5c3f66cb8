"""Windows' system loader, kept from the current folder."""

from __future__ import annotations

import _ctypes
import os
import sys

from .dlls import dll_of, is_dated, linux_only, soname_of
from .foreign import Function, Pointer, PointerFunction
from .pe import read_needed as read_needed
from .pe import read_soname as read_soname

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

assert sys.platform == "win32"

# A DLL cannot say where the DLLs that it needs are.
HAS_RUN_PATHS = False

_OWN_FOLDER, _SYSTEM_FOLDER = 0x100, 0x800
_SAFE_FOLDERS = 0x1000  # Python's own, those of `os.add_dll_directory`, and the system folder
_PIN = 1
_NO_DIALOGS = 0x8001
_LONGEST_PATH = 32768
_MOST_MODULES = 8192
_REASONS = {
    127: "a DLL that it needs lacks a function, and may be too old",
    193: "it, or a DLL that it needs, is damaged or not for x86-64",
    1114: "it, or a DLL that it needs, failed to start",
}


class _Character(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "u"


class _Absent(OSError):
    pass


_kernel32: Any = type("Kernel32", (), {"_handle": _ctypes.LoadLibrary("kernel32", _SYSTEM_FOLDER)})
_GetModuleHandleEx = Function(("GetModuleHandleExW", _kernel32))
_GetModuleFileName = Function(("GetModuleFileNameW", _kernel32))
_GetSystemDirectory = Function(("GetSystemDirectoryW", _kernel32))
_GetProcAddress = PointerFunction(("GetProcAddress", _kernel32))
_EnumProcessModules = Function(("K32EnumProcessModules", _kernel32))
_SetThreadErrorMode = Function(("SetThreadErrorMode", _kernel32))
_GetThreadErrorMode = Function(("GetThreadErrorMode", _kernel32))


def machine() -> str:
    """Python's own, which under emulation is not the computer's."""
    if "(AMD64)" in sys.version:  # which is how `sysconfig` tells
        return "x86_64"
    return "ARM64" if "(ARM64)" in sys.version else "another processor"


def wanted(names: tuple[str, ...]) -> tuple[str, ...]:
    """With NVIDIA's DLLs under their sonames. Other sonames have no `file_names`."""
    return tuple(dict.fromkeys(soname_of(name) or name for name in names))


def why_none(soname: str) -> str | None:
    """Why no search can find it."""
    title = linux_only(soname)
    return title and f"{title} does not exist on Windows: NVIDIA makes it for Linux only."


def file_names(soname: str, folder: str) -> list[str]:
    """What it may be called in that folder, or without one in this process."""
    usual = dll_of(soname)
    if usual is None:
        is_linuxs = not os.path.isabs(soname) and ".so." in f"{soname}."
        return [] if is_linuxs else [soname]
    if not is_dated(soname):
        return [usual]
    try:
        names = os.listdir(folder) if folder else map(os.path.basename, loaded_paths())
    except OSError:
        return [usual]
    return sorted((name for name in names if soname_of(name) == soname), reverse=True) or [usual]


def titles(sonames: tuple[str, ...]) -> list[str]:
    """The names by which a user knows them."""
    dated = "CUDA {}'s cupti64_*.dll".format
    names = ([dated(s.rpartition(".")[2])] if is_dated(s) else file_names(s, "") for s in sonames)
    return [*dict.fromkeys(name for each in names for name in each)] or [*sonames]


def full_path(path: str) -> str:
    """Of a file that the user has named."""
    if not os.path.isabs(path):
        raise OSError("it is no full path, and no library is taken from the current folder")
    return os.path.abspath(path)


def safe_folders(folders: list[str], own: str = "") -> list[str]:
    """Less those that are relative, or the current folder unless that is also `own`."""
    current = _resolved(os.curdir)
    is_own = bool(own) and _resolved(own) == current
    return [f for f in folders if os.path.isabs(f) and (is_own or _resolved(f) != current)]


def system_folder() -> str:
    room: Any = (_Character * _LONGEST_PATH)()
    _GetSystemDirectory(room, _LONGEST_PATH)
    return str(room.value)


def open_library(file: str, *, only_if_loaded: bool) -> int:
    """The library's handle. Raises OSError with the reason."""
    if only_if_loaded:
        if handle := _loaded(file):
            return handle
        raise _Absent
    is_path = os.path.basename(file) != file
    if is_path:
        file = full_path(file)
        file += "" if os.path.splitext(file)[1] else "."  # or Windows would add ".dll"
    mode = _GetThreadErrorMode()
    _SetThreadErrorMode(mode | _NO_DIALOGS, None)
    try:
        return _ctypes.LoadLibrary(file, _SAFE_FOLDERS | (_OWN_FOLDER if is_path else 0))
    except FileNotFoundError:  # of the file itself, or of any that it needs
        if not (is_path and os.path.exists(file)):
            raise _Absent("No such file") from None
        raise OSError(_lacking(_missing_for(file, set()))) from None
    except OSError as error:
        raise OSError(_REASONS.get(error.winerror) or error.strerror) from None
    finally:
        _SetThreadErrorMode(mode, None)


def is_absent(file: str, error: OSError) -> bool:
    """Whether `open_library` found no such file, and not one that is faulty."""
    return isinstance(error, _Absent)


def symbol_address(handle: int, symbol: str) -> int:
    """0 if there is none."""
    return _GetProcAddress(Pointer(handle), symbol.encode()) or 0


def mapped_path(handle: int) -> str:
    room: Any = (_Character * _LONGEST_PATH)()
    _GetModuleFileName(Pointer(handle), room, _LONGEST_PATH)
    return str(room.value)


def loaded_paths() -> list[str]:
    """Of every DLL in this process."""
    handles, this_process, used = (Pointer * _MOST_MODULES)(), Pointer(-1), Pointer()
    _EnumProcessModules(this_process, handles, _ctypes.sizeof(handles), _ctypes.byref(used))
    return [mapped_path(handle) for handle in handles if handle]


def _loaded(name: str) -> int:
    """Pinned, since whoever loaded it might free it."""
    handle = Pointer()
    _GetModuleHandleEx(_PIN, name, _ctypes.byref(handle))
    return handle.value or 0


def _resolved(folder: str) -> str:
    return os.path.normcase(os.path.realpath(folder))


def _opens(name: str) -> bool:
    try:
        return bool(open_library(name, only_if_loaded=False))
    except OSError:
        return False


def _missing_for(path: str, seen: set[str]) -> list[str]:
    missing = []
    for name in read_needed(path):
        if name.lower() in seen or name.lower().startswith(("api-ms-", "ext-ms-")):
            continue
        seen.add(name.lower())
        if os.path.isfile(beside := os.path.join(os.path.dirname(path), name)):
            missing += _missing_for(beside, seen)
        elif os.path.basename(name) != name or not _opens(name):
            missing.append(name)
    return missing


def _lacking(names: list[str]) -> str:
    reason = f"it needs {' and '.join(names) or 'another DLL'}, which cannot be found"
    if any(name.lower().startswith(("msvcp", "vcruntime")) for name in names):
        reason += " (install Microsoft's Visual C++ Redistributable)"
    return reason
