"""What `check` found: a headline, the first NaN, and a table for each other kind of finding."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.errors import counted
from explorer.tracing import Check, NotFinite
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Markup, markup
from explorer.views.kernels import finding_views

_MOST_ROWS = 6
_HOW_TO_OPEN = "`.timeline()` opens the timeline at these, and so does each finding's own."


def headline(found: Check) -> tuple[str, str]:
    """What was found, and in how much."""
    harmful = sum(not race.harmless for race in found.races)
    nan = found.first_stored_nan
    wild_lines = {(each.first.span.source, each.line) for each in found.out_of_bounds}
    parts = [
        "a NaN" if found.older_nan and not nan else nan.kind if nan else "",
        counted(harmful, "race") if harmful else "",
        f"{counted(len(wild_lines), 'line')} out of bounds" if wild_lines else "",
    ]
    faults = ", ".join(filter(None, parts))
    nans = "stored NaNs" if found.first_nan else "NaNs"
    races = "harmful races" if found.races else "races"
    title = f"Found {faults}" if faults else f"No {races}, {nans} or indices out of bounds"
    if found.error and not faults:
        title += " before the step failed"
    sizes = counted(found.launches, "launch", "launches"), found.covers
    detail = f"in all {counted(found.accesses, 'access', 'accesses')} of {' in '.join(sizes)}"
    if found.launches_left:
        title += "" if faults else " so far"
        every = counted(found.launches + found.launches_left, "launch", "launches")
        detail = f"in the first {found.launches:,} of {every}. `ex.check` searches them all"
    if found.unsearched:
        names = ", ".join(f"`{name}`" for name in found.unsearched)
        detail += f", but not in {names}, which came compiled from a saved module"
    return title, detail


def failure(found: Check) -> str:
    if found.error is None:
        return ""
    name = type(found.error).__name__
    return (
        f"{found.last_step.capitalize()} failed, and the search ends there.\n{name}: {found.error}"
    )


def _numbers(found: Check) -> Iterator[NotFinite]:
    stored, first = found.first_stored_nan, found.first_nan
    yield from filter(None, (stored, first if first is not stored else None))


def _source(number: NotFinite) -> str:
    culprit, *callers = number.span.user_chain()
    called = (f"  called from {each.source.function}, line {each.line}" for each in callers)
    return "\n".join([*culprit.underlined(), *called])


@to_text.register
def _number_text(number: NotFinite) -> str:
    lines = [number.sentence, *_source(number).split("\n")]
    return "\n".join(map(markup.printable, lines))


def _number_parts(number: NotFinite) -> Markup:
    return markup.paragraph(number.sentence) + markup.preformatted(_source(number))


@to_html.register
def _number_html(number: NotFinite) -> Markup:
    return markup.panel(_number_parts(number))


def _lists(found: Check) -> list[finding_views.Report]:
    lists = (found.out_of_bounds, found.races, found.inactive_reads)
    return [finding_views.report_of(each) for each in lists if each]


def details_html(found: Check) -> Markup:
    """All but the headline."""
    parts = [markup.preformatted(failure(found))] if found.error else []
    parts += [markup.paragraph(found.older_nan.sentence)] if found.older_nan else []
    parts += map(_number_parts, _numbers(found))
    parts += (report.to_html(_MOST_ROWS) for report in _lists(found))
    return markup.fragment(parts)


@to_html.register
def _check_html(found: Check) -> Markup:
    hint = markup.caption(_HOW_TO_OPEN if found.findings else "")
    return markup.panel(markup.heading(*headline(found)), details_html(found), hint)


@to_text.register
def _check_text(found: Check) -> str:
    older = found.older_nan.sentence if found.older_nan else ""
    parts = [markup.printable(" ".join(headline(found))), failure(found), markup.printable(older)]
    parts += [*map(to_text, _numbers(found)), *(report.to_text() for report in _lists(found))]
    return "\n\n".join(filter(None, parts))
