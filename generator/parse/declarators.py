"""Turns pycparser's declarators and specifiers into types."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pycparser import c_ast

from ..declarations import (
    Array,
    CType,
    Named,
    Parameter,
    Pointer,
    Primitive,
    Prototype,
    Tagged,
    Unsupported,
)
from . import limits
from .bounds import read_bound
from .expressions import Evaluator
from .limits import Unreadable
from .primitives import from_keywords, with_mode
from .scope import Scope, resolve, size_and_align, with_const
from .statements import Attribute
from .syntax import Node

_DEFAULT_ALIGNMENT = 16  # of a bare `aligned`
_TAGS = (c_ast.Struct, c_ast.Union, c_ast.Enum)


def specifier_of(node: Node) -> Node:
    """What a declaration's declarators lead down to: keywords, a typedef's name, or a tag."""
    while not isinstance(node, (c_ast.IdentifierType, *_TAGS)):
        node = node.type
    return node


def name_node(node: Node) -> Node:
    """The node that stands where a declarator's name does."""
    while not isinstance(node, (c_ast.TypeDecl, c_ast.IdentifierType, *_TAGS)):
        node = node.type
    return node


def has_body(specifier: Node) -> bool:
    if isinstance(specifier, c_ast.Enum):
        return specifier.values is not None
    return isinstance(specifier, _TAGS) and specifier.decls is not None


def tag_use(specifier: Node, name: str) -> Tagged:
    if isinstance(specifier, c_ast.Enum):
        return Tagged("enum", name)
    return Tagged("union" if isinstance(specifier, c_ast.Union) else "struct", name)


def _no_definitions(specifier: Node, name: str) -> Tagged:
    raise Unreadable("it defines a type inside an expression")


