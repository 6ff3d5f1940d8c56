"""What the cache model found: misses by field and by source line, and a heat map of them."""

from __future__ import annotations

import math

import numpy as np

from explorer.errors import counted
from explorer.tracing import CacheReport, Log, Subject, Tally, Trace
from explorer.trees import AXES
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    Column,
    Figure,
    Markup,
    Palette,
    Table,
    TableRow,
    fragment,
    markup,
    plots,
)
from explorer.views.drawing.quantities import byte_size, spread

_MOST_MAPS, _BINS, _MOST_LINES = 4, 64, 12


def palette_of(log: Log) -> Palette:
    """The colours of the fields that a trace touched."""
    return Palette(*dict.fromkeys(each.layout.tree for each in log.subjects if each.layout))


def _geometry(report: CacheReport) -> str:
    levels = [
        f"L{number} {byte_size(level.size)} {level.ways}-way"
        for number, level in enumerate(report.levels, 1)
    ]
    return f"{', '.join(levels)}; {report.levels[0].line}-byte lines, LRU, empty at the start"


def _totals(report: CacheReport) -> tuple[str, str]:
    measured = (
        f"Measured, without tracing: {spread(report.time)} a step."
        if report.time
        else "There is no measured time, since the step did not run again."
    )
    modelled = (
        f"Modelled: {counted(report.lines_touched, 'line')} touched, and {report.useful_bytes:.1f} "
        f"of {report.levels[0].line} bytes used in each line fetched."
    )
    return modelled, measured


def _tally_tables(report: CacheReport, palette: Palette | None) -> list[Table]:
    titles = ["accesses", *(f"L{n + 1} misses" for n in range(len(report.levels)))]
    columns = [Column(title, "number") for title in titles]

    def numbers(tally: Tally) -> list[int]:
        return [tally.accesses, *tally.misses]

    fields = [
        TableRow([name, *numbers(tally)], colour=palette[name] if palette else None)
        for name, tally in report.by_field.items()
    ]
    if len(fields) > 1:
        fields.append(TableRow(["all", report.accesses, *report.misses], muted=True))
    rows = [
        TableRow(
            [f"{line.function}:{line.number}  {markup.shortened(line.text, 48)}", *numbers(tally)]
        )
        for line, tally in sorted(report.by_line.items(), key=lambda pair: -pair[1].misses[0])
    ]
    by_line = Table([Column("source line"), *columns], rows)
    return [Table([Column("field"), *columns], fields), by_line]


def _cache_html(report: CacheReport, palette: Palette | None = None) -> Markup:
    tables = [table.to_html(_MOST_LINES) for table in _tally_tables(report, palette)]
    return fragment(
        markup.heading("Cache model", _geometry(report)),
        map(markup.paragraph, _totals(report)),
        markup.side_by_side(*tables) if report.accesses else "",
    )


@to_html.register
def _report_html(report: CacheReport) -> Markup:
    return markup.panel(_cache_html(report))


@to_text.register
def _report_text(report: CacheReport) -> str:
    tables = [table.to_text(_MOST_LINES) for table in _tally_tables(report, None) if table.rows]
    return "\n".join([f"Cache model: {_geometry(report)}", *_totals(report), *tables])


def heat_map(log: Log, scalars: list[Subject]) -> Figure:
    """The first-level miss rate over the last two axes of a field, in bins."""
    first, steps = scalars[0], np.concatenate([log.steps_of(each) for each in scalars])
    rank = len(first.shape)
    letters = first.site.axes if first.site else AXES[:rank]
    axes, bins = [], []
    for axis in range(rank)[-2:]:
        # A sparse field may be vast, so keep to the part that was used.
        entries = log.index[steps, axis].astype(np.int64)
        low, high = int(entries.min()), int(entries.max()) + 1
        stride = -(-(high - low) // _BINS)
        axes.append(plots.Axis(letters[axis], range(low, high, stride)))
        bins.append((entries - low) // stride)
    if rank == 1:
        axes, bins = [plots.Axis("", range(1)), *axes], [np.zeros_like(steps), *bins]
    shape = tuple(len(axis.indices) for axis in axes)
    cells = np.ravel_multi_index(bins, shape)
    misses = np.bincount(cells[log.missed[steps] > 0], minlength=math.prod(shape))
    accesses = np.maximum(np.bincount(cells, minlength=math.prod(shape)), 1)
    return plots.grid_plot(
        np.rint(100 * misses / accesses).astype(int).reshape(shape), axes, side=160
    )


def _heat_maps(trace: Trace) -> Markup:
    log = trace.log
    counts = np.bincount(log.subject, log.missed > 0, len(log.subjects))
    fields: dict[tuple[str, tuple[int, ...]], list[Subject]] = {}
    for number in np.argsort(-counts, kind="stable"):
        subject = log.subjects[number]
        if counts[number] and subject.shape:
            fields.setdefault((subject.field, subject.shape), []).append(subject)
    maps = [
        markup.code(name) + heat_map(log, scalars).to_html(f"The misses of {name}")
        for (name, _), scalars in list(fields.items())[:_MOST_MAPS]
    ]
    what = "Percent of accesses that miss L1, by index"
    what += ", among those listed" if trace.is_cut else ""
    return markup.caption(what) + markup.side_by_side(*maps) if maps else Markup()


def cache_html(trace: Trace) -> Markup:
    """The cache model's counts and heat maps."""
    return _cache_html(trace.cache, palette_of(trace.log)) + _heat_maps(trace)
