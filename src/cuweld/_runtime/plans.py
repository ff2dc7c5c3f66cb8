"""A plan, and the table of operations that the core runs for it.

An operation works on numbered words. The first are what C is passed, in the order of its registers
and then of the stack. The rest are room for outputs and counts. Each parameter also has a slot, for
what does not fit a word. The core's steps.h says what each operation does.
"""

from __future__ import annotations

import os

from .._lazy import import_module
from .backends import BeyondCore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    from .binding import Binding
    from .sizes import Place, Size

    Runs: TypeAlias = tuple[tuple[str, int], ...]  # a struct, as runs of numbers of one C type

# The phases before the call are those of the generator's plan.Phase.
CONVERT, DEPEND, DERIVE, VALIDATE, CHECK, SIZE, ALLOCATE, TELL, KEEP = range(9)
# Whether the call must be made again, what it then needs anew, what follows success, and outputs.
GROW, REFILL, AFTER, OUTPUT, DIAGNOSE = range(KEEP + 1, KEEP + 6)

_IS_WINDOWS = os.name == "nt"
_IS_X86 = _IS_WINDOWS or os.uname().machine == "x86_64"
_INTEGER_REGISTERS = 6 if _IS_X86 else 8
_WIDTHS = {"float": 4, "double": 8, "uint8_t": 1, "uint16_t": 2, "uint32_t": 4, "uint64_t": 8}


def codec_for(kind: Any) -> Any:
    return getattr(kind, "_codec_", kind)


class Step:
    """What a call does with one of C's parameters."""

    takes = True  # whether the caller gives an argument for it
    by_value = False  # whether C gets a value of `type`, and no pointer
    flat: Runs | None = None
    type: Any = None

    def __init__(self, name: str) -> None:
        self.name = name

    def lower(self, table: Table) -> None:
        """Add its operations."""


class Table:
    """With the calling conventions of Linux."""

    starts_with_real = False  # where that matters

    def __init__(self, core: Any, binding: Binding, steps: Sequence[Step]) -> None:
        if len(steps) >= core.SLOTS:
            raise BeyondCore
        self.core = core
        self.binding = binding
        self.steps = {step.name: step for step in steps}
        self.slot = {step.name: index for index, step in enumerate(steps)}
        self.arg = {name: i for i, name in enumerate(s.name for s in steps if s.takes)}
        self.word: dict[str, int] = {}  # what C is passed
        self.value: dict[str, int] = {}  # where the value lies: there, or behind that pointer
        self.status = (0, 0, 0)  # the result's bits that tell, success, and another no-failure
        self.failure: Callable[[int, Any], Exception] | None = None  # from the result, and outputs
        self.fails: Callable[[int], object] | None = None  # where no bits of the result tell
        self.keeps_errno = binding.library.keeps_errno
        self.returns = "integer"
        self.stages: list[list[tuple[str, dict[str, Any]]]] = [[] for _ in range(DIAGNOSE + 1)]
        self.diagnostics: list[str] = []
        self.kept: set[str] = set()
        self.asked: dict[str, list[Any]] = {}  # each question, and the conditions it was put on
        self.integers = self.reals = self.stacked = 0
        self._free = core.RESULT + 1

    def add(self, stage: int, operation: str, **fields: Any) -> None:
        self.stages[stage].append((operation, fields))

    def output(self, step: Step, diagnostic: object, operation: str, **fields: Any) -> None:
        if diagnostic:
            self.diagnostics.append(step.name)
            self.add(DIAGNOSE, operation, **fields)
        if diagnostic != "only":
            self.add(OUTPUT, operation, **fields)

    def read_result(self, kind: Any) -> None:
        """One in a register. A codec that the core does not know says how."""
        if hasattr(codec := codec_for(kind), "lower_result"):
            codec.lower_result(self)
        else:
            self.add(OUTPUT, "read", word=self.core.RESULT, kind=kind)

    def of(self, step: Step) -> dict[str, int]:
        """The argument, the word and the slot that are a step's own."""
        name = step.name
        return {"arg": self.arg.get(name, 0), "word": self.word[name], "slot": self.slot[name]}

    def spare(self, count: int = 1) -> int:
        """The first of some words that C is not passed."""
        first, self._free = self._free, self._free + count
        if self._free > self.core.WORDS:
            raise BeyondCore
        return int(first)

    def named_spare(self, purpose: str, count: int = 1) -> int:
        """The same for words that several steps share, whichever of them asks first."""
        if purpose not in self.value:
            self.value[purpose] = self.spare(count)
        return self.value[purpose]

    def place_of(self, name: str) -> Place:
        if name in self.value and name not in self.steps:  # a spare word
            return 8 * self.value[name], -8
        name, _, path = name.partition(".")
        codec = codec_for(self.steps[name].type)
        if path and self.steps[name].flat is not None:
            offset, size = codec.place_of(path)
            return 8 * self.value[name] + offset, size
        if path or not hasattr(codec, "code"):
            raise BeyondCore
        return 8 * self.value[name], codec.signed_size

    def terms(self, size: Size) -> tuple[int, ...]:
        from .sizes import compiled

        def place_of(name: str) -> Place:
            """A handle is only compared with null, so it may fill all 64 bits."""
            offset, size = self.place_of(name)
            codec = codec_for(getattr(self.steps.get(name), "type", None))
            return offset, -abs(size) if getattr(codec, "form", "") == "handle" else size

        return compiled(size, place_of)

    def place(self, step: Step) -> None:
        """Give it the registers or the stack that the calling convention does."""
        name, codec = step.name, codec_for(step.type)
        if step.flat is not None:
            self.word[name] = self.value[name] = self.spare(len(eightbytes(step.flat)))
            self._pass_struct(step.flat, self.word[name])
        else:
            self.word[name] = self.next_word(step.by_value and getattr(codec, "form", "") == "real")
            self.value[name] = self.word[name] if step.by_value else self.spare()

    def next_word(self, is_real: bool = False) -> int:
        if is_real and self.reals < self.core.REAL_REGISTERS:
            self.reals += 1
            return int(self.core.PASSED_WORDS + self.reals - 1)
        if not is_real and self.integers < _INTEGER_REGISTERS:
            self.integers += 1
            return self.integers - 1
        return self._next_on_stack()

    def _next_on_stack(self) -> int:
        self.stacked += 1
        if _INTEGER_REGISTERS + self.stacked > self.core.PASSED_WORDS:
            raise BeyondCore
        return _INTEGER_REGISTERS + self.stacked - 1

    def _pass_struct(self, runs: Runs, first: int) -> None:
        """It lies in the words from `first` on."""
        are_real = eightbytes(runs)
        fits = (
            len(are_real) <= 2
            and self.integers + are_real.count(False) <= _INTEGER_REGISTERS
            and self.reals + are_real.count(True) <= self.core.REAL_REGISTERS
        )
        # AArch64 agrees only on a small struct of integers.
        if not _IS_X86 and (not fits or any(name in ("float", "double") for name, _ in runs)):
            raise BeyondCore
        for index, real in enumerate(are_real):
            word = self.next_word(real) if fits else self._next_on_stack()
            self.add(TELL, "copy", word=word, other=first + index)

    def returns_in_word(self, runs: Runs) -> bool:
        """Whether such a struct comes back in the register that an integer does."""
        return eightbytes(runs) == [False]

    def returns_by_pointer(self, runs: Runs) -> bool:
        """Whether C fills such a struct through a hidden first argument."""
        return _IS_X86 and len(eightbytes(runs)) > 2

    def passed(self) -> int:
        return _INTEGER_REGISTERS + self.stacked if self.stacked else self.integers


