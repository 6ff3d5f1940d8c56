"""The lower half of the debugger: variables, accesses, SSA values, counts and prints."""

from __future__ import annotations

import itertools
from typing import Any

from explorer.debugging import Lanes, Run, Touch
from explorer.views import debug_views
from explorer.views.drawing import Content, Markup, markup, swatch, tag
from explorer.widgets import controls

_MOST_VALUES = 200  # Of the latest SSA values. The rest are in a fold, as text.
_MOST_PRINTED = 4000


def _value(value: Any) -> Markup:
    """Each lane has a box of its own."""
    if isinstance(value, Lanes):
        lanes = (
            tag("span", debug_views.value_text(each), title=f"lane {number}")
            for number, each in enumerate(value)
        )
        return tag("span", lanes, class_="ex-lanes")
    return tag("span", debug_views.value_text(value))


def _row(*cells: Content, **attributes: Any) -> Markup:
    return tag("tr", (tag("td", cell) for cell in cells), **attributes)


def _table(rows: Content) -> Markup:
    return tag("table", tag("tbody", rows), class_="ex-state")


def _variables(run: Run, before: dict[Any, str]) -> Markup:
    """Those that differ from `before` are marked, and that is brought up to date."""
    rows, now, (calls, has_more) = [], {}, debug_views.shown_calls(run)
    for depth, call in enumerate(calls):
        title = f"{'called from ' if depth else ''}{call.function}, line {call.line}"
        rows.append(tag("tr", tag("th", title, colspan=2)))
        # The newest come first, since they are what the last step made.
        for name, value in reversed(call.variables.items()):
            key = call.function, len(calls) - depth, name
            now[key] = debug_views.value_text(value)
            look = "ex-changed" if before and before.get(key) != now[key] else None
            rows.append(_row(name, _value(value), class_=look, data_variable=name))
        rows += [_row(name, controls.quiet(debug_views.LOST)) for name in call.lost]
    before.clear()
    before.update(now)
    rest = markup.caption("`run.calls()` has the calls before these." if has_more else "")
    return _table(rows) + rest


def _access(run: Run, touches: list[Touch], keys: dict[str, str]) -> Markup:
    first, (text, offset) = touches[0], debug_views.touch_cells(touches)
    value: list[Content] = [_value(debug_views.touched_values(touches, "old"))]
    if not first.is_read:
        value += [" → ", _value(debug_views.touched_values(touches, "new"))]
    marks: dict[str, Any] = {"class": "ex-next" if first.clock == run.clock else None}
    colour = swatch(debug_views.palette_of(run)[first.field]) if first.field else ""
    if first.field in keys:
        index = ",".join(map(str, first.index))
        marks |= {"data-element": first.field, "data-index": index, "data-also": keys[first.field]}
    place = tag("span", f"byte {offset}" if offset else first.block, class_="ex-quiet")
    elements = ", ".join(touch.text for touch in touches)
    marks["title"] = f"Line {first.line}: {elements}" + (f", in {first.block}" if offset else "")
    return _row(first.op, [colour, text], place, value, **marks)


def _accesses(run: Run) -> Markup:
    layouts = run.compilation.plan.target.layouts
    keys = {name: site.key for each in layouts for name, site in each.tree.places.items()}
    rows = [_access(run, touches, keys) for touches in debug_views.accesses(run)]
    return _table(rows) if rows else markup.caption("No field or array has been touched lately.")


def _ssa(run: Run) -> Markup:
    every = debug_views.ssa_rows(run)
    latest = itertools.islice(every, _MOST_VALUES)
    table = _table([_row(name, controls.quiet(type), _value(n)) for name, type, n in latest])
    rest = [f"{name}: {type} = {debug_views.value_text(n)}" for name, type, n in every]
    if rest:
        return table + markup.details(
            f"{len(rest):,} earlier", markup.preformatted("\n".join(rest))
        )
    return table


def state_html(run: Run, before: dict[Any, str]) -> Markup:
    counts = _table(_row(name, f"{count:,}") for name, count in run.counts.items())
    pages = {"SSA values": _ssa(run), "Op counts": counts}
    if printed := run.printed:
        pages["Printed"] = markup.preformatted(printed[-_MOST_PRINTED:])
    tabs = [controls.switch("debug page", n, n, data_first=n == "SSA values") for n in pages]
    shown = [
        controls.scrolling(page, **controls.when("debug page", n)) for n, page in pages.items()
    ]

    def headed(title: str, detail: str, content: Markup) -> Markup:
        header = tag("div", tag("b", title), controls.quiet(detail), class_="ex-about")
        return controls.column(header, controls.scrolling(content, aria_label=title))

    return controls.columns(
        headed("Variables", "", _variables(run, before)),
        headed("Memory", "latest first", _accesses(run)),
        controls.column(tag("div", controls.joined(*tabs), class_="ex-about"), shown),
        kind="ex-debug-state",
    )
