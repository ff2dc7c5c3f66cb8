"""Small wheels that stand for NVIDIA's."""

import zipfile

HEADER = "#define CUDA_VERSION 14010\n"


def publish(folder, package, version, header="cuda.h", text=HEADER):
    stem = f"{package.replace('-', '_')}-{version}"
    path = folder / f"{stem}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"nvidia/cu/include/{header}", text)
        metadata = f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    return path
