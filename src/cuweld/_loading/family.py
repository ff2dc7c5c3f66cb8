"""What is known of the library family. It goes by soname, so a user's spec of one gains too."""

from __future__ import annotations

import os
import sys

from .places import wheel_major
from .products import as_soname
from .system import system
from .versions import Number, Numbers, Properties

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .shared_library import SharedLibrary
    from .versions import Query


class Member:
    def __init__(
        self,
        prefix: str,
        numbers: dict[int, int],
        query: Query | None,
        *,
        name: str | None = None,
        numbered: bool = False,
        former: tuple[str, ...] = (),
        opens: tuple[str, ...] = (),
        parts: tuple[tuple[str, str], ...] = (),
        folders: tuple[str, ...] = (),
        windows_folders: tuple[str, ...] = (),
        files: tuple[str, ...] = (),
    ) -> None:
        self.name = name or prefix.lower()
        # By CUDA's major, newest first.
        self.sonames = {major: f"lib{prefix}.so.{number}" for major, number in numbers.items()}
        self._query = query
        # Whether each major has a module of its own, behind a façade.
        self.numbered = numbered
        # Its sonames in older releases.
        self.former = former
        # The stems of the libraries that it opens later, which are numbered by CUDA's major.
        self.opens = opens
        # How the names start and end of the libraries beside it that it opens later.
        self._parts = parts
        # Where it may lie below a toolkit's or a wheel's root, besides the usual folders.
        self.folders = windows_folders if sys.platform == "win32" else folders
        # What its file may be called in those, besides its soname.
        self._files = files

    @property
    def load(self) -> tuple[str, ...]:
        """What its shipped modules ask for."""
        return (*dict.fromkeys(self.sonames.values()), *self.former)

    def paths(self, folder: str, soname: str) -> list[str]:
        """Those that a copy in this folder may have."""
        others = self._files if folder.endswith(self.folders) and sys.platform != "win32" else ()
        names = *system.file_names(soname, folder), *others
        return [os.path.join(folder, name) for name in names]

    def has_part(self, name: str) -> bool:
        return any(name.startswith(start) and name.endswith(end) for start, end in self._parts)

    def major_of(self, path: str) -> int | None:
        """The CUDA major of a copy, if its file's name or else its wheel tells."""
        name = f"{as_soname(path)}."
        majors = [major for major, soname in self.sonames.items() if name.startswith(f"{soname}.")]
        return majors[0] if len(majors) == 1 else wheel_major(os.path.dirname(path))

    def version(self, library: SharedLibrary) -> str | None:
        """The library's own, which is not CUDA's."""
        numbers = self._query.ask(library) if self._query else None
        return ".".join(map(str, numbers)) if numbers else None


FAMILY = (
    Member("cublas", {13: 13, 12: 12}, Properties("cublasGetProperty")),
    Member("cublasLt", {13: 13, 12: 12}, Properties("cublasLtGetProperty"), opens=("libnvrtc",)),
    Member(
        "cudnn",
        {13: 9, 12: 9},
        Properties("cudnnGetProperty"),
        opens=("libcublasLt", "libnvrtc"),
        parts=(("libcudnn_", ".so.9"), ("cudnn_", "64_9.dll")),
    ),
    Member(
        "cufft",
        {13: 12, 12: 11},
        Properties("cufftGetProperty"),
        opens=("libnvJitLink", "libnvrtc"),
    ),
    Member("cufile", {13: 0, 12: 0}, Number("cuFileGetVersion", 1000, 10)),
    Member(
        "cupti",
        {13: 13, 12: 12},
        Number("cuptiGetVersion", 1),
        numbered=True,
        parts=(("libnvperf_host", ".so"), ("nvperf_host", ".dll")),
        folders=("extras/CUPTI/lib64",),
        windows_folders=("extras/CUPTI/lib/x64", "extras/CUPTI/lib64"),
    ),
    Member("curand", {13: 10, 12: 10}, Properties("curandGetProperty")),
    Member("cusolver", {13: 12, 12: 11}, Properties("cusolverGetProperty")),
    Member(
        "cusparse", {13: 12, 12: 12}, Properties("cusparseGetProperty"), opens=("libnvJitLink",)
    ),
    Member("nccl", {13: 2, 12: 2}, Number("ncclGetVersion", 10000, 100, 1)),
    Member("nvfatbin", {13: 13, 12: 12}, Numbers("nvFatbinVersion", 2)),
    Member("nvtx3interop", {13: 1, 12: 1}, None, name="nvtx", former=("libnvToolsExt.so.1",)),
    Member(
        "nvvm",
        {13: 4, 12: 4},
        Numbers("nvvmVersion", 2),
        folders=("nvvm/lib64",),
        windows_folders=("nvvm/bin/x64", "nvvm/bin"),
        files=("libnvvm.so",),
    ),
)


def member_of(soname: str) -> Member | None:
    """By its soname or its DLL's name. A path means that very file, and no search."""
    soname = as_soname(soname) if os.path.basename(soname) == soname else ""
    return next((member for member in FAMILY if soname in member.load), None)
