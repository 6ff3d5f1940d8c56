"""`tune`: looks for a faster arrangement of the fields that a step uses."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import ArgumentError
from explorer.fields import rebinding
from explorer.sandbox import Arrangement, Recording, Timing, brevity_note, recording_of
from explorer.trees import Tree
from explorer.tuning.arranging import Design
from explorer.tuning.budget import Budget, Phase
from explorer.tuning.edits.editor import Edit
from explorer.tuning.progress import Progress, progress_bar
from explorer.tuning.search import Search
from explorer.tuning.tournament import Tournament


class Trial(NamedTuple):
    """An arrangement that was measured: its `name`, its `time`, and `trees` for the fields."""

    name: str
    time: Timing
    trees: tuple[Tree, ...]


@dataclass(frozen=True, repr=False)
class Tuning(Displayable):
    """What `tune` found. If there is nothing to gain, `best` is `current` and `speedup` is 1.

    `ranking` has all that were measured, the best first. `pruned` more were only modelled. If
    there was nothing to try, `untried` says why.
    """

    best: Trial
    current: Trial
    ranking: tuple[Trial, ...]
    pruned: int
    cause: str
    notes: tuple[str, ...]
    untried: str
    edit: Edit
    _arrangement: Arrangement

    @property
    def speedup(self) -> float:
        """How many times faster the best layout ran than the current one."""
        return self.current.time.median / self.best.time.median

    @property
    def diff(self) -> str:
        """The smallest edit to your own declarations that gives the best layout, as a unified diff.

        Fields that no edit can move are declared in full, in comments at the top.
        """
        return "".join(text for text, _ in self._diff_parts())

    def save_diff(self, path: str | os.PathLike[str]) -> None:
        """Write `diff` for `git apply` or `patch -p1`, keeping encodings and line endings."""
        Path(path).write_bytes(b"".join(text.encode(code) for text, code in self._diff_parts()))

    def _diff_parts(self) -> list[tuple[str, str]]:
        """Each with its encoding. The tools pass over all that comes before the first file."""
        edit = self.edit
        lines = [edit.where_to_apply, edit.why_left, *edit.declarations.splitlines()]
        cells = [each for each in edit.patches if not each.is_file]
        files = [each for each in edit.patches if each.is_file]
        if files:  # The tools would look for a file by each cell's name.
            lines += [line for each in cells for line in each.diff.splitlines()]
        comments = "".join(f"# {part}\n" for line in lines for part in line.splitlines())
        return [(comments, "utf-8"), *((each.diff, each.encoding) for each in files or cells)]

    def to_python(self, alias: str = "ex") -> str:
        """Source that declares the best layout, once `explorer` or `taichi` is called `alias`."""
        return "\n".join(tree.to_python(alias) for tree in self.best.trees)

    def apply(self) -> None:
        """Move the fields, with the values that they have now, into the best layout."""
        for (storage, *others), tree in self._arrangement.items():
            if storage.fate or storage.tree != tree:
                rebinding.rearrange(storage, tree, *others)


def tune(
    step: Callable[..., Any] | Recording,
    *args: Any,
    budget: float = 20,
    progress: Progress | None = None,
    **keywords: Any,
) -> Tuning:
    """Look for the layout on which a step is fastest, for at most about `budget` seconds.

    It calls `step(*args, **keywords)` once, on copies, and changes nothing until `apply()`. If it
    is interrupted it gives the best so far.
    `progress(fraction, text)` takes the place of the progress bar.
    """
    if not isinstance(budget, numbers.Real) or not 0 < budget < math.inf:
        raise ArgumentError(f"`budget` is a number of seconds above 0, not {budget!r}")
    if progress is not None and not callable(progress):
        raise ArgumentError(
            f"`progress` is a function of a fraction and a text, not {progress!r}",
            help="for no progress bar, write `progress=lambda fraction, text: None`",
        )
    costs: dict[Design, float] = {}
    with contextlib.nullcontext(progress) if progress else progress_bar() as bar:
        clock = Budget(float(budget))
        tournament = Tournament(recording_of(step, args, keywords, "tune"), clock, bar)
        try:
            if tournament.has_time(Phase.MEASURING):
                Search(tournament, costs).run()
                tournament.decide()
            else:
                note = f"A budget of {budget:g} s is too short for this step. Give a larger one."
                tournament.notes.append(note)
        except KeyboardInterrupt:
            tournament.notes.append("The search was interrupted; this is its best so far.")
        finally:
            tournament.close()
    return _result(tournament, costs)


def _result(tournament: Tournament, modelled: Collection[Design]) -> Tuning:
    best, current = tournament.best(), tournament.current
    trials = {
        entry: Trial(entry.name, entry.time, tuple(entry.arrangement.values()))
        for entry in (best, *tournament.leaders())
    }
    return Tuning(
        best=trials[best],
        current=trials[current],
        ranking=tuple(trials.values()),
        pruned=len(set(modelled) - {entry.design for entry in trials}),
        cause=tournament.cause,
        notes=(*tournament.notes, *tournament.reference.notes, *brevity_note(current.time)),
        untried=tournament.untried,
        edit=best.edit,
        _arrangement={} if best is current else best.arrangement,
    )
