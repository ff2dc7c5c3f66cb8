"""Plans to files. The templates lay text out, and decide nothing."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..plan import Function, Module
from . import text
from .cdef import ffi_module, raw_type, stand_ins
from .definitions import variable_type
from .wrappers import Constants, Wrapper

_WHOLE_PACKAGE = (
    "__init__.py",
    "__init__.pyi",
    "_library.py",
    "_definitions.py",
    "_types.py",
    "_types.pyi",
    "per_thread.py",
    "per_thread.pyi",
    "raw.py",
    "raw.pyi",
    "_plans/__init__.py",
    "_wrappers/__init__.py",
    "api.txt",
)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text.FILTERS, raw_type=raw_type, stand_ins=stand_ins)
    environment.filters.update(variable_type=variable_type)
    return environment


def emit(module: Module, command: str, *, has_overlay: bool = False) -> dict[str, str]:
    """Each file's text, by its path in the package."""
    checked = [function for function in module.functions if function.plan]
    topics: dict[str, list[Function]] = defaultdict(list)
    for function in checked:
        topics[function.topic].append(function)
    names = {function.name for function in checked}
    constants = {topic: Constants(names) for topic in topics}
    successes = module.status.successes if module.status else (0,)
    wrappers = {
        f.name: Wrapper(f.name, f.plan, successes, constants[f.topic]) for f in checked if f.plan
    }
    shared = {"banner": text.banner(module, command), "checked": checked, "wrappers": wrappers}

    def render(template: str, **context: object) -> str:
        found = _environment().get_template(template.replace("/", "") + ".j2")
        return found.render(module=module, **shared, **context)

    files = {path: render(path, has_overlay=has_overlay) for path in _WHOLE_PACKAGE}
    if module.rule_matches:
        files["rules.txt"] = render("rules.txt")
    files["_ffi.py"] = render("_ffi.py", code=ffi_module(module))
    for topic, functions in topics.items():
        files[f"_plans/{topic}.py"] = render("plans.py", functions=functions)
        codes = constants[topic].codes
        files[f"_wrappers/{topic}.py"] = render("wrappers.py", functions=functions, constants=codes)
    return dict(sorted(files.items()))
