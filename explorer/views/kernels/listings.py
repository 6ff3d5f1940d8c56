"""Code as highlighted lines, each tinted by the source line that it came from."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from explorer.backend import Line
from explorer.errors import Span, counted
from explorer.inspection import Compilation
from explorer.ir import Op, Program, print_lines
from explorer.views.drawing import Markup, highlighted, tag
from explorer.views.drawing.markup import MONO, MUTED, folded, shortened
from explorer.views.drawing.palette import FIELD_COLOURS

MAX_LINES, MAX_WIDTH = 1500, 400
CONTEXT = 3
_FOLDED = {"support": "support code", "failure": "failed checks", "constant": "constants"}
_CHANGE_FILLS = {"+": "#2ea04338", "-": "#f8514938", " ": ""}


class ListingRow(NamedTuple):
    """A line to show. `key` names its source line, and `fields` the places that it touches."""

    text: str
    key: str = ""
    language: str = "python"
    role: str = "code"
    gutter: str = ""
    fields: str = ""
    change: str = ""


class Listings:
    """The rows of each form of one compilation. Rows from one source line share a key."""

    def __init__(self, compilation: Compilation) -> None:
        self.compilation = compilation
        self._numbers = {source: number for number, source in enumerate(compilation.sources)}

    def key(self, span: Span | None) -> str:
        """The key of the innermost line of the user's own that led to a span."""
        own = span.user_chain()[0] if span else None
        return f"s{self._numbers.get(own.source, 0)}.{own.line}" if own else ""

    def source(self) -> list[ListingRow]:
        used = {row.key for row in self.ir(self.compilation.plan.program)}
        rows = []
        for source, number in self._numbers.items():
            indent = len(source.lines[0]) - len(source.lines[0].lstrip())
            for line, text in enumerate(source.lines, source.first_line):
                key = f"s{number}.{line}"
                text = text[indent:] if not text[:indent].strip() else text
                rows.append(
                    ListingRow(text.expandtabs(4), key if key in used else "", gutter=str(line))
                )
            rows.append(ListingRow(""))
        return rows[:-1]

    def ir(self, program: Program) -> list[ListingRow]:
        return [
            ListingRow(line.text, self.key(line.span), "ir", fields=self._places(line.op))
            for line in print_lines(program)
        ]

    def machine(self, lines: Iterable[Line], language: str) -> list[ListingRow]:
        """Rows for "llvm" or "assembly"."""
        return [
            ListingRow(re.sub(r", !prof !\d+$", "", text), self.key(span), language, role)
            for text, span, role in lines
            if text
        ]

    def _places(self, op: Op | None) -> str:
        target, attr = self.compilation.plan.target, op.attr if op else None
        symbol = getattr(attr, "target", None)
        if symbol in self.compilation.plan.program.symbols:
            return " ".join(f"n{binding.site}" for binding in target.bound(symbol))
        area = getattr(attr, "area", None)
        return f"n{area[1]}" if area and any(area in row for row in target.bindings) else ""


def tint(key: str) -> str:
    """The colour of a source line. Neighbouring lines never share one."""
    source, line = map(int, key[1:].split("."))
    return FIELD_COLOURS[(line + 3 * source) % 8]


def _row_html(row: ListingRow) -> Markup:
    colour = tint(row.key) if row.key else ""
    fill = _CHANGE_FILLS.get(row.change, f"{colour}30" if colour else "")
    styles = ["white-space:pre;padding:0 8px", f"border-left:4px solid {colour or 'transparent'}"]
    if fill:
        styles.append(f"background:{fill}")
    if row.role != "code":
        styles.append(MUTED)
    margin = f"{row.gutter:>3}" if row.gutter else row.change
    gutter = tag("span", f"{margin} ", style="opacity:0.6;user-select:none") if margin else ""
    text = highlighted(shortened(row.text, MAX_WIDTH), row.language) or " "
    links = {"data-k": row.key or None, "data-also": row.fields or None}
    return tag("div", gutter, text, **links, style=";".join(styles))


def _runs(rows: Sequence[ListingRow]) -> Iterable[tuple[str, Sequence[ListingRow]]]:
    """Rows in runs, each with the words that stand for it if it is folded."""
    for is_code, group in itertools.groupby(rows, lambda row: row.role == "code"):
        run = list(group)
        if is_code or len(run) < 2:
            yield "", run
        else:
            kinds = dict.fromkeys(_FOLDED.get(row.role, row.role) for row in run)
            yield f"{counted(len(run), 'line')}: {', '.join(kinds)}", run


def listing_html(rows: Sequence[ListingRow], limit: int = MAX_LINES) -> Markup:
    """Rows as HTML. Runs of what is not the user's own code are folded."""
    parts: list[Markup] = []
    for summary, run in _runs(rows[:limit]):
        shown = [_row_html(row) for row in run]
        style = "cursor:pointer;opacity:0.7;padding-left:12px;font-style:italic"
        parts += [tag("details", tag("summary", summary, style=style), shown)] if summary else shown
    parts += [_row_html(ListingRow(text)) for text in folded(len(rows) - limit, "line")]
    style = f"{MONO};font-size:11.5px;line-height:1.45;width:max-content;min-width:100%"
    return tag("div", parts, class_="ex-listing", style=style)


def listing_text(rows: Sequence[ListingRow], limit: int = MAX_LINES) -> str:
    """Rows for a terminal, folded likewise."""
    lines = []
    for summary, run in _runs(rows[:limit]):
        shown = [f"{row.gutter:>3}  {row.text}" if row.gutter else row.text for row in run]
        lines += [f"  … {summary}"] if summary else shown
    return "\n".join(lines + folded(len(rows) - limit, "line"))


def difference(before: Sequence[ListingRow], after: Sequence[ListingRow]) -> list[ListingRow]:
    """Both listings as one, with what went marked "-" and what came marked "+".

    Values are numbered afresh in each listing, so their numbers do not count as a change.
    """

    def shapes(rows: Sequence[ListingRow]) -> list[tuple[str, str]]:
        return [(re.sub(r"%\d+|'\d+", "%", row.text.strip()), row.key) for row in rows]

    before, after = before[:MAX_LINES], after[:MAX_LINES]
    matcher = difflib.SequenceMatcher(None, shapes(before), shapes(after), len(after) > 400)
    rows: list[ListingRow] = []
    for verb, old_start, old_stop, start, stop in matcher.get_opcodes():
        if verb != "equal":
            rows += [row._replace(change="-", role="code") for row in before[old_start:old_stop]]
            rows += [row._replace(change="+", role="code") for row in after[start:stop]]
            continue
        for at in range(start, stop):
            is_far = stop - start > 8 * CONTEXT and start + CONTEXT <= at < stop - CONTEXT
            rows.append(after[at]._replace(change=" ", role="unchanged" if is_far else "code"))
    return rows
