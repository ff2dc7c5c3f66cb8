"""What NVIDIA's libraries are called on Windows. It answers alike on every system."""

from __future__ import annotations

# By the soname's stem: what comes before and after the number. `libcudart.so.11.0` has 110.
_NUMBERED = {
    "libcublas": ("cublas64_", ".dll"),
    "libcublasLt": ("cublasLt64_", ".dll"),
    "libcudart": ("cudart64_", ".dll"),
    "libcudnn": ("cudnn64_", ".dll"),
    "libcufft": ("cufft64_", ".dll"),
    "libcupti": ("cupti64_", ".dll"),
    "libcurand": ("curand64_", ".dll"),
    "libcusolver": ("cusolver64_", ".dll"),
    "libcusparse": ("cusparse64_", ".dll"),
    "libnvJitLink": ("nvJitLink_", "_0.dll"),
    "libnvToolsExt": ("nvToolsExt64_", ".dll"),
    "libnvfatbin": ("nvfatbin_", "_0.dll"),
    "libnvrtc": ("nvrtc64_", "_0.dll"),
    "libnvrtc-builtins": ("nvrtc-builtins64_", ".dll"),
    "libnvvm": ("nvvm64_", "_0.dll"),
}
_WITH_MINOR = "_0.dll"  # After these numbers, a soname with no minor has a 0 for it.
_PLAIN = {"libcuda.so.1": "nvcuda.dll", "libnvidia-ml.so.1": "nvml.dll"}
_LINUX_ONLY = {"libcufile": "cuFile", "libnccl": "NCCL"}

# Until CUDA 13.5 CUPTI's DLL is named for a date, as `cupti64_2025.2.1.dll`. Each major's first:
_CUPTI_SINCE = {13: (2025, 3), 12: (2022, 4), 11: (2020, 1)}


def has_dll(soname: str) -> bool:
    """Whether it is one of NVIDIA's libraries that Windows has too."""
    return dll_of(soname) is not None


def dll_of(soname: str) -> str | None:
    """The usual name. Where `is_dated`, only `soname_of` can tell the others."""
    stem, _, number = soname.partition(".so.")
    digits = number.replace(".", "")
    if stem not in _NUMBERED or not digits.isdecimal():
        return _PLAIN.get(soname)
    start, end = _NUMBERED[stem]
    return f"{start}{digits}{'0' if end == _WITH_MINOR and digits == number else ''}{end}"


def is_dated(soname: str) -> bool:
    return soname.startswith("libcupti.so.")


def soname_of(dll: str) -> str | None:
    """The soname of one of NVIDIA's DLLs, by its name in any case."""
    dll = dll.lower()
    for stem, (start, end) in _NUMBERED.items():
        if dll.startswith(start.lower()) and dll.endswith(end):
            number = _number(stem, dll[len(start) : -len(end)], end == _WITH_MINOR)
            return f"{stem}.so.{number}" if number else None
    return next((soname for soname, name in _PLAIN.items() if name == dll), None)


def linux_only(soname: str) -> str | None:
    """The library's title, if NVIDIA makes none for Windows."""
    return _LINUX_ONLY.get(soname.partition(".so")[0])


def _number(stem: str, digits: str, with_minor: bool) -> str | None:
    parts = digits.split(".")
    if not all(map(str.isdecimal, parts)):
        return None
    if len(parts) > 1:
        date = tuple(map(int, parts))
        majors = (str(major) for major, since in _CUPTI_SINCE.items() if date >= since)
        return next(majors, None) if stem == "libcupti" else None
    if with_minor:
        return f"{digits[:-1]}.{digits[-1]}".removesuffix(".0")
    return f"{digits[:2]}.{digits[2:]}" if len(digits) > 2 else digits
