"""Random functions. Each notes what it is given and what it gives back, and has a rehearsal: a
call from C with drawn values, which the judge then repeats from Python.
"""

from dataclasses import dataclass, replace

from tests.fuzz.model import Type, noted
from tests.fuzz.random_types import REALS, TEXT
from tests.support import IS_WINDOWS


@dataclass(frozen=True)
class Parameter:
    name: str
    ctype: Type  # of the value, or of what it points to
    form: str  # as in the header, with @ for the name and # for that of `count`
    role: str = ""  # in TOML
    is_read: bool = True
    is_written: bool = False
    count: str = ""  # the name of a further parameter, which is told an array's length

    def declarations(self, name, count):
        own = self.form.replace("@", name).replace("#", count)
        return [f"size_t {count}", own] if self.count else [own]

    @property
    def changes_in_place(self):
        return self.is_read and self.is_written and (self.ctype.item or self.ctype).record

    def body(self, variable):
        value, lines = f"(*({self.ctype.declare('(*)')}){variable})" if self.role else variable, []
        if self.is_read:
            lines.append(noted(f"given {self.name}", self.ctype, value))
        if self.count:
            lines.append(f"JUDGE_NOTE_integer({variable}_count);")
        if self.is_written:
            lines += [self.ctype.draw(value), noted(f"gave {self.name}", self.ctype, value)]
        return " ".join(lines)

    def rehearsal(self, variable):
        """Statements, and then the arguments."""
        argument = f"&{variable}" if self.role and not self.ctype.item else variable
        arguments = [str(self.ctype.length)] * bool(self.count) + [argument]
        return f"{self.ctype.declare(variable)}; {self.ctype.draw(variable)}", arguments


@dataclass(frozen=True)
class Callback:
    name: str
    arguments: tuple  # of types; a record goes by pointer
    result: Type | None
    data: str  # the name of the parameter that carries the user's data

    @property
    def role(self):
        return f'{{ role = "callback", keep = "call", data = "{self.data}" }}'

    def _prototype(self, declarator):
        listed = [
            f"const {each.declare(f'*judge_a{n}')}" if each.record else each.declare(f"judge_a{n}")
            for n, each in enumerate(self.arguments)
        ]
        call = f"{declarator}({', '.join([*listed, 'void *'])})"
        return self.result.declare(call) if self.result else f"void {call}"

    def declarations(self, name, data):
        return [self._prototype(f"(*{name})"), f"void *{data}"]

    def body(self, variable):
        lines, passed = [], []
        for n, each in enumerate(self.arguments):
            local = f"judge_a{n}"
            lines += [f"{each.declare(local)};", each.draw(local)]
            lines.append(noted(f"called {self.name} {n}", each, local))
            passed.append("&" * bool(each.record) + local)
        call = f"{variable}({', '.join([*passed, f'{variable}_count'])});"
        if self.result:
            call = f"{self.result.declare('judge_r')} = {call} "
            call += noted(f"given {self.name}", self.result, "judge_r")
        return f"{{ {' '.join(lines)} {call} }}"

    def rehearsal(self, variable):
        return "", [f"judge_back_{self.data}", "0"]

    def stand_in(self):
        """What the rehearsal passes."""
        result, body = self.result, ""
        if result:
            body = f"{result.declare('judge_r')}; {result.draw('judge_r')} return judge_r;"
        return f"static {self._prototype(f'judge_back_{self.data}')} {{ {body} }}"


