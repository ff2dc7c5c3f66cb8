"""Compares a generated package with gcc's reading of a release's headers.

Each check takes `(module, release)` and gives the disagreements, one sentence each. The module
may be shipped or freshly generated, under the name that its spec gives it.
"""

import importlib
import keyword
import re

from tests.abi.libraries import views_of
from tests.abi.witness import Rejected

AARCH64_GCC = "aarch64-linux-gnu-gcc"
_PER_THREAD = ("_ptds", "_ptsz")


def _differences(what, ours, theirs):
    return [
        f"{what} {key}: ours is {ours.get(key, 'missing')!r}, gcc's {theirs.get(key, 'missing')!r}"
        for key in sorted({*ours, *theirs})
        if ours.get(key) != theirs.get(key)
    ]


def _expected_symbols(views):
    """For each name that the module should offer, the symbol that it should reach."""
    plain, revealed = views.plain.symbols, views.revealed.symbols
    symbols = {
        name: symbol
        for name, symbol in {**revealed, **plain}.items()
        if not name.startswith("__") and not name.endswith(_PER_THREAD)
    }
    for name in views.revealed.declared & set(symbols):
        has_variants = any(f"{name}_v{number}" in symbols for number in range(2, 10))
        if has_variants or symbols[name] != revealed[name]:
            symbols.setdefault(f"{name}_v1", revealed[name])
    for name, variant in views.pins.items():
        if variant in symbols:
            symbols[name] = symbols[variant]
    return {n: s for n, s in symbols.items() if views.demands(n) and not views.excludes(s)}


def _per_thread_symbols(views):
    """What takes each symbol's place under the per-thread default stream."""
    # No macro selects a legacy variant, so only its name ties it to its twin.
    twins = {s[:-5]: s for s in views.revealed.symbols.values() if s.endswith(_PER_THREAD)}
    for name, symbol in views.plain.symbols.items():
        # Older headers lack the macro for some twins that their library has.
        if views.per_thread.symbols.get(name, symbol) != symbol:
            twins[symbol] = views.per_thread.symbols[name]
    return twins


def check_functions(module, release):
    """Every name and variant is there, checked and raw, and reaches the symbol that C would."""
    views = views_of(module, release)
    expected, twins = _expected_symbols(views), _per_thread_symbols(views)
    library = importlib.import_module(f"{module.__name__}._library").LIBRARY
    names = dir(module.raw)
    if views.prefix:  # The family's specs declare what its headers hide from C.
        expected |= views.plain.symbols_in_cpp(sorted({*names} - {*expected}))
    faults = [f"{name} has no checked form" for name in sorted({*names} - {*dir(module)})]
    faults += _differences("symbol of", {n: library.symbols(n, False)[0] for n in names}, expected)
    return faults + _differences(
        "per-thread symbol of",
        {name: library.symbols(name, True)[0] for name in names},
        {name: twins.get(symbol, symbol) for name, symbol in expected.items()},
    )


def _bit_span(mask):
    """In place of an offset and a size: a bit-field's first byte, and its bits from there."""
    first = ((mask & -mask).bit_length() - 1) // 8
    return first, f"{mask >> 8 * first}"


def _class_fields(cls, members, prefix="", start=0):
    """Each member's C designator, and its offset and size in the class."""
    for member in members:
        field = cls._fields_.get(member.name + "_" * keyword.iskeyword(member.name))
        if field is None:
            yield prefix + member.name, -1, -1
            continue
        if member.is_bit_field:
            bits = field._mask << field._shift << 8 * (start + field.offset)
            yield prefix + member.name, *_bit_span(bits)
            continue
        # A flexible tail has no size in C, and a tail's size in Python depends on the instance.
        size = None if member.is_flexible or field.is_tail else field.size
        yield prefix + member.name, start + field.offset, size
        inner = f"{prefix}{member.name}{'[0]' * member.dimensions}."
        if member.members:
            yield from _class_fields(field.nested, member.members, inner, start + field.offset)


def _ffi_fields(ffi, ctype, members, prefix="", start=0):
    fields = dict(ctype.fields)
    for member in members:
        if member.is_bit_field:  # only the class shows those
            continue
        if (field := fields.get(member.name)) is None:
            yield prefix + member.name, -1, -1
            continue
        size = None if member.is_flexible else ffi.sizeof(field.type)
        yield prefix + member.name, start + field.offset, size
        item = field.type
        for _ in range(member.dimensions):
            item = item.item
        inner = f"{prefix}{member.name}{'[0]' * member.dimensions}."
        if member.members:
            yield from _ffi_fields(ffi, item, member.members, inner, start + field.offset)