class WindowsTable(Table):
    """Each argument is one word, whatever its type, and the first four are in registers."""

    def next_word(self, is_real: bool = False) -> int:
        word, self.integers = self.integers, self.integers + 1
        if word == self.core.PASSED_WORDS:
            raise BeyondCore
        self.reals += is_real and word < 4
        self.starts_with_real |= is_real and word == 0
        return word

    def _pass_struct(self, runs: Runs, first: int) -> None:
        word = self.next_word()
        if self.returns_in_word(runs):
            self.add(TELL, "copy", word=word, other=first)
            return
        for stage in (TELL, REFILL):
            self.add(stage, "lend_copy", word=word, other=first, number=_size_of(runs))

    def returns_in_word(self, runs: Runs) -> bool:
        return _size_of(runs) in (1, 2, 4, 8)

    def returns_by_pointer(self, runs: Runs) -> bool:
        return not self.returns_in_word(runs)


def _size_of(runs: Runs) -> int:
    return sum(count * _WIDTHS[name] for name, count in runs)


def eightbytes(runs: Runs) -> list[bool]:
    """For each eight bytes of a struct, whether they hold only floating numbers."""
    is_real = [
        name in ("float", "double") for name, count in runs for _ in range(count * _WIDTHS[name])
    ]
    return [all(is_real[start : start + 8]) for start in range(0, len(is_real), 8)]


class Result:
    """What a call does with what C returns."""

    def lower(self, table: Table) -> None:
        raise NotImplementedError


class Raises(Result):
    """A status, which is raised if it is a failure. With `unless`, a bool is returned."""

    def __init__(
        self, type: Any, unless: int | None = None, returned: bool = False, flat: Runs | None = None
    ) -> None:
        self.type = type
        self.flat = flat
        self.returned = returned
        self.unless = unless

    def lower(self, table: Table) -> None:
        binding, codec = table.binding, codec_for(self.type)
        status = binding.library.status
        assert status is not None
        if self.flat is None:
            table.failure = lambda word, outputs: binding.failure(number_in(word, codec), outputs)
        else:
            from .results import status_in

            struct = getattr(binding.library.part("_types"), status.struct or "")
            if not table.returns_in_word(self.flat) or struct._fields_[status.field].offset:
                raise BeyondCore  # the status is not at the start of the result's register
            table.failure = lambda word, outputs: binding.failure(
                status_in(binding, word.to_bytes(8, "little")), outputs
            )
        unless = status.success if self.unless is None else self.unless
        table.status = ((1 << 8 * codec.size) - 1, status.success, unless)
        if self.unless is not None:
            table.add(OUTPUT, "read_success")
        elif self.returned:
            table.add(OUTPUT, "read", word=table.core.RESULT, kind=self.type)


