"""Which passes a program that was read from text has still to go through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from explorer.errors import BoundsError, CompileError, ExplorerError, Span
from explorer.ir import (
    Bits,
    Const,
    Failure,
    HeapBlock,
    Memory,
    Message,
    Op,
    Program,
    Value,
    ops,
    walk,
)
from explorer.passes import GUARD, PIPELINE, Pass, Target, run_pipeline
from explorer.passes.rewriter import Rewriter

_STEPS = {step.name: step for step in PIPELINE}
# Passes that leave a mark which no earlier one does, in order.
_MARKS: dict[str, Callable[[Op], bool]] = {
    "lower_access": lambda op: (
        op.kind is ops.TREE or isinstance(op.attr, Memory | Bits | HeapBlock)
    ),
    "split_parallel": lambda op: op.kind is ops.CHUNKS,
    "privatise_reductions": lambda op: bool(getattr(op.attr, "reductions", None)),
    "privatise_scatters": lambda op: op.kind is ops.TRY,
    "insert_polls": lambda op: op.kind is ops.POLL,
    "pack_components": lambda op: (
        getattr(op.attr, "lanes", 1) > 1 or any(v.lanes > 1 for v in (*op.operands, *op.results))
    ),
}


def ops_of(program: Program) -> list[Op]:
    return list(walk(*(function.body for function in program.all_functions)))


def last_pass_in(program: Program) -> str | None:
    """The last pass that a program shows signs of. One that leaves none can run again."""
    every = ops_of(program)
    return next((name for name in reversed(_MARKS) if any(map(_MARKS[name], every))), None)


def passes_left(program: Program) -> tuple[Pass, ...]:
    last = last_pass_in(program)
    start = list(_STEPS).index(last) + 1 if last else 0
    return completed(program, PIPELINE[start:])


def completed(program: Program, later: Sequence[Pass]) -> tuple[Pass, ...]:
    """The `later` passes, after any lowering that the program has missed, and then the guard."""
    kinds, names = {op.kind for op in ops_of(program)}, {step.name for step in later}
    missed = ["seed_random"] if ops.RANDOM in kinds and "seed_random" not in names else []
    if kinds & {ops.EACH, *ops.LOGICAL} and "lower_access" not in names:
        missed += ["check_bounds", "lower_access", "lower_quantised"]
    elif kinds & ops.ON_BITS and "lower_quantised" not in names:
        missed += ["lower_quantised"]

    def catch_up(program: Program, target: Target) -> Program:
        """Ops that were written after the pass that lowers them are lowered now."""
        *_, last = run_pipeline(program, target, [_STEPS[name] for name in missed])
        return last.program

    first = [Pass(catch_up, required=True)] if missed else []
    if "promote_variables" in names and any(map(_has_run_time_component, ops_of(program))):
        first.append(Pass(check_components, required=True))
    return (*first, *(step for step in later if step != GUARD), GUARD)


def _has_run_time_component(op: Op) -> bool:
    return op.kind in ops.ON_VARIABLES and not isinstance(op.operands[1], Const)


def check_components(program: Program, target: Target) -> Program:
    """An index into a variable is checked now, before selects can take its place."""
    return program.rewritten(lambda function: _ComponentChecker().function(function))


class _ComponentChecker(Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self.sizes: dict[Value, int] = {}

    def visit(self, op: Op) -> None:
        if op.kind is ops.SLOT:
            self.sizes[op.result] = op.attr.size
        elif _has_run_time_component(op):
            slot, component = op.operands[:2]
            failure = Failure(
                BoundsError, "component", Message.of("component ", " is out of range")
            )
            self.check(self.op(ops.WITHIN, component, 0, self.sizes[slot]), failure, component)


def try_passes(program: Program, target: Target, passes: Sequence[Pass]) -> None:
    """Raise now whatever compiling the program would."""
    is_unshared = _STEPS["split_parallel"] in passes
    for op in ops_of(program):
        if is_unshared and op.kind is ops.FOR and op.attr.parallel and op.results:
            raise CompileError(
                "a parallel loop cannot carry a value from one iteration to the next",
                span=op.span,
                help="remove `parallel`, or add to a field with `atomic update add`",
            )
        if op.kind in (ops.TRACE, ops.LAP, ops.TALLY):
            help = "`ex.trace` and `ex.profile` add it themselves, with a place for its records"
            raise CompileError(f"`{op.kind}` cannot be written by hand", span=op.span, help=help)
    with own_errors(program.kernel.span):
        for _ in run_pipeline(program, target, passes):
            pass


@contextmanager
def own_errors(span: Span | None) -> Iterator[None]:
    """The passes expect what the passes before them make, and may trip over anything else."""
    try:
        yield
    except (ExplorerError, Warning):
        raise
    except Exception as error:
        raise CompileError(
            f"the passes cannot compile this IR ({type(error).__name__}: {error})",
            span=span,
            help="it is well formed, but it mixes ops in a way that no stage of the compiler does",
        ) from error
