"""Where an outline's boxes and wires go. Several sides can share its rows, and so line up.

A side has three columns: the outer boxes of each chain, its inner box, and the fields. A link is
wired to the box that it names along a track in the gap before their column. Where that would make
a tangle, the wire shows only while the link is lit.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from explorer.views.drawing.diagrams import (
    BOX_HEIGHT,
    MARGIN,
    MIDDLE,
    Band,
    Box,
    Diagram,
    Fold,
    Heading,
    Label,
    Placed,
    Wire,
    box_width,
)
from explorer.views.drawing.markup import printable
from explorer.views.drawing.outlines import Outline, Row

# What a notebook's output has in a window of 900 pixels.
USUAL_ROOM = 780
INDENT, GAP, BETWEEN_SIDES, LANE, MAX_LANES, BEND = 20, 14, 14, 6, 2, 4
MAX_NAME = 32
# How many outer boxes a row may have, at each level of labels from the fullest to the shortest.
_CHAIN_LENGTHS = (5, 5, 5, 5, 2)
_ARROW = "m-4 -3l4 3l-4 3"

T = TypeVar("T")


class Strip(NamedTuple):
    """The boxes that one side has in one row. `note` follows a chain that has rows under it."""

    outer: Sequence[Box] = ()
    inner: Box | None = None
    leaf: Box | None = None
    note: str = ""


class Side(NamedTuple):
    """A strip for each row of an outline."""

    strips: Sequence[Strip]
    heading: Heading | None = None


def arrange(outline: Outline, names: Sequence[str], sides: Sequence[Side], room: int) -> Diagram:
    """Sides next to each other, with the fullest labels that fit. `names` gives each row's."""
    rows = outline.rows
    folds = _folds(rows, names)
    tracks = [_tracks(rows, side.strips) for side in sides]
    for level in range(len(_CHAIN_LENGTHS)):
        plans: list[_Plan] = []
        x = MARGIN
        for side, its_tracks in zip(sides, tracks, strict=True):
            plans.append(_Plan(rows, side, its_tracks, {} if plans else folds, level, x))
            x = plans[-1].right + BETWEEN_SIDES
        width = plans[-1].right + MARGIN
        if width <= room:
            break

    bands = []
    for row, name in zip(rows, names, strict=True):
        under = folds.get((row.parent, row.kind)) if row.parent is not None else None
        bands.append(Band([], row.parent, under, name))
    wires = [wire for plan in plans for wire in plan.draw(bands)]
    headings = [(plan.left, plan.heading) for plan in plans if plan.heading]
    return Diagram(bands, wires, width, headings, outline.left_out)


def _boxes(strip: Strip) -> list[Box]:
    return [box for box in (*strip.outer, strip.inner, strip.leaf) if box]


def _folds(rows: Sequence[Row], names: Sequence[str]) -> dict[tuple[int, str], Fold]:
    """The folds, by a row's number and the kind of row that they show under it."""
    folds: dict[tuple[int, str], Fold] = {}
    taken: dict[str, int] = {}
    for row in rows:
        if row.parent is not None and row.kind != "field" and (row.parent, row.kind) not in folds:
            owner = names[row.parent] or "the branch"
            label = f"{row.kind.capitalize()}{'es' if row.kind == 'branch' else 's'} of {owner}"
            # Named by field and not by number, a fold stays open while the tree is edited.
            taken[label] = taken.get(label, 0) + 1
            folds[row.parent, row.kind] = Fold(f"{label} {taken[label]}", label, not row.is_detail)
    return folds


class _Track(NamedTuple):
    """A vertical from a box's row to the rows that link to it. Lane 0 is nearest the boxes."""

    column: str
    home: int
    links: list[int]
    lane: int | None = None