@dataclass(frozen=True)
class Function:
    name: str
    parameters: tuple
    result: Type | None
    symbol: str  # what defines it
    is_versioned: bool = False  # the header asks for an older version than the default

    def prototype(self, name, *, own_names=False):
        """With `own_names`, its parameters have those that its body uses."""
        listed = []
        for n, each in enumerate(self.parameters):
            second = each.data if isinstance(each, Callback) else each.count
            names = (f"judge_p{n}", f"judge_p{n}_count") if own_names else (each.name, second)
            listed += each.declarations(*names)
        call = f"{name}({', '.join(listed) or 'void'})"
        return self.result.declare(call) if self.result else f"void {call}"

    def definition(self):
        lines = [each.body(f"judge_p{n}") for n, each in enumerate(self.parameters)]
        if result := self.result:
            lines.append(f"{result.declare('judge_r')}; {result.draw('judge_r')}")
            lines.append(noted("returned", result, "judge_r"))
            # An integer comes with rubbish in the rest of its register, as optimised code's may.
            is_integer = not result.record and result.sample[0].kind == "integer"
            rubbish = " + (0x5a5aull << 48) * (sizeof judge_r < 8) * (judge_r > 1)" * is_integer
            lines.append(f"return judge_r{rubbish};")
        body = "\n    ".join(['judge_label("entered");', *lines])
        text = f"{self.prototype(self.symbol, own_names=True)} {{\n    {body}\n}}"
        if self.is_versioned:
            text += f"\nvoid {self.symbol}_new(void) {{}}"
            text += f'\n__asm__(".symver {self.symbol},{self.name}@OLD");'
            text += f'\n__asm__(".symver {self.symbol}_new,{self.name}@@NEW");'
        return text

    def rehearsal(self):
        parts = [each.rehearsal(f"judge_p{n}") for n, each in enumerate(self.parameters)]
        call = f"{self.name}({', '.join(a for _, arguments in parts for a in arguments)});"
        body = "\n    ".join([*(statements for statements, _ in parts), call])
        callbacks = [each.stand_in() for each in self.parameters if isinstance(each, Callback)]
        return "\n".join([*callbacks, f"void judge_rehearse_{self.name}(void) {{\n    {body}\n}}"])

    def entry(self):
        """Its line in the spec, if it needs one."""
        roles = ", ".join(f"{each.name} = {each.role}" for each in self.parameters if each.role)
        return f"{self.name} = {{ {roles} }}\n" if roles else ""

    def values(self):
        """The types that go in or out by value."""
        values = [self.result, *(each.ctype for each in self.parameters if not each.role)]
        return [each for each in values if each]


