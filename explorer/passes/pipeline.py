"""The passes in order, and the driver that runs them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from explorer.ir import Program, verify
from explorer.passes.chapters import Chapter, read_chapter
from explorer.passes.lowering.check_bounds import check_bounds
from explorer.passes.lowering.insert_polls import insert_polls
from explorer.passes.lowering.limit_calls import limit_calls
from explorer.passes.lowering.lower_access import lower_access
from explorer.passes.lowering.lower_quantised import lower_quantised
from explorer.passes.lowering.seed_random import seed_random
from explorer.passes.parallel.keep_order import keep_order
from explorer.passes.parallel.privatise_reductions import privatise_reductions
from explorer.passes.parallel.privatise_scatters import privatise_scatters
from explorer.passes.parallel.relax_atomics import relax_atomics
from explorer.passes.parallel.split_parallel import split_parallel
from explorer.passes.scalar.expand_functions import expand_functions
from explorer.passes.scalar.fold_constants import fold_constants
from explorer.passes.scalar.hoist_invariants import hoist_invariants
from explorer.passes.scalar.promote_variables import promote_variables
from explorer.passes.scalar.remove_dead_code import remove_dead_code
from explorer.passes.scalar.reuse_values import reuse_values
from explorer.passes.scalar.simplify_indices import simplify_indices
from explorer.passes.scalar.split_edges import split_edges
from explorer.passes.scalar.tidy_up import tidy_up
from explorer.passes.sparse.follow_lists import follow_lists
from explorer.passes.sparse.share_walks import share_walks
from explorer.passes.sparse.tile_blocks import tile_blocks
from explorer.passes.target import Target
from explorer.passes.vectorise.pack_components import pack_components
from explorer.passes.vectorise.pool_lists import pool_lists
from explorer.passes.vectorise.step_over_guards import step_over_guards
from explorer.passes.vectorise.vectorise import vectorise


class Pass(NamedTuple):
    """A step of the compiler. Code is correct and safe without any pass that is not `required`."""

    run: Callable[[Program, Target], Program]
    required: bool = False

    @property
    def name(self) -> str:
        """What `add_pass` and `Compilation.stage` call it."""
        return self.run.__name__

    @property
    def summary(self) -> str:
        """What the pass does, from its docstring."""
        return " ".join((inspect.getdoc(self.run) or "").split())

    @property
    def chapter(self) -> Chapter | None:
        """The introduction that opens the pass's file, if it has a file of its own name."""
        module = inspect.getmodule(self.run)
        if module is None or module.__name__.rpartition(".")[2] != self.name:
            return None
        return read_chapter(module.__doc__ or "")


class Stage(NamedTuple):
    """The program as a pass left it."""

    step: Pass
    program: Program


PIPELINE = (
    Pass(seed_random, required=True),
    Pass(promote_variables),
    Pass(fold_constants),
    Pass(limit_calls, required=True),
    Pass(keep_order, required=True),
    Pass(relax_atomics),
    Pass(check_bounds, required=True),
    Pass(tile_blocks),
    Pass(follow_lists),
    Pass(share_walks),
    Pass(lower_access, required=True),
    Pass(lower_quantised, required=True),
    Pass(simplify_indices),
    Pass(reuse_values),
    Pass(remove_dead_code),
    Pass(split_edges),
    Pass(hoist_invariants),
    Pass(split_parallel, required=True),
    Pass(privatise_reductions),
    Pass(privatise_scatters),
    Pass(insert_polls, required=True),
    Pass(step_over_guards),
    Pass(pool_lists),
    Pass(vectorise),
    Pass(pack_components),
    Pass(expand_functions),
    Pass(tidy_up),
)


def run_pipeline(
    program: Program, target: Target, passes: Sequence[Pass] = PIPELINE, verify_each: bool = True
) -> Iterator[Stage]:
    """Run the passes in turn. The last stage is always verified, since LLVM is given it."""
    for number, step in enumerate(passes, 1):
        before, program = program, step.run(program, target)
        if number == len(passes) or (verify_each and program is not before):
            verify(program, f"`{step.name}`")
        yield Stage(step, program)
