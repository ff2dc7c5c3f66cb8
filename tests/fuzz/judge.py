"""Compares a generated package with what its library's journal says. It runs in a process of its
own, so that a crash fails one seed.
"""

import ctypes
import importlib
import keyword
import re
import struct
import sys
from collections import Counter
from pathlib import Path
from types import ModuleType

from tests.fuzz.library import Library
from tests.fuzz.random_functions import Callback
from tests.fuzz.telling import attempt, tell

_ROUNDS = 3  # of each call, with other values
_NEVER_FREE = re.compile(r"_[^_](.*[^_])?_")
_READERS = {
    "i": int,
    "r": lambda digits: struct.unpack("d", bytes.fromhex(digits))[0],
    "b": bytes.fromhex,
    "t": lambda digits: bytes.fromhex(digits).decode(),
}


class Journal:
    """Reads through ctypes, so that nothing of cuweld's stands between gcc and the judge."""

    def __init__(self, path):
        self._library = ctypes.CDLL(str(path))
        self._library.judge_end.restype = ctypes.c_char_p
        self._seed = 0

    def during(self, call):
        """Gives the values under each label, and the call's result."""
        self._seed += 1
        self._library.judge_begin(ctypes.c_uint64(self._seed))
        try:
            result = call()
        finally:
            lines = [line.split("\t") for line in self._library.judge_end().decode().split("\n")]
        values = {label: [_READERS[v[0]](v[1:]) for v in rest] for label, *rest in lines}
        return values, result

    def of(self, function):
        return self.during(self._library[f"judge_{function}"])[0]


def python_name(owner, name):
    """A name that Python or the module needs gets `_` appended until it is free."""
    known = owner if isinstance(owner, ModuleType) else type(owner)
    longer = (name + "_" * n for n in (3, 2, 1))
    return next((n for n in longer if hasattr(known, n) and not _NEVER_FREE.fullmatch(n)), name)


def named(owner, name):
    return getattr(owner, python_name(owner, name))


def read(value, path):
    for step in path:
        value = value[step] if isinstance(step, int) else named(value, step)
    return value


def read_leaf(owner, leaf):
    value = read(owner, leaf.path)
    # A field's text is copied only from an output, and only if nothing overlaps it.
    is_pointer = leaf.kind == "text" and leaf.path and isinstance(value, int)
    return ctypes.string_at(value).decode() if is_pointer else value


def write(record, path, value):
    owner, last = read(record, path[:-1]), path[-1]
    if isinstance(last, int):
        owner[last] = value
    else:
        setattr(owner, python_name(owner, last), value)


def leaves_of(ctype, value):
    if ctype.item:
        assert len(value) == ctype.length, f"{value} should have {ctype.length} items"
    return [read_leaf(value, leaf) for leaf in ctype.sample]


def expect(what, ours, gccs):
    """By `repr`, which tells 1 from 1.0 and 0.0 from -0.0, and takes a NaN for itself."""
    ours = [int(each) if isinstance(each, int) else each for each in ours]
    assert repr(ours) == repr(gccs), f"{what}: cuweld has {ours}, and gcc {gccs}"


