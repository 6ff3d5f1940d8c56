"""A trace as its counts, its findings and its events."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from explorer.errors import counted
from explorer.tracing import Event, Trace
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup
from explorer.views.kernels.cache_views import cache_html

_NOUNS = ("read", "write", "atomic update", "activation", "deactivation")
_FIRST_ACCESSES = 16


def summary(trace: Trace) -> tuple[str, str]:
    """How many accesses there were, and of what kinds."""
    counts = list(trace.counts.values())
    kinds = [counted(n, noun) for n, noun in zip(counts, _NOUNS, strict=True) if n]
    return counted(sum(counts), "access", "accesses"), ", ".join(kinds)


def cut_note(trace: Trace) -> list[str]:
    count = counted(len(trace.log), "access", "accesses")
    if trace.is_excerpt:
        return [f"These are the {count} around a finding. The cache model starts empty with them."]
    note = f"The list is cut after {count}. The counts, findings and cache model cover them all."
    return [note] if trace.is_cut else []


def failure_html(trace: Trace) -> Markup:
    if trace.error is None:
        return Markup()
    note = markup.warnings(["A kernel failed, and the trace ends there."])
    return note + markup.preformatted(str(trace.error))


def change(event: Event) -> str:
    """What an access found and left, or what switching a node cost."""
    if event.kind == "read":
        return f"{event.after!s}" if event.active else f"{event.after!s} (inactive)"
    if event.kind in ("write", "atomic"):
        return f"{event.before!s} → {event.after!s}"
    verb = "allocates" if event.allocated > 0 else "frees"
    cost = f"{verb} {abs(event.allocated):,} bytes" if event.allocated else "no allocation"
    is_list = max(event.before, event.after) > 1
    return f"length {event.before} → {event.after}, {cost}" if is_list else cost


def events_table(
    events: Iterable[Event], now: int | None = None, name: Callable[[Event], str] = lambda e: e.cell
) -> Table:
    """A row for each event, keyed "t" and its step. Those after `now` are muted."""
    rows = [
        TableRow(
            [e.step, e.kind, name(e), change(e), f"{e.span.source.function}:{e.line}", e.turn],
            key=f"t{e.step}",
            muted=now is not None and e.step > now,
            marked=(0,) if e.step == now else (),
        )
        for e in events
    ]
    titles = ("access", "cell", "value", "line", "iteration")
    return Table([Column("#", "number"), *map(Column, titles)], rows)


def _first_events(trace: Trace) -> Table:
    return events_table(trace.log[step] for step in range(min(len(trace.log), _FIRST_ACCESSES)))


@to_html.register
def _trace_html(trace: Trace) -> Markup:
    more = markup.caption("`.accesses` has them all, and `.timeline()` steps through them.")
    first = markup.details("The first accesses", _first_events(trace).to_html() + more)
    return markup.panel(
        markup.heading(*summary(trace)),
        failure_html(trace),
        markup.warnings(finding.sentence for finding in trace.findings),
        *map(markup.caption, cut_note(trace)),
        first if len(trace.log) else "",
        cache_html(trace),
    )


@to_text.register
def _trace_text(trace: Trace) -> str:
    lines = [": ".join(filter(None, summary(trace))), *cut_note(trace)]
    lines += map(markup.printable, markup.capped(each.sentence for each in trace.findings))
    if trace.error:
        lines.append(f"A kernel failed, and the trace ends there: {trace.error}")
    return "\n".join([*lines, to_text(trace.cache)])
