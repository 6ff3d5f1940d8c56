"""A program's findings, costliest loops and largest fields, each opening into its detail."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.programs.overview import Overview
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Markup, Table, markup
from explorer.views.steps import check_views, memory_views, profile_tables, profile_views

_MOST_FINDINGS = 3


class _Part(NamedTuple):
    """A heading over some sentences or a short table, and the `whole` answer of a `call`."""

    title: str
    detail: str
    sentences: Sequence[str]
    table: Table | None
    whole: object
    call: str


def _parts(overview: Overview) -> Iterator[_Part]:
    if (found := overview.check) is not None:
        sentences = [each.sentence for each in found.findings]
        shown = [
            *sentences[:_MOST_FINDINGS],
            *markup.folded(len(sentences) - _MOST_FINDINGS, "finding"),
        ]
        whole = found if sentences or found.error else None
        yield _Part(*check_views.headline(found), shown, None, whole, "ex.check")
    if (times := overview.profile) is not None:
        table, warnings = profile_views.costliest_loops(times), profile_tables.warnings(times)
        yield _Part(*profile_tables.summary(times), warnings, table, times, "ex.profile")
    if (use := overview.memory) is not None:
        table, untouched = memory_views.largest_table(use), list(memory_views.findings(use))
        yield _Part("Memory", memory_views.totals(use), untouched, table, use, "ex.memory")


def overview_html(overview: Overview) -> Markup:
    shown = [markup.warnings(overview.failures)]
    for part in _parts(overview):
        shown += [markup.heading(part.title, part.detail), *map(markup.paragraph, part.sentences)]
        shown += [part.table.to_html()] if part.table else []
        if part.whole is not None:
            shown.append(markup.details(f"In full, as {part.call} gives it", to_html(part.whole)))
    return markup.fragment(shown)


@to_html.register
def _overview_html(overview: Overview) -> Markup:
    return markup.panel(overview_html(overview))


@to_text.register
def _overview_text(overview: Overview) -> str:
    blocks = list(map(markup.printable, overview.failures))
    for part in _parts(overview):
        lines = list(map(markup.printable, [f"{part.title} {part.detail}", *part.sentences]))
        blocks.append("\n".join([*lines, *([part.table.to_text()] if part.table else [])]))
    return "\n\n".join(blocks)
