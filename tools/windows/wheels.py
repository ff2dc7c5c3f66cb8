"""Prints the requirements of NVIDIA's newest pinned wheels, for an install of them for Windows.

With --older-runtime, it prints the oldest shipped release and the requirement of its runtime.
"""

import sys

from cuweld._generator.releases import Release, catalog

known = catalog()


def pinned(name: str, release: Release) -> str:
    return f"{known.wheels[name].package(release.major)}=={known.pins[release.number][name]}"


if sys.argv[1:] == ["--older-runtime"]:
    print(known.shipped[0], pinned("runtime", Release(known.shipped[0])))
    sys.exit()
release = Release(known.shipped[-1])
for name in ("runtime", "crt", "nvrtc", "nvjitlink"):
    print(pinned(name, release))
cccl = next(wheel for wheel in known.family.libraries["cublas"] if wheel.name == "cccl")
print("==".join(release.family_pin(cccl)))
