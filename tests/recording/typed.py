"""The roles of docs/numeric-specs.md: arrays and scalars that have a dtype."""

import functools
import math

import ml_dtypes
import numpy as np

from cuweld._generator.declarations import PRIMITIVE_SIZES
from tests.recording import samples
from tests.recording.parts import GARBAGE, Part
from tests.recording.recorder import integer_at, is_signed, number_type, write

OPTIONS = {"dtype", "dtypes", "untyped", "items", "axes", "when", "sized_by"}
# Those that NumPy, with ml_dtypes, has and that fill whole bytes.
_DTYPES = {
    dtype.name: dtype
    for dtype in map(
        np.dtype,
        [*"?bBhHiIqQlLefdFD", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2],
    )
}


class OnDevice:
    def __init__(self, address, count, dtype, *, readonly=False):
        self.dtype = dtype
        typestr = f"|V{dtype.itemsize}" if dtype.isbuiltin == 2 else dtype.str
        self._interface = {"shape": (count,), "typestr": typestr, "data": (address, readonly)}

    @property
    def __cuda_array_interface__(self):
        return {**self._interface, "version": 3}


def _listed(said):
    return [said] if isinstance(said, str) else list(said)


def dtypes_of(case, parameter):
    """The names of those that it takes, its own first."""
    interface, options = case.interface, parameter.options
    said = options.get("dtype", True)
    if said is True:
        return _dtypes_of_pointee(interface, case.pointee(parameter))
    by = case.parameters.get(said) if isinstance(said, str) else None
    if by is None and "dtypes" not in options:
        return _listed(case.questions.evaluate(said))
    enum = interface.headers.find_type(options["dtypes"]) if "dtypes" in options else by.type
    table = {
        interface.headers.integers[member]: _listed(names)
        + ["any"] * (member in options.get("untyped", ()))
        for member, names in interface.type_options(enum)["dtypes"].items()
        if member in interface.headers.integers and _listed(names)[0] in _DTYPES
    }
    return table.get(case.questions.evaluate(said, table), [None])


def _dtypes_of_pointee(interface, ctype):
    for name in interface.headers.typedef_chain(ctype):
        if name in interface.spec.types and "dtype" in interface.spec.types[name].options:
            return _listed(interface.spec.types[name].options["dtype"])
    if (primitive := number_type(interface.headers, ctype)) is None:
        return ["uint64", "int64"]
    if primitive == "char":
        return ["int8", "uint8"]
    family = (
        "float" if primitive in ("float", "double") else "int" if is_signed(primitive) else "uint"
    )
    return [f"{family}{8 * PRIMITIVE_SIZES[primitive]}"]


class ArraySample(samples.Sample):
    """It has exactly the `needs` items that C touches. None is for a size that is not checked."""

    def __init__(self, source, names, needs, *, spaces, writes):
        self.spaces, self.writes, self.needs = spaces, writes, needs
        self.dtype = _DTYPES.get(names[0], _DTYPES["uint8"])
        is_open = "any" in names or names[0] is None
        self.refuses = None if is_open else _DTYPES["bool"]
        self.address = source.wide() // 4
        value = self.array(1 if needs is None else needs, self.dtype)
        if spaces[0] == "host":
            self.address = value.ctypes.data
        super().__init__(value, samples.Integer(self.address).data)

    def array(self, count, dtype, *, readonly=False, space=None):
        if (space or self.spaces[0]) == "device":
            return OnDevice(self.address, count, dtype, readonly=readonly)
        array = np.zeros(count, dtype)
        array.flags.writeable = not readonly
        return array


@functools.cache
def _device_questions(interface, function):
    asks = {p.key: interface.type_options(p.type).get("device_of") for p in function.parameters}
    return [(name, [key]) for key, name in asks.items() if name]


def _asks_the_handle(case):
    for name, given in _device_questions(case.interface, case.function):
        case.questions.ask(name, given, 0)


class TypedArray(Part):
    def __init__(self, case, parameter):
        options, evaluate = parameter.options, case.questions.evaluate
        names = dtypes_of(case, parameter)
        count = options.get("items", options.get("size"))
        axes = options.get("axes", [] if count is None else [(count, 1)])
        axes = [(evaluate(count), evaluate(stride)) for count, stride in axes]
        touches = evaluate(options.get("when", 1)) and all(count > 0 for count, _ in axes)
        needs = touches * (1 + sum((count - 1) * stride for count, stride in axes))
        if "size" in options:
            needs = math.ceil(needs / _DTYPES.get(names[0], _DTYPES["uint8"]).itemsize)
        if touches and (not axes or (names[0] is None and "size" not in options)):
            needs = None
        space, _, direction = parameter.role.partition("_")
        spaces = [space] if space != "memory" else ["device", "host"][:: 1 if case.turn % 2 else -1]
        self.takes = ArraySample(
            case.source, names, needs, spaces=spaces, writes=direction == "out"
        )
        self.takes.nullable = options.get("nullable", False) or not touches
        self.may_defer = spaces[0] == "host" or self.takes.dtype.isbuiltin == 2
        self.receive = self.takes.check
        _asks_the_handle(case)


class NumberSample(samples.Sample):
    def __init__(self, source, dtype, count):
        def draw():
            number = source.random.randint(1, 15)  # which the smallest float still holds
            if dtype.kind == "c":
                return complex(number, source.random.randint(1, 15))
            return dtype.type(number).item()

        self.dtype, array = dtype, np.array([draw() for _ in range(count)], dtype)
        super().__init__(array.item() if count == 1 else array.tolist(), array.tobytes())


class LeftOut(samples.Sample):
    nullable = True


class TypedScalar(Part):
    def __init__(self, case, parameter):
        options, evaluate = parameter.options, case.questions.evaluate
        names, count = dtypes_of(case, parameter), evaluate(options.get("items", 1))
        on_device = evaluate(options.get("on_device", 0))
        reads, writes = parameter.role != "scalar_out", parameter.role != "scalar_in"
        self._given = self._written = None
        if on_device or names[0] not in _DTYPES or (options.get("nullable") and not reads):
            spaces = ["device" if on_device else "host"]
            needs = count if names[0] in _DTYPES else None
            self.takes = ArraySample(case.source, names, needs, spaces=spaces, writes=writes)
            self.takes.is_scalar = True
            self.gives = samples.Sample(None, b"") if writes else None
            self.may_defer = not on_device or self.takes.dtype.isbuiltin == 2
            self.receive = self.takes.check
        else:
            dtype = _DTYPES[names[0]]
            self._given = NumberSample(case.source, dtype, count) if reads else None
            self._written = self.gives = NumberSample(case.source, dtype, count) if writes else None
            self.takes = self._given or LeftOut(None, b"")
            self.writes = self.gives and self.gives.data
            self.takes.is_only_read = not writes
            is_common = dtype.kind in "ifc" and dtype.itemsize >= 4
            self.may_defer = count != 1 or not is_common
        self.takes.nullable |= options.get("nullable", False)
        _asks_the_handle(case)

    def act(self, place):
        if self._given is not None:
            self._given.check(integer_at(place))
        if self._written is not None:
            self._written.write(integer_at(place))

    def spoil(self, place):
        if self._written is not None:
            write(integer_at(place), GARBAGE * self._written.size)
