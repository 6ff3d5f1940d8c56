"""A listing's rows as static HTML, as data for a widget to draw, or as text.

Each row is tinted by its source line. Runs of what is not the user's own code are folded.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence

from explorer.errors import counted
from explorer.views.drawing import Markup, highlighted, tag
from explorer.views.drawing.markup import MONO, MUTED, RULE, folded, printable
from explorer.views.kernels.listings import ListingRow, tint

# Colouring takes time and room, so static HTML has the lines after these as plain text.
MAX_LINES = 300
COUNTS_NOTE = (
    "Beside each line are the instructions that it and the funcs it calls made: in LLVM → in "
    "assembly. What LLVM has merged or moved may count towards another line."
)
_FOLDED = {
    "support": "support code",
    "failure": "failed checks",
    "constant": "constants",
    "declaration": "declarations",
    "area": "areas of memory",
    "message": "messages of checks",
}
_CHANGE_FILLS = {"+": "#2ea04338", "-": "#f8514938", " ": ""}


def _runs(rows: Sequence[ListingRow]) -> Iterator[tuple[str, Sequence[ListingRow]]]:
    """Rows in runs, each with the words that stand for it if it is folded."""
    for is_code, group in itertools.groupby(rows, lambda row: row.role == "code"):
        run = list(group)
        if is_code or len(run) < 2:
            yield "", run
        else:
            kinds = dict.fromkeys(_FOLDED.get(row.role, row.role) for row in run)
            yield f"{counted(len(run), 'line')}: {', '.join(kinds)}", run


def _colours(key: str, change: str) -> tuple[str, str]:
    """The colours of a row's edge and of its background. Either may be empty."""
    colour = tint(key)
    return colour, _CHANGE_FILLS.get(change, f"{colour}30" if colour else "")


def _tallies(rows: Sequence[ListingRow]) -> list[str]:
    """Each row's counts of instructions, as in "120 → 48", in columns. It may have none."""
    counts = [[f"{count:,}" for count in row.instructions] for row in rows]
    widths = [max(map(len, column)) for column in zip(*filter(None, counts), strict=True)]
    texts = [" → ".join(map(str.rjust, each, widths)) for each in counts]
    width = max(map(len, texts), default=0)
    return [text.ljust(width) for text in texts]


def _margins(rows: Sequence[ListingRow]) -> list[str]:
    """What stands before each row: its counts and its number, or else its change."""
    return [
        (tally and f"{tally} │") + (f"{row.gutter:>3}" if row.gutter else row.change)
        for row, tally in zip(rows, _tallies(rows), strict=True)
    ]


def _row_html(row: ListingRow, margin: str) -> Markup:
    edge, fill = _colours(row.key, row.change)
    styles = ["white-space:pre;padding:0 8px", f"border-left:4px solid {edge or 'transparent'}"]
    if fill:
        styles.append(f"background:{fill}")
    if row.role != "code":
        styles.append(MUTED)
    # It has a width of its own, since nbconvert shrinks a margin that is all spaces.
    look = f"opacity:0.6;user-select:none;display:inline-block;min-width:{len(margin) + 1}ch"
    gutter = tag("span", f"{margin} ", style=look) if margin else ""
    text = highlighted(printable(row.text), row.language) or " "
    return tag("div", gutter, text, data_k=row.key or None, style=";".join(styles))


def _fold(summary: str, content: Sequence[Markup]) -> Markup:
    style = "cursor:pointer;opacity:0.7;padding-left:12px;font-style:italic"
    return tag("details", tag("summary", summary, style=style), content)


def listing_html(rows: Sequence[ListingRow], limit: int = MAX_LINES) -> Markup:
    """Rows as static HTML. Those beyond the first `limit` are in a fold."""
    margins = iter(_margins(rows))
    parts: list[Markup] = []
    for summary, run in _runs(rows[:limit]):
        shown = [_row_html(row, next(margins)) for row in run]
        parts += [_fold(summary, shown)] if summary else shown
    if rest := rows[limit:]:
        lines = Markup("\n").join(
            printable(f"{margin} {row.text}" if margin else row.text)
            for row, margin in zip(rest, margins, strict=True)
        )
        text = tag("div", lines, style="white-space:pre;padding:0 12px")
        parts.append(_fold(counted(len(rest), "more line"), [text]))
    style = f"{MONO};font-size:11.5px;line-height:1.45;width:max-content;min-width:100%"
    return tag("div", parts, style=style)


def boxed_listing(rows: Sequence[ListingRow]) -> Markup:
    """The same in a frame that scrolls."""
    style = f"overflow:auto;max-height:420px;border:{RULE};padding:4px 0"
    return tag("div", listing_html(rows), style=style)


def live_listing(rows: Sequence[ListingRow], label: str) -> Markup:
    """An empty box with the rows as its data. A script draws those that are scrolled to."""
    looks: dict[tuple[str, str, str, bool], int] = {}
    runs: list[int] = []  # A number of rows, then the number of their look, and so on.
    for (key, callers, fields, change, is_code), run in itertools.groupby(
        (row.key, row.callers, row.fields, row.change, row.role == "code") for row in rows
    ):
        look = key, " ".join([*callers, fields]).strip(), change, is_code
        runs += [sum(1 for _ in run), looks.setdefault(look, len(looks))]
    folds, start = [], 0
    for summary, group in _runs(rows):
        if summary:
            folds.append([start, start + len(group), summary])
        start += len(group)
    about: dict[str, object] = {
        "language": rows[0].language if rows else "python",
        "looks": [[*look, *_colours(look[0], look[2])] for look in looks],
        "runs": runs,
        "folds": folds,
    }
    if any(row.gutter for row in rows):
        about["source"] = list(zip((row.gutter for row in rows), _tallies(rows), strict=True))
        about["note"] = COUNTS_NOTE
    return tag(
        "div",
        class_="ex-scroll ex-listing",
        tabindex=0,
        role="group",
        aria_label=label,
        data_keep=True,
        data_id="listing",  # So that a redraw never turns the box into something else.
        data_code="\n".join(printable(row.text) for row in rows),
        data_about=json.dumps(about, separators=(",", ":")),
    )


def listing_text(rows: Sequence[ListingRow], limit: int = MAX_LINES) -> str:
    """The first `limit` rows, for a terminal."""
    lines = []
    for summary, run in _runs(rows[:limit]):
        shown = [f"{row.gutter:>3}  {row.text}" if row.gutter else row.text for row in run]
        lines += [f"  … {summary}"] if summary else shown
    return "\n".join(lines + folded(len(rows) - limit, "line"))
