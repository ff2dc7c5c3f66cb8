import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

_OURS = ("PYTHONPATH", "CUWELD_BACKEND", "MAKEFLAGS", "MFLAGS", "MAKELEVEL", "VIRTUAL_ENV")


def shell(*command, cwd=None, **settings):
    """What a command prints, run as a new user would. -O0 only makes builds quicker."""
    env = {name: value for name, value in os.environ.items() if name not in _OURS}
    env |= {"CFLAGS": "-O0", **{name: str(value) for name, value in settings.items()}}
    result = subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, text=True)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def install(folder, requirement, **settings):
    """Gives the new environment's bin folder."""
    shell(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    pins = ["--constraint", ROOT / "requirements-dev.txt"]
    shell(*pip, "install", "--no-compile", "--no-cache-dir", *pins, requirement, **settings)
    return folder / "bin"


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)}")


def fetch_python(*version_and_platform):
    require("micromamba")
    return Path(shell(ROOT / "tools/fetch-python", *version_and_platform).strip())
