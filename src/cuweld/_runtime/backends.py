"""The choice between the core and the wrappers over cffi."""

from __future__ import annotations

import os
import sys

from .._errors import Error
from .._lazy import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

_VARIABLE = "CUWELD_BACKEND"
_CORE = "cuweld._core"
_chosen: list[Any] = []
FREE_THREADED = "free-threading" in sys.version


class BeyondCore(Exception):
    """Something that the core has no way to do, so that Python must."""


def _refuse_a_core_that_needs_the_gil() -> None:
    """A free-threaded Python finds binaries of the stable ABI too, though it cannot run them."""
    from importlib.machinery import EXTENSION_SUFFIXES
    from importlib.util import find_spec

    found = find_spec(_CORE)
    if found and found.origin and not found.origin.endswith(EXTENSION_SUFFIXES[0]):
        raise ImportError("it was built for a Python that has a GIL")


def _import_core() -> Any:
    if FREE_THREADED and _CORE not in sys.modules:
        _refuse_a_core_that_needs_the_gil()
    core = import_module(_CORE)
    if not hasattr(core, "function"):  # in a checkout, the folder of its sources has its name
        raise ImportError("it has not been built")
    return core


def built_core() -> Any:
    """The core if cuweld has one, whichever back end is chosen. Else None."""
    try:
        return _import_core()
    except ImportError:
        return None


def chosen_core() -> Any:
    """The core, or None on the cffi back end. The first answer stands for good."""
    if not _chosen:
        _chosen.append(None if os.environ.get(_VARIABLE) == "cffi" else built_core())
    return _chosen[0]


def demanded_core() -> Any:
    """The same, but an Error if `CUWELD_BACKEND` asks for what cannot be had."""
    forced = os.environ.get(_VARIABLE, "")
    if forced not in ("", "native", "cffi"):
        raise Error(f"{_VARIABLE} is {forced!r}; it must be 'native' or 'cffi', or unset")
    if forced == "native":
        try:
            _import_core()
        except ImportError as cause:
            raise Error(
                f"{_VARIABLE} is 'native', but cuweld's core cannot be imported ({cause}). "
                "Install cuweld again on a machine with a C compiler and Python's headers."
            ) from cause
    return chosen_core()


def backend() -> Literal["native", "cffi"]:
    """The back end of the bindings. `CUWELD_BACKEND` forces one."""
    return "cffi" if demanded_core() is None else "native"
