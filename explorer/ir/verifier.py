"""Checks that IR is well formed, so that a faulty pass is an error here and not a crash in LLVM."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from explorer.errors import CompileError
from explorer.ir import ops
from explorer.ir.nodes import Const, Op, Program, Region, Value
from explorer.ir.signatures import alike


def verify(program: Program, after: str = "the front end") -> None:
    """Raise unless every value is defined once, before its uses, and every op fits its row."""
    callees = program.callees

    def fail(problem: str, op: Op | None) -> None:
        where = f"`{op.kind.name}`" if op else "a function"
        raise CompileError(
            f"the IR is malformed after {after}: {where} {problem}",
            span=op.span if op else None,
            help="this is a fault in that step of the compiler, not in the kernel",
        )

    def define(values: Iterable[Value], scope: list[Value], op: Op | None) -> None:
        for value in values:
            if value in defined:
                fail("defines a value that is already defined", op)
            defined.add(value)
            visible.add(value)
            scope.append(value)

    def use(values: Iterable[Value], op: Op | None) -> None:
        for value in values:
            if isinstance(value, Const):
                visible.add(value)  # It is so everywhere, and need not be looked at again.
            elif value not in visible:
                fail("uses a value that is not defined there", op)

    def check_region(region: Region, owner: Op | None) -> None:
        scope: list[Value] = []
        define(region.params, scope, owner)
        for op in region.ops:
            if not visible.issuperset(op.operands):
                use(op.operands, op)
            if not fits(op, callees):
                fail("has an attribute, operands or results of the wrong number or type", op)
            for inner in op.regions:
                check_region(inner, op)
            define(op.results, scope, op)
        use(region.yields, owner)
        visible.difference_update(scope)

    defined: set[Value] = set()
    visible: set[Value] = set()
    for function in program.all_functions:
        check_region(function.body, None)


def fits(op: Op, callees: Mapping[str, Region]) -> bool:
    """Whether an op's attribute, operands and results are what its row asks for."""
    try:
        if op.kind is ops.CALL:
            body = callees[op.attr]
            return alike(op.operands, body.params) and alike(op.results, body.yields)
        return isinstance(op.attr, op.kind.attribute) and op.kind.signature(op)
    except (LookupError, ValueError, AttributeError, TypeError):
        return False
