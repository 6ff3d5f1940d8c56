"""Emits the address of an array's element. Its sizes, and maybe its strides, arrive at run time."""

from __future__ import annotations

import math

from explorer.ir import ARRAYS, PTR, ArrayAxis, ArraySymbol, Builder, Memory, Op, Value, const, ops
from explorer.ir.queries import index_of
from explorer.typeir import i32, i64


def array_element(b: Builder, op: Op, array: ArraySymbol) -> tuple[tuple[Value, Value], Memory]:
    """The base and offset of the scalar that a logical op touches, and the memory that it is in."""
    index = [_wide(b, entry) for entry in index_of(op)]
    component = _wide(b, op.operands[0])
    if array.packed:
        offset, align = _packed_offset(b, array, index, component), array.dtype.width
    else:
        offset, align = _strided_offset(b, array, index, component), 1
    data = b.value(ops.DATA, (), PTR, ArrayAxis(array))
    return (data, offset), Memory(array.name, ARRAYS, align)


def _wide(b: Builder, value: Value) -> Value:
    return b.cast(b.cast(value, i32), i64, ops.WIDEN)


def _packed_offset(b: Builder, array: ArraySymbol, index: list[Value], component: Value) -> Value:
    """In C order, the element's number is `(i * size_1 + j) * size_2 + k`."""
    number: Value = const(0, i64)
    for axis, entry in enumerate(index):
        if axis:
            size = b.value(ops.SIZE, (), i32, ArrayAxis(array, axis))
            number = b.op(ops.MUL, number, _wide(b, size))
        number = b.plus(number, entry)
    width = array.dtype.width
    start = b.times(number, math.prod(array.element_shape) * width)
    return b.plus(start, b.times(component, width))


def _strided_offset(b: Builder, array: ArraySymbol, index: list[Value], component: Value) -> Value:
    """Each axis has a stride, and so have the rows and columns of one element."""
    if len(array.element_shape) == 2:
        columns = array.element_shape[1]
        index = [*index, b.op(ops.FLOORDIV, component, columns), b.op(ops.MOD, component, columns)]
    elif array.element_shape:
        index = [*index, component]
    offset: Value = const(0, i64)
    for axis, entry in enumerate(index):
        stride = b.value(ops.STRIDE, (), i64, ArrayAxis(array, axis))
        offset = b.plus(offset, b.op(ops.MUL, entry, stride))
    return offset
