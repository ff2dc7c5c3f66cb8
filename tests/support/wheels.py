"""NVIDIA's real headers and libraries, fetched once into cuweld's cache."""

import functools
import sys
import sysconfig
from pathlib import Path

from cuweld._generator.releases import Release, catalog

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


@functools.cache
def real_library(name, release=NEWEST) -> Path:
    """The path of a release's "runtime", "nvrtc" or "nvjitlink" library."""
    if sys.platform == "win32":  # where tools/windows/prepare installs them
        dll = _DLLS[name].format(release.partition(".")[0])
        return next(Path(sysconfig.get_path("platlib")).glob(f"nvidia/**/{dll}"))
    paths = _release(release).libraries(name)
    return next(path for path in paths if path.name.startswith(f"{_STEMS[name]}.so"))
