"""Writes a sum over the members of nearby lists, as a particle simulation has.

Several passes are for just this nest of loops, which chance would never put together.
"""

from __future__ import annotations

from explorer.homework.generating.playgrounds import SHORT
from explorer.homework.generating.statements import Writer
from explorer.ir import Access, FieldSymbol, Loop, Value, const, ops
from explorer.typeir import f32, i32


def write_neighbour_sum(writer: Writer) -> None:
    """`x` has the lengths of the lists and `grid` their members, so both must be of i32."""
    b, data, zero = writer.builder, writer.data, const(0, i32)
    combine = writer.rng.choice([ops.ADD, ops.ADD, ops.MIN, ops.MAX])

    def read(field: FieldSymbol, *index: Value) -> Value:
        return b.value(ops.READ, (zero, *index), i32, Access(field))

    def particle(own: Value) -> None:
        def over_cell(step: Value, so_far: Value) -> tuple[Value, ...]:
            cell = b.op(ops.AND, b.op(ops.ADD, own, step), SHORT - 1)

            def over_member(k: Value, total: Value) -> list[Value]:
                share = b.op(ops.TANH, b.cast(read(data.grid, cell, k), f32))
                return [b.op(combine, total, b.cast(b.op(ops.MUL, share, 100), i32))]

            length = b.op(ops.AND, read(data.x, cell), writer.rng.choice([3, 7]))
            return b.loop(0, length, over_member, [so_far], name="k")

        (total,) = b.loop(0, 3, over_cell, [writer.constant(i32)], name="step")
        b.emit(ops.WRITE, (zero, own, total), (), Access(data.y))

    b.loop(0, 2, particle, (), Loop(parallel=True), "m")