def number_in(word: int, codec: Any) -> int:
    """The integer in a register, whose other bits may be anything."""
    return int((word - codec.low) % (1 << 8 * codec.size) + codec.low)


class Nonnegative(Result):
    def __init__(self, type: Any, negated: bool = False, errno: int | None = None) -> None:
        self.type = type
        self.negated = negated
        self.errno = errno

    def lower(self, table: Table) -> None:
        from .results import negative

        binding, codec, options = table.binding, codec_for(self.type), (self.negated, self.errno)
        table.status = (-codec.low, 0, 0)  # the sign
        table.failure = lambda word, _: negative(binding, number_in(word, codec), *options)
        table.keeps_errno |= self.errno is not None
        table.add(OUTPUT, "read", word=table.core.RESULT, kind=self.type)


class Returns(Result):
    def __init__(self, type: Any, flat: Runs | None = None, length: Size | None = None) -> None:
        self.type = type
        self.flat = flat
        self.length = length

    def lower(self, table: Table) -> None:
        if self.length is not None:
            raise BeyondCore
        if self.flat is None:
            table.returns = codec_for(self.type).form
            table.read_result(self.type)
        elif table.returns_by_pointer(self.flat):
            slot = table.core.SLOTS - 1
            table.add(ALLOCATE, "struct_result", word=table.next_word(), slot=slot, kind=self.type)
            table.add(OUTPUT, "read_object", slot=slot)
        else:
            raise BeyondCore


class Plan:
    """`optional` counts the last arguments, which default to None. `named` counts the steps before
    a variadic function's dots.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        result: Result | None,
        *,
        holds_gil: bool = False,
        optional: int = 0,
        naturals: tuple[str, ...] = (),
        divisors: tuple[str, ...] = (),
        lifetimes: Sequence[Any] = (),
        named: int | None = None,
        doc: str = "",
    ) -> None:
        self.steps = steps
        self.result = result
        self.holds_gil = holds_gil
        self.optional = optional
        self.naturals = naturals
        self.divisors = divisors
        self.lifetimes = lifetimes
        self.named = named
        self.doc = doc

    def in_core(
        self, core: Any, binding: Binding, reference: Callable[[], Callable[..., Any]]
    ) -> Callable[..., Any] | None:
        """The function, if the core can run this plan. `reference` makes the wrapper."""
        convention = WindowsTable if _IS_WINDOWS else Table
        try:
            table = self._lowered(convention(core, binding, self.steps))
        except BeyondCore:
            return None
        keywords = list(table.arg)
        required = len(keywords) - self.optional
        shown = ", ".join(name + "=None" * (i >= required) for i, name in enumerate(keywords))
        # CPython reads the signature from a docstring of this form.
        doc = f"{binding.name}({shown})\n--\n\n{self.doc}".replace("\0", "\\x00")
        status = binding.library.status if isinstance(self.result, Raises) else None
        function: Callable[..., Any] = core.function(
            binding=binding,
            reference=reference,
            doc=doc.encode(errors="replace"),
            keywords=tuple(keywords),
            required=required,
            stages=([op for ops in table.stages[:GROW] for op in ops], *table.stages[GROW:]),
            diagnostics=tuple(table.diagnostics),
            passed=table.passed(),
            passes_reals=table.reals or self.named is not None,  # such calls suit the dots
            starts_with_real=table.starts_with_real,
            returns_real=table.returns == "real",
            status=table.status,
            too_small=status.too_small if status else (),
            further_successes=status.successes[1:] if status else (),
            failure=table.failure,
            fails=table.fails,
            cffi_api=import_module("_cffi_backend")._C_API if table.keeps_errno else None,
            holds_gil=self.holds_gil,
        )
        return function

    def _lowered(self, table: Table) -> Table:
        if self.result is not None:
            self.result.lower(table)
        for step in () if self.named is None else self.steps[self.named :]:
            if step.by_value and getattr(codec_for(step.type), "code", "") == "f":
                raise BeyondCore  # it goes as a double
        for step in self.steps:
            table.place(step)
        for name in self.naturals:
            table.add(VALIDATE, "natural", numbers=table.terms(name))
        for name in self.divisors:
            table.add(VALIDATE, "divisor", numbers=table.terms(name))
        # First, so that a step knows whether what it converts is kept.
        checks = [each for each in self.lifetimes if getattr(each, "is_a_check", False)]
        for each in (*(e for e in self.lifetimes if e not in checks), *self.steps, *checks):
            each.lower(table)
        if not isinstance(self.result, Raises):  # only a status can ask for another call
            table.stages[GROW].clear()
        return table
