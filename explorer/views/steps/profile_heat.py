"""A kernel's source as a heat map, in which a line leads to the code that was made of it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from explorer.errors import counted
from explorer.inspection import Compilation
from explorer.profiling import KernelTime, LineTime
from explorer.views.drawing import Markup, highlighted, markup, tag
from explorer.views.drawing.markup import MONO, MUTED
from explorer.views.drawing.quantities import duration
from explorer.views.kernels.listings import ListingRow, Listings, line_key
from explorer.views.steps.profile_tables import share

_HEAT = "213,94,0"
_MOST_CODE_ROWS = 200
# In a source longer than this, runs of lines that cost little beside the hottest are folded.
_LONG_SOURCE, _COOL, _SHORTEST_FOLD = 24, 0.05, 4


def code_forms(compilation: Compilation) -> dict[str, list[ListingRow]]:
    """The finished IR and the assembly, by title."""
    listings = Listings(compilation)
    return {
        "IR": listings.ir(compilation.stages[-1].program),
        "Assembly": listings.machine(compilation.assembly_lines(), "assembly"),
    }


def heat_map(kernel: KernelTime, whole: float, with_code: bool = False) -> Markup:
    """Each line with its share of `whole`. If `with_code`, it opens on its IR and assembly."""
    assert kernel.compilation
    compilation = kernel.compilation
    numbers = {source: number for number, source in enumerate(compilation.sources)}
    times = {line_key(e.line, numbers[e.source]): e for e in kernel.lines if e.source in numbers}
    hottest = max((each.seconds for each in times.values()), default=0.0)
    forms = code_forms(compilation) if with_code else {}
    rows = []
    for row in Listings(compilation).source():
        time = times.get(row.key)
        line = _line(row, time, hottest, whole)
        if time and forms:
            head = tag("summary", line, style="display:block;cursor:pointer")
            line = tag("details", head, _code_of(row.key, forms))
        is_cool = not time or time.seconds < _COOL * hottest
        rows.append((is_cool and not row.text.startswith(("def ", "    for ")), line))
    style = f"{MONO};font-size:12px;line-height:1.5;width:max-content;min-width:100%"
    return tag("div", _with_folds(rows), style=style)


def _with_folds(rows: Sequence[tuple[bool, Markup]]) -> Iterator[Markup]:
    for is_cool, group in itertools.groupby(rows, lambda row: row[0]):
        lines = [line for _, line in group]
        if is_cool and len(lines) >= _SHORTEST_FOLD and len(rows) > _LONG_SOURCE:
            style = f"cursor:pointer;{MUTED};padding-left:12px;font-style:italic"
            yield tag("details", tag("summary", f"{len(lines)} cheaper lines", style=style), lines)
        else:
            yield from lines


def _line(row: ListingRow, time: LineTime | None, hottest: float, whole: float) -> Markup:
    figures = f"{duration(time.seconds):>8} {share(time.seconds, whole):>4}" if time else ""
    margin = tag("span", f"{figures:13} {row.gutter:>4}  ", style=f"{MUTED};user-select:none")
    heat = time.seconds / hottest if time and hottest else 0.0
    style = (
        f"white-space:pre;padding:0 8px;background:rgba({_HEAT},{0.42 * heat:.2f});"
        f"border-left:4px solid rgba({_HEAT},{heat**0.5:.2f})"
    )
    text = highlighted(markup.printable(row.text), "python")
    also = " ".join(row.callers) or None
    return tag("div", margin, text, data_k=row.key or None, data_also=also, style=style)


def _code_of(key: str, forms: Mapping[str, Sequence[ListingRow]]) -> Markup:
    columns = []
    for title, rows in forms.items():
        mine = (row for row in rows if row.role == "code" and key in (row.key, *row.callers))
        lines = [row.text.strip() for row in mine]
        shown = lines[:_MOST_CODE_ROWS]
        if len(lines) > len(shown):
            shown.append("… the kernel's `.compilation` has the rest")
        text = markup.preformatted("\n".join(markup.shortened(each, 70) for each in shown))
        box = tag("div", text, style="max-height:220px;overflow:auto")
        columns.append(markup.heading(title, counted(len(lines), "line")) + box)
    return tag("div", markup.side_by_side(*columns), style="margin:0 0 6px 36px")
