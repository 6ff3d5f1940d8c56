"""The pass that is being checked: how to run it, and where in the pipeline it belongs."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from functools import partial
from typing import Any

from explorer.errors import ArgumentError, did_you_mean
from explorer.homework.checking.coverage import traced
from explorer.homework.generating.vocabulary import vocabulary_of
from explorer.ir import Program, ops, verify
from explorer.passes import PIPELINE, Pass, Target
from explorer.passes.custom import FRONT_END, Custom, position_after
from explorer.passes.rewriter import clone
from explorer.passes.watchdog import Watchdog

_USUAL, _LOWERED, _LAST = "fold_constants", "lower_quantised", PIPELINE[-1].name
_OF_LOWERED_IR = {ops.LOAD, ops.STORE, ops.MODIFY, ops.TREE, ops.DATA, ops.WIDEN}
_OF_THE_LAST_IR = {ops.CHUNKS, ops.POLL, ops.TRY, ops.SPLAT, ops.PACK, ops.LANE, ops.REDUCE}
_OF_THE_LAST_IR |= {ops.MASKED_LOAD, ops.MASKED_STORE, ops.GATHER, ops.SCATTER, ops.SHUFFLE}


class Candidate:
    """A rule or a pass. It is tried after each of the `places`, as often as that is listed."""

    def __init__(self, given: Any, after: str | None, watchdog: Watchdog) -> None:
        self.watchdog = watchdog
        built_in = _built_in(given)
        run = given.run if isinstance(given, Pass) else given
        self.step = built_in or Pass(run if isinstance(run, Custom) else Custom(run))
        self.custom = self.step.run if isinstance(self.step.run, Custom) else None
        self.name = self.step.name
        self.vocabulary = vocabulary_of(self.custom.function if self.custom else self.step.run)
        if after is not None:
            position_after(PIPELINE, after)
            self.places = [after]
        elif built_in:
            self.places = [[FRONT_END, *(step.name for step in PIPELINE)][PIPELINE.index(built_in)]]
        else:
            self.places = self._likely_places()
        self.shapes, self.sparse_kinds = self._likely_shapes(), self._likely_sparse_kinds()
        # For a given kernel: the lowered IR if the pass seems meant for it, and else the usual.
        favourite = max(self.places, key=self.places.count)
        first = _USUAL if favourite == FRONT_END and _USUAL in self.places else favourite
        self.places_by_preference = list(dict.fromkeys([first, *self.places]))

    def _likely_shapes(self) -> list[str]:
        spoken = self.vocabulary.kinds
        if self.custom is None or _LAST in self.places:
            usual = ["expression", "loop", *["statements", "long loop"] * 2]
            return [*usual, *usual, "neighbours", "sweep"]
        is_arithmetic = bool(spoken) and all(kind.effect == "pure" for kind in spoken)
        return ["expression"] * (25 if is_arithmetic else 2) + ["statements"] * 6 + ["loop"]

    def _likely_sparse_kinds(self) -> list[str]:
        """Nodes that allocate are slow to copy and to compare, so they are rare unless needed."""
        if self.custom is None and ".sparse." in self.step.run.__module__:
            return ["pointer", "dynamic"]
        has_lists = not {ops.APPEND, ops.LENGTH}.isdisjoint(self.vocabulary.kinds)
        return ["bitmasked"] * 20 + ["pointer"] + ["dynamic"] * (30 if has_lists else 1)

    def _likely_places(self) -> list[str]:
        """Variables and `random` are only in the first IR, and addresses only in the lowered."""
        spoken = set(self.vocabulary.kinds)
        places = [FRONT_END] * 6 + [_USUAL] * 3 + [_LOWERED]
        if spoken & _OF_LOWERED_IR:
            places += [_LOWERED] * (5 if spoken & ops.LOGICAL else 30)
        return places + [_LAST] * (10 if spoken & _OF_THE_LAST_IR else 0)

    def apply(
        self, program: Program, target: Target, reached: dict[Hashable, None] | None = None
    ) -> Program:
        """What the pass makes of a program. The student's code that runs is added to `reached`."""
        if self.custom is None:
            made = self.watchdog.run(self.name, partial(self.step.run, program, target))
            verify(made, f"`{self.name}`")
            return made
        custom = self.custom

        def work() -> Program:
            run = partial(custom.unwatched, program, target)
            made = run() if reached is None else traced(run, reached)
            return program if made == program else custom.verified(made)

        return self.watchdog.run(self.name, work)


def _built_in(given: Any) -> Pass | None:
    names = [step.name for step in PIPELINE]
    if isinstance(given, str) and given not in names:
        help = did_you_mean(given, names) or f"the passes are {', '.join(names)}"
        raise ArgumentError(f"there is no pass `{given}`", help=help)
    for step in PIPELINE:
        if given is step or given is step.run or (isinstance(given, str) and given == step.name):
            return step
    return None


def compiled_up_to(
    program: Program, target: Target, place: str, off: Collection[str] = ()
) -> Program:
    """What a pass at this place is given. Its values are new, as they are in any compilation."""
    program = with_new_values(program)
    for step in PIPELINE[: position_after(PIPELINE, place)]:
        program = program if step.name in off else step.run(program, target)
    return program


def with_new_values(program: Program) -> Program:
    """A copy, so that what a rule has remembered of one program says nothing of the next."""
    return program.rewritten(lambda function: clone(function.body))
