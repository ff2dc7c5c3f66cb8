"""A kernel's arguments. The driver knows their sizes but not their types, so each carries one."""

from __future__ import annotations

import ctypes
import struct
import sys
from array import array
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._runtime import codecs
from .._runtime.addresses import memory_at
from .._runtime.backends import chosen_core
from .._runtime.codecs import Codec, Reference, items_of, wrong_type
from .._runtime.forms import is_numpy
from .._runtime.handles import Handle
from .._runtime.memory import CTYPES_POINTERS, check_extent
from .._runtime.ndarrays.description import Described
from .._runtime.storage import POINTER, Block, Held
from .._runtime.structs import Struct
from .._runtime.text import Chars
from . import c_types
from .driver_queries import mapped_address
from .handles import CudaHandleCodec, CUdeviceptr, as_cuda_handle, bytes_of_bindings
from .memory import CudaMemory
from .signatures import SIGNATURES, ask_sizes


class _KernelPointer(CudaMemory):
    """Unless it is declared const, nobody knows whether the kernel writes there."""

    def __init__(self, *, const: bool) -> None:
        super().__init__("device", nullable=True)
        self.may_write = not const

    def address_of(self, array: Described) -> int | None:
        if array.on_device:
            return array.address
        # A plain buffer is far more often a value that was meant to be passed as one.
        return None if isinstance(array.keeper, memoryview) else mapped_address(array)


_DEVICE, _CONST_DEVICE = _KernelPointer(const=False), _KernelPointer(const=True)
_BY_CODE: dict[str, Codec[Any]] = {
    "?": codecs.BOOL,
    "l": c_types.codec_for("long"),
    "L": c_types.codec_for("unsigned long"),
    "P": _DEVICE,
    **{c.code: c for c in vars(codecs).values() if isinstance(c, codecs.Integer | codecs.Real)},
}
CTYPES_VALUES = (ctypes._SimpleCData, ctypes.Structure, ctypes.Union, ctypes._Pointer)


class _Instance(Codec[Any]):
    """A value of a declared ctypes or NumPy type that is no plain number."""

    align = 16

    def __init__(self, kind: Any, size: int) -> None:
        self._kind = kind
        self.size = size

    def write(self, block: Block, offset: int, value: Any, where: str) -> None:
        if not isinstance(self._kind, type):
            fits = is_numpy(value, "generic") and value.dtype == self._kind
        else:
            fits = isinstance(value, self._kind)
        if not fits:
            raise wrong_type(where, str(self._kind), value)
        block.view[offset : offset + self.size] = _own_bytes(value, where)


def _own_bytes(value: Any, where: str) -> bytes:
    if isinstance(value, CTYPES_VALUES) and not isinstance(value, ctypes.py_object):
        return bytes(value)
    if value.dtype.hasobject or value.dtype.kind in "SU" or not value.dtype.isnative:
        raise TypeError(f"{where}: a NumPy {value.dtype} has no C type")
    return bytes(value.tobytes())


def _declared(kind: Any, where: str) -> Codec[Any]:
    if isinstance(kind, str):
        name, is_pointer, is_const = c_types.parse(kind)
        if is_pointer:
            return _CONST_DEVICE if is_const else _DEVICE
        if name in c_types.NUMBERS:
            return c_types.codec_for(name)
        raise ValueError(f"{where}: {kind!r} is no C type that is known here")
    if isinstance(kind, type):
        if issubclass(kind, (CUdeviceptr, *CTYPES_POINTERS)):
            return _DEVICE
        if issubclass(kind, Handle):
            return CudaHandleCodec(kind, nullable=True)
        if issubclass(kind, Struct):
            return kind._codec_
        if issubclass(kind, CTYPES_VALUES) and kind is not ctypes.py_object:
            code = getattr(kind, "_type_", "")
            return _BY_CODE.get(code) or _Instance(kind, ctypes.sizeof(kind))
    numpy = sys.modules.get("numpy")
    if numpy is not None and (
        isinstance(kind, numpy.dtype)
        or (isinstance(kind, type) and issubclass(kind, numpy.generic))
    ):
        dtype = numpy.dtype(kind)
        if dtype.isnative and not dtype.hasobject:
            return _BY_CODE.get(dtype.char) or _Instance(dtype, dtype.itemsize)
    raise wrong_type(where, "a C type's name, or a NumPy, ctypes, handle or struct type", kind)


