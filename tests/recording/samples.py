"""Distinct values, each in its Python form and as the bytes that C has for it."""

import ctypes
import random
import re
import struct

from cuweld._generator.declarations import PRIMITIVE_SIZES, Tagged
from tests.recording.layout import layout_of
from tests.recording.recorder import integer_at, is_signed, number_type, read, write, write_integer

_LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))


def same(got, expected):
    assert type(got) is type(expected) and got == expected, f"got {got!r}, not {expected!r}"


class Sample:
    """`check` is for a value that goes to C; `write`, then `verify`, for one that comes back."""

    nullable = False

    def __init__(self, value, data):
        self.value, self.data, self.size = value, data, len(data)

    def check(self, address):
        same(read(address, len(self.data)).hex(), self.data.hex())

    def write(self, address):
        write(address, self.data)

    def verify(self, result):
        same(result, self.value)


class Integer(Sample):
    is_letter = False

    def __init__(self, value, size=8, signed=False):
        super().__init__(value, int(value).to_bytes(size, "little", signed=signed))
        self.low = -(256**size) // 2 if signed else 0
        self.high = self.low + 256**size - 1


class Real(Sample):
    pass


class Handle(Integer):
    pass


class DeviceAddress(Integer):
    takes_host = False


class Address(Integer):
    pass


class String(Sample):
    def __init__(self, text):
        self._c_text = ctypes.create_string_buffer(text.encode())
        super().__init__(text, struct.pack("Q", ctypes.addressof(self._c_text)))

    def check(self, address):
        same(read(integer_at(address), len(self._c_text)), self._c_text.raw)


WIDE = f"utf-{8 * ctypes.sizeof(ctypes.c_wchar)}-le"


class WideString(Sample):
    def __init__(self, text):
        super().__init__(text, f"{text}\0".encode(WIDE))

    def check(self, address):
        super().check(integer_at(address))


class Text(Sample):
    """A `char` array."""

    def __init__(self, text, size):
        super().__init__(text, f"{text}\0".encode()[:size])
        self.size = size


class Struct(Sample):
    """Each byte is distinct, but for those of pointers and of the fields that govern them."""

    def __init__(self, cls, layout, noise):
        self.layout = layout
        data = layout.free_bytes(noise)
        super().__init__(cls.from_bytes(data), data)

    def replace_bytes(self, data):
        self.data = self.layout.free_bytes(data)
        self.value = type(self.value).from_bytes(self.data)

    def check(self, address):
        same(self.layout.free_bytes(read(address, self.size)).hex(), self.data.hex())

    def check_fresh(self, address):
        """Room for C to fill is aligned and zeroed, with its version set."""
        assert address % self.layout.align == 0, f"{address:#x} is misaligned"
        same(self.layout.free_bytes(read(address, self.size)).hex(), self.layout.defaults.hex())

    def write(self, address):
        kept = _number(read(address, self.size)) & ~self.layout.mask
        write_integer(address, kept | _number(self.data), self.size)

    def verify(self, result):
        same(type(result), type(self.value))
        same(self.layout.free_bytes(bytes(result)).hex(), self.data.hex())


class Items(Sample):
    is_tied = False  # whether another argument settles its length

    def __init__(self, items):
        self.items = items
        super().__init__([item.value for item in items], b"".join(item.data for item in items))

    def check(self, address):
        for index, item in enumerate(self.items):
            item.check(address + index * item.size)

    def write(self, address):
        for index, item in enumerate(self.items):
            item.write(address + index * item.size)

    def verify(self, result):
        same((type(result), len(result)), (list, len(self.items)))
        for item, got in zip(self.items, result, strict=True):
            item.verify(got)


def _number(data):
    return int.from_bytes(data, "little")


