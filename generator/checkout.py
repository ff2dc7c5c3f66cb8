"""The parts of the package that a checkout keeps outside src/cuweld.

A wheel gets copies of them, and an editable install gets links. Nothing else of ours can be
imported before those links exist, so this file needs only Python: `python -m generator.checkout`.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GENERATED = ROOT / "generated"
PACKAGE = ROOT / "src" / "cuweld"


def parts() -> dict[str, Path]:
    """Each folder, by its name in the package."""
    generated = sorted(file.parent for file in GENERATED.glob("[!.]*/__init__.py"))
    return {
        "_generator": ROOT / "generator",
        "_specs": ROOT / "specs",
        **{folder.name: folder for folder in generated},
    }


def link() -> None:
    """Gives src/cuweld a link to each part, and no other link."""
    wanted = {PACKAGE / name: os.path.relpath(part, PACKAGE) for name, part in parts().items()}
    for path in PACKAGE.iterdir():
        if path.is_symlink() and os.readlink(path) != wanted.get(path):
            path.unlink()
    for path, target in wanted.items():
        if path.is_symlink():
            continue
        if path.is_dir() and os.listdir(path) == ["__pycache__"]:
            shutil.rmtree(path)  # what git leaves of a package that it removes
        if path.exists():
            raise SystemExit(f"error: {path} is in the way of a link to {target}. Move either.")
        try:
            path.symlink_to(target, target_is_directory=True)
        except OSError as error:
            raise SystemExit(
                f"error: an editable install needs symbolic links, and {path} cannot be one: "
                f"{error.strerror}. Install without -e, or on Windows turn on Developer Mode."
            ) from None


if __name__ == "__main__":
    link()