def _carried(value: Any, where: str) -> bytes:
    """The bytes of a value that knows its own C type."""
    if isinstance(value, Struct):
        return bytes(value)
    if is_numpy(value, "generic") or (
        isinstance(value, CTYPES_VALUES) and not isinstance(value, ctypes.py_object)
    ):
        return _own_bytes(value, where)
    if (held := _DEVICE.hold_array(value, where)) is not None:
        return POINTER.pack(held.address)
    if (handle := as_cuda_handle(value, where)) is not None:
        base = getattr(getattr(handle, "_codec_", None), "base", codecs.U64)
        return base.packer.pack(base.to_c(int(handle), where))
    if (data := bytes_of_bindings(value)) is not None:
        return data
    if isinstance(value, int | float):
        raise TypeError(
            f"{where}: a bare {type(value).__name__} has no C type; pass a NumPy or ctypes scalar "
            "such as numpy.float32(x), or declare the types with cuweld.KernelArgs"
        )
    raise wrong_type(where, "a NumPy or ctypes scalar, a struct or device memory", value)


def _typed(values: Sequence[Any], types: Sequence[Any], where: str) -> list[bytes]:
    """The bytes of values beside their types, where None leaves a value its own."""
    if len(values) != len(types):
        raise TypeError(f"{where}: has {len(values)} values and {len(types)} types")
    pieces = []
    for index, (value, kind) in enumerate(zip(values, types, strict=True)):
        if kind is None:
            pieces.append(_carried(value, f"{where}[0][{index}]"))
            continue
        codec = _declared(kind, f"{where}[1][{index}]")
        block = Block(codec.size)
        _write(codec, block, 0, value, f"{where}[0][{index}]")
        pieces.append(bytes(block.view))
    return pieces


def _write(codec: Codec[Any], block: Block, offset: int, value: Any, where: str) -> None:
    is_boxed = isinstance(value, ctypes._SimpleCData) and type(codec) is not _Instance
    codec.write(block, offset, value.value if is_boxed else value, where)


def _lay_out(sizes: Sequence[int]) -> tuple[Block, list[int]]:
    """A block that starts with the pointers to its own room for each argument."""
    offsets, end = [], 8 * len(sizes)
    for size in sizes:
        offsets.append(end + -end % 16)
        end = offsets[-1] + size
    block = Block(end)
    struct.pack_into(f"={len(sizes)}Q", block.view, 0, *(block.address + at for at in offsets))
    return block, offsets


class _Packed:
    """The core has a twin, which it launches from and which converts the common values itself."""

    __slots__ = ()

    def _take(self, block: Block, sizes: bytes, codecs: object, offsets: object) -> None:
        pass

    def _store(self, index: int, value: Any) -> bool:
        return False


if not TYPE_CHECKING and chosen_core() is not None:
    _Packed = chosen_core().Packed


class KernelArgs(_Packed, Sequence[Any]):
    """Kernel arguments with declared types, packed once and reusable.

    A type is a C name (`"float"`, `"int *"`), or a NumPy, ctypes, handle or struct type. Assigning
    an item changes that argument for later launches.
    """

    __module__ = "cuweld"
    __slots__ = ("_block", "_codecs", "_offsets", "_packed", "_values")

    def __init__(self, types: Sequence[Any], values: Sequence[Any]) -> None:
        if hasattr(self, "_codecs"):
            raise TypeError("a KernelArgs is initialised once: assign its items instead")
        where = "KernelArgs() argument 'types'"
        declared = [_declared(t, f"{where}[{i}]") for i, t in enumerate(items_of(types, where))]
        self._fill(declared, items_of(values, "KernelArgs() argument 'values'"))

    def _fill(self, declared: list[Codec[Any]], values: Sequence[Any]) -> None:
        if len(declared) != len(values):
            raise TypeError(f"KernelArgs() got {len(declared)} types and {len(values)} values")
        sizes = array("I", [codec.size for codec in declared])
        self._codecs = declared
        self._values = list(values)
        self._block, self._offsets = _lay_out(sizes)
        self._take(self._block, sizes.tobytes(), tuple(declared), tuple(self._offsets))
        self._packed = (self._block.address, sizes.tobytes(), self._block)
        for index, value in enumerate(values):
            self[index] = value

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __getitem__(self, index: Any) -> Any:
        return self._values[index]

    def __setitem__(self, index: int, value: Any) -> None:
        if self._store(index, value):
            self._values[index] = value
            return
        where = f"KernelArgs argument {index}"
        index = codecs.to_integer(index, "a KernelArgs index", -sys.maxsize, sys.maxsize)
        _write(self._codecs[index], self._block, self._offsets[index], value, where)
        self._values[index] = value

    def __repr__(self) -> str:
        return f"KernelArgs({self._values!r})"

    def __reduce__(self) -> Any:
        raise TypeError("KernelArgs cannot be pickled or copied: it holds addresses")


