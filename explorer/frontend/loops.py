"""Loops: unrolled ones, `range`, `ndrange`, loops over fields and arrays, and `while`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

from explorer.errors import (
    BoundsError,
    KernelIndexError,
    KernelSyntaxError,
    KernelTypeError,
    counted,
)
from explorer.frontend.compiler import Compiler, handles
from explorer.frontend.expressions import spread_out
from explorer.frontend.frames import Exits, OpenLoop
from explorer.frontend.statements import bind_constants, calls, condition
from explorer.ir import Const, Failure, Loop, Message, Value, const, ops
from explorer.language import (
    ArrayView,
    Matrix,
    Reference,
    Traced,
    TreePart,
    as_value,
    describe,
    emit,
    iteration,
    looped_over,
    values,
    widened,
)
from explorer.typeir import Int, i32

Bounds = Sequence[tuple[Value, Value]]
_TOO_LONG = Failure(
    BoundsError,
    "loop bound",
    Message.of("the loop bound ", " does not fit in 32 bits"),
    "nest two loops, or use `while` with a 64-bit counter",
)


def _jumps_in(statements: Sequence[ast.stmt], nested: bool = False) -> set[type]:
    """The kinds of statement by which a loop with this body may be left."""
    found: set[type] = set()
    for each in statements:
        if isinstance(each, ast.Return) or (
            isinstance(each, ast.Break | ast.Continue) and not nested
        ):
            found.add(type(each))
        elif isinstance(each, ast.If | ast.For | ast.While):
            found |= _jumps_in([*each.body, *each.orelse], nested or not isinstance(each, ast.If))
    return found


def _changed_in(statements: Sequence[ast.stmt]) -> set[str]:
    """The names that these statements assign to, whole or in part."""
    found = set()
    for node in (node for each in statements for node in ast.walk(each)):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            found.add(getattr(node, "id", ""))
    return found


def new_flag(name: str) -> Reference:
    flag: Reference = values.new_variable(False, name)
    return flag


def _open(c: Compiler, node: ast.For | ast.While, kind: str) -> OpenLoop:
    c.loops_written += 1
    loop = OpenLoop(kind, c.frame.depth + 1, Exits(), c.loops_written)
    if kind == "serial" and _jumps_in(node.body) - {ast.Continue}:
        loop.exits.stopped = new_flag("stopped")
    return loop


def _body(
    c: Compiler,
    node: ast.For | ast.While,
    loop: OpenLoop,
    names: dict[str, Any],
    changed: Container[str] = (),
) -> None:
    frame = c.frame
    frame.loops.append(loop)
    outer_depth = c.parallel_depth
    if loop.kind == "parallel":
        c.parallel_depth += 1
    with c.at_run_time(), frame:
        if _jumps_in(node.body):
            loop.exits.skipping = new_flag("skipping")
        for name, value in names.items():
            if name in changed:
                frame.bind(name, values.new_variable(value, name))
            else:
                frame.bind(name, value, "a loop's index")
        c.statements(node.body)
    c.parallel_depth = outer_depth
    frame.loops.pop()


def _refuse_else(node: ast.For | ast.While) -> None:
    if node.orelse:
        raise KernelSyntaxError("a kernel's loop cannot have an `else`", help="use a flag instead")


@handles(ast.While)
def _while(c: Compiler, node: ast.While) -> None:
    _refuse_else(node)
    loop = _open(c, node, "serial")
    stopped = loop.exits.stopped

    def test() -> Value:
        with c.at_run_time():
            if stopped is None:
                return condition(c, node.test)
            never = const(0, stopped.dtype)
            return c.branch(stopped.load(), lambda: [never], lambda: [condition(c, node.test)])[0]

    with c.frame:
        c.repeat(test, lambda: _body(c, node, loop, {}), attr=Loop(number=loop.number))


@handles(ast.Break, ast.Continue)
def _jump(c: Compiler, node: ast.Break | ast.Continue) -> None:
    frame, word = c.frame, type(node).__name__.lower()
    loop = frame.loops[-1]
    if loop.kind == "static" and frame.depth > loop.depth:
        raise KernelSyntaxError(
            f"a static loop is unrolled, so it cannot `{word}` under a run-time `if`",
            help="make the `if` static too, or remove `ex.static` from the loop",
        )
    if loop.kind == "parallel" and word == "break":
        raise KernelSyntaxError(
            "a parallel loop cannot `break`: its iterations have no order",
            help="put `ex.loop_config(serialize=True)` before a loop over a range",
        )
    frame.leaving = word
    loop.exits.jumps += 1
    for flag in (loop.exits.skipping, loop.exits.stopped if word == "break" else None):
        if flag is not None:
            flag.store(True)


@handles(ast.For)
def _for(c: Compiler, node: ast.For) -> None:
    _refuse_else(node)
    if calls(c, node.iter, iteration.static):
        _unroll(c, node)
        return
    parallel = not _is_serialised(c) and c.depth == 0
    is_range = calls(c, node.iter, range)
    with c.pointing_at(node.iter):
        over = _range(c, node.iter) if is_range else c.evaluate(node.iter)
        is_grouped = isinstance(over, iteration.grouped)
        if is_grouped and any(
            calls(c, a, iteration.static) for a in getattr(node.iter, "args", ())
        ):
            raise KernelSyntaxError(
                "`static` cannot be inside `grouped`", help="write `ex.static(ex.grouped(...))`"
            )
        over = over.over if isinstance(over, iteration.grouped) else over
        if isinstance(over, iteration.ndrange | ArrayView):
            pairs = (
                over.bounds if isinstance(over, iteration.ndrange) else [(0, n) for n in over.shape]
            )
            bounds = [(_bound(c, begin), _bound(c, end)) for begin, end in pairs]
        elif not isinstance(over, TreePart):
            raise KernelTypeError(
                f"a run-time loop cannot go over {describe(over)}",
                help="use `range`, `ex.ndrange`, a field or an array, or unroll with `ex.static`",
            )
    rank = len(over.bounds if isinstance(over, iteration.ndrange) else over.shape)
    with c.pointing_at(node.target):
        names = _index_names(c, node.target, None if is_grouped else rank, over)
    labels = [f"{names[0]}.{axis}" for axis in range(rank)] if is_grouped else names

    # As in Taichi, these indices are copies, which the body may change without steering the loop.
    are_copies = is_grouped or (isinstance(over, iteration.ndrange) and not is_range)
    changed = _changed_in(node.body) if are_copies else set()

    def body(loop: OpenLoop, index: Sequence[Value]) -> None:
        if are_copies and not is_grouped:
            # As in Taichi, only these follow `default_ip`.
            index = [widened(value) for value in index]
        entries = [Traced(value) for value in index]
        given = [Matrix.of(entries, (rank,), i32)] if is_grouped else entries
        _body(c, node, loop, dict(zip(names, given, strict=True)), changed)

    if isinstance(over, TreePart):
        loop = _open(c, node, "parallel")
        _over_cells(c, over, Loop(parallel, number=loop.number), labels, partial(body, loop))
    else:
        loop = _open(c, node, "parallel" if parallel and rank else "serial")
        _nest(c, loop, bounds, labels, (), partial(body, loop))


def _is_serialised(c: Compiler) -> bool:
    """Whether `loop_config` has asked for the loop that begins here to run in order.

    A loop in a func or a branch that comes between obeys too, but leaves the request standing.
    """
    if c.serialize_at is None:
        return False
    calls, depth = c.serialize_at
    if c.call_depth <= calls and c.depth <= depth:
        c.serialize_at = None
    return True


def _range(c: Compiler, call: Any) -> iteration.ndrange:
    bounds = spread_out(c, call.args, c.evaluate)
    if len(bounds) not in (1, 2) or call.keywords:
        raise KernelSyntaxError(
            "a run-time `range` takes an end, or a begin and an end, but no step",
            help="multiply the index inside the loop, or unroll it with `ex.static`",
        )
    begin, end = (0, *bounds)[-2:]
    return iteration.ndrange([Traced(_bound(c, bound)) for bound in (begin, end)])


def _bound(c: Compiler, bound: Any) -> Value:
    value = as_value(bound)
    if isinstance(value.type, Int) and value.type.max > i32.max:
        fits = emit(ops.EQ, c.cast(c.cast(value, i32), value.type), value)
        if not value.type.signed:
            fits = emit(ops.LE, value, const(i32.max, value.type))
        if not (isinstance(fits, Const) and fits.value):
            c.check(fits, _TOO_LONG, value)
    return c.cast(value, i32)


def _index_names(c: Compiler, target: ast.expr, rank: int | None, over: Any) -> list[str]:
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    if len(names) != len(parts) or (rank is None and len(names) != 1):
        raise KernelSyntaxError("a loop takes a plain name for each axis, or one if it is grouped")
    if rank is not None and len(names) != rank:
        is_range = isinstance(over, iteration.ndrange)
        raise (KernelSyntaxError if is_range else KernelIndexError)(
            f"the loop is over {counted(rank, 'axis', 'axes')}, "
            f"but has {counted(len(names), 'variable')}",
            help="give one name for each axis, or write `for I in ex.grouped(...)`",
        )
    for name in names:
        if name != "_" and (c.frame.local(name) or names.count(name) > 1):
            raise KernelSyntaxError(
                f"`{name}` is already in use, so it cannot be this loop's index",
                help="choose another name",
            )
    return names


def _nest(
    c: Compiler,
    loop: OpenLoop,
    bounds: Bounds,
    names: Sequence[str],
    index: tuple[Value, ...],
    body: Callable[[Sequence[Value]], None],
) -> None:
    if len(index) == len(bounds):
        body(index)
        return
    (begin, end), name, stopped = bounds[len(index)], names[len(index)], loop.exits.stopped

    def inner(counter: Value) -> None:
        _nest(c, loop, bounds, names, (*index, counter), body)

    if stopped is None:
        c.loop(begin, end, inner, attr=Loop(loop.kind == "parallel", number=loop.number), name=name)
        return

    def goes_on(counter: Value) -> Value:
        return c.op(ops.AND, c.op(ops.LT, counter, end), c.op(ops.NOT, stopped.load()))

    def turn(counter: Value) -> list[Value]:
        counter.name = name
        inner(counter)
        return [c.plus(counter, 1)]

    c.repeat(goes_on, turn, [begin], Loop(number=loop.number))


def _over_cells(
    c: Compiler,
    over: TreePart,
    attr: Loop,
    names: Sequence[str],
    body: Callable[[Sequence[Value]], None],
) -> None:
    if c.depth:
        raise KernelSyntaxError.also(RuntimeError)(
            f"a loop over `{over.name}` must be at the top level of a kernel",
            help=f"inside a loop, an `if` or a real_func, use `ex.ndrange(*{over.name}.shape)`",
        )
    symbol = c.symbol(looped_over(over))
    region = c.region([Value(i32, name) for name in names], lambda *index: body(index))
    c.emit(ops.EACH, (), (), attr._replace(target=symbol), [region])


def _unroll(c: Compiler, node: ast.For) -> None:
    frame = c.frame
    items, exits = c.evaluate(node.iter), frame.innermost_exits
    jumps = exits.jumps

    def iteration(item: Any) -> None:
        with frame:
            bind_constants(c, node.target, item)
            c.block(node.body)

    frame.loops.append(OpenLoop("static", frame.depth))
    for item in c.each(items):
        if exits.jumps > jumps:
            c.unless_skipping(partial(iteration, item))
        else:
            iteration(item)
        leaving = frame.leaving
        if leaving != "return":
            frame.leaving = None
        if leaving in ("break", "return"):
            break
    frame.loops.pop()
