"""Makes a module stand for the generated module of whichever major is chosen."""

from __future__ import annotations

import sys

from .._lazy import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


class Facade:
    """Gives `cuweld.<name>` its `__getattr__` and `__dir__`. `majors` come newest first."""

    def __init__(self, module_name: str, majors: tuple[int, ...]) -> None:
        self._name = module_name
        self._majors = majors
        self._names = vars(sys.modules[module_name])
        self._chosen: list[str] = []

    def module(self, submodule: str = "") -> ModuleType:
        if not self._chosen:
            from .choice import choose_major

            major = choose_major(self._name.rpartition(".")[2], self._majors)
            # Of threads that race, the first to append decides for all.
            self._chosen.append(f"{self._name}{major}")
        return import_module(f"{self._chosen[0]}.{submodule}" if submodule else self._chosen[0])

    def get(self, name: str) -> object:
        # Tools probe every module for names like `__wrapped__`. That is no use of CUDA.
        if name.startswith("__") and name.endswith("__") and name != "__all__":
            raise AttributeError(f"module {self._name!r} has no attribute {name!r}")
        from .._runtime.exports import publish

        return publish(self._names, name, getattr(self.module(), name))

    def names(self) -> list[str]:
        return dir(self.module())
