"""Gathers the package's parts and builds the core. The rest is in pyproject.toml."""

import os
import runpy
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

# src/cuweld has no link to the generator yet, and a wheel's build makes none.
checkout = runpy.run_path(str(Path(__file__).parent / "generator/checkout.py"))

SUPPORTED = sys.platform == "linux"
# A free-threaded Python has no stable ABI, so its core serves that one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class GatherParts(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            # setuptools' own mapping hides the parts from type checkers, or misses later files.
            checkout["link"]()
            return
        built = shutil.ignore_patterns("__pycache__")
        for name, part in checkout["parts"]().items():
            target = Path(self.build_lib, "cuweld", name)
            shutil.copytree(part, target, ignore=built, dirs_exist_ok=True)


class SdistWithoutLinks(sdist):
    def make_release_tree(self, base_dir: str, files: Iterable[str]) -> None:
        """setuptools follows links, and would pack each part twice."""
        own = [file for file in files if not any(map(Path.is_symlink, Path(file).parents))]
        super().make_release_tree(base_dir, own)


sources = Path("src/cuweld/_core")
# The user's flags come last, so that they win.
flags = [
    "-O2",
    "-g0",
    "-fno-plt",
    "-fvisibility=hidden",
    *shlex.split(os.environ.get("CFLAGS", "")),
]
core = Extension(
    "cuweld._core",
    sorted(map(str, sources.glob("*.c"))),
    depends=sorted(map(str, sources.glob("*.h"))),
    define_macros=[("Py_LIMITED_API", "0x030B0000") if STABLE_ABI else ("Py_GIL_DISABLED", "1")],
    extra_compile_args=flags,
    py_limited_api=STABLE_ABI,
    optional=True,  # An install without a compiler works.
)
setup(
    ext_modules=[core] if SUPPORTED else [],
    cmdclass={"build_py": GatherParts, "sdist": SdistWithoutLinks},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if SUPPORTED and STABLE_ABI else {},
)
