"""Layouts side by side: do they put the same members in the same bytes?

Members are matched by name and compared by where their scalars lie, not by how they are spelled.
So a shader's `vec3` agrees with a host's `float[3]`, and with a struct of three floats.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from explorer.display import Displayable
from explorer.errors import LayoutError
from explorer.layouts.base import BaseLayout
from explorer.layouts.choose import layout_by_rules
from explorer.layouts.footprints import footprints, is_open_ended
from explorer.layouts.matching import excuses, verdict_on
from explorer.layouts.rows import Row

HARMLESS = ("same", "renamed", "filler", "alias")


class Change(NamedTuple):
    """One member across the layouts: its row in each (None if absent) and how it differs.

    `verdicts` has a word for each layout, against the first: "same", "moved", "stride", "type",
    "missing", "added", or the harmless "renamed", "filler" (hand-written padding) and "alias"
    (another name for bytes that agree, as in a union).
    """

    name: str
    rows: tuple[Row | None, ...]
    verdicts: tuple[str, ...]

    @property
    def differs(self) -> bool:
        """Whether any verdict is not harmless."""
        return any(verdict not in HARMLESS for verdict in self.verdicts)


@dataclass(frozen=True, repr=False)
class Diff(Displayable):
    """Two or more layouts compared, with a `Change` in `rows` for every member."""

    layouts: tuple[BaseLayout, ...]
    rows: tuple[Change, ...]

    @property
    def mismatches(self) -> tuple[Change, ...]:
        """The members that do not lie in the same bytes everywhere."""
        return tuple(row for row in self.rows if row.differs)

    @property
    def matches(self) -> bool:
        """Whether a buffer written through one layout reads correctly through the others."""
        return not self.mismatches and self.sizes_agree

    @property
    def sizes_agree(self) -> bool:
        """Whether the sizes are equal, or are all set at run time."""
        return len({None if is_open_ended(each) else each.size for each in self.layouts}) == 1

    def to_json(self) -> dict[str, Any]:
        """The verdict, the layouts' sizes, and each member's offsets."""
        return {
            "matches": self.matches,
            "layouts": [{"name": a.name, "rules": a.rules, "size": a.size} for a in self.layouts],
            "members": [
                {
                    "name": change.name,
                    "offsets": [row.offset if row else None for row in change.rows],
                    "verdicts": list(change.verdicts),
                }
                for change in self.rows
            ],
        }


def diff(*things: object) -> Diff:
    """Compare layouts with the first. Anything else that `layout` takes gets its default rules."""
    if len(things) < 2:
        raise LayoutError("`diff` needs at least two layouts")
    layouts = tuple(
        thing if isinstance(thing, BaseLayout) else layout_by_rules(thing) for thing in things
    )
    first, *others = members = [footprints(each, layouts) for each in layouts]
    pairs = zip(layouts[1:], others, strict=True)
    excused = [excuses((layouts[0], of), first, other) for of, other in pairs]
    changes = []
    for name in dict.fromkeys(name for each in members for name in each):
        verdicts = [
            harmless.get(name) or verdict_on(name, first.get(name), other.get(name))
            for other, harmless in zip(others, excused, strict=True)
        ]
        rows = tuple(each[name].row if name in each else None for each in members)
        changes.append(Change(name, rows, ("same", *verdicts)))
    return Diff(layouts, tuple(changes))
