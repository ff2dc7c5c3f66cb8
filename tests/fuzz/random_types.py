"""Random structs, unions, enums and typedefs.

On Windows they keep to what gcc, the judge, lays out as MSVC does.
"""

from dataclasses import dataclass, field, replace

from tests.fuzz.model import Leaf, Type, formless, scalar
from tests.support import IS_WINDOWS

# Each with the most bits that a bit-field of it may have.
INTEGERS = {
    "_Bool": 1,
    **dict.fromkeys(["char", "signed char", "unsigned char", "int8_t", "uint8_t"], 8),
    **dict.fromkeys(["short", "unsigned short int", "int16_t"], 16),
    **dict.fromkeys(["int", "unsigned", "signed", "uint32_t", "wchar_t"], 32),
    **dict.fromkeys(["long", "long unsigned int", "long long", "uint64_t", "size_t"], 64),
}
if IS_WINDOWS:
    INTEGERS |= {"long": 32, "long unsigned int": 32, "wchar_t": 16}
EDGES = [0, 1, 2, 3, 7, 31, 32, 127, 128, 255, 256, 65535, 2**24 + 1, 2**31 - 1, 2**31]
EDGES += [2**32 - 1, 2**32, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
REALS = [scalar("float", "real"), scalar("double", "real")]
TEXT = scalar("const char *@", "text")
_BYTES = ("char", "unsigned char", "uint8_t")
_LETTERS = ("char", "wchar_t")
_POINTERS = [scalar(form, "address") for form in ("void *@", "int **@", "int (*@)(int, double)")]
_FORMLESS = [] if IS_WINDOWS else [formless("long double")]
_FORMLESS += map(formless, ["__int128", "float _Complex", "_Atomic int"])
_PACKED, _ALIGNAS = ("", "") if IS_WINDOWS else (" __attribute__((__packed__)) ", "_Alignas(64) ")
_HEAVIEST = 24  # of a type that others are made of, or sizes would grow without bound


@dataclass
class _Body:
    """The members of a struct or union so far."""

    text: str = ""
    leaves: list = field(default_factory=list)
    samples: list = field(default_factory=list)  # one for each member
    is_odd: bool = False
    weight: int = 0

    def add(self, text, ctype, name):
        steps = [name] * bool(name)
        self.text += f"{text}; "
        self.leaves += (leaf.under(*steps) for leaf in ctype.leaves)
        self.samples.append([leaf.under(*steps) for leaf in ctype.sample])
        self.is_odd |= ctype.is_odd or "__attribute__" in text or "_Alignas" in text
        self.weight += ctype.weight


class RandomTypes:
    """Each public method gives a declaration, and adds its type to those that later ones use."""

    def __init__(self, dice):
        self._dice = dice
        self._widths = {
            scalar(name, "integer", is_byte=name in _BYTES, is_letter=name in _LETTERS): bits
            for name, bits in INTEGERS.items()
        }
        self._only_as_fields = [TEXT, *_POINTERS, *_FORMLESS]
        self._realigned = []  # of which C makes no arrays
        self.integers = list(self._widths)
        self.handles = []
        self.arrays = []
        self.records = []
        self.members = []  # of enums

    def number(self):
        return self._dice.choice(REALS if self._dice.chance(0.45) else self.integers)

    def enum(self):
        dice, members, sign = self._dice, [], self._dice.choice(["", "", "-"])

        def add(value):
            self.members.append(dice.name("E", may_be_shadowed=True))
            members.append(self.members[-1] + value)
            return self.members[-1]

        if IS_WINDOWS:
            add(" = -1")  # which makes it an int to gcc too
        for _ in range(dice.randint(1, 4)):
            value = dice.choice(EDGES[: dice.choice([8, 12, 14 if IS_WINDOWS else 18])])
            name = add(f" = {dice.maybe(0.6, sign)}{value}")
            if dice.chance(0.3) and value < 2**31 - 1:
                add("")
            if dice.chance(0.3):  # which depends on the member's type while the enum is open
                add(f" = sizeof({name}) + ({name} - {name} - 1 < 0)")
        head, body = f"enum {dice.maybe(0.3, _PACKED)}", f"{{ {', '.join(members)} }}"
        if dice.chance(0.15):
            return f"{head}{body};"
        name, is_tag = dice.name("N"), dice.chance(0.5)
        self.integers.append(scalar("enum " * is_tag + name, "integer"))
        self._widths[self.integers[-1]] = 8
        return f"{head}{name} {body};" if is_tag else f"typedef {head}{body} {name};"

    def typedef(self):
        dice, name = self._dice, self._dice.name("T")
        match dice.choice(["aligned", "aligned", "vector", "mode", "array", "handle", "typeof"]):
            case "aligned":
                base = self._field_type()
                if base.record.startswith("_"):  # its class would take the new name alone
                    base = self.number()
                self._realigned.append(replace(base.called(name), is_odd=True))
                return f"typedef {base.declare(name)}{self._aligned()};"
            case "vector":
                self._only_as_fields.append(formless(name))
                size = 4 << dice.randrange(4)
                return f"typedef float {name} __attribute__((vector_size({size})));"
            case "mode":
                self.integers.append(scalar(name, "integer"))
                base, mode = dice.choice(["int", "unsigned"]), dice.choice(["__HI__", "SI", "word"])
                return f"typedef {base} {name} __attribute__((mode({mode})));"
            case "array":
                array = self.number().array(dice.randint(1, 3))
                self.arrays.append(array.called(name))
                return f"typedef {array.declare(name)};"
            case "handle":
                self.handles.append(scalar(name, "address"))
                return f"typedef struct {dice.plain_name('opaque')} *{name};"
        base = dice.choice(self.integers)
        self.integers.append(base.called(name))
        return f"typedef __typeof__({base.declare()}) {name};"

    def record(self):
        """Half are small, since those travel in registers, where conventions are intricate."""
        dice, name = self._dice, self._dice.name("R")
        keyword, is_small = dice.choice(["struct"] * 3 + ["union"]), dice.chance(0.55)
        style = dice.choice(["tag", "typedef", "ahead"])
        tag = {"tag": name, "typedef": "", "ahead": dice.choice([name, dice.plain_name("tag")])}
        made = self._body(keyword, tag[style], is_small, set())
        text = {
            "tag": f"{made.declare()};",
            "typedef": f"typedef {made.declare(name)};",
            "ahead": f"typedef {keyword} {tag['ahead']} {name};\n{made.declare()};",
        }[style]
        made = replace(made.called(f"{keyword} {name}" if style == "tag" else name), record=name)
        if dice.chance(0.06 if is_small else 0.25):
            start, end = dice.choice([("push, ", "pop"), ("", "")])
            text = f"#pragma pack({start}{1 << dice.randrange(5)})\n{text}\n#pragma pack({end})"
            made = replace(made, is_odd=True)
        self.records.append(made)
        return text

    def _aligned(self):
        return "" if IS_WINDOWS else f" __attribute__((aligned({1 << self._dice.randrange(7)}))) "

    def _attributes(self, probability):
        dice = self._dice
        return dice.maybe(probability, _PACKED) + dice.maybe(probability, self._aligned())

    def _field_type(self):
        dice = self._dice
        light = [each for each in self.records if each.weight <= _HEAVIEST]
        others = dice.choice([light, self.handles, self.arrays, self._only_as_fields, *[[]] * 4])
        return dice.choice(others) if others else self.number()

    def _body(self, keyword, tag, is_small, names, depth=0):
        dice, body = self._dice, _Body()
        for _ in range(dice.choice([1, 2, 2, 3, 4]) if is_small else dice.randint(1, 6)):
            takes_bits = not IS_WINDOWS or (keyword == "struct" and body.leaves)
            if dice.chance(0.12 if is_small else 0.33) and takes_bits:
                self._bit_field(body, names, is_small)
            elif dice.chance(0.15) and depth < 2:
                name = dice.maybe(0.5, dice.local_name("f", names))
                inner = dice.choice(["struct", "union"])
                nested = self._body(inner, "", is_small, set() if name else names, depth + 1)
                body.add(nested.declare(name), nested, name)
            else:
                self._field(body, names, is_small)
        before, after = dice.sample([self._attributes(0.04 if is_small else 0.2), ""], 2)
        samples = body.samples if keyword == "struct" else [dice.choice(body.samples)]
        return Type(
            form=f"{keyword} {before}{tag} {{ {body.text}}} {after} @",
            leaves=tuple(body.leaves),
            sample=tuple(leaf for sample in samples for leaf in sample),
            is_odd=body.is_odd or bool(before or after) or keyword == "union",
            weight=body.weight,
        )

    def _bit_field(self, body, names, is_small):
        dice = self._dice
        ctype = dice.choice(list(self._widths))
        most = self._widths[ctype]
        width = dice.choice([dice.randint(1, most)] * 6 + [1, most, 0])
        name = dice.maybe(0.88, dice.local_name("b", names)) if width else ""
        text = f"{ctype.declare(name)} : {width}{self._attributes(0.02 if is_small else 0.08)}"
        body.add(text, ctype if name else formless(""), name)

    def _field(self, body, names, is_small):
        dice, name = self._dice, self._dice.local_name("f", names)
        if not is_small and self._realigned and dice.chance(0.1):
            ctype = dice.choice(self._realigned)
        else:
            ctype = self.number() if is_small and dice.chance(0.9) else self._field_type()
            while dice.chance(0.2) and ctype.weight <= _HEAVIEST // 3:
                length = dice.choice([1, 2, 2, 3, 3, int(IS_WINDOWS)])
                ctype = ctype.array(length, dice.choice([length, f"sizeof(char[{length}])"]))
        odds = 0.02 if is_small else 0.08
        before = self._attributes(odds / 2) + dice.maybe(odds / 2, _ALIGNAS)
        text = f"{before}{ctype.declare(name)}{self._attributes(odds)}"
        if ctype in REALS and dice.chance(0.2):  # two declarators, and one attribute for both
            body.add(f"{text}, {(other := dice.local_name('f', names))}", ctype, name)
            body.leaves.append(Leaf((other,), "real"))
            body.samples.append(body.leaves[-1:])
        else:
            body.add(text, ctype, name)
