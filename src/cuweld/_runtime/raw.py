"""`module.raw`: the C functions as they are, with cffi's arguments and nothing checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from .library import Library


def export_raw(
    namespace: dict[str, Any],
    library: Library,
    c_types: Mapping[str, str],
    stand_ins: Mapping[str, Mapping[int, tuple[str, str]]],
) -> None:
    """Make `namespace`, a module's globals, offer every function.

    cffi cannot pass some structs by value. `stand_ins` gives, by position (-1 for the result), the
    real type and the flat one of the same layout that `c_types` has in its place.
    """

    def install(target: dict[str, Any], per_thread: bool) -> None:
        def __getattr__(name: str) -> object:
            if not library.binds(name):
                raise AttributeError(f"module {target['__name__']!r} has no attribute {name!r}")
            variant = library.aliases.get(name, name)
            swaps = stand_ins.get(variant, {})
            function = _raw_function(library, name, per_thread, c_types[variant], swaps)
            return target.setdefault(name, function)

        target["__getattr__"] = __getattr__
        target["__dir__"] = lambda: [*library.functions, *library.aliases]

    install(namespace, per_thread=False)
    namespace["_per_thread"] = ModuleType(f"{library.package}.per_thread.raw")
    install(vars(namespace["_per_thread"]), per_thread=True)


def _raw_function(
    library: Library, name: str, per_thread: bool, c_type: str, swaps: Mapping[int, tuple[str, str]]
) -> Callable[..., Any]:
    ffi = library.part("_ffi").ffi
    resolved: Any = None

    def recast(value: Any, source: str, target: str) -> Any:
        made = ffi.new(f"{target} *")
        ffi.buffer(made)[:] = ffi.buffer(ffi.new(f"{source} *", value))
        return made[0]

    def function(*arguments: Any) -> Any:
        nonlocal resolved
        if resolved is None:
            resolved = library.cffi_function(c_type, library.address(name, per_thread))
        if not swaps:
            return resolved(*arguments)
        result = resolved(
            *(recast(a, *swaps[i]) if i in swaps else a for i, a in enumerate(arguments))
        )
        return recast(result, *reversed(swaps[-1])) if -1 in swaps else result

    function.__name__ = function.__qualname__ = name
    function.__doc__ = c_type
    return function
