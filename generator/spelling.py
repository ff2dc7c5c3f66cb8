"""C types as C text."""

from __future__ import annotations

from dataclasses import replace

from .declarations import (
    PRIMITIVE_SIZES,
    Array,
    CType,
    Declarations,
    Named,
    Parameter,
    Pointer,
    Primitive,
    Prototype,
    Tagged,
    Unsupported,
)
from .parse import resolve

MOST_BYTES = 2**31 - 1  # of a struct or an array, for cffi
FLAT_PREFIX = "cuweld_flat_"  # of the tags of stand-ins for structs that go by value


def spell(ctype: CType, name: str = "", *, parameter_names: bool = False) -> str:
    """A declaration of `name`, or with no name the type alone."""
    const = "const " if ctype.const else ""
    match ctype:
        case Primitive(base):
            return f"{const}{base.removesuffix('32')} {name}".rstrip()
        case Named(base) | Unsupported(base):
            return f"{const}{base} {name}".rstrip()
        case Tagged(keyword, tag):
            return f"{const}{keyword} {tag} {name}".rstrip()
        case Pointer(target):
            inner = f"*{const}{name}".rstrip()
            return spell(target, f"({inner})" if isinstance(target, Array | Prototype) else inner)
        case Array(item, length):
            return spell(item, f"{name}[{'' if length is None else length}]")
        case Prototype(result, parameters, variadic):
            listed = [spell(p.type, p.name if parameter_names else "") for p in parameters]
            return spell(result, f"{name}({', '.join(listed + ['...'] * variadic) or 'void'})")


def _is_incomplete(ctype: CType, types: Declarations) -> bool:
    """C lets a function's type have such a struct by value, and cffi does not."""
    resolved = resolve(ctype, types)
    if not isinstance(resolved, Tagged) or resolved.keyword == "enum":
        return False
    record = types.records.get(resolved.tag)
    return record.size > MOST_BYTES if record else not resolved.tag.startswith(FLAT_PREFIX)


def for_cffi(ctype: CType, types: Declarations) -> CType:
    """With bytes for what cffi has no type for, and integers for enums that it would widen."""
    match ctype:
        case Unsupported(_, size):
            return Array(Named("uint8_t"), size)
        case Tagged("enum", tag) if PRIMITIVE_SIZES[types.enums[tag].base.name] < 4:
            return types.enums[tag].base
        case Tagged("struct", "_IO_FILE"):  # cffi has its own, and aborts if it is given fields
            return replace(ctype, tag="cuweld_IO_FILE")
        case Pointer(target):
            return replace(ctype, target=for_cffi(target, types))
        case Array(item, length) if (length or 0) > MOST_BYTES:
            return Array(for_cffi(item, types), None)
        case Array(item):
            return replace(ctype, item=for_cffi(item, types))
        case Prototype(result, parameters):
            if any(_is_incomplete(t, types) for t in (result, *(p.type for p in parameters))):
                return Primitive("void")
            is_unknown = isinstance(resolve(result, types), Unsupported)
            return replace(
                ctype,
                result=Primitive("void") if is_unknown else for_cffi(result, types),
                parameters=tuple(Parameter("", for_cffi(p.type, types)) for p in parameters),
            )
    return ctype
