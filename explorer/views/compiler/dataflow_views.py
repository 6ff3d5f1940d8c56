"""A dataflow analysis as its rounds: the listing, the facts beside each line, and what changed.

The rounds are radio buttons, so stepping needs no script. An untrusted notebook loses the style
sheet, and then shows one round under another.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from explorer.errors import counted
from explorer.homework import Dataflow, Step, words_for
from explorer.ir import print_lines
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import MARK, Markup, fragment, highlighted, markup, tag
from explorer.views.drawing.markup import MONO, MUTED, RULE, printable

# Past these, a listing's lines and a fact's members are in folds.
_MOST_LINES, _MOST_MEMBERS, _CONTEXT = 120, 12, 2
# A large analysis says, past these, how many members a fact has. `before` and `after` give them.
_MOST_MEMBERS_IN_ALL = 60_000
_HANGING = "white-space:pre-wrap;box-sizing:content-box;padding-left:9ch;text-indent:-9ch"
_STYLE = Markup(
    ".ex-rounds{display:flex;flex-wrap:wrap;gap:4px}"
    ".ex-rounds>label{padding:2px 10px;border:1px solid #8886;border-radius:3px;cursor:pointer}"
    ".ex-rounds>label:has(:checked){background:#3f7fd033;border-color:#3f7fd0}"
    ".ex-rounds>div{order:1;width:100%}"
    ".ex-rounds>label:not(:has(:checked))+div{display:none}"
)


class _Row(NamedTuple):
    """A line in one round, with the members of its fact now and in the round before."""

    number: int | None
    text: str
    now: list[str] | None = None
    earlier: list[str] | None = None

    @property
    def has_changed(self) -> bool:
        return self.now != self.earlier


def _lines(found: Dataflow) -> list[tuple[int | None, str, Step | None]]:
    """The program's text, with a line for each loop's end that it does not print."""
    printed = [line.text for line in print_lines(found.program)]
    lines: list[tuple[int | None, str, Step | None]] = []
    done = 0
    for step in found.steps:
        if step.line is not None:
            lines += [(at + 1, printed[at], None) for at in range(done, step.line)]
            lines.append((step.line + 1, step.text, step))
            done = step.line + 1
        elif step.text:
            lines.append((None, step.text, step))
    return lines + [(at + 1, printed[at], None) for at in range(done, len(printed))]


def _rounds(found: Dataflow) -> Iterator[list[_Row]]:
    lines = _lines(found)
    known: dict[Step | None, list[str]] = {}
    for changes in found.rounds:
        earlier = dict(known)
        for step, facts in changes.items():
            known[step] = words_for(facts.before if found.backwards else facts.after, found.names)
        yield [
            _Row(number, text, known.get(step), earlier.get(step)) for number, text, step in lines
        ]


def _headline(found: Dataflow) -> tuple[str, str]:
    direction = "backwards" if found.backwards else "forwards"
    rounds = counted(len(found.rounds), "round")
    return found.name, f"runs {direction} through `{found.program.kernel.name}`, for {rounds}"


def _side(found: Dataflow) -> str:
    return "before the line" if found.backwards else "after the line"


def _members_html(row: _Row, is_first_round: bool, is_brief: bool) -> Markup:
    if row.now is None:
        return Markup()
    now, earlier = set(row.now), set(row.now if is_first_round else row.earlier or ())
    came = [tag("b", word, style=f"background:{MARK}") for word in row.now if word not in earlier]
    went = [tag("s", word, style=MUTED) for word in row.earlier or () if word not in now]
    members = [*came, *went, *(word for word in row.now if word in earlier)]
    shown, rest = members[:_MOST_MEMBERS], members[_MOST_MEMBERS:]
    listed = Markup(", ").join(map(fragment, shown)) or tag("span", "∅", style=MUTED)
    if not rest:
        return listed
    if is_brief:
        return fragment(listed, f" and {len(rest):,} more")
    summary = tag("summary", listed, f" and {len(rest):,} more", style="cursor:pointer")
    return tag("details", summary, Markup(", ").join(map(fragment, rest)))


def _table(rows: list[_Row], width: int, is_first_round: bool, is_brief: bool) -> Markup:
    def row_html(row: _Row) -> Markup:
        edge = "#e69f00" if row.has_changed and not is_first_round else "transparent"
        code = highlighted(printable(row.text), "ir")
        return tag(
            "div",
            tag("span", str(row.number or ""), style=f"flex:0 0 4ch;text-align:right;{MUTED}"),
            tag("span", code, style=f"flex:0 0 {max(width - 8, 1)}ch;{_HANGING}"),
            tag("div", _members_html(row, is_first_round, is_brief), style="min-width:24ch"),
            style=f"display:flex;column-gap:14px;border-left:3px solid {edge}",
        )

    return fragment(map(row_html, rows))


def _round_html(rows: list[_Row], number: int, is_last: bool, is_brief: bool) -> Markup:
    """The whole listing if it is short. Of a long one, a later round has only what it changed."""
    width = min(max(len(row.text) for row in rows), 64)
    if len(rows) <= _MOST_LINES or number == 1 or is_last:
        rest = rows[_MOST_LINES:]
        lines = "\n".join(_row_text(row, width, is_brief) for row in rest)
        more = markup.details(counted(len(rest), "more line"), markup.preformatted(lines))
        return _table(rows[:_MOST_LINES], width, number == 1, is_brief) + (more if rest else "")
    changed = [at for at, row in enumerate(rows) if row.has_changed]
    near = {at + step for at in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    parts = []
    for is_near, group in itertools.groupby(enumerate(rows), lambda pair: pair[0] in near):
        run = [row for _, row in group]
        gap = markup.caption(f"… {counted(len(run), 'line')} as before")
        parts.append(_table(run, width, False, is_brief) if is_near else gap)
    return fragment(parts)


def _what_happened(rows: list[_Row], number: int, is_last: bool) -> str:
    if is_last:
        return "Nothing changed, so this is the fixed point."
    if number == 1:
        return "Each line is visited once. Nothing has come round a loop yet."
    changed = sum(row.has_changed for row in rows)
    return (
        f"{counted(changed, 'line')} changed: what is new is marked, and what went is struck out."
    )


@to_html.register
def _dataflow_html(found: Dataflow) -> Markup:
    rounds, pages = list(_rounds(found)), []
    is_brief = sum(len(row.now or ()) for row in rounds[-1]) > _MOST_MEMBERS_IN_ALL
    for number, rows in enumerate(rounds, 1):
        is_last = number == len(rounds)
        radio = tag(
            "input",
            type="radio",
            name="round",
            checked=number == 1,
            style="margin:0 6px 0 0;vertical-align:middle",
        )
        note = f"{_what_happened(rows, number, is_last)} Each fact holds just {_side(found)}."
        if is_brief:
            note += " `.to_pandas()` has every member."
        listing = tag(
            "div",
            _round_html(rows, number, is_last, is_brief),
            style=f"{MONO};font-size:12px;line-height:1.5;overflow:auto;max-height:520px;"
            f"border:{RULE};padding:4px 0",
        )
        pages += [tag("label", radio, f"Round {number}"), tag("div", markup.caption(note), listing)]
    # A form keeps its radio buttons apart from those of other outputs.
    stepper = tag("form", pages, class_="ex-rounds")
    return markup.panel(tag("style", _STYLE), markup.heading(*_headline(found)), stepper)


def _row_text(row: _Row, width: int, is_brief: bool = False) -> str:
    members = row.now or []
    if is_brief and len(members) > _MOST_MEMBERS:
        members = [*members[:_MOST_MEMBERS], f"and {len(members) - _MOST_MEMBERS:,} more"]
    fact = "" if row.now is None else ", ".join(members) or "-"
    return printable(f"{row.number or '':>4}  {row.text:{width}}  {fact}".rstrip())


@to_text.register
def _dataflow_text(found: Dataflow) -> str:
    *_, rows = _rounds(found)
    width = min(max(len(row.text) for row in rows), 64)
    head = printable(f"{' '.join(_headline(found))}. At the fixed point, just {_side(found)}:")
    lines = [_row_text(row, width) for row in rows[:_MOST_LINES]]
    return "\n".join([head, *lines, *markup.folded(len(rows) - _MOST_LINES, "line")])
