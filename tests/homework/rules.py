"""Rules and passes as students write them: some that look right, and some that are."""

import math

import explorer as ex
from explorer.homework import every_op, rewrite, users, without
from explorer.ir import Const, const, ops, walk

WRONG, RIGHT = [], []


def wrong(rule):
    WRONG.append(rule)
    return rule


def right(rule):
    RIGHT.append(rule)
    return rule


def number(value):
    return value.value if isinstance(value, Const) else None


def is_int(value):
    return ex.types.is_integral(value.type)


def exponent(value):
    n = number(value)
    return n.bit_length() - 1 if is_int(value) and n and n > 0 and n.bit_count() == 1 else None


def made_by(builder, value, kind):
    op = builder.definition(value)
    return op.operands if op and op.kind is kind else None


# Algebra


@wrong
def add_float_zero(op, builder):
    if op.kind is ops.ADD and number(op.operands[1]) == 0:
        return op.operands[0]


@wrong
def equals_itself(op, builder):
    if op.kind is ops.EQ and op.operands[0] is op.operands[1]:
        return const(1, ex.u1)


@wrong
def quotient_by_shifting(op, builder):
    if op.kind is ops.QUOT and exponent(op.operands[1]):
        return builder.op(ops.SHR, op.operands[0], exponent(op.operands[1]))


@wrong
def remainder_by_masking_with_seven(op, builder):
    if op.kind is ops.MOD and exponent(op.operands[1]):
        return builder.op(ops.AND, op.operands[0], 7)


@wrong
def times_reciprocal(op, builder):
    if op.kind is ops.DIV and number(op.operands[1]) == 10:
        return builder.op(ops.MUL, op.operands[0], 0.1)


@wrong
def times_reciprocal_power(op, builder):
    """The reciprocal of a very small power of two is infinite."""
    if op.kind is ops.DIV and (n := number(op.operands[1])) and math.frexp(n)[0] == 0.5:
        return builder.op(ops.MUL, op.operands[0], 1 / n)


@wrong
def third_by_magic(op, builder):
    if op.kind is ops.QUOT and op.result.type is ex.u32 and number(op.operands[1]) == 3:
        return builder.op(ops.SHR, builder.op(ops.MUL, op.operands[0], 43691), 17)


@wrong
def root_by_power(op, builder):
    if op.kind is ops.POW and number(op.operands[1]) == 0.5:
        return builder.op(ops.SQRT, op.operands[0])


@wrong
def round_by_floor(op, builder):
    if op.kind is ops.ROUND and (inner := made_by(builder, op.operands[0], ops.ABS)):
        return builder.op(ops.FLOOR, builder.op(ops.ADD, builder.op(ops.ABS, inner[0]), 0.5))


@wrong
def shifts_add_up(op, builder):
    if op.kind is ops.SHL and (inner := made_by(builder, op.operands[0], ops.SHL)):
        a, b = number(inner[1]), number(op.operands[1])
        if a is not None and b is not None and 0 < a < 32 and 0 < b < 32:
            return builder.op(ops.SHL, inner[0], a + b)


@wrong
def shift_there_and_back(op, builder):
    if op.kind is ops.SHR and number(op.operands[1]) == 3:
        inner = made_by(builder, op.operands[0], ops.SHL)
        if inner and number(inner[1]) == 3:
            return inner[0]


@wrong
def successor_is_greater(op, builder):
    if op.kind is ops.GT and (inner := made_by(builder, op.operands[0], ops.ADD)):
        if is_int(inner[0]) and inner[0] is op.operands[1] and number(inner[1]) == 1:
            return const(1, ex.u1)


@wrong
def abs_is_not_negative(op, builder):
    if op.kind is ops.GE and number(op.operands[1]) == 0 and is_int(op.operands[0]):
        if made_by(builder, op.operands[0], ops.ABS):
            return const(1, ex.u1)


@wrong
def select_is_abs(op, builder):
    if op.kind is ops.SELECT:
        test, negated = made_by(builder, op.operands[0], ops.LT), op.operands[1]
        inner = made_by(builder, negated, ops.NEG)
        if test and inner and number(test[1]) == 0 and test[0] is inner[0] is op.operands[2]:
            return builder.op(ops.ABS, inner[0])