class _Arguments(Reference[Any]):
    """Its Held's `owner` is (address, sizes, block). A bare address has neither of the last two."""

    form = "kernel arguments"
    cls = KernelArgs
    item = _DEVICE
    signatures = SIGNATURES
    carried = staticmethod(_carried)

    def hold(self, value: Any, where: str) -> Held:
        if isinstance(value, KernelArgs):
            if not hasattr(value, "_packed"):
                raise TypeError(f"{where}: the KernelArgs was never initialised")
            return Held(value._packed[0], value, value._packed)
        if type(value) is int:
            return Held(codecs.U64.to_c(value, where), value, (value, None, None))
        items = () if value is None else items_of(value, where)
        if is_numpy(value, "ndarray"):
            raise wrong_type(where, "a sequence of kernel arguments", value)
        if len(items) == 2 and all(isinstance(each, tuple | list) for each in items):
            items = tuple(items[0]), tuple(items[1])
            pieces = _typed(items[0], items[1], where)
        else:
            pieces = [_carried(item, f"{where}[{index}]") for index, item in enumerate(items)]
        sizes = array("I", map(len, pieces))
        block, offsets = _lay_out(sizes)
        for offset, piece in zip(offsets, pieces, strict=True):
            block.view[offset : offset + len(piece)] = piece
        address = block.address if pieces else 0
        return Held(address, items, (address, sizes.tobytes(), block))


class _Extra(Reference[Any]):
    """Pairs of a CU_LAUNCH_PARAM_* key and its value, then the END key; or their address."""

    nullable = True
    space = "host"
    END, BUFFER_POINTER, BUFFER_SIZE = range(3)

    def hold(self, value: Any, where: str) -> Held:
        if value is None or type(value) is int:
            return Held(codecs.U64.to_c(value or 0, where))
        items = items_of(value, where)
        keys = [codecs.U64.to_c(key, f"{where}[{2 * i}]") for i, key in enumerate(items[::2])]
        if len(items) % 2 == 0 or keys[-1] != self.END or sorted(keys[:-1]) != [1, 2]:
            raise ValueError(
                f"{where}: expected CU_LAUNCH_PARAM_BUFFER_POINTER and a buffer, "
                "CU_LAUNCH_PARAM_BUFFER_SIZE and an integer, then CU_LAUNCH_PARAM_END"
            )
        given = dict(zip(keys, items[1::2], strict=False))
        nbytes = codecs.U64.to_c(given[self.BUFFER_SIZE], f"{where}: the buffer's size")
        buffer = CudaMemory("host").hold(given[self.BUFFER_POINTER], f"{where}: the buffer")
        check_extent(buffer, nbytes, f"{where}: the buffer")
        block = Block(48)
        words = (self.BUFFER_POINTER, 0, self.BUFFER_SIZE, block.address + 40, self.END, nbytes)
        struct.pack_into("=6Q", block.view, 0, *words)
        block.point(8, buffer)
        return Held(block.address, items, block)


KERNEL_ARGS = _Arguments()
LAUNCH_EXTRA = _Extra()


def copy_arguments(kernel: int, address: int) -> Held | None:
    """A graph node's arguments, each as bytes, or None if the driver cannot tell their sizes."""
    if not kernel or (known := ask_sizes(kernel)) is None:
        return None
    sizes = array("I", known)
    pointers = memory_at(address, 8 * len(sizes)).cast("Q") if sizes else ()
    values = [bytes(memory_at(at, size)) for at, size in zip(pointers, sizes, strict=True)]
    arguments = KernelArgs.__new__(KernelArgs)
    arguments._fill([Chars(size) for size in sizes], values)
    return KERNEL_ARGS.hold(arguments, "")


def copy_extra(address: int) -> Held | None:
    """A graph node's `extra`, or None if it holds anything but a buffer and its size."""
    given = {}
    while (key := _word_at(address)) != _Extra.END:
        given[key], address = _word_at(address + 8), address + 16
    buffer, size = given.pop(_Extra.BUFFER_POINTER, 0), given.pop(_Extra.BUFFER_SIZE, 0)
    if given or not (buffer and size):
        return None
    data = bytes(memory_at(buffer, _word_at(size)))
    return LAUNCH_EXTRA.hold(
        [_Extra.BUFFER_POINTER, data, _Extra.BUFFER_SIZE, len(data), _Extra.END], ""
    )


def _word_at(address: int) -> int:
    return int(POINTER.unpack(memory_at(address, POINTER.size))[0])
