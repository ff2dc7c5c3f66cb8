"""What a struct's pointers are given reaches C, and memory must be as long as its size says."""

import ast
import contextlib
import ctypes
import functools

import pytest

from tests.recording.case import Case
from tests.recording.layout import follow, structs_given
from tests.recording.recorder import integer_at, read, write_integer
from tests.recording.samples import WIDE, same
from tests.recording.session import check_each
from tests.recording.wrong import device_array

TURNS = {False: 3, True: 40}  # by --long
DESCRIBE_ARRAY = "cuArray3DGetDescriptor_v2"
# By the CUDA array's handle: its format and channels, then an element's bytes and side.
ARRAYS = {0x6000: (0x10, 4, 8, 1), 0x7000: (0x91, 4, 8, 4), 0x8000: (0x20, 1, 4, 1)}
ENCODINGS = {"text": "utf-8", "image": "utf-8", "wide_text": WIDE}


class Size(ast.NodeTransformer):
    """Evaluates a size, and gives each field that it reads a value, in the branches taken."""

    def __init__(self, case, holder, settled):
        self._headers, self._chance = case.interface.headers, case.source.random
        self._holder, self._settled, self._candidates = holder, settled, {}

    def of(self, expression):
        tree = ast.fix_missing_locations(self.visit(ast.parse(expression.strip(), mode="eval")))
        functions = {
            "field": self._field,
            "element_size": lambda handle: ARRAYS[handle][2] if handle else 1,
            "element_side": lambda handle: ARRAYS[handle][3] if handle else 1,
        }
        return eval(compile(tree, "", "eval"), functions)

    def visit_Call(self, node):
        if node.func.id.startswith("element_"):
            self._candidates[ast.unparse(node.args[0])] = [*ARRAYS]
        node.args = [*map(self.visit, node.args)]
        return node

    def visit_Compare(self, node):
        names = [each.id for each in ast.walk(node.comparators[0]) if isinstance(each, ast.Name)]
        members = [self._headers.integers[n] for n in names if n in self._headers.integers]
        if members:
            self._candidates.setdefault(ast.unparse(node.left), [0]).extend(members)
        return self.generic_visit(node)

    def visit_Name(self, node):
        name = ast.unparse(node)
        return ast.parse(f"{self._headers.integers.get(name, f'field({name!r})')}").body[0].value

    visit_Attribute = visit_Name

    def _field(self, name):
        *outer, last = name.split(".")
        holder = follow(self._holder, outer)
        if name not in self._settled:
            self._settled.add(name)
            number = self._chance.choice(self._candidates.get(name, range(1, 10)))
            with contextlib.suppress(AttributeError):  # a list's length is read-only
                setattr(holder, last, number)
        return int(getattr(holder, last))


def pointer_of(layout, field):
    """The field that holds the address."""
    if field.role != "reaches":
        return field
    path = (*field.path, *field.options["pointer"].split("."))
    return next(each for each in layout.fields if each.path == path)


def choose_member(case, sample, pointer):
    """Sets the tags that lead to a field. Gives the paths of all fields that are such a tag."""
    integers, fields, offsets = case.interface.headers.integers, sample.layout.fields, set()
    for tag in (field for field in fields if field.role == "tag"):
        paths = {m: (*tag.path[:-1], *to.split(".")) for m, to in tag.options["members"].items()}
        leading = [m for m, p in paths.items() if m in integers and pointer.path[: len(p)] == p]
        if leading:
            tag.set(sample.value, integers[case.source.random.choice(leading)])
            offsets.add(tag.offset)
    return [field.path for field in fields if field.offset in offsets]


def expect(sample, pointer, check):
    def check_too(address):
        type(sample).check(sample, address)
        check(integer_at(address + pointer.offset))

    sample.data, sample.check = sample.layout.free_bytes(bytes(sample.value)), check_too


def describing_arrays(case):
    def listen(symbol, result, *places):
        if symbol != DESCRIBE_ARRAY:
            return Case.listen(case, symbol, result, *places)
        number, channels, _, _ = ARRAYS[integer_at(places[1])]
        write_integer(integer_at(places[0]) + 24, number | channels << 32)

    case.listen = listen


def check_text(case, parameter, field):
    sample, text = case.blank_struct(parameter), f"{case.source.text()}é"
    choose_member(case, sample, field)
    field.set(sample.value, text)
    data = f"{text}\0".encode(ENCODINGS[field.role])
    expect(sample, field, lambda address: same(read(address, len(data)), data))
    case.run()


def check_memory(case, parameter, field):
    sample = case.blank_struct(parameter)
    pointer, depth = pointer_of(sample.layout, field), len(field.path) - 1
    tags = {".".join(map(str, path[depth:])) for path in choose_member(case, sample, pointer)}
    needs = Size(case, field.holder(sample.value), tags).of(str(field.options["size"]))
    space = pointer.role.partition("_")[0]
    on_host = space == "host" or (space == "memory" and case.turn % 2)
    describing_arrays(case)
    if needs:
        pointer.set(sample.value, bytearray(needs - 1) if on_host else device_array(needs - 1))
        with pytest.raises(ValueError, match=rf"{field.path[-1]}.* {needs}\b"):
            case.run()
    memory, address = device_array(needs, address=0x9000), 0x9000
    if on_host:
        memory = (ctypes.c_char * max(needs, 1))()
        address = ctypes.addressof(memory)
    pointer.set(sample.value, memory)
    expect(sample, pointer, functools.partial(same, expected=address))
    case.run()


def test_each_pointer_field_reaches_c_with_all_that_it_needs(session, long):
    def check(function):
        for parameter, layout in structs_given(session.interface, function):
            for field in layout.fields:
                is_text = field.role in ENCODINGS and session.interface.headers.pointee(field.type)
                if not (is_text or "size" in field.options) or (id(field) in done and not long):
                    continue
                done.add(id(field))
                for turn in range(1 if is_text else TURNS[long]):
                    case = Case(session, function, turn, brief=True)
                    (check_text if is_text else check_memory)(case, parameter, field)

    done = set()
    check_each(session.variants(), check)