def _tracks(rows: Sequence[Row], strips: Sequence[Strip]) -> list[_Track]:
    """A track for each box that has links straight below it."""
    found: dict[tuple[int, str, int], _Track] = {}
    for number, (row, strip) in enumerate(zip(rows, strips, strict=True)):
        for column, box in _heads(strip.outer, strip.inner, strip.leaf):
            if box.identity is not None and not row.is_detail:
                # Outer boxes are indented, so only those of one parent are sure to be in line.
                key = box.identity, column, (row.parent or 0) if column == "outer" else 0
                if box.look != "link":
                    found[key] = _Track(column, number, [])
                elif key in found:
                    found[key].links.append(number)
    return [
        track
        for column in ("outer", "inner", "leaf")
        for track in _in_lanes([t for t in found.values() if t.links and t.column == column])
    ]


def _in_lanes(tracks: list[_Track]) -> list[_Track]:
    """One column's tracks, each in a lane, or all without one if there are too few."""
    placed: list[_Track] = []
    # The shortest go nearest, so that fewest wires cross.
    for track in sorted(tracks, key=lambda track: track.links[-1] - track.home):
        beside = (t for t in placed if t.home <= track.links[-1] and track.home <= t.links[-1])
        free = set(range(MAX_LANES)) - {other.lane for other in beside}
        if not free:
            return tracks
        placed.append(track._replace(lane=min(free)))
    return placed


def _heads(outer: Sequence[T], inner: T | None, leaf: T | None) -> list[tuple[str, T]]:
    """What starts each column of a row."""
    heads = {"outer": outer[0] if outer else None, "inner": inner, "leaf": leaf}
    return [(column, head) for column, head in heads.items() if head]


class _Plan:
    """One side's columns, measured for the labels of one `level`."""

    def __init__(
        self,
        rows: Sequence[Row],
        side: Side,
        tracks: Sequence[_Track],
        folds: dict[tuple[int, str], Fold],
        level: int,
        left: int,
    ) -> None:
        self.rows, self.strips, self.heading = rows, side.strips, side.heading
        self.tracks, self.folds, self.level, self.left = tracks, folds, level, left

        def lanes(column: str) -> int:
            used = [t.lane for t in tracks if t.column == column and t.lane is not None]
            return LANE * (max(used) + 1) + BEND if used else 0

        self.indent = INDENT + lanes("outer")
        # Measure each row as if the other columns were not there.
        self.outer_end = self.inner_x = self.inner_end = self.leaf_x = self.leaf_end = 0
        outer, inner, leaf, loose = [left - GAP], [0], [0], [left]
        for number, row in enumerate(rows):
            chain, middle, last = self._placed(number)
            if chain:
                (outer if row.run else loose).append(chain[-1].right)
            elif row.run:
                outer.append(self._start(row) - GAP)
            inner += [middle.right] if middle else []
            leaf += [last.right] if last else []
        self.outer_end = max(outer)
        self.inner_x = self.outer_end + (GAP + lanes("inner") if max(inner) else 0)
        self.inner_end = self.inner_x + max(inner)
        self.leaf_x = self.inner_end + GAP + 6 + lanes("leaf")
        self.leaf_end = self.leaf_x + max(leaf)
        self.right = max(self.leaf_end, *loose, left + (side.heading.width if side.heading else 0))

    def _start(self, row: Row) -> int:
        return self.left + row.depth * self.indent + (INDENT if row.kind == "wrapper" else 0)

    def _place(self, box: Box, x: int, end: int = 0, fold: Fold | None = None) -> Placed:
        """A box from `x`, stretched to its column's `end`."""
        label = box.labels[min(self.level, len(box.labels) - 1)]
        width = box_width(label, box.badge, box.facts, fold is not None)
        return Placed(box, label, x, width if box.look == "link" else max(width, end - x), fold)

    def _placed(self, number: int) -> tuple[list[Placed], Placed | None, Placed | None]:
        row, strip = self.rows[number], self.strips[number]
        chain: list[Placed] = []
        outer = _shortened(strip.outer, _CHAIN_LENGTHS[self.level])
        for box in outer:
            end = self.outer_end if row.run and box is outer[-1] else 0
            if chain:
                chain.append(self._place(box, chain[-1].right, end))
            else:
                fold = self.folds.get((number, "wrapper"))
                chain.append(self._place(box, self._start(row), end, fold))
        if strip.note:
            note = Box((Label("", strip.note),), look="note")
            chain.append(self._place(note, chain[-1].right, 0, self.folds.get((number, "branch"))))
        leaf_x = self.leaf_x + (12 if row.kind == "scalar" else 0)
        fold = self.folds.get((number, "scalar"))
        return (
            chain,
            self._place(strip.inner, self.inner_x, self.inner_end) if strip.inner else None,
            self._place(strip.leaf, leaf_x, self.leaf_end, fold) if strip.leaf else None,
        )

    def draw(self, bands: Sequence[Band]) -> Iterator[Wire]:
        """Put this side's boxes in their bands, and give its wires."""
        placed = [self._placed(number) for number in range(len(self.rows))]
        turns = {(track.column, link): track for track in self.tracks for link in track.links}
        homes: dict[int, int] = {}
        for number, (row, (chain, inner, leaf)) in enumerate(zip(self.rows, placed, strict=True)):
            bands[number].boxes += filter(None, [*chain, inner, leaf])
            if row.is_detail:
                continue
            for box in _boxes(self.strips[number]):
                if box.identity is not None:
                    bands[number].needs += {homes.setdefault(box.identity, number)} - {number}

            before: Placed | None = None
            for column, head in _heads(chain, inner, leaf):
                tip = f"M{head.x} {MIDDLE}{_ARROW}m4 -3"
                wire = None
                if before:
                    wire = Wire(number, f"{tip}H{before.right}", step=_step(before.box))
                elif row.parent is not None:
                    wire = self._from_parent(number, tip, *placed[row.parent][:2])
                if wire:
                    yield wire
                if track := turns.get((column, number)):
                    yield _along(track, number, head)
                before = chain[-1] if column == "outer" else head

    def _from_parent(
        self, number: int, tip: str, chain: Sequence[Placed], inner: Placed | None
    ) -> Wire | None:
        """The wire from an arrow's `tip` back to the boxes of the row that its own hangs from."""
        row = self.rows[number]
        assert row.parent is not None
        last = inner or (chain[-1] if chain else None)
        if row.kind == "field" and last:
            turn, drop, step = self.inner_end + 7, MIDDLE + BEND, _step(last.box)
            end = f"q0 -{BEND} -{BEND} -{BEND}H{last.right}"
        elif row.kind == "branch" and chain:
            turn, drop, end = chain[0].x + 7, BOX_HEIGHT, ""
            step = _step(self.strips[row.parent].outer[-1])
        else:
            return None
        start = f"{tip}H{turn + BEND}q-{BEND} 0 -{BEND} -{BEND}"
        return Wire(number, start, row.parent, drop, end, step)


