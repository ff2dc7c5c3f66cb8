"""How the core is compiled, for setup.py and for the cross builds of dist.py."""

STABLE_ABI = "cp311"


def macros(*, free_threaded: bool) -> list[tuple[str, str | None]]:
    """A free-threaded Python has no stable ABI, and on Windows its headers must be told."""
    return [("Py_GIL_DISABLED", "1") if free_threaded else ("Py_LIMITED_API", "0x030B0000")]


def flags(compiler: str) -> list[str]:
    """For a compiler as setuptools names it: msvc, mingw32 or unix."""
    if compiler == "msvc":
        return ["/O2", "/std:c11", "/experimental:c11atomics"]
    if compiler == "mingw32":
        return ["-O2", "-g0", "-std=c11"]
    return ["-O2", "-g0", "-fno-plt", "-fvisibility=hidden"]
