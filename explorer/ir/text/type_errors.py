"""Says what is wrong with an op that has been read, if it does not fit its row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from explorer.errors import (
    KernelIndexError,
    KernelNameError,
    KernelTypeError,
    counted,
    did_you_mean,
)
from explorer.ir import ops
from explorer.ir.attributes import Local, Message
from explorer.ir.nodes import Const, Op, Region, Value
from explorer.ir.text.spelling import type_text
from explorer.ir.verifier import fits
from explorer.typeir import Float


def types_text(values: Sequence[Value]) -> str:
    return ", ".join(map(type_text, values)) or "nothing"


def need_fit(op: Op, callees: Mapping[str, Region], slots: Mapping[Value, Local]) -> None:
    if op.kind is ops.CALL and op.attr not in callees:
        help = did_you_mean(op.attr, callees) or f"define it, as in `func {op.attr}():`"
        raise KernelNameError(f"there is no func `{op.attr}`", span=op.span, help=help)
    if op.kind in (ops.FOR, ops.IF):
        _need_yields(op)
    if not fits(op, callees):
        does = f"take ({types_text(op.operands)})" if op.operands else "take nothing"
        if op.regions:
            does += ", yield " + " or ".join(f"({types_text(r.yields)})" for r in op.regions)
        name = "for" if op.kind is ops.EACH else op.kind.name
        problem = f"this `{name}` cannot {does} and give {types_text(op.results)}"
        raise KernelTypeError(problem, span=op.span, help=op.kind.signature.__doc__)
    if op.kind in ops.ON_VARIABLES:
        _need_slot(op, slots.get(op.operands[0]))
    elif op.kind is ops.PRINT:
        _need_formats(op, op.attr, op.operands)
    elif op.kind in (ops.CHECK, ops.WARN):
        _need_formats(op, op.attr.message, op.operands[1:])


def _need_yields(op: Op) -> None:
    for region in op.regions:
        if len(region.yields) != len(op.results):
            last = next((inner.span for inner in reversed(region.ops)), op.span)
            part = "body" if op.kind is ops.FOR else "arm"
            raise KernelTypeError(
                f"this `{op.kind}` has {counted(len(op.results), 'result')}, but the {part} that "
                f"ends here yields {len(region.yields) or 'nothing'}",
                span=last,
                help=f"end the {part} with `yield`, and a value for each result in order",
            )


def _need_slot(op: Op, local: Local | None) -> None:
    first, value = op.operands[1], op.result if op.results else op.operands[2]
    if local is None or local.dtype is not value.type:
        problem = f"this `{op.kind}` needs the result of a `slot {value.type}`"
        help = f"its slot holds {local.dtype}, as in `1:{local.dtype}`" if local else None
        raise KernelTypeError(problem, span=op.span, help=help)
    if isinstance(first, Const) and not 0 <= first.value <= local.size - value.lanes:
        problem = f"component {first.value} is out of range"
        raise KernelIndexError(problem, span=op.span, help=f"the slot has {local.size} scalars")


def _need_formats(op: Op, message: Message, values: Sequence[Value]) -> None:
    try:
        message.format([0.0 if isinstance(each.type, Float) else 0 for each in values])
    except ValueError as error:
        problem = f"a format in this text does not suit its value: {error}"
        raise KernelTypeError(problem, span=op.span) from None