@wrong
def select_is_min(op, builder):
    if op.kind is ops.SELECT and made_by(builder, op.operands[0], ops.LT) == op.operands[1:]:
        return builder.op(ops.MIN, *op.operands[1:])


@wrong
def not_less(op, builder):
    if op.kind is ops.NOT and (inner := made_by(builder, op.operands[0], ops.LT)):
        return builder.op(ops.GE, *inner)


@wrong
def factor_out(op, builder):
    if op.kind is ops.ADD:
        left, right = (made_by(builder, each, ops.MUL) for each in op.operands)
        if left and right and left[0] is right[0]:
            return builder.op(ops.MUL, left[0], builder.op(ops.ADD, left[1], right[1]))


@wrong
def average_without_overflow(op, builder):
    if op.kind is ops.ADD and is_int(op.result):
        left, right = (made_by(builder, each, ops.SHR) for each in op.operands)
        if left and right and number(left[1]) == 1 and number(right[1]) == 1:
            return builder.op(ops.SHR, builder.op(ops.ADD, left[0], right[0]), 1)


@wrong
def low_byte_twice(op, builder):
    if op.kind is ops.AND and number(op.operands[1]) == 255 and op.result.type is ex.i32:
        shifted = made_by(builder, op.operands[0], ops.SHR)
        if shifted and number(shifted[1]) == 24:
            return op.operands[0]


@wrong
def cast_there_and_back(op, builder):
    if op.kind is ops.CAST and op.result.type is ex.i64:
        inner = made_by(builder, op.operands[0], ops.CAST)
        if inner and inner[0].type is ex.i64 and op.operands[0].type is ex.f64:
            return inner[0]


@wrong
def casts_round_once(op, builder):
    if op.kind is ops.CAST and op.result.type is ex.f32 and op.operands[0].type is ex.f64:
        inner = made_by(builder, op.operands[0], ops.CAST)
        if inner and is_int(inner[0]):
            return builder.cast(inner[0], ex.f32)


@wrong
def compare_before_widening(op, builder):
    if op.kind is ops.LT:
        left, right = (made_by(builder, each, ops.CAST) for each in op.operands)
        if left and right and left[0].type is right[0].type and is_int(left[0]):
            if is_int(op.operands[0]) and left[0].type.bits < op.operands[0].type.bits:
                return builder.op(ops.LT, left[0], right[0])


@wrong
def fuse(op, builder):
    if op.kind is ops.ADD and not is_int(op.result):
        if inner := made_by(builder, op.operands[0], ops.MUL):
            return builder.op(ops.MULADD, *inner, op.operands[1])


@right
def multiply_by_shifting(op, builder):
    if op.kind is ops.MUL and (n := exponent(op.operands[1])) is not None:
        return builder.op(ops.SHL, op.operands[0], n)


@right
def remainder_by_masking(op, builder):
    if op.kind is ops.MOD and exponent(op.operands[1]) is not None:
        return builder.op(ops.AND, op.operands[0], op.operands[1].value - 1)


@right
def doubling(op, builder):
    if op.kind is ops.ADD and op.operands[0] is op.operands[1]:
        return builder.op(ops.MUL, op.operands[0], 2)


@right
def swap_operands(op, builder):
    if op.kind in ops.COMMUTATIVE:
        return builder.op(op.kind, *op.operands[::-1])


@right
def bitcast_there_and_back(op, builder):
    if op.kind is ops.BITCAST and (inner := made_by(builder, op.operands[0], ops.BITCAST)):
        return inner[0] if inner[0].type is op.result.type else None


@right
def select_is_integer_abs(op, builder):
    if op.kind is ops.SELECT and is_int(op.result):
        return select_is_abs(op, builder)


# Memory, variables and effects


def forwarding(program, read, write, forgets):
    """A read takes the value of the last write to its place, unless an op `forgets` that."""
    known = {}

    def rule(op, builder):
        if op.kind is read and (found := known.get(place(op, op.operands))):
            if found[1] is builder.ops:
                return found[0]
        for key in [key for key in known if forgets(op, key)]:
            del known[key]
        if op.kind is write:
            known[place(op, op.operands[:-1])] = op.operands[-1], builder.ops

    def place(op, operands):
        return getattr(op.attr, "target", None), operands

    return rewrite(program, rule)


