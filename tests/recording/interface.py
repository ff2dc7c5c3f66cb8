"""What a module must offer, from its header and its spec alone.

The readers of both are the generator's own. The binder's decisions and output play no part.
"""

import fnmatch
import functools
import keyword
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from cuweld._generator.bind.headers import Headers
from cuweld._generator.declarations import CType, Named, Pointer, Tagged
from cuweld._generator.parse import size_and_align
from cuweld._generator.releases import shipped_specs
from cuweld._generator.spec import read_spec
from tests.recording.parsing import read_headers
from tests.recording.rules import rules_for, said_by
from tests.support import IS_WINDOWS, family_include_dirs, include_dirs
from tests.support.family import FAMILY, WITH_HEADERS, library_of, release_of

MODULES = (
    "driver",
    "runtime12",
    "runtime13",
    "nvrtc12",
    "nvrtc13",
    "nvjitlink12",
    "nvjitlink13",
    "nvml",
)
_ABSENT = ("nccl", "cufile") if IS_WINDOWS else ()
EVERY_MODULE = (*MODULES, *(m for m in WITH_HEADERS if library_of(*m.values) not in _ABSENT))


@dataclass(frozen=True, eq=False)
class Parameter:
    key: str  # as the spec names it
    type: CType
    role: str | None = None
    options: dict = field(default_factory=dict)

    @functools.cached_property
    def keyword(self):
        name = self.key.lstrip("_")
        return sys.intern(f"{name}_" if keyword.iskeyword(name) else name)  # as source code does


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    per_thread: bool
    symbol: str
    parameters: tuple[Parameter, ...]
    result: Parameter
    is_form: bool = False

    def __str__(self):
        return f"per_thread.{self.name}" if self.per_thread else self.name


