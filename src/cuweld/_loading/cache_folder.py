"""Where cuweld keeps what it has fetched, generated and compiled."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("CUWELD_CACHE"):
        return Path(chosen).absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "cuweld"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cuweld"
