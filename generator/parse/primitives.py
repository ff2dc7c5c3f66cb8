"""The types that the compiler knows without a header."""

from __future__ import annotations

from collections.abc import Sequence

from ..declarations import PRIMITIVE_SIZES, CType, Primitive, Unsupported, primitive_of
from .limits import Unreadable
from .source import Target

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_MODE_SIZES = {"QI": 1, "byte": 1, "HI": 2, "SI": 4, "DI": 8, "word": 8, "pointer": 8, "TI": 16}
_FLOAT_MODES = {"SF": "float", "DF": "double"}


def _spellings() -> dict[tuple[str, ...], CType]:
    names = ("void", *(name for name in PRIMITIVE_SIZES if not name.endswith("32")))
    table: dict[str, CType] = {name: Primitive(name) for name in names}
    table |= {"signed": Primitive("int"), "unsigned": Primitive("unsigned int")}
    table["signed int"] = Primitive("int")
    for name in ("short", "long", "long long"):
        for spelling in (f"{name} int", f"signed {name}", f"signed {name} int"):
            table[spelling] = Primitive(name)
        table[f"unsigned {name} int"] = Primitive(f"unsigned {name}")
    for name in ("long double", "__int128", "signed __int128", "unsigned __int128"):
        table[name] = Unsupported(name, 16, 16)
    for name, size in (("float", 4), ("double", 8), ("long double", 16)):
        table[f"{name} _Complex"] = Unsupported(f"{name} _Complex", 2 * size, size)
    return {tuple(sorted(spelling.split())): ctype for spelling, ctype in table.items()}


_SPELLINGS = _spellings()


def from_keywords(words: Sequence[str], target: Target) -> CType:
    try:
        ctype = _SPELLINGS[tuple(sorted(words))]
    except KeyError:
        raise Unreadable(f"`{' '.join(words)}` is not a supported type") from None
    if target.windows and "long" in words and "double" in words:
        raise Unreadable("Windows' compilers differ over long double")
    return primitive_of(ctype.name, target.system) if isinstance(ctype, Primitive) else ctype


def builtin_types(target: Target) -> dict[str, CType]:
    """Those that pycparser must be told are types."""
    sizes = dict.fromkeys(("_Float16", "__fp16", "__bf16"), 2)
    sizes |= dict.fromkeys(("_Float64x", "_Float128", "__float80", "__float128"), 16)
    sizes |= dict.fromkeys(("__int128_t", "__uint128_t"), 16)
    return {
        **{name: Unsupported(name, size, size) for name, size in sizes.items()},
        "_Float32": Primitive("float"),
        "_Float32x": Primitive("double"),
        "_Float64": Primitive("double"),
        "__builtin_va_list": Unsupported(
            "va_list", 8 if target.windows else 32 if target.arm else 24, 8
        ),
    }


def is_integer(ctype: CType) -> bool:
    return isinstance(ctype, Primitive) and ctype.name not in ("void", "float", "double")


def is_unsigned(name: str, target: Target) -> bool:
    return name.startswith(("unsigned", "_Bool")) or (name == "char" and target.unsigned_char)


def integer_of(size: int, unsigned: bool, target: Target) -> Primitive:
    sign = "unsigned " if unsigned else "signed " if size == 1 else ""
    return Primitive(sign + ("long long" if size == 8 and target.windows else _INTEGERS[size]))


def with_mode(ctype: CType, arguments: Sequence[str], target: Target) -> CType:
    """The type that `__attribute__((mode(...)))` makes of `ctype`."""
    mode = "".join(arguments).strip("_")
    if isinstance(ctype, Primitive):
        if is_integer(ctype) and mode in _MODE_SIZES:
            size, unsigned = _MODE_SIZES[mode], is_unsigned(ctype.name, target)
            if size in _INTEGERS:
                return integer_of(size, unsigned, target)
            return from_keywords(["unsigned"] * unsigned + ["__int128"], target)
        if ctype.name in _FLOAT_MODES.values() and mode in _FLOAT_MODES:
            return Primitive(_FLOAT_MODES[mode])
    raise Unreadable(f"the attribute mode({mode}) is not supported on this type")
