"""Comparisons and tunings: a bar for each layout's time, and what may explain it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import counted
from explorer.sandbox import Timing
from explorer.tuning import WORTH_HAVING, Comparison, Outcome, Tuning
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    CHAR_WIDTH,
    Canvas,
    Column,
    Figure,
    Markup,
    Table,
    TableRow,
    markup,
)
from explorer.views.drawing.palette import INK
from explorer.views.drawing.quantities import byte_size, duration, spread

# See-through, so that a whisker shows on them in either theme.
_BEST, _OTHER, _WRONG = "#12a37f99", "#8a919966", "#d55e0099"
_ROW, _BAR_WIDTH, _LONGEST_NAME, _MOST_BARS = 22, 240, 44, 10
_SPREAD = "Bars are median times, and whiskers hold half of the runs."


class Bar(NamedTuple):
    name: str
    time: Timing
    colour: str
    remark: str


def time_chart(bars: Sequence[Bar]) -> Figure:
    """A bar from zero for each time, with a whisker for its spread."""
    canvas, names = Canvas(), [markup.shortened(bar.name, _LONGEST_NAME) for bar in bars]
    left = 16 + CHAR_WIDTH * max(map(len, names))
    scale = _BAR_WIDTH / max(bar.time.high for bar in bars)
    right = left + _BAR_WIDTH + 12 + CHAR_WIDTH * max(len(duration(b.time.median)) for b in bars)
    for row, (name, bar) in enumerate(zip(names, bars, strict=True)):
        time, y = bar.time, 4 + (row + 0.5) * _ROW
        low, high = left + time.low * scale, left + time.high * scale
        with canvas.group(f"layout{row}", f"{bar.name}: {spread(time)}, {time.runs} runs"):
            canvas.text(left - 8, y, name, anchor="end")
            canvas.box(left, y - 8, max(time.median * scale, 1), 16, bar.colour, 2)
            whisker = f"M{low:.1f} {y - 4}v8m0 -4H{high:.1f}m0 -4v8"
            canvas.path(whisker, INK, 1, "ex-stroke")
            canvas.text(right, y, duration(time.median), anchor="end")
            canvas.text(right + 12, y, bar.remark, "muted", "start")
    canvas.line([(left, 4), (left, 4 + len(bars) * _ROW)])
    width = right + 16 + CHAR_WIDTH * max(len(bar.remark) for bar in bars)
    return canvas.finish(width, 8 + len(bars) * _ROW)


# Comparisons


def _bar(comparison: Comparison, outcome: Outcome) -> Bar:
    name, time, ties = outcome.name, outcome.time, comparison.ties
    if outcome.difference:
        return Bar(name, time, _WRONG, "other results")
    if name in ties:
        return Bar(name, time, _BEST, "tie" if len(ties) > 1 else "fastest")
    return Bar(name, time, _OTHER, f"{time.median / comparison.best.time.median:.1f}×")


def _table(comparison: Comparison) -> Table:
    levels = range(1, 1 + len(comparison.best.profile.misses))
    titles = ["time", "memory", *(f"L{n} misses" for n in levels), "index ops", "vector loops"]
    rows = []
    for each in comparison.outcomes:
        loops = each.profile.loops
        cells = [
            each.name,
            spread(each.time),
            byte_size(each.memory),
            *(f"{rate:.1%}" for rate in each.profile.miss_rates),
            f"{each.profile.index_ops:.1f}",
            f"{sum(loop.lanes > 1 for loop in loops)} of {len(loops)}" if loops else "",
        ]
        rows.append(TableRow(cells))
    return Table([Column("layout"), *(Column(title, "number") for title in titles)], rows)


def _loop_table(comparison: Comparison) -> Table:
    rows = [
        TableRow([each.name, f"{loop.kernel} line {loop.line}", loop.lanes, loop.verdict])
        for each in comparison.outcomes
        for loop in each.profile.loops
    ]
    columns = [Column("layout"), Column("loop"), Column("lanes", "number"), Column("", "prose")]
    return Table(columns, rows)


def _verdict(comparison: Comparison) -> str:
    ties = comparison.ties
    if len(ties) == 1:
        return f"{ties[0]} is the fastest"
    return f"A tie between {', '.join(ties[:-1])} and {ties[-1]}" if ties else "No layout agrees"


def _sentences(comparison: Comparison, wrong: bool) -> list[str]:
    behind = (each for each in comparison.outcomes if each.name not in comparison.ties)
    return [comparison.explain(each.name) for each in behind if bool(each.difference) == wrong]


def _method(comparison: Comparison) -> str:
    is_exact = all(each.profile.is_exact for each in comparison.outcomes)
    unseen = dict.fromkeys(name for each in comparison.outcomes for name in each.profile.unseen)
    missed = f" For some layouts it had no time to reach `{'`, `'.join(unseen)}`." if unseen else ""
    return (
        "Times are measured. Misses are shares of all accesses, by a cache model that starts empty"
        + ("" if is_exact else " and saw the start of each long loop")
        + f".{missed} Index ops are for each access, in scalar code."
    )


@to_html.register
def _comparison_html(comparison: Comparison) -> Markup:
    bars, loops = [_bar(comparison, each) for each in comparison.outcomes], _loop_table(comparison)
    verdicts = markup.details("Why each loop was vectorised or not", loops.to_html())
    return markup.panel(
        markup.heading(_verdict(comparison), "the results agree" if comparison.agree else ""),
        markup.warnings(_sentences(comparison, wrong=True)),
        time_chart(bars).to_html("The time of each layout"),
        *map(markup.paragraph, [*_sentences(comparison, wrong=False), *comparison.notes]),
        _table(comparison).to_html(),
        markup.caption(f"{_SPREAD} {_method(comparison)}"),
        verdicts if loops.rows else "",
    )


@to_text.register
def _comparison_text(comparison: Comparison) -> str:
    agree = "; the results agree." if comparison.agree else "."
    sentences = [*_sentences(comparison, True), *_sentences(comparison, False), *comparison.notes]
    lines = map(markup.printable, [_verdict(comparison) + agree, *sentences])
    return "\n".join([*lines, _table(comparison).to_text(), _method(comparison)])


# Tunings


def _headline(tuning: Tuning) -> tuple[str, str]:
    searched = f"{counted(len(tuning.ranking), 'layout')} measured, {tuning.pruned} more modelled"
    if tuning.best is tuning.current:
        return "Nothing to gain", f"none is clearly {WORTH_HAVING:.0%} faster; {searched}"
    return f"{tuning.speedup:.1f}× as fast with {tuning.best.name}", searched


def _cause(tuning: Tuning) -> list[str]:
    return [f"The current layout is slower, and {tuning.cause}."] if tuning.cause else []


def _shown(tuning: Tuning) -> list[Bar]:
    bars = []
    for place, trial in enumerate(tuning.ranking):
        if place < _MOST_BARS or trial is tuning.current:
            is_best, ratio = trial is tuning.best, trial.time.median / tuning.best.time.median
            behind = f"{ratio:.1f}×" if tuning.best.time.beats(trial.time) else "tie"
            colour, remark = (_BEST, "chosen") if is_best else (_OTHER, behind)
            bars.append(Bar(trial.name, trial.time, colour, remark))
    return bars


@to_html.register
def _tuning_html(tuning: Tuning) -> Markup:
    source = tuning.to_python()
    how = markup.caption("`apply()` moves the live fields, and `to_python()` gives this source.")
    is_short = len(source.splitlines()) <= 12
    declarations = markup.details("Declarations", how, markup.preformatted(source), open=is_short)
    return markup.panel(
        markup.heading(*_headline(tuning)),
        *map(markup.paragraph, _cause(tuning)),
        time_chart(_shown(tuning)).to_html("The time of each layout"),
        *map(markup.caption, [_SPREAD, *markup.capped(tuning.notes)]),
        declarations if tuning.best is not tuning.current else "",
    )


@to_text.register
def _tuning_text(tuning: Tuning) -> str:
    rows = [TableRow([bar.name, spread(bar.time), bar.remark]) for bar in _shown(tuning)]
    table = Table([Column("layout"), Column("time", "number"), Column("")], rows)
    head = map(markup.printable, ["{}: {}.".format(*_headline(tuning)), *_cause(tuning)])
    return "\n".join([*head, table.to_text(), *map(markup.printable, markup.capped(tuning.notes))])
