"""Writes what a rule about memory must not overlook: another way to meet the place of an access.

An element can be changed through another index that happens to be equal, through another array that
is the same one, by an update, by a function, or by deactivating its cell. It can be looked at, by a
read or by a failure that ends the kernel. Any of these may be hidden in a branch or a loop.
"""

from __future__ import annotations

from explorer.homework.generating.statements import Writer
from explorer.ir import Access, ArraySymbol, Op, Value, ops
from explorer.typeir import u1

_ON_CELLS = (ops.DEACTIVATE, ops.DEACTIVATE, ops.ACTIVATE, ops.IS_ACTIVE)


def interfere(writer: Writer, access: Op) -> None:
    """Emit one such thing for a `read`, `write`, `update`, `get`, `set` or `combine`."""
    builder = writer.builder

    def meet(*_: Value) -> None:
        if writer.chance(0.08):
            writer.check()
        elif access.kind in ops.ON_ELEMENTS:
            _meet_element(writer, access)
        elif builder.can_use(access.operands[0]):
            _meet_variable(writer, access)

    def hidden(*_: Value) -> None:
        writer.depth += 1
        meet()
        writer.depth -= 1

    choice = writer.rng.random()
    if choice < 0.1:
        builder.branch(writer.condition(), hidden)
    elif choice < 0.15:
        builder.branch(writer.condition(), lambda: None, hidden)
    elif choice < 0.25:
        builder.loop(0, writer.bound(), hidden, name="k")
    else:
        meet()


def _same_or_other(writer: Writer, index: Value) -> Value:
    is_usable = writer.builder.can_use(index) or index in writer.arguments
    return index if is_usable and writer.chance(0.6) else writer.small_argument("ij")


def _meet_element(writer: Writer, access: Op) -> None:
    builder, data, target = writer.builder, writer.data, access.attr.target
    component, *index = access.operands[: 1 + target.ndim]
    place = [component, *(_same_or_other(writer, each) for each in index)]
    kinds = [ops.WRITE, ops.WRITE, ops.UPDATE, ops.READ]
    if isinstance(target, ArraySymbol):
        target = writer.rng.choice([data.a, data.b])
    else:
        kinds += [ops.CALL, *(_ON_CELLS if target is data.sparse else ())]
    kind = writer.rng.choice(kinds)
    if kind is ops.READ:
        writer.observe(builder.value(kind, place, data.type, Access(target)))
    elif kind is ops.IS_ACTIVE:
        writer.observe(builder.value(kind, place[1:], u1, Access(data.cells)))
    elif kind in _ON_CELLS:
        builder.emit(kind, place[1:], (), Access(data.cells))
    elif kind is ops.WRITE:
        builder.emit(kind, [*place, writer.element()], (), Access(target))
    else:
        how = Access(target, writer.combiner(), atomic=True)
        attr = f"swap_{target.name}" if kind is ops.CALL else how
        builder.value(kind, [*place, writer.element()], data.type, attr)


def _meet_variable(writer: Writer, access: Op) -> None:
    builder, type, slot = writer.builder, writer.data.type, access.operands[0]
    part = writer.part_in(slot)
    kind = writer.rng.choice([ops.SET, ops.SET, ops.COMBINE, ops.GET])
    if kind is ops.GET:
        writer.observe(builder.value(kind, part, type))
    elif kind is ops.SET:
        builder.emit(kind, [*part, writer.element()])
    else:
        how = Access(None, writer.combiner(), atomic=True)
        builder.value(kind, [*part, writer.element()], type, how)