def _claims(spelling, size, align, fields):
    """A layout as C expressions, each with the value that we give it."""
    yield f"sizeof({spelling})", size
    if align is not None:
        yield f"_Alignof({spelling})", align
    for path, offset, field_size in fields:
        if isinstance(field_size, str):
            union = f"union {{ {spelling} s; unsigned char b[sizeof({spelling}) + 8]; }} u = {{0}}"
            read = f"unsigned long long n; __builtin_memcpy(&n, u.b + {offset}, 8); n"
            yield f"({{ {union}; u.s.{path} = -1; {read}; }})", int(field_size)
            continue
        yield f"__builtin_offsetof({spelling}, {path})", offset
        if field_size is not None:
            yield f"sizeof((({spelling} *)0)->{path})", field_size


def _layout_claims(module, witness):
    """`(whose, expression, value)` for each struct and union, under each of its names."""
    ffi, offered = module.ffi, set(dir(module))
    for kind in witness.types:
        for name in offered.intersection(kind.names):
            spelling = name if name in kind.typedefs else kind.spelling
            ctype = ffi.typeof(spelling)
            if kind.keyword == "enum":
                yield "ffi", f"sizeof({spelling})", ffi.sizeof(ctype)
                yield "class", f"sizeof({spelling})", getattr(module, name)._codec_.size
                continue
            cls = getattr(module, name)
            fields = _class_fields(cls, kind.members)
            for claim in _claims(spelling, len(bytes(cls())), cls._align_, fields):
                yield "class", *claim
            fields = _ffi_fields(ffi, ctype, kind.members)
            # cffi has no way to say more than natural alignment.
            align = None if kind.is_over_aligned else ffi.alignof(ctype)
            for claim in _claims(spelling, ffi.sizeof(ctype), align, fields):
                yield "ffi", *claim


def check_layouts(module, release):
    """Sizes, alignments and offsets, of the classes and of `module.ffi`."""
    witness = views_of(module, release).plain
    claims = sorted(_layout_claims(module, witness))
    values = witness.evaluate({expression for _, expression, _ in claims})
    return [
        f"{expression}: the {whose} says {value}, gcc {values[expression]}"
        for whose, expression, value in claims
        if value != values[expression]
    ]


def check_aarch64_layouts(module, release):
    """The same, as assertions for the cross compiler."""
    witness = views_of(module, release).plain
    source = "".join(
        f'_Static_assert({expression} == {value}, "{expression}: the {whose} says {value}");\n'
        for whose, expression, value in sorted(_layout_claims(module, witness))
        if not expression.startswith("({")  # a bit-field's, which must be run
    )
    try:
        witness.compile(source, "-S", compiler=AARCH64_GCC)
    except Rejected as complaint:
        return re.findall(r"error: (.*)", str(complaint)) or [str(complaint)]
    return []


def check_values(module, release):
    """Every enum member and constant macro has gcc's value, wherever the module offers it."""
    views, offered = views_of(module, release), set(dir(module))
    witness = views.plain
    enums = [kind for kind in witness.types if kind.keyword == "enum"]
    members = witness.evaluate(member.name for kind in enums for member in kind.members)
    expected = {n: v for n, v in {**members, **witness.constants}.items() if n[:2] != "__"}
    functions = set(dir(module.raw))
    found = {name: getattr(module, name) for name in offered - functions}
    ours = {name: value for name, value in found.items() if isinstance(value, int | float | str)}
    expected = {n: v for n, v in expected.items() if views.demands(n) or n in ours}
    faults = _differences("value of", ours, expected)
    for kind in enums:
        theirs = {member.name: members[member.name] for member in kind.members}
        for name in sorted(offered.intersection(kind.names)):
            ctype = module.ffi.typeof(name if name in kind.typedefs else kind.spelling)
            in_ffi = {n: v for n, v in ctype.relements.items() if "cuweld_signed" not in n}
            for whose, has in ("", found[name].__members__), ("ffi's ", in_ffi):
                due = {n: v for n, v in theirs.items() if n in has or not views.excludes(n)}
                faults += _differences(f"{whose}member of {name},", has, due)
    return faults


def check_types(module, release):
    """No struct, union or enum is missing, under any typedef or macro that names it."""
    views = views_of(module, release)
    witness = views.plain
    names = {name for kind in witness.types for name in kind.names}
    names |= {macro for macro, text in witness.expansions.items() if text in names}
    missing = filter(views.demands, sorted(names - set(dir(module))))
    return [f"the type {name} is missing" for name in missing]


CHECKS = (check_functions, check_types, check_layouts, check_values)
