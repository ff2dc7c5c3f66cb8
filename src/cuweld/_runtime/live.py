"""One variable of an open library: a struct of one field, laid over the library's memory."""

from __future__ import annotations

from typing import Any

from .._errors import Error
from .._loading.data_symbols import image_of, is_writable, size_at
from .addresses import ffi, make_immortal
from .arrays import InlineArray, copy_foreign
from .codecs import Codec
from .fields import Field
from .library import Library
from .pointer_fields import ValueField
from .storage import LIVE, Block
from .structs import define_struct, verify
from .text import Chars, Text
from .variables import Variable


class Live:
    def __init__(self, library: Library, name: str, variable: Variable) -> None:
        self._where = f"{library.package}.{name}"
        address, field = library.address(name), variable.field(library.part("_types"))
        if not image_of(address):
            raise Error(f"{self._where}: is each thread's own in {library.loader.path}")
        room = size_at(address)
        if not field.size and isinstance(field.codec, Chars | Text | InlineArray):
            if not room and variable.const and isinstance(field.codec, Text):
                room = len(ffi.string(ffi.cast("char *", address))) + 1
            if not room:
                raise Error(f"{self._where}: its length is not known; give 'length' in the spec")
            field = Field(0, _filling(field.codec, room))
        elif 0 < room < field.size:
            raise Error(
                f"{self._where}: takes {room} bytes in {library.loader.path}, "
                f"and {field.size} in these bindings"
            )
        self._field: Field = field
        self._class = define_struct(
            library.package, name, field.size, field.codec.align, {"value": field}
        )
        field.where = self._where
        self._block = block = Block.over(address, field.size)
        self._is_const = variable.const or not is_writable(address)
        if self._is_const:
            block.freeze()
        make_immortal(block)  # C may use what was assigned until the process ends
        LIVE[block] = field.codec.innermost
        self._view: Any = self._class._at(block, 0)

    def get(self) -> Any:
        field = self._field
        if not (isinstance(field, ValueField) and field.is_foreign(self._view)):
            return self._view.value
        # The library may free what it points to, so this is a copy, and a change would be lost.
        copied = copy_foreign(field.item, field.address(self._view), 1).owner
        copied.freeze()
        return field.item.read(copied, 0)

    def set(self, value: object) -> None:
        if self._is_const:
            raise AttributeError(f"{self._where} is const")
        staged = self._class(value=value)  # so that a value that is refused changes nothing
        verify(staged, self._where)
        self._block.copy(0, staged._block, 0, self._field.size)


def _filling(codec: Chars | Text | InlineArray[Any], nbytes: int) -> Codec[Any]:
    """The same array, as long as the library made it."""
    if isinstance(codec, InlineArray):
        return InlineArray(codec.item, nbytes // (codec.item.size or 1))
    return type(codec)(nbytes)
