"""NVIDIA's real headers and libraries, fetched once into cuweld's cache."""

import contextlib
import functools
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from cuweld._generator.releases import Release, catalog

from .importing import ROOT

NEWEST = catalog().shipped[-1]
RELEASES = tuple(catalog().pins)

_STEMS = {"runtime": "libcudart", "nvrtc": "libnvrtc", "nvjitlink": "libnvJitLink"}
_DLLS = {
    "runtime": "cudart64_{}.dll",
    "nvrtc": "nvrtc64_{}0_0.dll",
    "nvjitlink": "nvJitLink_{}0_0.dll",
}
_release = functools.cache(Release)


def include_dirs(release=NEWEST, headers=None) -> list[Path]:
    """Folders of a release's headers. Naming the `headers` spares the wheels that lack them."""
    return _release(release).include_dirs(headers)


def family_include_dirs(library, release=NEWEST) -> list[Path]:
    """The same for one of the library family. A test that calls this is marked `family`."""
    return _release(release).family_include_dirs(library)


def _windows_site(name, release) -> Path:
    """tools/windows/prepare installs the newest, and fetches the runtime of the other major."""
    if release == NEWEST:
        return Path(sysconfig.get_path("platlib"))
    site = ROOT / "build/windows/wheels" / f"{name}-{release}"
    if not site.exists():
        package = catalog().wheels[name].package(_release(release).major)
        wheel, partial = f"{package}=={catalog().pins[release][name]}", f"{site}.{os.getpid()}"
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", partial, wheel], check=True, capture_output=True)
        with contextlib.suppress(OSError):  # another process was first
            os.rename(partial, site)
    return site


@functools.cache
def real_library(name, release=NEWEST) -> Path:
    """The path of a release's "runtime", "nvrtc" or "nvjitlink" library."""
    if sys.platform == "win32":
        dll = _DLLS[name].format(release.partition(".")[0])
        return next(_windows_site(name, release).glob(f"nvidia/**/{dll}"))
    paths = _release(release).libraries(name)
    return next(path for path in paths if path.name.startswith(f"{_STEMS[name]}.so"))
