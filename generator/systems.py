"""The systems that a package can have a form for."""

from __future__ import annotations

import enum
import sys


class System(enum.StrEnum):
    LINUX = "Linux"
    WINDOWS = "Windows"


HOST = System.WINDOWS if sys.platform == "win32" else System.LINUX
