"""What `memory` counted: a treemap, a ranked table, and the sparse nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from explorer.errors import counted
from explorer.memory_use import MemoryRow, MemoryUse
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    HATCHED,
    Column,
    Figure,
    Markup,
    Palette,
    Table,
    TableRow,
    Tile,
    markup,
    treemap,
)
from explorer.views.drawing.palette import BOOKKEEPING, FIELD_COLOURS, FREE, OTHERS
from explorer.views.drawing.quantities import byte_size, shape_text

WIDTH = 760
_FIRST_ROWS, _FIRST_ROWS_OF_TEXT, _FIRST_NODES = 10, 24, 6
_MOST_NAMES = 6
# A box with less of the map than this could not hold a name, so such boxes share one.
_LEAST_SHARE = 1 / 250
_PURPOSES = ("payload", "padding", "bookkeeping", "free")
_FULL_BY = {
    "active": "cells that are switched on",
    "listed": "cells within their list's length",
    "non-zero": "only values can tell, since a dense block is active as a whole",
}


def _percent(fraction: float | None) -> str:
    """It says 0% and 100% only if they are exact."""
    if fraction is None:
        return ""
    return "<1%" if 0 < fraction < 0.01 else ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def _size(count: int, is_exact: bool) -> str:
    return "" if not count else f"{count:,}" if is_exact else byte_size(count)


def _listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    quoted = ", ".join(f"`{markup.shortened(name, 60)}`" for name in names[:most])
    return quoted + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _colours(use: MemoryUse) -> list[str]:
    """That of each row. Arrays are in no tree, so they take the colours from the other end."""
    palette, arrays = Palette(*use.trees), sorted(row.name for row in use.rows if not row.place)
    spare = {name: FIELD_COLOURS[-1 - n % len(FIELD_COLOURS)] for n, name in enumerate(arrays)}
    return [palette[row.place] if row.place else spare[row.name] for row in use.rows]


def _divided(rows: Sequence[MemoryRow]) -> str:
    totals = {purpose: sum(getattr(row, purpose) for row in rows) for purpose in _PURPOSES}
    return ", ".join(f"{byte_size(total)} {purpose}" for purpose, total in totals.items() if total)


def totals(use: MemoryUse) -> str:
    """The headline: the whole, and what it is for."""
    exact = f" ({use.bytes:,} bytes)" if use.bytes >= 1024 else ""
    fields = sum(bool(row.place) for row in use.rows)
    counts = {"field": fields, "array": sum(not (row.place or row.free) for row in use.rows)}
    held = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    whole = f"{byte_size(use.bytes)}{exact} in {held or 'no fields'}"
    return f"{whole}: {_divided(use.rows)}" if use.bytes else whole


def _fullness(row: MemoryRow) -> str:
    return f"{_percent(row.full)} {row.full_by}".strip()


def _note(row: MemoryRow) -> str:
    return ", ".join(filter(None, ["untouched" if row.is_touched is False else "", row.note]))


def table(use: MemoryUse, is_exact: bool = False) -> Table:
    """A row for each field and array. Exact sizes are in bytes, so a widget can sort by them."""
    is_all_payload = all(row.payload == row.bytes for row in use.rows)
    numbers = ("bytes" if is_exact else "size", "share", *_PURPOSES, "live blocks", "full")
    columns = [Column("name"), Column("element"), Column("shape")]
    columns += [*(Column(title, "number") for title in numbers), Column("note", "prose")]
    total, rows = use.bytes, []
    for row, colour in zip(use.rows, _colours(use), strict=True):
        cells = [row.name, row.element, shape_text(row.shape), _size(row.bytes, is_exact) or "0"]
        cells += [_percent(row.bytes / total) if total else ""]
        cells += ["" if is_all_payload else _size(getattr(row, e), is_exact) for e in _PURPOSES]
        rest = [row.blocks, _fullness(row), _note(row)]
        rows.append(TableRow([*cells, *rest], row.key, colour=colour))
    return Table(columns, rows)


def largest_table(use: MemoryUse, count: int = 5) -> Table:
    """A short table of the largest rows, and one for all the rest, for an overview."""
    whole = table(use)
    kept = [n for n, e in enumerate(whole.columns) if e.title in ("name", "size", "share", "note")]
    rows = [row._replace(cells=[row.cells[n] for n in kept]) for row in whole.rows[:count]]
    if rest := use.rows[count:]:
        size = sum(row.bytes for row in rest)
        share = _percent(size / use.bytes) if size else ""
        rows.append(TableRow([f"{len(rest):,} more", byte_size(size), share, ""], muted=True))
    return Table([whole.columns[n] for n in kept], rows)


def nodes_table(use: MemoryUse, is_exact: bool = False) -> Table:
    """A row for each sparse node."""
    numbers = ("active", "of cells", "full", "live blocks", "free blocks", "a block")
    columns = [Column("sparse node"), *(Column(title, "number") for title in numbers)]
    rows = []
    for node in use.nodes:
        blocks = [node.blocks if node.block_bytes else None, node.waiting or None]
        cells = [node.name, node.active, node.cells, _percent(node.full), *blocks]
        cells += [_size(node.block_bytes, is_exact), _listed(node.fields, 3)]
        rows.append(TableRow(cells, node.key))
    return Table([*columns, Column("over", "prose")], rows)


def _tile(name: str, rows: Sequence[MemoryRow], colour: str) -> Tile:
    fills = (colour, HATCHED, BOOKKEEPING, FREE)
    sizes = [sum(getattr(row, purpose) for row in rows) for purpose in _PURPOSES]
    remarks = [_fullness(rows[0]), _note(rows[0])] if len(rows) == 1 else []
    tooltip = "; ".join(filter(None, [f"{name}: {_divided(rows)}", *remarks]))
    detail = byte_size(sum(sizes)) + ("*" if all(row.is_touched is False for row in rows) else "")
    key = " ".join(row.key for row in rows)
    return Tile(name, detail, list(zip(sizes, fills, strict=True)), key, tooltip)


def figure(use: MemoryUse, width: int = WIDTH) -> Figure:
    """The treemap. It is taller when it has more boxes."""
    least = use.bytes * _LEAST_SHARE
    small = [row for row in use.rows if 0 < row.bytes < least]
    small = small if len(small) > 1 else []
    pairs = zip(use.rows, _colours(use), strict=True)
    tiles = [_tile(r.name, [r], colour) for r, colour in pairs if r.bytes >= least or not small]
    if small:
        tiles.append(_tile(f"{len(small):,} small", small, OTHERS))
    return treemap(tiles, width, min(130 + 6 * len(tiles), 420))


def legend(use: MemoryUse) -> str:
    """What the treemap's fills and marks mean, of those that it has."""
    meanings = {
        "padding": "padding is hatched",
        "bookkeeping": "bookkeeping is grey",
        "free": "free blocks are darker grey",
    }
    used = [text for key, text in meanings.items() if any(getattr(row, key) for row in use.rows)]
    used += ["* is untouched"] if use.untouched else []
    return "; ".join(["Area is bytes", *used]) + "."


