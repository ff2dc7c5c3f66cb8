"""Where a library may be, in the order of the search."""

from __future__ import annotations

import os
import sys

from .system import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

LOADED = "what is already loaded"
SYSTEM = "the system loader"
WHEELS = "NVIDIA's wheels"


def variable_for(name: str) -> str:
    return f"CUWELD_{name.upper()}_LIBRARY"


def _values(*names: str) -> list[str]:
    return [value for name in names if (value := os.environ.get(name))]


if sys.platform == "win32":
    _IN_WHEELS = ("bin/x86_64", "bin")
    _IN_TOOLKITS = ("bin/x64", "bin")

    def places(more: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
        yield LOADED, [""]
        yield WHEELS, wheel_folders(more)
        yield "PyTorch", _folders(import_folders(), ("torch/lib",))
        conda = [root for each in _conda() for root in (os.path.join(each, "Library"), each)]
        yield "conda", _folders(filter(os.path.isabs, conda), (*_IN_TOOLKITS, *more))
        # Each toolkit's installer sets one such as CUDA_PATH_V12_9.
        others = sorted((n for n in os.environ if n.startswith("CUDA_PATH_V")), reverse=True)
        homes = _values("CUDA_HOME", "CUDA_PATH", *others)
        yield "CUDA_PATH", _folders(filter(os.path.isabs, homes), (*_IN_TOOLKITS, *more))
        yield SYSTEM, [""]
        on_path = [entry.strip('"') for entry in os.environ.get("PATH", "").split(os.pathsep)]
        yield "PATH", [*filter(os.path.isdir, system.safe_folders(on_path))]

    def driver_places() -> Iterator[tuple[str, list[str]]]:
        yield LOADED, [""]
        yield "the system folder", [system.system_folder()]

else:
    _IN_WHEELS = ("lib",)
    # WSL and NVIDIA's container images put the driver here, and do not always tell the loader.
    _DRIVER_FOLDERS = ("/usr/lib/wsl/lib", "/usr/local/nvidia/lib64")

    def places(more: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
        """Each place with its folders. The folder "" leaves the search to the system loader.

        `more` are further folders, below the root of each wheel, environment and toolkit.
        """
        yield LOADED, [""]
        yield WHEELS, wheel_folders(more)
        target = "x86_64-linux" if system.machine() == "x86_64" else "sbsa-linux"
        below = ("lib64", "lib", f"targets/{target}/lib", *more)
        yield "conda", _folders(_conda(), below)
        yield SYSTEM, [""]
        homes = _values("CUDA_HOME", "CUDA_PATH")
        yield "CUDA_HOME", _folders([*homes, "/usr/local/cuda"], below)
        yield "the driver's usual folders", [*filter(os.path.isdir, _DRIVER_FOLDERS)]

    driver_places = places


def import_folders() -> list[str]:
    """Less the working directory, which is no place to take a library from."""
    entries = [entry for entry in sys.path if isinstance(entry, str)]
    return system.safe_folders(entries, own=os.path.join(__file__, *[os.pardir] * 3))


def wheel_folders(more: tuple[str, ...] = ()) -> list[str]:
    return [folder for site in import_folders() for folder in _in_wheels(site, more)]


def neighbours(folder: str) -> list[str]:
    """A library's folder, and then those of any wheels that were installed with its own."""
    site, inside, _ = folder.rpartition(f"{os.sep}nvidia{os.sep}")
    return [*dict.fromkeys([folder, *(_in_wheels(site, ()) if inside else ())])]


def _in_wheels(site: str, more: tuple[str, ...]) -> list[str]:
    wheels = os.path.join(site, "nvidia")
    try:
        roots = [os.path.join(wheels, component) for component in sorted(os.listdir(wheels))]
    except OSError:
        return []
    return _folders(roots, (*_IN_WHEELS, *more))


def pytorch_major(sites: list[str]) -> int | None:
    """Of the first in these folders. Read from its files, since importing it takes seconds."""
    for site in sites:
        try:
            with open(os.path.join(site, "torch", "version.py"), "rb") as file:
                lines = [line for line in file if line.startswith((b"cuda ", b"cuda:"))]
        except OSError:
            continue
        # As in `cuda: Optional[str] = '12.8'`.
        major = b"".join(lines).rpartition(b"=")[2].strip(b" '\"").partition(b".")[0]
        return int(major) if major.isdigit() else None
    return None


def wheel_major(folder: str) -> int | None:
    """The CUDA major of a wheel's folder: `nvidia/cu13/lib`, or `nvidia/nccl/lib` by its name."""
    folder = folder.replace(os.sep, "/")
    if folder.endswith("/torch/lib"):
        return pytorch_major([folder.removesuffix("torch/lib")])
    site, inside, rest = folder.rpartition("/nvidia/")
    component = rest.partition("/")[0]
    if not inside:
        return None
    if component[:2] == "cu" and component[2:].isdecimal():
        return int(component[2:])
    start = f"nvidia_{component}_cu"
    try:
        majors = {
            n[len(start) :].partition("-")[0] for n in os.listdir(site) if n.startswith(start)
        }
    except OSError:
        return None
    # Two that share a folder have overwritten each other's files.
    return int(*majors) if len(majors) == 1 and all(map(str.isdecimal, majors)) else None


def _conda() -> list[str]:
    own = [sys.prefix] if os.path.isdir(os.path.join(sys.prefix, "conda-meta")) else []
    return own + _values("CONDA_PREFIX")


def _folders(roots: Iterable[str], below: tuple[str, ...]) -> list[str]:
    """Those that exist."""
    paths = (os.path.join(root, *each.split("/")) for root in roots for each in below)
    return [path for path in dict.fromkeys(paths) if os.path.isdir(path)]