class TypeReader:
    """`define` reads the body of a struct, union or enum, given a name in case it has no tag."""

    def __init__(
        self, scope: Scope, define: Callable[[Node, str], Tagged] = _no_definitions
    ) -> None:
        self._scope = scope
        self._define = define
        self.evaluator = Evaluator(scope, self._in_expression)

    def _in_expression(self, node: Node) -> CType:
        return TypeReader(self._scope).read(node, "")

    def read(self, node: Node, name: str) -> CType:
        match node:
            case c_ast.Decl() | c_ast.Typedef() | c_ast.Typename():
                return self.read(node.type, name)
            case c_ast.TypeDecl():
                return self._qualified(self.read(node.type, name), node.quals)
            case c_ast.PtrDecl():
                return self._qualified(Pointer(self.read(node.type, name)), node.quals)
            case c_ast.ArrayDecl():
                return self._array(self.read(node.type, name), node.dim)
            case c_ast.FuncDecl():
                return self._prototype(node, name)
            case c_ast.IdentifierType():
                return self._simple(node.names)
            case c_ast.Struct() | c_ast.Union() | c_ast.Enum():
                if has_body(node):
                    return self._define(node, name)
                return self._reference(node)
        raise Unreadable("its type is not supported")

    def _reference(self, node: Node) -> Tagged:
        use = tag_use(node, self._scope.name_of_tag(node.name))
        self._scope.require(("tag", use.tag))
        return use

    def _simple(self, words: Sequence[str]) -> CType:
        name = words[0]
        if len(words) > 1 or name not in self._scope.type_names:
            return from_keywords(words, self._scope.target)
        self._scope.require(("name", name))
        return Named(name) if name in self._scope.typedefs else self._scope.builtins[name]

    def _qualified(self, ctype: CType, qualifiers: Sequence[str] | None) -> CType:
        if not qualifiers:
            return ctype
        if "_Atomic" in qualifiers:
            # Scalars keep their layout; compilers differ over the rest.
            if not isinstance(resolve(ctype, self._scope.view), Primitive | Pointer):
                raise Unreadable("_Atomic is supported on numbers and pointers only")
            ctype = Unsupported("_Atomic", *size_and_align(ctype, self._scope.view))
        return with_const(ctype, "const" in qualifiers)

    def _array(self, item: CType, bound: Node | None) -> Array:
        size, align = size_and_align(item, self._scope.view)
        if size % align:
            raise Unreadable("its array's items are aligned to more than their size")
        length = None if bound is None else self.evaluator.integer(bound)
        if length and not 0 <= length * max(size, 1) <= limits.OBJECT_BYTES:
            raise Unreadable(f"an array cannot have {length} items")
        return Array(item, length)

    def _prototype(self, node: Node, name: str) -> Prototype:
        result = self.read(node.type, f"{name}_result")
        if isinstance(resolve(result, self._scope.view), Array | Prototype):
            raise Unreadable("a function cannot return an array or a function")
        nodes = list(node.args.params) if node.args else []
        variadic = bool(nodes) and isinstance(nodes[-1], c_ast.EllipsisParam)
        if variadic:
            nodes.pop()
        for each in nodes:
            if isinstance(each, c_ast.ID):
                raise Unreadable(f"{each.name} is not a known type")
        taken = {each.name for each in nodes}
        parameters: list[Parameter] = []
        for index, each in enumerate(nodes):
            label = each.name or f"arg{index}"
            while not each.name and label in taken:
                label += "_"
            ctype = self._parameter(each.type, f"{name}_{label}")
            if resolve(ctype, self._scope.view) != Primitive("void"):
                bound = self._bound(each.type, parameters)
                is_array = isinstance(each.type, c_ast.ArrayDecl)
                parameters.append(Parameter(label, ctype, bound, is_array))
            elif len(nodes) > 1 or each.name:
                raise Unreadable(f"its parameter {label} is void")
        if len({parameter.name for parameter in parameters}) < len(parameters):
            raise Unreadable("two of its parameters have the same name")
        return Prototype(result, tuple(parameters), variadic)

    def _parameter(self, node: Node, name: str) -> CType:
        if isinstance(node, c_ast.ArrayDecl):  # its bound need not be a constant
            return Pointer(self.read(node.type, name))
        ctype = self.read(node, name)
        match resolve(ctype, self._scope.view):
            case Array(item, _, const):
                return Pointer(with_const(item, const))
            case Prototype():
                return Pointer(ctype)
        return ctype

    def _bound(self, node: Node, earlier: Sequence[Parameter]) -> int | str | None:
        bound = None
        if isinstance(node, c_ast.ArrayDecl):
            bound = read_bound(node.dim, [each.name for each in earlier], self.evaluator)
        elif isinstance(node, c_ast.TypeDecl) and isinstance(node.type, c_ast.IdentifierType):
            named = resolve(self._simple(node.type.names), self._scope.view)
            bound = named.length if isinstance(named, Array) else None
        return None if isinstance(bound, int) and bound <= 1 else bound

    def with_attributes(self, ctype: CType, attributes: Sequence[Attribute]) -> CType:
        """Apply the attributes that make another type of `ctype`."""
        for attribute in attributes:
            if attribute.name == "mode":
                base = resolve(ctype, self._scope.view)
                changed = with_mode(base, attribute.arguments, self._scope.target)
                ctype = with_const(changed, base.const)
            elif attribute.name == "vector_size":
                ctype = self._vector(resolve(ctype, self._scope.view), self._argument(attribute))
        return ctype

    def _vector(self, item: CType, size: int) -> CType:
        if not isinstance(item, Primitive):
            raise Unreadable("the attribute vector_size is supported on numbers only")
        align = min(size, 16) if self._scope.target.arm else size
        return Unsupported(f"{item.name} __attribute__((vector_size({size})))", size, align)

    def alignments(self, attributes: Sequence[Attribute]) -> list[int]:
        return [
            self._argument(attribute) if attribute.arguments else _DEFAULT_ALIGNMENT
            for attribute in attributes
            if attribute.name == "aligned"
        ]

    def type_alignment(self, attributes: Sequence[Attribute]) -> int | None:
        alignments = set(self.alignments(attributes))
        if len(alignments) > 1:
            raise Unreadable("it has several alignments, and compilers differ over which counts")
        return max(alignments, default=None)

    def alignas(self, specifier: Node) -> int:
        if isinstance(specifier.alignment, c_ast.Typename):
            return size_and_align(self._in_expression(specifier.alignment), self._scope.view)[1]
        value = self.evaluator.integer(specifier.alignment)
        return value and _power_of_two(value, "_Alignas")

    def _argument(self, attribute: Attribute) -> int:
        value = self.evaluator.integer(self._scope.syntax.expression(attribute.arguments))
        return _power_of_two(value, attribute.name)

    def depth(self, ctype: CType) -> int:
        """How many levels a type is made of. Later stages recurse that deep."""
        match ctype:
            case Named(name):
                return self._scope.depths["name", name]
            case Tagged(_, tag):
                return self._scope.depths.get(("tag", tag), 0)
            case Pointer(Tagged()):
                return 1
            case Pointer(inner) | Array(inner):
                return 1 + self.depth(inner)
            case Prototype(result, parameters):
                return 1 + max(self.depth(t) for t in (result, *(p.type for p in parameters)))
        return 0

    def checked_depth(self, *parts: CType) -> int:
        depth = 1 + max(map(self.depth, parts), default=0)
        if depth > limits.NESTING_DEPTH:
            raise Unreadable(f"its type nests deeper than the limit of {limits.NESTING_DEPTH}")
        return depth


def _power_of_two(value: int, what: str) -> int:
    if not 0 < value <= limits.ALIGNMENT or value.bit_count() != 1:
        raise Unreadable(f"{what} needs a power of two up to {limits.ALIGNMENT}, not {value}")
    return value
