"""What `check_pass` gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.homework.checking.judging import NO_RACE
from explorer.ir import Program


@dataclass(frozen=True, repr=False)
class Counterexample(Displayable):
    """The smallest program found that a pass gets wrong, as text `before` it and `after`.

    On these `inputs`, `what` should be `expected` but is `got`. If the pass raised an error or made
    malformed IR, there is that `error` instead. `place` is the pass that it was tried after.
    """

    before: str
    after: str | None
    inputs: Mapping[str, Any]
    what: str
    expected: Any
    got: Any
    place: str
    program: Program
    error: Exception | None = None
    kernel: str | None = None  # The name of the given kernel that it was cut down from, if any.
    is_only_rounding: bool = False

    @property
    def is_race(self) -> bool:
        """Whether the fault is that two threads may now touch `what` at once."""
        return self.expected is NO_RACE


class Saving(NamedTuple):
    """What a pass did to one of the given kernels. Each count is a pair: without it, and with it.

    There are the `ops` in the IR just after the pass, those `executed` in one call of that IR, and
    those left `at_the_end` of the pipeline. `by_name` says which ops there are more or fewer of.
    """

    kernel: str
    place: str
    changed: bool
    ops: tuple[int, int]
    executed: tuple[int, int] | None
    at_the_end: tuple[int, int]
    by_name: Mapping[str, int]
    note: str = ""


@dataclass(frozen=True, repr=False)
class PassCheck(Displayable):
    """A verdict. Of the programs `tried`, the pass `changed` some, whose `runs` were compared."""

    name: str
    counterexample: Counterexample | None
    savings: tuple[Saving, ...]
    places: tuple[str, ...]
    tried: int
    changed: int
    runs: int

    @property
    def ok(self) -> bool:
        """Whether the pass changed some programs, and no run of them went differently."""
        return self.counterexample is None and self.runs > 0

    @property
    def ops_saved(self) -> int:
        """How many fewer ops the given kernels have just after the pass."""
        return sum(saving.ops[0] - saving.ops[1] for saving in self.savings)

    def __bool__(self) -> bool:
        return self.ok

    def to_pandas(self) -> Any:
        """A `DataFrame` with a row for each given kernel. It needs pandas."""
        import pandas

        return pandas.DataFrame(self.savings, columns=Saving._fields)
