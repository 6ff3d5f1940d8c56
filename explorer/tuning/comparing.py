"""`compare`: the same step on other arrangements of the same fields."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import ArgumentError, ExplorerError, did_you_mean
from explorer.sandbox import (
    Arrangement,
    Contest,
    Recording,
    Replay,
    Stopwatch,
    Timing,
    brevity_note,
    recording_of,
)
from explorer.trees import Tree
from explorer.tuning.arranging import joined, overlaid, storages_used
from explorer.tuning.names import name_of
from explorer.tuning.profiles import Profile, bytes_of, likely_cause, profile
from explorer.tuning.results import Reference

MAX_LAYOUTS = 16
_SECONDS_OF_TIMING, _SECONDS_OF_TRACING = 1.0, 2.0  # For each layout.


class Outcome(NamedTuple):
    """How one layout did. `difference` says how its results are wrong, if they are."""

    name: str
    time: Timing
    memory: int
    profile: Profile
    difference: str = ""


@dataclass(frozen=True, repr=False)
class Comparison(Displayable):
    """An outcome for each layout, in the order given. As in a dict, a name finds one."""

    outcomes: tuple[Outcome, ...]
    notes: tuple[str, ...] = ()

    @property
    def agree(self) -> bool:
        """Whether every layout gave the results that the current one gives."""
        return not any(outcome.difference for outcome in self.outcomes)

    @property
    def best(self) -> Outcome:
        """The fastest of those whose results are right."""
        return min(self.outcomes, key=lambda each: (bool(each.difference), each.time.median))

    @property
    def ties(self) -> list[str]:
        """The best layout, and those that are within noise of it."""
        fair = (each for each in self.outcomes if not each.difference)
        return [each.name for each in fair if not self.best.time.beats(each.time)]

    def explain(self, name: str) -> str:
        """A sentence on how a layout did against the best, and why."""
        outcome, best = self[name], self.best
        if outcome.difference:
            return f"`{name}` gives other results: {outcome.difference}."
        if name in self.ties:
            others = [f"`{each}`" for each in self.ties if each != name]
            tie = f"`{name}` ties with {' and '.join(others)}: the difference is within noise."
            return tie if others else f"`{name}` is the fastest."
        return (
            f"`{name}` takes {outcome.time.median / best.time.median:.1f}× as long "
            f"as `{best.name}`: {likely_cause(outcome.profile, best.profile)}."
        )

    def __iter__(self) -> Iterator[str]:
        return (outcome.name for outcome in self.outcomes)

    def __getitem__(self, name: str) -> Outcome:
        named = {outcome.name: outcome for outcome in self.outcomes}
        if name not in named:
            help = did_you_mean(str(name), named) or f"the layouts are {', '.join(named)}"
            raise ArgumentError(f"no layout is called `{name}`", help=help)
        return named[name]


def compare(
    step: Callable[..., Any] | Recording,
    layouts: Mapping[str, Any] | Sequence[Any],
    *args: Any,
    **keywords: Any,
) -> Comparison:
    """Run `step(*args, **keywords)` once, and replay it on copies arranged as each of the trees.

    Trees are matched to fields by name, and a field that a tree leaves out stays as it is. The
    current layout is measured too, and its results are the ones that the others must give. Layouts
    in a list are named by what they change.
    """
    trees = _numbered_trees(layouts)
    recording = recording_of(step, args, keywords, "compare")
    used = storages_used(recording, "compare")
    with contextlib.ExitStack() as closing:
        current = closing.enter_context(contextlib.closing(Replay(recording)))
        reference = Reference(current)

        replays: dict[str, Replay] = {}
        differences: dict[str, str] = {}
        for name, tree in trees.items():
            try:
                arrangement = overlaid(tree, used)
                if not isinstance(layouts, Mapping):
                    name = _name(arrangement, replays)
                replays[name] = Replay(recording, arrangement)
                closing.callback(replays[name].close)
                differences[name] = reference.check(replays[name])
            except ExplorerError as error:
                error.message = f"with the layout {name!r}, {error.message}"
                raise
        if not any(_changes_nothing(each.sandbox.arrangement) for each in replays.values()):
            replays = {"as declared" if "current" in replays else "current": current} | replays

        memory = {name: bytes_of(replay) for name, replay in replays.items()}  # After one run.
        contest = Contest([Stopwatch(replay) for replay in replays.values()])
        times = contest.race(_SECONDS_OF_TIMING * len(replays))
        outcomes = tuple(
            Outcome(
                name,
                time,
                memory[name],
                profile(replay, _SECONDS_OF_TRACING),
                differences.get(name, ""),
            )
            for (name, replay), time in zip(replays.items(), times, strict=True)
        )
    return Comparison(outcomes, (*reference.notes, *brevity_note(max(times))))


def _name(arrangement: Arrangement, taken: Collection[str]) -> str:
    """What a layout from a list is called: by what it changes."""
    if _changes_nothing(arrangement) and "current" not in taken:
        return "current"
    ((group, tree),) = arrangement.items()
    return name_of([joined(group)], [tree], taken)


def _changes_nothing(arrangement: Arrangement) -> bool:
    ((group, tree),) = arrangement.items()
    return set(tree.root.children) == {top for each in group for top in each.tree.root.children}


def _numbered_trees(layouts: Any) -> dict[str, Tree]:
    if isinstance(layouts, list | tuple):
        layouts = {f"layout {number}": each for number, each in enumerate(layouts, 1)}
    if not isinstance(layouts, Mapping) or not 1 <= len(layouts) <= MAX_LAYOUTS:
        raise ArgumentError(
            f"`compare` takes a dict or list of 1 to {MAX_LAYOUTS} trees",
            help='as in `ex.compare(step, {"AoS": tree.aos(), "SoA": tree.soa()})`',
        )
    return {str(name): Tree.of(each) for name, each in layouts.items()}
