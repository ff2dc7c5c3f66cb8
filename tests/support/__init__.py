"""What tests share: real headers and libraries, C test libraries, and fresh imports of cuweld."""

from .compiling import EMULATOR, IS_SANITIZED, IS_WINDOWS, compile_library
from .importing import BACKENDS, ROOT, fresh_cuweld, run_python
from .wheels import NEWEST, RELEASES, family_include_dirs, include_dirs, real_library

__all__ = [
    "BACKENDS",
    "EMULATOR",
    "IS_SANITIZED",
    "IS_WINDOWS",
    "NEWEST",
    "RELEASES",
    "ROOT",
    "compile_library",
    "family_include_dirs",
    "fresh_cuweld",
    "include_dirs",
    "real_library",
    "run_python",
]
