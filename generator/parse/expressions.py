"""Evaluates constant expressions."""

from __future__ import annotations

from collections.abc import Callable

from pycparser import c_ast

from ..declarations import Array, CType, Field, Pointer, Primitive, Tagged
from . import literals
from .arithmetic import FLOATS, Arithmetic, Number
from .limits import Unreadable
from .primitives import integer_of
from .scope import Scope, resolve, size_and_align
from .syntax import Node


class Evaluator:
    def __init__(self, scope: Scope, read_type: Callable[[Node], CType]) -> None:
        self._scope = scope
        self._read_type = read_type
        self._arithmetic = Arithmetic(scope.target)
        self._size_t = integer_of(8, True, scope.target).name

    def constant(self, node: Node) -> tuple[int | float, str]:
        """An arithmetic expression's value and type."""
        value, name = self._number(node)
        if value is None:
            raise Unreadable("its value is undefined: it divides by zero or goes out of range")
        return value, name

    def integer(self, node: Node) -> int:
        value, _ = self.constant(node)
        if not isinstance(value, int):
            raise Unreadable(f"{value} is not an integer")
        return value

    def address(self, node: Node) -> tuple[int, CType] | None:
        """The address and the type of an integer that is cast to a pointer; else None."""
        if not isinstance(node, c_ast.Cast):
            return None
        ctype = self._read_type(node.to_type)
        if not isinstance(resolve(ctype, self._scope.view), Pointer):
            return None
        inner = self.address(node.expr)
        return inner[0] if inner else self.integer(node.expr) % (1 << 64), ctype

    def _number(self, node: Node) -> Number:
        match node:
            case c_ast.Constant():
                return self._literal(node)
            case c_ast.ID():
                self._scope.require(("name", node.name))
                if node.name not in self._scope.enumerators:
                    raise Unreadable(f"{node.name} is not a constant")
                return Number(*self._scope.enumerators[node.name])
            case c_ast.BinaryOp():
                return self._binary(node)
            case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
                return self._arithmetic.unary(node.op, self._number(node.expr))
            case c_ast.UnaryOp(op="sizeof" | "_Alignof"):
                return self._measure(node)
            case c_ast.TernaryOp():
                operands = (self._number(n) for n in (node.cond, node.iftrue, node.iffalse))
                return self._arithmetic.choose(*operands)
            case c_ast.Cast():
                return self._cast(node)
            case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
                record, member = node.args.exprs
                return Number(self._member(self._read_type(record), member)[1], self._size_t)
            case c_ast.FuncCall(name=c_ast.ID()):
                raise Unreadable(f"it calls {node.name.name}, so it is not a constant")
        raise Unreadable("it is not a constant expression")

    def _literal(self, node: Node) -> Number:
        text: str = node.value
        if text.endswith('"'):
            raise Unreadable("it uses a string as a number")
        if text.endswith("'"):
            characters = literals.quoted_bytes(text)
            name = "char" if len(characters) == 1 else "int"
            return Number(self._arithmetic.convert(int.from_bytes(characters), name).value, "int")
        if node.type.endswith("int"):
            return Number(*literals.integer(text, self._scope.target.system))
        return self._arithmetic.convert(*literals.floating(text))

    def _binary(self, node: Node) -> Number:
        # A long run of `a | b | c` leans left, further than Python's stack reaches.
        spine = []
        while isinstance(node, c_ast.BinaryOp):
            spine.append(node)
            node = node.left
        result = self._number(node)
        for step in reversed(spine):
            result = self._arithmetic.binary(step.op, result, self._number(step.right))
        return result

    def _cast(self, node: Node) -> Number:
        ctype = resolve(self._read_type(node.to_type), self._scope.view)
        if isinstance(ctype, Tagged) and ctype.tag in self._scope.enums:
            ctype = self._scope.enums[ctype.tag].base
        if not isinstance(ctype, Primitive) or ctype.name == "void":
            raise Unreadable("it computes with a type that is no integer, float or double")
        address = None if ctype.name in FLOATS else self.address(node.expr)
        value = address[0] if address else self._number(node.expr).value
        return self._arithmetic.convert(value, ctype.name)

    def _measure(self, node: Node) -> Number:
        if node.op != "sizeof" and not isinstance(node.expr, c_ast.Typename):
            raise Unreadable("the alignment of an expression is not supported")
        ctype = self.type_of(node.expr)
        if isinstance(array := resolve(ctype, self._scope.view), Array) and array.length is None:
            raise Unreadable("it measures an array that has no length")
        size, align = size_and_align(ctype, self._scope.view)
        return Number(size if node.op == "sizeof" else align, self._size_t)

    def type_of(self, node: Node) -> CType:
        """The type of an operand of sizeof or typeof."""
        match node:
            case c_ast.Typename():
                return self._read_type(node)
            case c_ast.ID() if node.name in self._scope.functions:
                return self._scope.functions[node.name].prototype
            case c_ast.Constant(type="string"):
                return Array(Primitive("char"), len(literals.quoted_bytes(node.value)) + 1)
            case c_ast.Cast():
                return self._read_type(node.to_type)
            case c_ast.UnaryOp(op="*"):
                return self._element(self.type_of(node.expr))
            case c_ast.ArrayRef():
                return self._element(self.type_of(node.name))
            case c_ast.StructRef():
                owner = self.type_of(node.name)
                record = self._element(owner) if node.type == "->" else owner
                return self._member(record, node.field)[0]
        return Primitive(self._number(node).type)

    def _element(self, ctype: CType) -> CType:
        match resolve(ctype, self._scope.view):
            case Pointer(element) | Array(element):
                return element
        raise Unreadable("it indexes what is neither an array nor a pointer")

    def _member(self, record: CType, path: Node) -> tuple[CType, int]:
        """The type and the offset of `a`, `a.b` or `a[1]` in a record."""
        if isinstance(path, c_ast.ID):
            found = self._field(record, path.name)
            if not found or found.bits:
                raise Unreadable(f"{path.name} is not a field that has an address")
            return found.type, found.offset
        outer, offset = self._member(record, path.name)
        if isinstance(path, c_ast.StructRef):
            inner, further = self._member(outer, path.field)
            return inner, offset + further
        item = self._element(outer)
        stride = size_and_align(item, self._scope.view)[0]
        return item, offset + self.integer(path.subscript) * stride

    def _field(self, ctype: CType, name: str) -> Field | None:
        ctype = resolve(ctype, self._scope.view)
        if not isinstance(ctype, Tagged) or ctype.tag not in self._scope.records:
            return None
        for field in self._scope.records[ctype.tag].fields:
            if field.name == name:
                return field
            if field.name is None and (inner := self._field(field.type, name)):
                return Field(name, inner.type, field.offset + inner.offset, inner.bits)
        return None
