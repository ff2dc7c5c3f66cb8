"""cuweld imported anew, on a chosen back end and with chosen libraries."""

import functools
import importlib
import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cuweld
from tools.build import build_core

ROOT = Path(__file__).resolve().parents[2]
_INSTALLED_IN = Path(cuweld.__file__).absolute().parents[1]
BACKENDS = ("native", "cffi")


@functools.cache
def _build_core():
    """A test must never run a core that is older than its source."""
    if _INSTALLED_IN.is_relative_to(ROOT / "src"):
        build_core()


def _settings(backend, libraries):
    _build_core()
    settings = {f"CUWELD_{name.upper()}_LIBRARY": str(path) for name, path in libraries.items()}
    return {**settings, "CUWELD_BACKEND": backend} if backend else settings


def _take_modules():
    """Removes and gives cuweld's run-time modules. The generator holds no run-time state."""
    names = [name for name in sys.modules if name.partition(".")[0] == "cuweld"]
    return {name: sys.modules.pop(name) for name in names if "._generator" not in name}


@dataclass(eq=False)
class _Displaced:
    modules: dict
    environment: dict


_displaced = []  # by each copy that is in use, oldest first


@contextmanager
def fresh_cuweld(backend, **libraries):
    """Yields a new `cuweld`: `fresh_cuweld("cffi", driver=path)`.

    Submodules are imported inside the block. A C library's own state is not reset.
    """
    settings = _settings(backend, libraries)
    _displaced.append(ours := _Displaced(_take_modules(), dict(os.environ)))
    try:
        os.environ.update(settings)
        yield importlib.import_module("cuweld")
    finally:
        at = _displaced.index(ours)
        del _displaced[at]
        if at < len(_displaced):  # fixtures need not nest: a later copy is still in use
            _displaced[at].modules, _displaced[at].environment = ours.modules, ours.environment
        else:
            _put_back(ours)


def _put_back(displaced):
    try:
        # Its finalizers could not run once another copy has taken its modules' names.
        if objects := sys.modules.get("cuweld._objects.lifetimes.owner"):
            objects.close_all()
    finally:
        _take_modules()
        sys.modules.update(displaced.modules)
        os.environ.clear()
        os.environ.update(displaced.environment)


def run_python(code, backend=None, *, env=None, path=(), check=True, pass_fds=(), **libraries):
    """Runs code in a new interpreter, with `path` added to its own. Gives the ended process."""
    search = [*map(str, path), str(_INSTALLED_IN), *filter(None, [os.environ.get("PYTHONPATH")])]
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={
            **os.environ,
            "PYTHONPATH": os.pathsep.join(search),
            **_settings(backend, libraries),
            **{name: str(value) for name, value in (env or {}).items()},
        },
        pass_fds=pass_fds,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not check or result.returncode == 0, f"{result.stdout}\n{result.stderr}"
    return result
