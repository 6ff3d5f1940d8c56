"""Layouts compared: a diff, and a repacking as the diff of before and after."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.errors import counted
from explorer.layouts import Diff, Repacking, Row, diff
from explorer.layouts.differences import HARMLESS
from explorer.views import markup
from explorer.views.byte_maps import bands_svg
from explorer.views.dispatch import to_html, to_text
from explorer.views.layout_views import offset_text, title
from explorer.views.palette import Palette
from explorer.views.tables import MAX_ROWS, Column, Line, Table

_WORDS = {"stride": "other stride", "type": "other type", "filler": "hand-written padding"}


def diff_table(compared: Diff, titles: Sequence[str] = (), palette: Palette | None = None) -> Table:
    """A row for each member, with its offset in each layout. What differs is marked."""
    palette = palette or Palette(*compared.layouts)
    lines = []
    for change in compared.rows:
        present = [row for row in change.rows if row is not None]
        types = " / ".join(dict.fromkeys(row.type for row in present))
        offsets = [_cell(row, "stride" in change.verdicts) for row in change.rows]
        verdicts = [
            _WORDS.get(verdict, verdict) for verdict in change.verdicts if verdict != "same"
        ]
        if "renamed" in verdicts:
            verdicts += [f"`{row.name}`" for row in present if row.name != change.name]
        marked = [2 + n for n, verdict in enumerate(change.verdicts) if verdict not in HARMLESS]
        cells = [change.name, types, *offsets, ", ".join(dict.fromkeys(verdicts))]
        lines.append(Line(cells, present[0].key, 0, palette[present[0].owner], marked=marked))
    sizes = [each.size for each in compared.layouts]
    marked = [
        2 + n for n, size in enumerate(sizes) if size != sizes[0] and not compared.sizes_agree
    ]
    lines.append(Line(["(size)", "", *sizes, "other size" if marked else ""], marked=marked))
    offset_columns = [Column(name, "number") for name in titles or _titles(compared)]
    return Table([Column("member"), Column("type"), *offset_columns, Column("", "prose")], lines)


def _cell(row: Row | None, with_stride: bool) -> str:
    if row is None:
        return "–"
    return offset_text(row) + (f", every {row.stride:,}" if with_stride and row.stride else "")


def _titles(compared: Diff) -> list[str]:
    """The shortest names that tell the layouts apart."""
    for names in ([each.rules for each in compared.layouts], list(map(title, compared.layouts))):
        if len(set(names)) == len(names):
            return names
    return [f"{number}: {name}" for number, name in enumerate(names, 1)]


def _verdict(compared: Diff) -> tuple[str, str]:
    if compared.matches:
        return "The layouts match", "every member lies in the same bytes"
    if not compared.mismatches:
        return "The layouts differ", "every member agrees, but the sizes do not"
    members = counted(len(compared.rows), "member")
    return "The layouts differ", f"in {len(compared.mismatches):,} of {members}"


def _comparison_html(compared: Diff, titles: Sequence[str], limit: int | None) -> str:
    palette = Palette(*compared.layouts)
    sized = [
        f"{name}: {counted(each.size, 'byte')}"
        for name, each in zip(titles, compared.layouts, strict=True)
    ]
    bands = markup.picture(
        bands_svg(compared.layouts, palette, titles=sized), "The layouts to scale"
    )
    return bands + diff_table(compared, titles, palette).to_html(limit)


def diff_html(compared: Diff, limit: int | None = MAX_ROWS) -> str:
    """A diff as static HTML, with at most `limit` rows."""
    heading = markup.heading(*_verdict(compared))
    return markup.panel(heading, _comparison_html(compared, _titles(compared), limit))


def diff_text(compared: Diff, limit: int | None = MAX_ROWS) -> str:
    """A diff for a terminal, with at most `limit` rows."""
    return f"{': '.join(_verdict(compared))}\n{diff_table(compared).to_text(limit)}"


to_html.register(Diff, diff_html)
to_text.register(Diff, diff_text)


def _saving(repacking: Repacking) -> tuple[str, str]:
    before, after = repacking.before, repacking.after
    if after is before:
        return (
            "Nothing to save",
            f"no order found beats {counted(before.size, 'byte')} under {before.rules}",
        )
    sizes = f"from {before.size:,} to {after.size:,} under {before.rules}"
    return f"Reordering saves {counted(repacking.saved, 'byte')}", sizes


def _advice(repacking: Repacking) -> list[str]:
    order = ", ".join(markup.capped(f"`{name}`" for name in repacking.order))
    notes = markup.capped(repacking.notes)
    return notes if repacking.after is repacking.before else [f"New order: {order}", *notes]


@to_html.register
def _repacking_html(repacking: Repacking) -> str:
    parts = [markup.heading(*_saving(repacking)), *map(markup.caption, _advice(repacking))]
    if repacking.after is not repacking.before:
        compared = diff(repacking.before, repacking.after)
        parts.append(_comparison_html(compared, ["before", "after"], MAX_ROWS))
    return markup.panel(*parts)


@to_text.register
def _repacking_text(repacking: Repacking) -> str:
    lines = [": ".join(_saving(repacking)), *map(markup.printable, _advice(repacking))]
    if repacking.after is not repacking.before:
        compared = diff(repacking.before, repacking.after)
        lines.append(diff_table(compared, ["before", "after"]).to_text())
    return "\n".join(lines)
