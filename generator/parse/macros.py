"""Finds what each macro stands for. The preprocessor expands them, so `##` and `#` are its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..declarations import Constant, CType
from . import literals
from .declarators import TypeReader
from .limits import Unreadable
from .preprocess import Preprocessor
from .reader import reason_for
from .scope import Scope
from .source import Line, Macro
from .tokens import closing, is_name, is_string, tokenize

_MARK = "__cuweld_macro__"
# A value that changes from run to run or from place to place is no constant of the library's.
_UNSTEADY = (
    *("__DATE__", "__TIME__", "__TIMESTAMP__", "__COUNTER__", "__INCLUDE_LEVEL__"),
    *("__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__LINE__"),
)


def _opens_a_call(macro: Macro) -> bool:
    """Whether expanding it could swallow the lines that follow."""
    if "(" not in macro.body:
        return False
    depth = 0
    for token in tokenize(macro.body):
        depth = max(depth + (token == "(") - (token == ")"), 0)
    return depth > 0


def _expand(
    names: Sequence[str], macros: Mapping[str, Macro], preprocessor: Preprocessor
) -> Iterator[tuple[str, list[str] | None]]:
    """The tokens of each of `names` that is defined after the last header; None for an error."""
    unbalanced = [name for name, macro in macros.items() if _opens_a_call(macro)]
    lines = ["#undef _Pragma", "#define _Pragma(text)"]
    for name in (*_UNSTEADY, *unbalanced):
        lines += [f"#ifdef {name}", f"#undef {name}", f"#define {name} {name}", "#endif"]
    uses = {}
    for name in names:
        use = "" if macros[name].takes_arguments else name
        uses[name] = len(lines) + 1
        lines += [f"#ifdef {name}", f'{_MARK} "{name}" {use}', "#endif"]
    output, errors = preprocessor.run_with(lines)
    for part in output.split(f'{_MARK} "')[1:]:
        name, _, expansion = part.partition('"')
        if name in uses:
            yield name, None if uses[name] in errors else tokenize(expansion)


def _bare(tokens: list[str]) -> list[str]:
    """Without the parentheses around it all, if that leaves one token or a string."""
    count = next((index for index, token in enumerate(tokens) if token != "("), 0)
    inside = tokens[count : len(tokens) - count]
    if (
        count
        and closing(tokens, count - 1) == len(tokens) - count
        and set(tokens[-count:]) == {")"}
    ):
        return inside if len(inside) == 1 or all(map(is_string, inside)) else tokens
    return tokens


def _value(tokens: list[str], scope: Scope) -> tuple[int | float | str, CType | None]:
    if len(tokens) == 1 and tokens[0].isascii() and tokens[0].isdigit():
        return literals.integer(tokens[0], scope.target.system)[0], None  # spares the parser
    if tokens and all(map(is_string, tokens)):
        try:
            return b"".join(map(literals.quoted_bytes, tokens)).decode(), None
        except UnicodeDecodeError:
            raise Unreadable("its string is not UTF-8") from None
    evaluator = TypeReader(scope).evaluator
    node = scope.syntax.expression(tokens)
    return evaluator.address(node) or (evaluator.constant(node)[0], None)


def _initializer(tokens: list[str], scope: Scope) -> tuple[int | float, ...]:
    items: list[list[str]] = [[]]
    for token in tokens[1:-1]:
        if token == ",":
            items.append([])
        else:
            items[-1].append(token)
    values = [_value(item, scope)[0] for item in items if item]
    if any(isinstance(value, str) for value in values):
        raise Unreadable("it is an initializer with a string in it")
    return tuple(value for value in values if not isinstance(value, str))


def _line(macro: Macro) -> Line:
    return Line(macro.body, macro.location, macro.system)


def _read(name: str, tokens: list[str] | None, macro: Macro, scope: Scope) -> None:
    if macro.takes_arguments:
        raise Unreadable("it is a macro that takes arguments")
    if tokens is None:
        raise Unreadable("the preprocessor cannot expand it")
    if not tokens or (tokens == [name] and name in scope.enumerators):
        return
    if (tokens[0], tokens[-1]) == ("{", "}"):
        scope.initializers[name] = _initializer(tokens, scope)
        raise Unreadable("it is an initializer, not a constant")
    tokens = _bare(tokens)
    if len(tokens) == 1 and is_name(word := tokens[0]):
        scope.require(("name", word))
        if word in scope.functions or word in scope.typedefs:
            if word != name:
                scope.renames[name] = word, _line(macro)
            return
    value, cast = _value(tokens, scope)
    if name in scope.functions:
        scope.skip(("name", name), "a macro of its name hides it", _line(macro))
    is_integer = isinstance(value, int) and cast is None
    if is_integer and name in scope.enumerators and value == scope.enumerators[name][0]:
        scope.overridden.discard(name)  # it only repeats the member
        return
    member = tokens[0] if len(tokens) == 1 and tokens[0] in scope.enumerators else None
    scope.constants[name] = Constant(
        name=name, location=macro.location, value=value, cast=cast, member=member
    )


def read_macros(macros: Mapping[str, Macro], preprocessor: Preprocessor, scope: Scope) -> None:
    members = {name for enum in scope.enums.values() if not enum.system for name, _ in enum.members}
    names = [n for n, macro in macros.items() if (not macro.system or n in members) and is_name(n)]
    variables = scope.variables.copy()
    for name, tokens in _expand(names, macros, preprocessor) if names else ():
        macro = macros[name]._replace(system=False)
        if tokens != [] and _bare(tokens or []) != [name] and name in scope.enumerators:
            scope.overridden.add(name)
        if tokens is not None and len(words := _bare(tokens)) == 1 and words[0] in variables:
            scope.variables[name] = replace(variables[words[0]], name=name)
            continue
        if name in variables and not macro.takes_arguments:
            scope.skip(("name", name), "a macro of its name hides it", _line(macro))
        try:
            _read(name, tokens, macro, scope)
        except (Unreadable, RecursionError) as error:
            if name not in scope.functions:
                scope.skip(("macro", name), reason_for(error), _line(macro))
            elif not macro.takes_arguments:  # C no longer reaches the function by this name
                reason = f"a macro of its name hides it: {reason_for(error)}"
                scope.skip(("name", name), reason, _line(macro))
