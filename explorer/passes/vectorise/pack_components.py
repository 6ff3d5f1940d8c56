"""Superword-level parallelism (SLP) vectorisation.

Where a loop's iterations could not go in lanes, the components of one vector may. The pass starts
from a run of stores to neighbouring addresses and works back through their operands. Alike ops
become one vector op, loads from neighbouring addresses become one load, and anything else is packed
lane by lane. It keeps the result only if that saves instructions. The scalar ops are left for
`tidy_up`.

It is safe because each lane does just what its scalar op did. The stores all happen where the last
of them was, so nothing in between may read them or have an effect, and loads are combined only if
nothing in between may change what they read.

Before:

    field v[4]: f32[2]
    area v_0: tree 0, site 2, align 4
    area v_1: tree 0, site 3, align 4

    kernel double():
      %tree: ptr = tree 0
      parallel for %i in 0..4:
        %wide: i64 = widen %i
        %at_x: i64 = mul %wide, 8
        %at_y: i64 = add %at_x, 4
        %x: f32 = load v_0 [%tree + %at_x]
        %y: f32 = load v_1 [%tree + %at_y]
        %new_x: f32 = mul %x, 2.0
        %new_y: f32 = mul %y, 2.0
        store v_0 [%tree + %at_x], %new_x
        store v_1 [%tree + %at_y], %new_y

After:

    field v[4]: f32[2]
    area v_0: tree 0, site 2, align 4
    area v_1: tree 0, site 3, align 4
    area v: tree 0, site 2, align 4

    kernel double():
      %tree: ptr = tree 0
      parallel for %i in 0..4:
        %wide: i64 = widen %i
        %at_x: i64 = mul %wide, 8
        %at_y: i64 = add %at_x, 4
        %x: f32 = load v_0 [%tree + %at_x]
        %y: f32 = load v_1 [%tree + %at_y]
        %new_x: f32 = mul %x, 2.0
        %new_y: f32 = mul %y, 2.0
        %0: f32x2 = load v [%tree + %at_x]
        %1: f32x2 = mul %0, 2.0
        store v [%tree + %at_x], %1
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from explorer.ir import (
    Builder,
    Const,
    Op,
    OpDef,
    Program,
    Region,
    Value,
    const,
    ops,
    walk,
)
from explorer.ir.queries import is_parallel, uses
from explorer.passes.analyses.effects import areas_written, may_change
from explorer.passes.target import Target
from explorer.passes.vectorise.lanes import TURNS
from explorer.passes.vectorise.records import memory_of
from explorer.typeir import f32, f64, i32

_MOST_LANES = 4
_DEEPEST = 8
_LANEWISE = (ops.ADD, ops.SUB, ops.MUL, ops.DIV, ops.NEG)


def pack_components(program: Program, target: Target) -> Program:
    """In a parallel loop that could not be vectorised, the components of one vector are stored
    together if they are side by side, and so is the arithmetic that leads up to them."""
    return program.with_kernel_body(packed(program.kernel.body, target, False))


def packed(body: Region, target: Target, is_scalar_loop: bool) -> Region:
    """A region with its components packed. It may itself be the body of a scalar loop."""
    used = set(uses(body))
    offsets: dict[Value, tuple[Value, int]] = {}  # Sums of a value and a constant.

    def rewrite(region: Region, in_scalar_loop: bool) -> Region:
        done = []
        for op in region.ops:
            if op.kind is ops.ADD and isinstance(op.operands[1], Const) and op.result.lanes == 1:
                offsets[op.result] = (op.operands[0], op.operands[1].value)
            elif op.regions:
                inside = op.attr.lanes == 1 if is_parallel(op) else in_scalar_loop
                inside = inside or op.attr == TURNS
                op = op._replace(regions=tuple(rewrite(each, inside) for each in op.regions))
            done.append(op)
        if in_scalar_loop:
            done = _Packer(done, target, used, offsets).packed()
        return region._replace(ops=tuple(done))

    return rewrite(body, is_scalar_loop)


class _Packer(Builder):
    """The SLP vectoriser of one region. A group of stores happens where its last one did."""

    def __init__(
        self,
        given: list[Op],
        target: Target,
        used: set[Value],
        offsets: dict[Value, tuple[Value, int]],
    ) -> None:
        super().__init__()
        self.given, self.target, self.used, self.offsets = given, target, used, offsets
        self.log = target.log
        self.positions = {op.result: n for n, op in enumerate(given) if len(op.results) == 1}
        self.vectors: dict[tuple[Value, ...], Value] = {}
        self.group: Sequence[int] = ()
        self.saved = 0  # Instructions that packing this group has saved; it may be negative.

    def packed(self) -> list[Op]:
        replaced: dict[int, list[Op]] = {}
        for group in self.groups():
            self.group = group
            known, self.ops, self.saved = dict(self.vectors), [], 0
            writes = [self.given[n] for n in group]
            self.store(writes)
            if self.saved > 0:
                reason = "These {} components are side by side, so they are written together."
                self.log.because_of_all(writes, "group_stores", reason, len(writes))
                replaced |= {n: [] for n in group} | {group[-1]: self.ops}
            else:
                reason = "Gathering the components would cost as much as one store would save."
                self.log.left_alone(writes[0], "does_not_pay", reason)
                self.vectors = known
        return [new for n, op in enumerate(self.given) for new in replaced.get(n, (op,))]

    def follows(self, before: Op, after: Op) -> bool:
        """Whether one access is to the scalar just after another's."""

        def address(op: Op, further: int) -> Any:
            rest, fixed = self.offsets.get(op.operands[1], (op.operands[1], 0))
            scalar = op.result if op.results else op.operands[2]
            place = (op.operands[0], rest, fixed + further * scalar.type.width)
            return op.kind, op.attr.combine, scalar.type, place

        return bool(address(before, 1) == address(after, 0))

    def is_plain_write(self, op: Op) -> bool:
        if op.kind is ops.MODIFY:
            if op.attr.atomic or op.attr.combine != "add" or op.result in self.used:
                return False
        elif op.kind is not ops.STORE:
            return False
        value = op.operands[2]
        return value.type in (f32, f64) and value.lanes == 1

    def groups(self) -> Iterator[list[int]]:
        """Runs of writes to neighbouring scalars, with nothing between that must see them."""
        run: list[int] = []
        for number, op in enumerate(self.given):
            is_write = self.is_plain_write(op)
            if is_write and 0 < len(run) < _MOST_LANES and self.follows(self.given[run[-1]], op):
                run.append(number)
                continue
            areas = [self.given[n].attr.area for n in run]
            if op.kind.effect != "pure" and (op.kind is not ops.LOAD or op.attr.area in areas):
                if len(run) > 1:
                    yield run
                run = [number] if is_write else []
        if len(run) > 1:
            yield run

    def store(self, writes: Sequence[Op]) -> None:
        first = writes[0]
        address, memory = first.operands[:2], memory_of(writes, self.target)
        value = self.vector(tuple(op.operands[2] for op in writes))
        self.replace(writes, "pack_stores", "One store writes all {} components.")
        if first.kind is ops.MODIFY:
            value = self.op(
                ops.ADD, self.value(ops.LOAD, address, value.type, memory, value.lanes), value
            )
            self.saved += 2 * (len(writes) - 1)
        self.emit(ops.STORE, (*address, value), (), memory)

    def replace(self, scalars: Sequence[Op], rule: str, reason: str) -> None:
        """Count what is saved by the one op, emitted next, that does the work of these."""
        self.saved += len(scalars) - 1
        self.span = self.log.besides(scalars[0], rule, reason, len(scalars))

    def gather(self, kind: OpDef, scalars: Sequence[Value], lanes: int) -> Value:
        """Emit a `splat` or a `pack`, for scalars that no op can make together."""
        write = self.given[self.group[0]]
        self.span = self.log.besides(
            write, "fill_lanes", "The lanes are filled with {}.", [*scalars]
        )
        return self.value(kind, scalars, scalars[0].type, lanes=lanes)

    def vector(self, scalars: tuple[Value, ...], depth: int = 0) -> Value:
        if scalars not in self.vectors:
            self.vectors[scalars] = self.new_vector(scalars, depth)
        return self.vectors[scalars]

    def new_vector(self, scalars: tuple[Value, ...], depth: int) -> Value:
        type, lanes = scalars[0].type, len(scalars)
        numbers = tuple(value.value for value in scalars if isinstance(value, Const))
        if len(numbers) == lanes:
            return const(numbers, type)
        if len(set(scalars)) == 1:
            if scalars[0] in self.positions:
                self.saved -= 1
            return self.gather(ops.SPLAT, scalars[:1], lanes)
        makers = [self.given[self.positions[v]] for v in scalars if v in self.positions]
        are_alike = len(makers) == lanes and len({op.kind for op in makers}) == 1
        kind = makers[0].kind if are_alike else None
        if kind is ops.LANE:
            whole = makers[0].operands[0]
            in_order = [(whole, const(n, i32)) for n in range(whole.lanes)]
            if [op.operands for op in makers] == in_order:
                self.saved += lanes
                return whole
        if kind is ops.LOAD and self.can_load(makers):
            self.replace(
                makers, "pack_loads", "One load reads {} components that are side by side."
            )
            return self.value(kind, makers[0].operands, type, memory_of(makers, self.target), lanes)
        if kind in _LANEWISE and depth < _DEEPEST:
            known, count, saved = dict(self.vectors), len(self.ops), self.saved
            operands = [
                self.vector(column, depth + 1)
                for column in zip(*(op.operands for op in makers), strict=True)
            ]
            # One op in place of several saves `lanes - 1`, and packing their results costs that.
            if self.saved + (lanes - 1) >= saved - (lanes - 1):
                self.replace(makers, "pack_arithmetic", "One op does the same to {} components.")
                return self.op(kind, *operands)
            # Gathering the operands would cost more than gathering the results.
            self.vectors, self.saved = known, saved
            del self.ops[count:]
        self.saved -= lanes - 1
        return self.gather(ops.PACK, scalars, lanes)

    def can_load(self, loads: Sequence[Op]) -> bool:
        """Whether the loads are neighbours that would still give the same where the group is."""
        if not all(map(self.follows, loads, loads[1:])):
            return False
        first = min(self.positions[op.result] for op in loads)
        between = (self.given[n] for n in range(first, self.group[-1]) if n not in self.group)
        written = areas_written(walk(Region((), tuple(between), ())))
        return not any(may_change(op.attr.area, written) for op in loads)
