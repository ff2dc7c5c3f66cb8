"""Gathers the package's parts and builds the core. The rest is in pyproject.toml."""

import os
import re
import runpy
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

ROOT = Path(__file__).parent
# src/cuweld has no link to the generator yet, and a wheel's build makes none.
checkout = runpy.run_path(str(ROOT / "generator/checkout.py"))
core_flags = runpy.run_path(str(ROOT / "tools/core_flags.py"))

SUPPORTED = sys.platform == "linux" or sysconfig.get_platform() == "win-amd64"
HAS_CORE = SUPPORTED and not os.environ.get("CUWELD_PURE")
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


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


class BuildCore(build_ext):
    def build_extension(self, ext: Extension) -> None:
        """The user's flags come last, so that they win. MSVC reads its own, from `CL`."""
        compiler = self.compiler.compiler_type
        users = [] if compiler == "msvc" else shlex.split(os.environ.get("CFLAGS", ""))
        ext.extra_compile_args = [*core_flags["flags"](compiler), *users]
        super().build_extension(ext)


class SdistWithoutLinks(sdist):
    def make_release_tree(self, base_dir: str, files: Iterable[str]) -> None:
        """setuptools follows links, and would pack each part twice."""
        own = [file for file in files if not any(map(Path.is_symlink, Path(file).parents))]
        super().make_release_tree(base_dir, own)


def for_an_index(readme: str) -> str:
    """The README for a reader who has no checkout, so that its relative links lead nowhere."""
    manual = "The manual is in the source distribution, in `docs/`.\n"
    readme = re.sub(r"(?m)^\| page \|.*\n(\|.*\n)+", manual, readme)
    readme = re.sub(r"(?m)^!\[.*\n\n", "", readme)
    readme = re.sub(r"\[([^][]+)\]\((?!https?:)[\w./#-]+\)", r"\1", readme)
    return readme.replace('install ".[', 'install "cuweld[').replace("# in a clone; ", "# ")


sources = Path("src/cuweld/_core")
core = Extension(
    "cuweld._core",
    sorted(path.as_posix() for path in sources.glob("*.c")),
    depends=sorted(path.as_posix() for path in sources.glob("*.h")),
    define_macros=core_flags["macros"](free_threaded=FREE_THREADED),
    py_limited_api=not FREE_THREADED,
    optional=True,  # An install without a compiler works.
)
abi3 = {"bdist_wheel": {"py_limited_api": core_flags["STABLE_ABI"]}}
setup(
    long_description=for_an_index((ROOT / "README.md").read_text("utf-8")),
    long_description_content_type="text/markdown",
    ext_modules=[core] if HAS_CORE else [],
    cmdclass={"build_py": GatherParts, "build_ext": BuildCore, "sdist": SdistWithoutLinks},
    options=abi3 if HAS_CORE and not FREE_THREADED else {},
)
