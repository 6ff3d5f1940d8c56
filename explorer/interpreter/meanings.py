"""What each op without regions does. Arithmetic is in the op table, and runs here lane by lane.

A meaning takes the interpreter, the op and its operands' numbers, and gives its results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from explorer.errors import BoundsError, RunError, counted
from explorer.interpreter import addressed, elements
from explorer.interpreter.elements import combined
from explorer.interpreter.frames import PASS, Variable
from explorer.ir import PTR, Op, OpDef, ops
from explorer.ir.arithmetic import Number, fit

if TYPE_CHECKING:
    from explorer.interpreter.machine import Interpreter

Meaning = Callable[..., Sequence[Any] | None]


def evaluate(op: Op, operands: list[Any]) -> Any:
    """The result of an op whose row has an evaluator."""
    function, source, result = op.kind.evaluate, op.operands[0].type, op.results[0]
    assert function
    type = result.type
    if type is PTR:  # A `select` of addresses, which may be those of variables.
        return function(source, type, *operands)
    if result.lanes == 1:
        return fit(function(source, type, *operands), type)
    # The condition of a `select` may be one for all the lanes.
    vectors = [each if isinstance(each, tuple) else (each,) * result.lanes for each in operands]
    return tuple([fit(function(source, type, *lane), type) for lane in zip(*vectors, strict=True)])


# Variables


def _on_variable(machine: Interpreter, op: Op, *operands: Any) -> list[Any]:
    """A `get` or a `set` of several lanes is of as many components, side by side."""
    variable, first, *given = operands
    value = op.operands[2] if given else op.result
    if not isinstance(variable, Variable) or variable.local.dtype is not value.type:
        raise RunError(f"this `{op.kind}` needs the `slot` of a variable of {value.type}")
    components = range(first, first + value.lanes)
    if first < 0 or components.stop > variable.local.size:
        raise BoundsError(
            f"there is no component {first if first < 0 else components[-1]} in a variable of "
            f"{counted(variable.local.size, 'scalar')}"
        )
    if machine.listener:
        machine.listener(op, list(operands))
    old = variable[first] if value.lanes == 1 else tuple(variable[each] for each in components)
    if op.kind is ops.COMBINE:
        machine.journal.set(
            variable, first, combined(op.attr.combine, value.type, variable[first], *given)
        )
    elif op.kind is ops.SET:
        for component, new in zip(components, given[0] if value.lanes > 1 else given, strict=True):
            machine.journal.set(variable, component, new)
    return [old] if op.results else []


# Lanes


def _lane(machine: Interpreter, op: Op, vector: tuple[Number, ...], number: int) -> list[Number]:
    if not 0 <= number < len(vector):
        raise BoundsError(f"there is no lane {number} in a vector of {len(vector)}")
    return [vector[number]]


def _reduce(machine: Interpreter, op: Op, vector: tuple[Number, ...]) -> list[Number]:
    """Fold the upper half onto the lower until one lane is left, as processors do."""
    lanes = list(vector)
    while len(lanes) > 1:
        kept = (len(lanes) + 1) // 2
        for number, upper in enumerate(lanes[kept:]):
            lanes[number] = combined(op.attr, op.result.type, lanes[number], upper)
        del lanes[kept:]
    return lanes


def _shuffle(machine: Interpreter, op: Op, left: Any, right: Any) -> list[Any]:
    both = left + right
    return [tuple(both[lane] for lane in op.attr)]


# Reports


def _check(machine: Interpreter, op: Op, condition: int, *values: Number) -> None:
    if not condition:
        raise op.attr.raised(values, op.span)


def _warn(machine: Interpreter, op: Op, condition: int, *values: Number) -> None:
    if not condition:
        elements.note_warning(machine, op.attr.raised(values, op.span))


def _nothing(machine: Interpreter, op: Op, *operands: Any) -> None:
    """For the ops by which compiled code lets its host watch it, or stop it."""


MEANINGS: dict[OpDef, Meaning] = {
    **dict.fromkeys(ops.LOGICAL, elements.access),
    **addressed.MEANINGS,
    **dict.fromkeys(ops.ON_VARIABLES, _on_variable),
    **dict.fromkeys((ops.POLL, ops.TRACE, ops.LAP, ops.TALLY, PASS), _nothing),
    ops.SLOT: lambda machine, op: [Variable(op.attr)],
    ops.SIZE: lambda machine, op: [machine.data.arrays[op.attr.array.position].shape[op.attr.axis]],
    ops.RANDOM: lambda machine, op: [machine.draw()],
    ops.SEED: lambda machine, op: [machine.next_seed()],
    ops.CHECK: _check,
    ops.WARN: _warn,
    ops.PRINT: lambda machine, op, *values: machine.printed.append(op.attr.format(values)),
    ops.SPLAT: lambda machine, op, value: [(value,) * op.result.lanes],
    ops.PACK: lambda machine, op, *values: [values],
    ops.LANE: _lane,
    ops.SHUFFLE: _shuffle,
    ops.REDUCE: _reduce,
    ops.FIRST_LANE: lambda machine, op, mask: [mask.index(1) if any(mask) else 0],
}