class Source:
    """Draws samples that differ from each other.

    `strange` enums have values of no header. `brief` lists are short, for calls that repeat.
    """

    def __init__(self, interface, module, seed, *, strange=False, brief=False):
        self.interface, self.headers, self.module = interface, interface.headers, module
        self.random = random.Random(seed)
        self._strange, self._brief = strange, brief
        self._used = {0}

    def draw(self, low, high):
        for _ in range(100):  # a long array of bytes must repeat itself
            if (number := self.random.randint(low, high)) not in self._used:
                break
        self._used.add(number)
        return number

    def avoid(self, number):
        self._used.add(number)

    def small(self):
        return self.draw(3, 6) if self._brief else self.draw(5, 40)

    def shuffled(self, members):
        return self.random.sample(list(members), min(len(members), 4 if self._brief else 1000))

    def wide(self, size=8, signed=False):
        """Its top bit is set, so that a wrong width or sign shows."""
        return self.draw(256**size // 2, 256**size - 1) - 256**size * signed

    def text(self, length=12):
        return self.random.randbytes(length).translate(_LETTERS).decode()

    def device_address(self, size=8):
        from cuweld.driver import CUdeviceptr

        return DeviceAddress(CUdeviceptr(self.wide(size)), size)

    def padded(self, items, filler):
        """A list of which C uses three items, and fills the rest."""
        kept, number = Items(items[:3]), self.headers.integer(filler)
        padding = Integer(number, items[0].size, signed=number < 0).data * (len(items) - 3)
        return Sample(kept.value, kept.data + padding)

    def named(self, name):
        """A sample of a type as a spec writes it."""
        if name == "device":
            return self.device_address()
        if name.startswith(("device_", "memory_")):
            sample = self.device_address()
            sample.nullable, sample.takes_host = True, name.startswith("memory")
            if sample.takes_host:  # and so what comes back could be either
                sample.verify = lambda result: same(result, int(sample.value))
            return sample
        if name in ("address", "host_in", "host_out"):
            sample = Address(self.wide())
            sample.nullable = name != "address"
            return sample
        if name == "string":
            return String(f"{self.text()}é")
        if name == "wide_text":
            return WideString(f"{self.text()}é\U0001f35e")
        if name == "bool":
            return Integer(True, 1)
        if array := re.fullmatch(r"(.+)\[(\d*)\]", name):
            item, length = array[1], int(array[2] or 3)
            if item == "char":
                return Text(self.text(), length)
            return Items([self.named(item) for _ in range(length)])
        return self.of(self.headers.find_type(name))

    def of(self, ctype, meant=None, number=None):
        """`meant` is a role's `as`. `number` is the value that an integer or enum must have."""
        if meant is not None:
            return self.named(meant)
        options, primitive = self.interface.type_options(ctype), number_type(self.headers, ctype)
        size = self.interface.size_of(ctype)
        if options.get("device"):
            return self.device_address()
        if self.interface.is_handle(ctype):
            return self._handle(ctype, size, options)
        if self.headers.record(ctype):
            layout = layout_of(self.interface, ctype)
            return Struct(self._class(ctype), layout, self.random.randbytes(size))
        if primitive in ("float", "double"):
            value = self.draw(2**20, 2**23 if size == 4 else 2**52) / -64
            return Real(value, struct.pack(primitive[0], value))
        if primitive is not None:
            return self._integer(ctype, primitive, number)
        is_text = self.headers.is_primitive(self.headers.pointee(ctype), "char")
        return self.named("string" if is_text else "address")

    def _class(self, ctype):
        return getattr(self.module, self.interface.class_name(ctype))

    def _handle(self, ctype, size, options):
        signed = is_signed(number_type(self.headers, ctype) or "unsigned")
        sample = Handle(self._class(ctype)(self.wide(size, signed)), size, signed)
        sample.nullable = options.get("nullable", False)
        return sample

    def _integer(self, ctype, primitive, number):
        size, signed = PRIMITIVE_SIZES[primitive], is_signed(primitive)
        if primitive == "_Bool":
            return self.named("bool")
        resolved = self.headers.resolve(ctype)
        if not isinstance(resolved, Tagged):
            return Integer(self.wide(size, signed) if number is None else number, size, signed)
        if number is None:
            members = {value for _, value in self.headers.all.enums[resolved.tag].members}
            unused = [] if self._strange else sorted(members - self._used)
            number = self.random.choice(unused) if unused else self.draw(2**29, 2**30)
        self._used.add(number)
        return Integer(self._class(ctype)(number), size, signed)
