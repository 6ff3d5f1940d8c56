"""The edit that `tune` advises: the lines that change, each with its file and number."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.errors import counted
from explorer.tuning import Hunk, Patch
from explorer.views.drawing import Markup, markup
from explorer.views.drawing.markup import tag

_MOST_ROWS = 16
# See-through, so that they suit both themes: for a line, and for the words that change in it.
_COLOURS = {"-": ("#d55e001f", "#d55e0055"), "+": ("#12a37f1f", "#12a37f55")}


class _Row(NamedTuple):
    """A line that goes or comes. If it is a changed one, `fellow` is its other version."""

    name: str
    number: int
    sign: str
    text: str
    fellow: str


def _pairs(hunk: Hunk) -> Iterator[tuple[range, range]]:
    """The numbers of removed and added lines, in turns. A changed line is next to its fellow."""
    old, new = ([line.partition("(")[0] for line in side] for side in (hunk.removed, hunk.added))
    for _, a, b, c, d in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if b - a == d - c:
            yield from ((range(a + n, a + n + 1), range(c + n, c + n + 1)) for n in range(b - a))
        else:
            yield range(a, b), range(c, d)


def _rows(patches: Sequence[Patch]) -> Iterator[_Row]:
    for patch in patches:
        lines = [line for hunk in patch.hunks for line in (*hunk.removed, *hunk.added)]
        indents = [len(line) - len(line.lstrip()) for line in lines if line.strip()]
        margin, shift = min(indents, default=0), 0
        for hunk in patch.hunks:
            old, new = ([e[margin:].expandtabs(4) for e in side] for side in hunk[1:])
            for removed, added in _pairs(hunk):
                is_pair = len(removed) == len(added) == 1
                for n in removed:
                    fellow = new[added[0]] if is_pair else ""
                    yield _Row(patch.name, hunk.line + n, "-", old[n], fellow)
                for n in added:
                    fellow = old[removed[0]] if is_pair else ""
                    yield _Row(patch.name, hunk.line + shift + n, "+", new[n], fellow)
            shift += len(hunk.added) - len(hunk.removed)


def patches_text(patches: Sequence[Patch]) -> list[str]:
    rows = list(_rows(patches))
    places = [f"{row.name}:{row.number}" for row in rows[:_MOST_ROWS]]
    width = max(map(len, places), default=0)
    lines = [f"  {at:<{width}} {e.sign} {e.text}" for at, e in zip(places, rows, strict=False)]
    return lines + _rest_is_in_diff(len(rows))


def declarations_text(source: str) -> list[str]:
    lines = source.splitlines()
    return [f"  {line}" for line in lines[:_MOST_ROWS]] + _rest_is_in_diff(len(lines))


def _rest_is_in_diff(lines: int) -> list[str]:
    rest = lines - _MOST_ROWS
    return [f"  … and {counted(rest, 'more line')}, in `diff`"] if rest > 0 else []


def _words(row: _Row) -> Iterator[str]:
    """The line, with what differs from its fellow marked."""
    own, other = (re.findall(r"\w+|\W", text) for text in (row.text, row.fellow or row.text))
    for kind, start, end, _, _ in difflib.SequenceMatcher(None, own, other).get_opcodes():
        text = "".join(own[start:end])
        style = f"background:{_COLOURS[row.sign][1]};border-radius:2px"
        yield tag("span", text, style=style) if text and kind != "equal" else text


def _rows_html(rows: Sequence[_Row]) -> Markup:
    lines, width = [], max(len(str(row.number)) for row in rows)
    for previous, row in zip([None, *rows], rows, strict=False):
        if previous is None or previous.name != row.name:
            style = f"padding:3px 8px;font-weight:600;border-bottom:{markup.RULE}"
            lines.append(tag("div", row.name, style=style))
        # The margin is left out of a selection, so that a line can be copied as it is.
        style = f"white-space:pre;user-select:none;{markup.MUTED}"
        margin = tag("span", f"{row.number:>{width}} {row.sign} ", style=style)
        text = tag("span", _words(row), style="white-space:pre-wrap;overflow-wrap:anywhere")
        style = f"display:flex;padding:0 8px;background:{_COLOURS[row.sign][0]}"
        lines.append(tag("div", margin, text, style=style))
    frame = f"border:{markup.RULE};border-radius:3px;margin:6px 0;width:fit-content;max-width:100%"
    return tag("div", lines, style=f"{markup.MONO};font-size:12px;line-height:1.55;{frame}")


def patches_html(patches: Sequence[Patch]) -> Markup:
    rows = list(_rows(patches))
    first, rest = rows[:_MOST_ROWS], rows[_MOST_ROWS:]
    fold = markup.details(counted(len(rest), "more line"), _rows_html(rest)) if rest else ""
    return markup.fragment(_rows_html(first) if first else "", fold)


def declarations_html(source: str) -> Markup:
    count, text = source.count("\n"), markup.preformatted(source)
    return text if count <= _MOST_ROWS else markup.details(counted(count, "line"), text)
