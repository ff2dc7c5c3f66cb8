"""Links what was generated into src/cuweld, and builds the core if it is out of date."""

import subprocess
import sys
import sysconfig
import tempfile

from cuweld._generator import checkout, host

# The two sorts of Python each have their own, side by side.
FREE_THREADED = sysconfig.get_config_var("Py_GIL_DISABLED")
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX") if FREE_THREADED else ".abi3.so"
BINARY = checkout.PACKAGE / f"_core{SUFFIX}"


def build_core() -> None:
    """Exits with the compiler's words if it cannot be built."""
    sources = [checkout.ROOT / "setup.py", checkout.ROOT / "tools/core_flags.py"]
    sources += (checkout.PACKAGE / "_core").glob("*.[ch]")
    with host.locked(checkout.PACKAGE):  # against the other processes of a test run
        if BINARY.exists() and BINARY.stat().st_mtime >= max(s.stat().st_mtime for s in sources):
            return
        BINARY.unlink(missing_ok=True)
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        with tempfile.TemporaryDirectory() as scratch:
            folders = ["--build-lib", scratch, "--build-temp", scratch]
            subprocess.run([*command, *folders], cwd=checkout.ROOT, check=True)
        # To setuptools the core is optional, so a failure shows only in what is missing.
        if not BINARY.exists():
            sys.exit("error: the core was not built. It needs a C compiler and Python's headers.")
        print("built the core")


if __name__ == "__main__":
    checkout.link()
    if not any(checkout.GENERATED.glob("*/api.txt")):
        sys.exit("error: generated/ is empty. Run `make generate`.")
    build_core()