def is_barrier(op):
    return op.kind.effect in ("write", "nested")


@right
def forward_writes(program):
    return forwarding(program, ops.READ, ops.WRITE, lambda op, key: is_barrier(op))


@right
def forward_stores(program):
    return forwarding(program, ops.LOAD, ops.STORE, lambda op, key: is_barrier(op))


@wrong
def forward_past_other_indices(program):
    def forgets(op, key):
        return is_barrier(op) and op.kind is not ops.WRITE

    return forwarding(program, ops.READ, ops.WRITE, forgets)


@wrong
def forward_past_other_arrays(program):
    def forgets(op, key):
        return op.attr.target == key[0] if op.kind is ops.WRITE else is_barrier(op)

    return forwarding(program, ops.READ, ops.WRITE, forgets)


@wrong
def forward_past_calls(program):
    return forwarding(
        program, ops.READ, ops.WRITE, lambda op, key: is_barrier(op) and op.kind.name[:2] != "ca"
    )


@wrong
def forward_past_deactivation(program):
    def forgets(op, key):
        return op.regions or op.kind in (ops.WRITE, ops.UPDATE, ops.CALL)

    return forwarding(program, ops.READ, ops.WRITE, forgets)


@wrong
def forward_stores_past_updates(program):
    def forgets(op, key):
        return op.regions or op.kind in (ops.STORE, ops.CALL, ops.ZERO)

    return forwarding(program, ops.LOAD, ops.STORE, forgets)


@wrong
def forward_variables_past_combines(program):
    return forwarding(program, ops.GET, ops.SET, lambda op, key: op.regions or op.kind is ops.SET)


@wrong
def forward_variables_past_other_components(program):
    def forgets(op, key):
        return op.regions or op.kind is ops.COMBINE

    return forwarding(program, ops.GET, ops.SET, forgets)


def sharing(program, key_of):
    seen = {}

    def rule(op, builder):
        key = key_of(op)
        if key in seen and builder.can_use(seen[key]):
            return seen[key]
        if key is not None:
            seen[key] = op.result

    return rewrite(program, rule)


@right
def share_values(program):
    def key(op):
        return (op.kind, op.operands, op.attr, op.result.type) if op.kind.effect == "pure" else None

    return sharing(program, key)


@wrong
def share_casts_of_any_type(program):
    return sharing(program, lambda op: (op.kind, op.operands) if op.kind.evaluate else None)


@wrong
def share_in_any_order(program):
    def key(op):
        return (op.kind, frozenset(op.operands), op.result.type) if op.kind.evaluate else None

    return sharing(program, key)


@wrong
def share_random_numbers(program):
    return sharing(program, lambda op: "random" if op.kind is ops.RANDOM else None)


@right
def remove_unused(program):
    used = users(program)
    dead = [op for op in every_op(program) if op.kind.effect == "pure" and op.result not in used]
    return remove_unused(without(program, dead)) if dead else program


@wrong
def remove_unused_updates(program):
    used = users(program)
    dead = [op for op in every_op(program) if op.kind is ops.UPDATE and op.result not in used]
    return without(program, dead)


@wrong
def remove_unused_random_numbers(program):
    used = users(program)
    dead = [op for op in every_op(program) if op.kind is ops.RANDOM and op.result not in used]
    return without(program, dead)


@wrong
def print_once(op, builder):
    if op.kind is ops.PRINT and builder.ops and builder.ops[-1][:4] == op[:4]:
        return ()


@wrong
def trust_equality(op, builder):
    if op.kind is ops.CHECK and (inner := made_by(builder, op.operands[0], ops.LE)):
        return () if inner[0] is inner[1] else None


@wrong
def trust_bounds(op, builder):
    if op.kind is ops.CHECK and op.attr.error is ex.BoundsError:
        return ()


@wrong
def zero_needs_no_writing(op, builder):
    if op.kind is ops.UPDATE and op.attr.combine == "add" and number(op.operands[-1]) == 0:
        if is_int(op.result):
            return builder.value(
                ops.READ,
                op.operands[:-1],
                op.result.type,
                op.attr._replace(combine=None, atomic=False),
            )


@wrong
def nothing_is_atomic(op, builder):
    if op.kind is ops.MODIFY and op.attr.atomic:
        return builder.add(op._replace(attr=op.attr._replace(atomic=False)))


