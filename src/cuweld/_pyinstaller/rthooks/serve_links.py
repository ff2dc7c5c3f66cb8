"""Runs before a frozen program's code. With no Python to start, it links in a copy of itself."""

import sys

sys._cuweld_link_command = [sys.executable, "--cuweld-link"]  # type: ignore[attr-defined]
if sys.argv[1:] == ["--cuweld-link"]:
    from cuweld._objects.kernels import link_job

    link_job.serve()
    sys.exit()
