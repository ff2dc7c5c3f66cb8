"""What is known of CUDA's own libraries. They go by soname, so a user's spec of one gains too."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shared_library import SharedLibrary

STUB_STATUS = 34


def as_soname(file: str) -> str:
    """A file's name without its folder, or for one of NVIDIA's DLLs its soname."""
    name = os.path.basename(file)
    if not name.lower().endswith(".dll"):
        return name
    from .dlls import soname_of

    return soname_of(name) or name


def split_soname(soname: str) -> tuple[str, int | None]:
    """`libcudart.so.11.0` gives `("libcudart", 11)`, and so does `cudart64_110.dll`."""
    stem, _, numbers = as_soname(soname).partition(".so")
    major = numbers.lstrip(".").partition(".")[0]
    return stem, int(major) if major.isdecimal() else None


def dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


class Product:
    def __init__(
        self, name: str, title: str, stem: str, query: str, outputs: int, *, in_toolkit: bool
    ) -> None:
        self.name = name
        self.title = title
        self.stem = stem
        self._query = query
        self._outputs = outputs
        # The toolkit has a library for each major. The rest come with the driver.
        self.in_toolkit = in_toolkit

    def sonames(self, major: int = 1) -> tuple[str, ...]:
        return (f"{self.stem}.so.{major}",)

    def version(self, library: SharedLibrary) -> tuple[int, int] | None:
        if self is RUNTIME and split_soname(library.path)[1] == 11:
            return None  # Before CUDA 12, asking starts CUDA.
        status, numbers = library.ask(self._query, self._outputs) or (1, [])
        if status or numbers[0] <= 0:
            return None
        if self._outputs == 2:
            return numbers[0], numbers[1]
        return numbers[0] // 1000, numbers[0] % 1000 // 10

    def major(self, library: SharedLibrary) -> int | None:
        """By its name, if it does not tell: CUDA 13's runtime for Windows needs a driver to."""
        version = self.version(library)
        return version[0] if version else split_soname(library.path)[1] if self.in_toolkit else None

    def version_text(self, library: SharedLibrary) -> str | None:
        if version := self.version(library):
            return dotted(version)
        return str(major) if (major := self.major(library)) else None

    def is_stub(self, library: SharedLibrary) -> bool:
        answer = library.ask(self._query, self._outputs) if self is DRIVER else None
        return answer is not None and answer[0] == STUB_STATUS


DRIVER = Product("driver", "CUDA driver", "libcuda", "cuDriverGetVersion", 1, in_toolkit=False)
RUNTIME = Product(
    "runtime", "CUDA runtime", "libcudart", "cudaRuntimeGetVersion", 1, in_toolkit=True
)
NVRTC = Product("nvrtc", "NVRTC", "libnvrtc", "nvrtcVersion", 2, in_toolkit=True)
NVJITLINK = Product(
    "nvjitlink", "nvJitLink", "libnvJitLink", "nvJitLinkVersion", 2, in_toolkit=True
)
NVML = Product(
    "nvml", "NVML", "libnvidia-ml", "nvmlSystemGetCudaDriverVersion_v2", 1, in_toolkit=False
)
PRODUCTS = (DRIVER, RUNTIME, NVRTC, NVJITLINK, NVML)


def product_of(soname: str) -> Product | None:
    stem = split_soname(soname)[0]
    return next((product for product in PRODUCTS if product.stem == stem), None)