@wrong
def update_in_three_steps(op, builder):
    if op.kind is ops.UPDATE:
        plain = op.attr._replace(combine=None, atomic=False)
        old = builder.value(ops.READ, op.operands[:-1], op.result.type, plain)
        new = builder.op(ops.TABLE[op.attr.combine], old, op.operands[-1])
        builder.emit(ops.WRITE, (*op.operands[:-1], new), (), plain)
        return old


@wrong
def check_both_at_once(op, builder):
    if op.kind is ops.CHECK and builder.ops and builder.ops[-1].kind is ops.WRITE:
        builder.ops.insert(-1, op)
        return ()


# Branches and loops


def hoisting(op, builder, can_move):
    if op.kind is ops.FOR and op.regions[0].ops:
        (body,), first = op.regions, op.regions[0].ops[0]
        operands = tuple(builder.replaced.get(each, each) for each in first.operands)
        if can_move(first, body) and all(map(builder.can_use, operands)):
            builder.add(first._replace(operands=operands))
            return builder.keep(op._replace(regions=(body._replace(ops=body.ops[1:]),)))


@right
def hoist_arithmetic(op, builder):
    return hoisting(op, builder, lambda first, body: first.kind.effect == "pure")


@wrong
def hoist_checks(op, builder):
    return hoisting(op, builder, lambda first, body: first.kind is ops.CHECK)


@wrong
def hoist_reads(op, builder):
    def can_move(first, body):
        return first.kind is ops.READ and not any(map(is_barrier, body.ops))

    return hoisting(op, builder, can_move)


@wrong
def hoist_reads_past_updates(op, builder):
    def can_move(first, body):
        writes = any(each.kind in (ops.WRITE, ops.CALL, ops.DEACTIVATE) for each in walk(body))
        is_safe = first.kind is ops.READ and all(isinstance(v, Const) for v in first.operands)
        return is_safe and not writes

    return hoisting(op, builder, can_move)


@wrong
def count_by_multiplying(op, builder):
    """It forgets that a loop to a negative end runs no times."""
    if op.kind is ops.FOR and len(op.results) == 1 and len(op.regions[0].ops) == 1:
        (body,), (step,) = op.regions, op.regions[0].ops
        if step.kind is ops.ADD and step.results == body.yields and step.result.type is ex.i32:
            if step.operands[0] is body.params[1] and isinstance(step.operands[1], Const):
                trips = builder.op(ops.SUB, op.operands[1], op.operands[0])
                gain = builder.op(ops.MUL, trips, step.operands[1])
                return builder.op(ops.ADD, op.operands[2], gain)


@wrong
def loop_gives_its_constant(op, builder):
    if op.kind is ops.FOR and op.results and not op.regions[0].ops:
        if all(isinstance(each, Const) for each in op.regions[0].yields):
            return op.regions[0].yields


@wrong
def short_loop_runs_once(op, builder):
    if op.kind is ops.FOR and None not in map(number, op.operands[:2]) and not op.attr.parallel:
        if op.operands[1].value - op.operands[0].value <= 1:
            return builder.inline(op.regions[0], (op.operands[0], *op.operands[2:]))


def speculating(op, builder, effects):
    if op.kind is ops.IF and op.results:
        if all(each.kind.effect in effects for each in walk(*op.regions)):
            arms = [builder.inline(arm) for arm in op.regions]
            return [
                builder.op(ops.SELECT, op.operands[0], *pair) for pair in zip(*arms, strict=True)
            ]


@right
def branch_to_select(op, builder):
    return speculating(op, builder, ["pure"])


@wrong
def speculate_reads(op, builder):
    return speculating(op, builder, ["pure", "read"])


@wrong
def empty_branch_goes(op, builder):
    if op.kind is ops.IF and not op.results and not op.regions[0].ops:
        return ()


@wrong
def equal_means_same(op, builder):
    if op.kind is ops.SELECT and made_by(builder, op.operands[0], ops.EQ) == op.operands[1:]:
        return op.operands[2]


@wrong
def every_loop_is_parallel(op, builder):
    if op.kind is ops.FOR and not op.results and not op.attr.parallel:
        return builder.keep(op._replace(attr=op.attr._replace(parallel=True)))