class Judge:
    def __init__(self, module, journal):
        self._module = module
        self._journal = journal
        self._constants = journal.of("constants")
        self.counts = Counter()

    def constant(self, name):
        expect("value", [named(self._module, name)], self._constants[name])
        self.counts["constants"] += 1

    def layout(self, record, leaves):
        """Each leaf reads as gcc's does, and writing it changes the same bits and no others."""
        cls, facts = named(self._module, record.record), self._journal.of(f"layout_{record.record}")
        before, align = facts["start"]
        expect(
            "size and misalignment", [len(bytes(cls())), cls()._address % align], [len(before), 0]
        )
        if before:
            expect("ffi's size", [self._module.ffi.sizeof(record.declare())], [len(before)])
        for n, leaf in enumerate(leaves):
            value, after = facts[str(n)]
            expect(leaf.in_c("reading "), [read_leaf(cls.from_bytes(after), leaf)], [value])
            if leaf.kind != "text":  # whose copy lies elsewhere
                write(made := cls.from_bytes(before), leaf.path, value)
                expect(leaf.in_c("writing "), [bytes(made).hex()], [after.hex()])
            if leaf.kind == "real":  # which is no bit-field, so `ffi` has it too
                expect(leaf.in_c("ffi's "), [self._through_ffi(record, after, leaf)], [value])
            before = after
            self.counts["fields"] += 1
        self.counts["records"] += 1

    def _in_ffi(self, record, data):
        ffi = self._module.ffi
        return ffi.from_buffer(f"{record.declare()} *", bytearray(data))

    def _through_ffi(self, record, data, leaf):
        value = _kept_alive = self._in_ffi(record, data)
        for step in leaf.path:
            value = value[step] if isinstance(step, int) else getattr(value, step)
        return value

    def _made(self, ctype, values):
        """Takes from an iterator."""
        if ctype.item and not ctype.item.is_byte:
            return [self._made(ctype.item, values) for _ in range(ctype.length)]
        if not ctype.record:
            return next(values)
        made = named(self._module, ctype.record)()
        for leaf in ctype.sample:
            write(made, leaf.path, next(values))
        return made

    def function(self, function, notes):
        starts = (f"{function.name} is skipped: ", f"{function.symbol} is skipped: ")
        if reason := next((note for note in notes if note.startswith(starts)), None):
            return self._skipped(function, reason)
        for round in range(_ROUNDS):
            self._call(function, by_keyword=round == 1)
        if not function.entry() and all(map(self._is_plain_in_ffi, function.values())):
            self._raw_call(function)
        self.counts["functions"] += 1
        self.counts["functions with records by value"] += any(t.record for t in function.values())

    @staticmethod
    def _is_plain_in_ffi(ctype):
        """Whether `raw` takes it as the checked function does. To cffi, a char is no number."""
        if ctype.record:
            return all(leaf.kind != "text" for leaf in ctype.sample)
        return ctype.sample[0].kind in ("integer", "real") and not ctype.is_letter

    def _skipped(self, function, reason):
        is_odd = any(ctype.is_odd for ctype in function.values())
        assert re.search("libffi" + "|cannot go by value|specially aligned" * is_odd, reason), (
            reason
        )
        self.counts["functions skipped"] += 1

    def _argument(self, parameter, rehearsed, received):
        """The arguments for one parameter, by name. A callback's calls go in `received`."""
        given = iter(rehearsed.get(f"given {parameter.name}", [None]))
        if not isinstance(parameter, Callback):
            return {parameter.name: self._made(parameter.ctype, given)} if parameter.is_read else {}

        def callback(*arguments):
            received[parameter] = arguments
            return next(given)

        return {parameter.name: callback, parameter.data: parameter}

    def _call(self, function, by_keyword):
        rehearsed, arguments, received = self._journal.of(f"rehearse_{function.name}"), {}, {}
        for parameter in function.parameters:
            arguments |= self._argument(parameter, rehearsed, received)
        positional, keywords = list(arguments.values()), {}
        if by_keyword and not any(name.startswith("_") for name in arguments):
            positional = []
            keywords = {n + "_" * keyword.iskeyword(n): value for n, value in arguments.items()}
        bound = named(self._module, function.name)
        seen, returned = self._journal.during(lambda: bound(*positional, **keywords))
        self._compare_inputs(seen, rehearsed)

        outputs = {"returned": function.result} if function.result else {}
        for each in function.parameters:
            if isinstance(each, Callback):
                self._compare_callback(each, received[each], seen)
            elif each.changes_in_place:
                label = f"gave {each.name}"
                expect(label, leaves_of(each.ctype, arguments[each.name]), seen[label])
            elif each.is_written:
                outputs[f"gave {each.name}"] = each.ctype
        values = returned if len(outputs) > 1 else [returned] if outputs else []
        for (label, ctype), value in zip(outputs.items(), values, strict=True):
            expect(label, leaves_of(ctype, value), seen[label])

    def _compare_inputs(self, seen, rehearsed):
        expect("what C noted", list(seen), list(rehearsed))
        for label in seen:
            if label.startswith("given "):
                expect(label, seen[label], rehearsed[label])
        self.counts["calls"] += 1

    def _compare_callback(self, callback, received, seen):
        *values, data = received
        assert data is callback
        for n, (ctype, value) in enumerate(zip(callback.arguments, values, strict=True)):
            label = f"called {callback.name} {n}"
            expect(label, leaves_of(ctype, value), seen[label])
        self.counts["callbacks"] += 1

    def _raw_call(self, function):
        rehearsed, arguments, memory = self._journal.of(f"rehearse_{function.name}"), [], []
        for each in function.parameters:
            value = self._made(each.ctype, iter(rehearsed[f"given {each.name}"]))
            if each.ctype.record:
                memory.append(self._in_ffi(each.ctype, bytes(value)))
                value = memory[-1][0]
            arguments.append(value)
        raw = named(self._module.raw, function.name)
        seen, returned = self._journal.during(lambda: raw(*arguments))
        self._compare_inputs(seen, rehearsed)
        if result := function.result:
            if result.record:
                data = self._module.ffi.buffer(self._module.ffi.addressof(returned))
                returned = named(self._module, result.record).from_bytes(data[:])
            expect("raw returned", leaves_of(result, returned), seen["returned"])


def main(seed, size, folder):
    library, folder = Library(seed, size), Path(folder)
    sys.path.insert(0, str(folder / "out"))
    judge = Judge(importlib.import_module("api"), Journal(folder / "libapi.so"))
    notes = (folder / "notes.txt").read_text("utf-8").splitlines()
    for name in library.constants:
        attempt(name, judge.constant, name)
    for record, leaves in library.records.items():
        attempt(record.record, judge.layout, record, leaves)
    for function in library.functions:
        attempt(function.name, judge.function, function, notes)
    tell("counts", judge.counts + Counter(declarations=len(library.declarations)))
