"""The least of libc's headers, searched last: for a machine that has a preprocessor and no more."""

from __future__ import annotations

from pathlib import Path


def _stdint() -> str:
    lines = ["#pragma once"]
    for sign in ("", "u"):
        for width in ("8", "16", "32", "64", "ptr", "max"):
            name = f"{sign}int{width}"
            lines.append(f"typedef __{name.upper()}_TYPE__ {name}_t;")
            lines.append(f"#define {name.upper()}_MAX __{name.upper()}_MAX__")
            if width != "ptr":
                lines.append(f"#define {name.upper()}_C(x) __{name.upper()}_C(x)")
            if not sign:
                lines.append(f"#define {name.upper()}_MIN (-{name.upper()}_MAX - 1)")
    lines.append("#define SIZE_MAX __SIZE_MAX__")
    return "\n".join(lines) + "\n"


def write_stand_ins(folder: Path) -> None:
    """The compiler brings stddef.h, stdarg.h and stdbool.h, and all that matters of limits.h."""
    (folder / "stdint.h").write_text(_stdint())
    (folder / "stdlib.h").write_text("#include <stddef.h>\n")
    (folder / "limits.h").write_text("\n")