class Interface:
    def __init__(self, spec, release):
        self.spec, self.release, self.library = spec, release, spec.library
        self.is_family = self.library.stem in FAMILY
        self.include = list(map(Path, self.library.include))
        self.include += family_include_dirs(self.library.stem, release) if self.is_family else []
        include = (*self.include, *include_dirs(release))
        read = functools.partial(read_headers, self.library.headers, include)
        defines = self.library.defines
        self.headers = Headers(read(defines), read(defines + self.library.reveal), errors=())
        declared = {**self.headers.revealed.functions, **self.headers.public.functions}
        # The family's headers also declare the runtime, and one another.
        self.declared = {
            name: function
            for name, function in declared.items()
            if not self.is_family or self._is_chosen([name])
        }
        # Each is asked of the same few types for every sample of every call.
        for name in ("size_of", "type_options", "is_handle", "is_status", "field_roles", "table"):
            setattr(self, name, functools.cache(getattr(self, name)))
        for name in ("resolve", "canonical", "record", "pointee"):
            setattr(self.headers, name, functools.cache(getattr(self.headers, name)))
        self.status = self.library.status
        self.success, self.too_small = 0, []
        if self.status is not None:
            self.success = self.headers.integer(self.status.success)
            self.too_small = [self.headers.integer(name) for name in self.status.too_small]

    def public_names(self):
        """What a C program calls, leaving the choice of a symbol to the header."""
        public = self.headers.public
        functions = public.functions.keys() & self.declared.keys()
        renamed = [name for name, to in public.renames.items() if to in functions]
        return sorted({*functions, *renamed} - {*public.renames.values()})

    def functions(self, reached):
        """`reached(name, per_thread)` is the symbol that a C program's call arrives at."""
        public = set(self.public_names())
        plain = [name for name in self.declared if not name.endswith(self.library.per_thread)]
        meanings = {name: name for name in plain}  # each name, and the prototype that it means
        superseded = {_family(name) for name in plain if _family(name) != name}
        for name in plain:
            if name in self.headers.public.renames or name in superseded:
                meanings.setdefault(f"{name}_v1", name)
        exact = dict(meanings)
        meanings.update({name: self.headers.public.renames.get(name, name) for name in public})
        pins = {n: exact[pin.value] for n, pin in self.spec.variants.items() if pin.value in exact}
        meanings.update(pins)
        names_of = defaultdict(list)
        for name, meant in meanings.items():
            names_of[meant].append(name)

        for name, meant in sorted(meanings.items()):
            variant = f"{meant}_v1" if exact.get(f"{meant}_v1") == meant else meant
            bare = [other for other in names_of[meant] if other != variant]
            entries = [*bare, _family(meant), variant]
            if not self._is_chosen(entries):
                continue
            roles = self._roles(meant, entries)
            for per_thread in (False, True):
                if name in public and name not in pins:
                    symbol = reached(name, per_thread)
                else:
                    symbol = self._symbol(meant, per_thread)
                yield Function(name, per_thread, symbol, *roles)
                for form in (f for f, target in self.spec.forms.items() if target.value == name):
                    yield Function(form, per_thread, symbol, *self._roles(meant, [form]), True)

    def _is_chosen(self, names):
        def match(patterns):
            return any(fnmatch.fnmatchcase(name, each) for name in names for each in patterns)

        chosen = match(self.spec.select.functions) or self.spec.functions.keys() & names
        return chosen and not match(self.spec.exclude)

    def _symbol(self, name, per_thread):
        threaded = (name + suffix for suffix in self.library.per_thread if per_thread)
        return next((symbol for symbol in threaded if symbol in self.declared), name)

    def _roles(self, declared, entries):
        said = {}
        for name in entries:
            said.update(self.spec.functions[name].parts if name in self.spec.functions else {})

        rules = rules_for(self.spec.rules.values(), entries)

        def parameter(name, ctype):
            for key, choice in said.items():
                if name == key or name in choice.options.get("aka", ()):
                    return Parameter(key, ctype, choice.value, dict(choice.options))
            return Parameter(name, ctype, *said_by(rules, name, ctype, function=declared))

        prototype = self.declared[declared].prototype
        placed = {choice.options.get("position"): key for key, choice in said.items()}
        parameters = tuple(
            parameter(placed.get(position, p.name), p.type)
            for position, p in enumerate(prototype.parameters, start=1)
        )
        return parameters, parameter("return", prototype.result)

    def size_of(self, ctype):
        return size_and_align(ctype, self.headers.all)[0]

    def is_status(self, ctype):
        canonical, status = self.headers.canonical, self.status
        return bool(status) and canonical(ctype) == canonical(self.headers.find_type(status.type))

    def type_options(self, ctype):
        names = [*self.headers.typedef_chain(ctype)]
        if isinstance(resolved := self.headers.resolve(ctype), Tagged):
            names += [resolved.tag, *self.headers.typedefs_of(ctype)]
        choices = (self.spec.types[name] for name in names if name in self.spec.types)
        return {key: value for choice in choices for key, value in choice.options.items()}

    def is_handle(self, ctype):
        resolved = self.headers.resolve(ctype)
        if isinstance(resolved, Pointer):
            target = self.headers.resolve(resolved.target)
            is_struct = isinstance(target, Tagged) and target.keyword == "struct"
            if is_struct and target.tag not in self.headers.all.records:
                return True
            if is_struct and self.type_options(resolved.target).get("handle"):
                return True
        return self.type_options(ctype).get("handle", False)

    def class_name(self, ctype):
        if isinstance(ctype, Named):
            return ctype.name
        if isinstance(ctype, Tagged):
            return ctype.tag
        return next(iter(self.headers.typedefs_of(ctype)), None) or self.class_name(ctype.target)

    def field_roles(self, record):
        """What is said of a struct's fields, as Parameters. A key with dots is a nested field."""
        names = [*self.headers.typedefs_of(Tagged(record.keyword, record.name)), record.name]
        spec, said = self.spec, {}
        rules = rules_for({**spec.inherited.rules, **spec.rules}.values(), names, of_struct=True)
        for each in self.headers.fields_of(record) if rules else ():
            role, options = said_by(rules, each.name, each.type, struct=names[0])
            said[each.name] = Parameter(each.name, each.type, role, options)
        for structs in (spec.inherited.structs, spec.structs):
            for entry in (structs[name] for name in names if name in structs):
                for key, choice in entry.parts.items():
                    said[key] = Parameter(key, None, choice.value, dict(choice.options))
        return said

    def group_ends(self, function):
        """The functions that end what this one starts."""
        options = (choice.options for choice in self.spec.types.values())
        ends = next((o["group_end"] for o in options if o.get("group_start") == function.name), ())
        return [ends] if isinstance(ends, str) else ends

    def table(self, name):
        """A table of values typed by an enum, less the members that this release lacks."""
        entries = self.spec.values[name].parts.items()
        return {member: entry for member, entry in entries if member in self.headers.integers}


def _family(name):
    return re.sub(r"_v\d+$", "", name)


@functools.cache
def shipped_spec(library):
    return read_spec(next(path for path in shipped_specs() if path.stem == library))


@functools.cache
def shipped(module):
    return Interface(shipped_spec(library_of(module)), release_of(module))
