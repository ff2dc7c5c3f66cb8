"""Enums that also take the values which a newer library adds."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any, Self

from .backends import FREE_THREADED
from .codecs import Integer, Scalar, wrong_type


class OpenEnum(enum.IntEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, int):
            return None
        member = int.__new__(cls, value)
        member._name_ = f"{cls.__name__}({int(value)})"
        member._value_ = int(value)
        return member

    def __reduce_ex__(self, protocol: object) -> tuple[type[Self], tuple[int]]:
        return type(self), (int(self),)


class EnumCodec(Scalar[int]):
    form = "enum"

    def __init__(self, cls: type[int], base: Integer, *, strict: bool = False) -> None:
        super().__init__(base.code)
        self.strict = strict
        self.cls = cls
        self.base = base
        self.low, self.high = base.low, base.high

    @property
    def members(self) -> dict[int, int]:
        return {int(member): member for member in self.cls.__members__.values()}  # type: ignore[attr-defined]

    def to_c(self, value: Any, where: str) -> int:
        if self.strict and isinstance(value, enum.Enum) and not self._is_twin(value):
            raise wrong_type(where, f"a member of {self.cls.__name__}", value)
        return self.base.to_c(value, where)

    def _is_twin(self, member: enum.Enum) -> bool:
        """Whether it is of the same C enum, in whichever package."""
        own = self.cls.__members__.get(member.name)  # type: ignore[attr-defined]
        return type(member).__name__ == self.cls.__name__ or own == member.value

    def from_c(self, raw: int) -> int:
        return self.cls(raw)


def define_enum(
    module: str,
    name: str,
    members: Mapping[str, int],
    base: Integer,
    *,
    flags: bool,
    strict: bool = False,
) -> type[int]:
    factory: Any = enum.IntFlag if flags else OpenEnum
    cls = factory(name, dict(members), module=module)
    cls._codec_ = EnumCodec(cls, base, strict=strict)
    if FREE_THREADED:
        from .free_threading import uncounted

        for member in cls.__members__.values():
            uncounted(member)
    return cls  # type: ignore[no-any-return]
