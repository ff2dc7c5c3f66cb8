"""The options of NVRTC and nvJitLink, as far as cuweld has to understand them."""

from __future__ import annotations

from collections.abc import Iterable

ARCH = ("--gpu-architecture", "-arch")
INCLUDE_PATH = ("--include-path", "-I")
PRE_INCLUDE = ("--pre-include", "--preinclude", "-include")
LISTING = "-Xcudafe=--list="  # and then the file in which the front end tells what it read


def strings(what: str, values: Iterable[str]) -> list[str]:
    items = [] if isinstance(values, str) else list(values)
    if isinstance(values, str) or not all(isinstance(item, str) for item in items):
        raise TypeError(f"{what} must be a list of str, not {values!r}")
    return items


def take(options: list[str], *names: str) -> tuple[list[str], list[str]]:
    """The values that an option is given under any of its names, and the other options."""
    values, others, rest = [], [], iter(options)
    for option in rest:
        name, equals, value = option.strip().partition("=")
        if name in names:
            values.append((value if equals else next(rest, "")).strip())
        elif name[:2] in names:  # -Ifolder, -I folder
            values.append(option.strip()[2:].strip())
        else:
            others.append(option)
    return values, others


def given(options: list[str], *names: str) -> list[str]:
    """Those of the options that have one of these names."""
    return [option for option in options if option.strip().partition("=")[0] in names]