class RandomFunctions:
    def __init__(self, dice, types):
        self._dice = dice
        self._types = types
        self.made = []

    def function(self):
        """Gives its declaration. One with roles is named in the spec, so it must be bindable."""
        dice, names = self._dice, set()
        has_roles = dice.chance(0.5)
        makers = {self._number: 6, self._record: 2.5}
        if has_roles:
            makers = {
                self._number: 4,
                self._pointer: 3,
                self._array: 1.5,
                self._bounded: 2,
                self._callback: 1,
            }
        parameters = [dice.weighted(makers)(names) for _ in range(dice.choice([0, 1, 2, 3, 4, 6]))]
        if dice.chance(0.4):  # these use up most or all of the registers
            fillers = dice.choices(self._types.integers, k=dice.choice([0, 4, 5, 6, 7]))
            fillers += dice.choices(REALS, k=dice.choice([0, 1, 6, 7, 8, 9, 40]))
            dice.shuffle(fillers)
            parameters[:0] = (self._by_value(each, names) for each in fillers)
        result = dice.choice([None, self._scalar(), self._scalar()])
        if not has_roles and dice.chance(0.5):
            result = self._passable()
        name = dice.name("call", may_be_shadowed=True)
        return self._declared(Function(name, tuple(parameters), result, symbol=name))

    def _declared(self, function):
        dice, name, other = self._dice, function.name, self._dice.plain_name("symbol")
        version = "plain" if IS_WINDOWS else "version"
        match dice.choice(["plain"] * 14 + ["brackets", "typedef", "label", version, "macro"]):
            case "plain":
                text = f"{dice.maybe(0.3, 'extern ')}{function.prototype(name)};"
            case "brackets":
                text = f"{function.prototype(f'({name})')} __attribute__((nothrow));"
            case "typedef":
                text = f"typedef {function.prototype(other)};\n{other} {name};"
            case "label":
                text = f'{function.prototype(name)} __asm__("{other}");'
            case "version":
                function = replace(function, symbol=other, is_versioned=True)
                text = f'#ifndef JUDGE_DEFINING\n__asm__(".symver {name},{name}@OLD");\n#endif\n'
                text += f"{function.prototype(name)};"
            case "macro":
                function = replace(function, name=dice.plain_name("call"))
                function = replace(function, symbol=f"{function.name}_v2")
                text = f"#define {function.name} {function.symbol}\n"
                text += f"{function.prototype(function.name)};"
        self.made.append(function)
        return text

    def _scalar(self):
        others = self._dice.choice([self._types.handles, [TEXT], *[[]] * 10])
        return self._dice.choice(others) if others else self._types.number()

    def _passable(self):
        """Mostly a small record, and one that is not odd."""
        candidates = self._dice.choices(self._types.records, k=self._dice.choice([1, 2, 4]))
        return min(candidates, key=lambda each: (each.is_odd, each.weight > 4))

    def _pointee(self):
        if self._dice.chance(0.35):
            return self._dice.choice(self._types.records)
        number = self._types.number()
        return self._pointee() if number.is_letter else replace(number, is_byte=False)

    def _by_value(self, ctype, names):
        return Parameter(self._dice.local_name("p", names), ctype, ctype.form)

    def _number(self, names):
        return self._by_value(self._scalar(), names)

    def _record(self, names):
        return self._by_value(self._passable(), names)

    def _pointer(self, names):
        dice, ctype = self._dice, self._pointee()
        role = dice.choice(["in", "out", "inout"])
        declarator = dice.choice(["*@", "*@", "*restrict @", "*const @", "@[1]"])
        form = "const " * (role == "in") + ctype.declare(declarator)
        name = dice.local_name("p", names)
        return Parameter(name, ctype, form, f'"{role}"', role != "out", role != "in")

    def _array(self, names):
        dice, item, length = self._dice, self._pointee(), self._dice.randint(2, 5)
        name, is_read = dice.local_name("p", names), dice.chance(0.5)
        count = dice.maybe(0.5 * is_read, dice.local_name("n", names))
        bound = "" if count else dice.choice([length, f"static {length}", f"const {length}"])
        form = "const " * is_read + item.declare(f"@[{bound}]")
        size = f'"{count}"' if count else length
        role = f'{{ role = "array_{"in" if is_read else "out"}", length = {size} }}'
        return Parameter(name, item.array(length), form, role, is_read, not is_read, count)

    def _bounded(self, names):
        """An array whose length only the header gives."""
        dice, length = self._dice, self._dice.randint(2, 5)
        role, item = dice.choice(["in", "out", "inout"]), self._pointee()
        if dice.chance(0.3):
            item = self._types.number()  # which may be a byte
            item = item.array(dice.randint(2, 3)) if dice.chance(0.5) else item
        array, count = item.array(length), dice.maybe(0.25 * (role != "out"), dice.plain_name("n"))
        bound = "#" if count else dice.choice([length, f"static {length}", f"1 + {length - 1}"])
        form = item.declare(f"@[{bound}]")
        named = [each for each in self._types.arrays if each.length > 1]
        if named and not count and dice.chance(0.2):
            form = (array := dice.choice(named)).form
        form, name = "const " * (role == "in") + form, dice.local_name("p", names)
        return Parameter(name, array, form, f'"{role}"', role != "out", role != "in", count)

    def _callback(self, names):
        dice = self._dice
        arguments = [
            dice.choice(self._types.records) if dice.chance(0.1) else self._scalar()
            for _ in range(dice.choice([0, 1, 2, 4, 7, 18]))
        ]
        result = dice.choice([None, *(self._types.number() for _ in range(4))])
        name, data = dice.local_name("p", names), dice.plain_name("data")
        return Callback(name, tuple(arguments), result, data)
