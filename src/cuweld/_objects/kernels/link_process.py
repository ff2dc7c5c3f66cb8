"""Runs nvJitLink where it can do no harm.

After it refuses a CUBIN, say of another architecture or a newer toolkit, every later link in the
process hangs. Other bad inputs crash it. It only prints some errors, such as a function that is
defined twice, and then reports success. Links of nothing but LTO-IR do none of this.
"""

from __future__ import annotations

import marshal
import os
import re
import subprocess
import sys
from pathlib import Path

from ... import nvjitlink
from ..._loading.places import import_folders, variable_for
from . import link_job, toolkit
from .link_job import Input, Outcome

_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; import {link_job.__name__} as job; job.serve()"
_PRINTED_ERROR = re.compile(r"^(?:error|fatal) +:", re.M)


def _command() -> list[str]:
    """Empty where there is no interpreter to start, unless our hook for PyInstaller gives a way."""
    if hasattr(sys, "frozen") or not Path(sys.executable or "").name.lower().startswith("python"):
        return getattr(sys, "_cuweld_link_command", [])
    return [sys.executable, "-S", "-c", _CHILD, *import_folders(), str(Path(__file__).parents[3])]


def run(inputs: list[Input], options: list[str]) -> Outcome:
    command = _command()
    if not command or all(form == "ltoir" for _, form, _ in inputs):
        return link_job.run(inputs, options)
    child = subprocess.run(
        command,
        input=marshal.dumps((inputs, options)),
        env={**os.environ, variable_for("nvjitlink"): toolkit.library_of(nvjitlink)},
        capture_output=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    printed = re.sub(r"@[A-Z]@|\r", "", child.stderr.decode(errors="replace")).strip()
    if child.returncode or not child.stdout:
        return None, f"{printed}\nnvJitLink ended with status {child.returncode}".strip()
    image, log = marshal.loads(child.stdout)
    return None if _PRINTED_ERROR.search(printed) else image, f"{printed}\n{log}".strip()
