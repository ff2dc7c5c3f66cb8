"""What becomes of a C function's own result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..declarations import CType
from ..diagnostics import nearest
from ..plan import Judged, Nonnegative, Raises, Result, Returns, ValueType
from ..spec import Choice
from ..spec.shapes import FLAG, NUMBER, TEXT, Shape, misfits
from ..spelling import spell
from .failures import FAILURE, judged
from .items import CHARS, item_type
from .report import Misfit
from .roles.outputs import Used
from .site import Scope, Site
from .value_types import ADDRESS, STRING

_OPTIONS: dict[str | None, dict[str, Shape]] = {
    None: {"nullable": FLAG, "duplicates": TEXT, **FAILURE},
    "status": {},
    "ready": {"unless": NUMBER},
    "nonnegative": {"negated": FLAG, "errno": NUMBER},
    "address": {"nullable": FLAG, **FAILURE},
    "string": {"nullable": FLAG, "free": TEXT, **FAILURE},
    "bytes": {"nullable": FLAG, "free": TEXT, "length": NUMBER, **FAILURE},
    "handle": {"as": TEXT, "duplicates": TEXT, "nullable": FLAG, **FAILURE},
}
_BY_ROLE: dict[str | None, ValueType] = {"address": ADDRESS, "bytes": ADDRESS, "string": STRING}


def needs_role(scope: Scope, ctype: CType) -> bool:
    return scope.types.headers.pointee(ctype) is not None and scope.types.value(ctype) is None


def claim_for_result(scope: Scope, choice: Choice | None) -> Site | None:
    """The pointer through which C tells the length of the bytes that it returns."""
    counter = scope.find(choice.options.get("length")) if choice else None
    return scope.claim(counter.key, Used).site if counter and counter.is_pointer else None


def bind_result(scope: Scope, ctype: CType, choice: Choice | None) -> Result:
    result = _bind(scope, ctype, choice)
    if choice is None or choice.value != "bytes":
        return result
    if "length" not in choice.options:
        raise Misfit("the role 'bytes' needs 'length'")
    assert isinstance(result, Returns | Judged)
    counter = claim_for_result(scope, choice)
    length = counter.keyword if counter else scope.size(choice.options["length"])
    value = ADDRESS.or_null() if choice.options.get("nullable") else ADDRESS
    return replace(result, type=value, length=length)


def _bind(scope: Scope, ctype: CType, choice: Choice | None) -> Result:
    types = scope.types
    role, options = (choice.value, choice.options) if choice else (None, {})
    if role not in _OPTIONS:
        roles = list(filter(None, _OPTIONS))
        hint = nearest(role or "", roles) or f"; a result takes {', '.join(roles)}"
        raise Misfit(f"there is no role {role!r}{hint}")
    for _, message in misfits(options, _OPTIONS[role], "this result"):
        raise Misfit(message)
    if role is None and types.headers.is_primitive(ctype, "void"):
        if options.keys() & FAILURE:
            raise Misfit("there is none, so it cannot tell of a failure")
        return None
    if role == "ready" and scope.returns_status and scope.status is None:
        raise Misfit("the role 'ready' is for a status with a 'success', and no 'errno'")
    if role in ("status", "ready") and not scope.returns_status:
        raise Misfit(f"the role {role!r} is for a status, not {spell(ctype)}")
    if role in ("address", "handle", "string", "bytes") and types.headers.pointee(ctype) is None:
        raise Misfit(f"the role {role!r} is for a pointer, not {spell(ctype)}")
    if role == "string" and not types.headers.is_primitive(types.headers.pointee(ctype), *CHARS):
        raise Misfit(f"the role 'string' is for char data, not {spell(ctype)}")
    if role is None and needs_role(scope, ctype):
        raise Misfit(f'{spell(ctype)} needs a role: "address", "handle" or "string"')
    value = _BY_ROLE.get(role) or item_type(types, ctype, options.get("as"))
    if role == "handle" and value.form not in ("handle", "device"):
        raise Misfit("the role 'handle' needs 'as' to name a handle")
    if role == "nonnegative":
        return _nonnegative(scope, value, options)
    if role not in ("status", "ready") and (
        found := judged(types, value, options, scope.convention, is_status=scope.returns_status)
    ):
        return found
    if scope.status is not None and role is None:
        return _raises(scope, value)
    if role == "ready":
        if "unless" not in options:
            raise Misfit("the role 'ready' needs 'unless'")
        return _raises(scope, value, types.headers.integer(options["unless"]))
    if value.form in ("struct", "span"):
        return Returns(value, scope.flat(types.stored(ctype)))
    return Returns(value.or_null() if value.form == "string" and options.get("nullable") else value)


def _raises(scope: Scope, value: ValueType, unless: int | None = None) -> Raises:
    if value.form == "enum" and value.number == "I32":
        # Only a failure shows the sign. Unsigned, as on Linux, one plan serves both systems.
        members = scope.types.enums[value.classes[0]].members
        if all(number >= 0 for _, number in members):
            value = replace(value, number="U32")
    if value.form != "struct":
        return Raises(value, unless)
    assert scope.status is not None
    types, record = scope.types, scope.types.records[value.classes[0]]
    keywords = types.headers.keywords_of(record)
    fields = {keywords[field.name or ""]: field for field in types.headers.fields_of(record)}
    status = types.stored(fields[scope.status.field or ""].type)
    return Raises(status, unless, flat=scope.flat(value))


def _nonnegative(scope: Scope, value: ValueType, options: Mapping[str, Any]) -> Nonnegative:
    if value.form != "integer" or not value.is_signed:
        raise Misfit("the role 'nonnegative' is for a signed integer")
    errno = scope.types.headers.integer(options["errno"]) if "errno" in options else None
    if errno is not None and not (errno < 0 and value.holds(errno)):
        raise Misfit("'errno' is the negative result that means it, such as -1")
    return Nonnegative(value, bool(options.get("negated")), errno)