def findings(use: MemoryUse) -> Iterator[str]:
    """What the step never touches, if there is a step."""
    if use.error:
        failure = f"{type(use.error).__name__}: {str(use.error).splitlines()[0]}"
        yield f"The step failed, so it is not known which fields it never touches. {failure}"
    elif untouched := use.untouched:
        size, names = sum(row.bytes for row in untouched), [row.name for row in untouched]
        them = "it" if len(names) == 1 else "them"
        yield (
            f"The step never touches {_listed(names)} ({byte_size(size)}): no launch may read or "
            f"write {them}, and Python does not write {them}. Python may still read {them}, or a "
            f"window draw {them}."
        )
    elif any(row.is_touched and row.place for row in use.rows):
        yield "The step touches every field."


def notes(use: MemoryUse) -> Iterator[str]:
    """What a reader of the tables should also know."""
    kinds = [f"{k} ({text})" for k, text in _FULL_BY.items() if k in {r.full_by for r in use.rows}]
    if kinds:
        yield f"Full is the share of the elements with memory that are {' or '.join(kinds)}."
    if any(row.free for row in use.rows):
        yield "Free blocks were deactivated, and wait to be used again by their own node."
    if empty := [row.name for row in use.rows if row.blocks == 0 and row.is_touched]:
        yield f"No block of {_listed(empty)} is live. These are the bytes now, not during the step."
    if unused := [row.name for row in use.rows if not row.is_allocated]:
        yield f"Counted, though not allocated until first used: {_listed(unused, 3)}."
    if use.others:
        yield f"Other fields in the same trees take {byte_size(use.others)} more."


@to_html.register
def _memory_html(use: MemoryUse) -> Markup:
    picture = figure(use).to_html("A treemap of the memory") + markup.caption(legend(use))
    return markup.panel(
        markup.heading("Memory", totals(use)),
        map(markup.paragraph, findings(use)),
        picture if use.bytes else "",
        table(use).to_html(_FIRST_ROWS) if use.rows else "",
        nodes_table(use).to_html(_FIRST_NODES) if use.nodes else "",
        map(markup.caption, notes(use)),
    )


@to_text.register
def _memory_text(use: MemoryUse) -> str:
    parts = [f"Memory: {totals(use)}", *map(markup.printable, findings(use))]
    if use.rows:
        parts += ["", table(use).to_text(_FIRST_ROWS_OF_TEXT)]
    if use.nodes:
        parts += ["", nodes_table(use).to_text(_FIRST_NODES)]
    remarks = list(map(markup.printable, notes(use)))
    if len(use.rows) > _FIRST_ROWS_OF_TEXT or len(use.nodes) > _FIRST_NODES:
        remarks.append("`.rows` and `.nodes` have them all.")
    return "\n".join([*parts, *([""] if remarks else []), *remarks])