def _step(user: Box) -> int | None:
    """When a box's wires appear. A box that is to become another is there from the start."""
    return user.step if user.becomes is None else None


def _along(track: _Track, row: int, link: Placed) -> Wire:
    """The wire from a link up to the box that it names."""
    x = link.x - (7 if track.lane is None else 11 + LANE * track.lane)
    start = f"M{x - BEND} {MIDDLE}q{BEND} 0 {BEND} -{BEND}"
    end = f"q0 -{BEND} {BEND} -{BEND}H{link.x}{_ARROW}"
    kind: Literal["track", "latent"] = "latent" if track.lane is None else "track"
    return Wire(row, start, track.home, MIDDLE + BEND, end, link.box.step, link.box.keys, kind)


def field_label(name: str) -> str:
    """A name short enough for a box. The end of a long one says most."""
    name = printable(name)
    return name if len(name) <= MAX_NAME else "…" + name[1 - MAX_NAME :]


def _shortened(chain: Sequence[Box], most: int) -> Sequence[Box]:
    """At most so many boxes, of which the last may stand for all the rest."""
    if len(chain) <= most:
        return chain
    rest = chain[most - 1 :]
    keys = tuple(key for box in rest for key in box.keys)
    tip = " ".join(box.tip for box in reversed(rest))
    labels = (Label("", f"+{len(rest)}"),)
    last = rest[0]._replace(labels=labels, keys=keys, tip=tip, badge="", facts=(), identity=None)
    return [*chain[: most - 1], last]
