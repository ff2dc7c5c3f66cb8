"""Prints the requirements of NVIDIA's newest pinned wheels, for an install of them for Windows."""

from cuweld._generator.releases import Release, catalog

known = catalog()
release = Release(known.shipped[-1])
for name in ("runtime", "crt", "nvrtc", "nvjitlink"):
    print(f"{known.wheels[name].package(release.major)}=={known.pins[release.number][name]}")
cccl = next(wheel for wheel in known.family.libraries["cublas"] if wheel.name == "cccl")
print("==".join(release.family_pin(cccl)))
