"""What `check_pass` found: a verdict, and then a counterexample or what the pass saved."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import counted
from explorer.homework import Counterexample, PassCheck, Saving
from explorer.views.compiler import dataflow_views  # noqa: F401
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, fragment, markup, tag
from explorer.views.kernels.listing_views import listing_html
from explorer.views.kernels.listings import ListingRow, difference

_MOST_NUMBERS, _MOST_NAMES = 8, 5
_RIGHT, _UNTRIED = "#009e73", "#e69f00"


def _place(name: str) -> str:
    return "the front end" if name == "front end" else f"`{name}`"


def _verdict(found: PassCheck) -> tuple[str, str]:
    """A title, and a sentence on what it rests on."""
    *others, last = map(_place, found.places)
    places = f"after {', '.join(others)}{' and ' if others else ''}{last}"
    tried = counted(found.tried, "program")
    if found.counterexample:
        return f"{found.name} {'fails' if found.counterexample.error else 'is wrong'}", ""
    if not found.changed:
        advice = "Give `check_pass` a kernel that it should change."
        return f"{found.name} never fired", f"It changed none of {tried}, {places}. {advice}"
    changed = f"It changed {found.changed:,} of {tried}, {places}"
    if not found.runs:
        return f"{found.name} could not be checked", f"{changed}, but none of those could be run."
    return (
        f"{found.name} passed",
        f"{changed}, and there was no difference in {counted(found.runs, 'run')}.",
    )


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value) if not value or "\n" in value else value
    if isinstance(value, np.ndarray) and value.ndim:
        first = ", ".join(map(_shown, value.flat[:_MOST_NUMBERS]))
        return f"[{first}{', …' if value.size > _MOST_NUMBERS else ''}]"
    value = value[()] if isinstance(value, np.ndarray) else value
    return str(value).lower() if isinstance(value, np.bool_) else str(value)


def _sentences(example: Counterexample) -> list[str]:
    origin = f"was cut down from `{example.kernel}`" if example.kernel else "was generated"
    where = f"This program {origin}, and given to the pass after {_place(example.place)}."
    if example.error:
        return [where]
    inputs = ", ".join(f"`{name} = {_shown(value)}`" for name, value in example.inputs.items())
    what = (
        example.what
        if example.what.startswith(("the ", "what ", "result "))
        else f"`{example.what}`"
    )
    outcome = f"{what} should be `{_shown(example.expected)}`, but is `{_shown(example.got)}`."
    if example.is_race:
        outcome = f"one thread may now change `{example.what}` while another touches it: a race."
    sentences = [f"With {inputs}: {outcome}" if inputs else outcome[0].upper() + outcome[1:], where]
    if example.is_only_rounding:
        sentences.append("That is only a matter of rounding, which `exact=False` allows.")
    return sentences


def _listing(title: str, rows: list[ListingRow]) -> Markup:
    box = tag("div", listing_html(rows), style=f"overflow:auto;border:{markup.RULE};padding:4px 0")
    return fragment(markup.caption(title), box)


def _example_parts(example: Counterexample) -> Markup:
    def rows(text: str) -> list[ListingRow]:
        return [ListingRow(line, language="ir") for line in text.split("\n")]

    sentences = fragment(map(markup.paragraph, _sentences(example)))
    if example.after is None:
        error = markup.preformatted(str(example.error))
        return fragment(error, sentences, _listing("Before", rows(example.before)))
    both = difference(rows(example.before), rows(example.after))
    old = iter(example.before.split("\n"))  # Lines that match may be numbered differently.
    before = [row._replace(text=next(old)) for row in both if row.change != "+"]
    after = [row for row in both if row.change != "-"]
    return sentences + markup.side_by_side(_listing("Before", before), _listing("After", after))


@to_html.register
def _example_html(example: Counterexample) -> Markup:
    return markup.panel(_example_parts(example))


@to_text.register
def _example_text(example: Counterexample) -> str:
    parts = [str(example.error)] if example.error else []
    parts += [*_sentences(example), f"── Before ──\n{example.before}"]
    parts += [f"── After ──\n{example.after}"] if example.after else []
    return "\n".join(map(markup.printable, "\n".join(parts).split("\n")))


def _savings(savings: tuple[Saving, ...]) -> Table:
    def pair(counts: tuple[int, int] | None) -> str:
        return "{:,} → {:,}".format(*counts) if counts else ""

    def row(saving: Saving) -> TableRow:
        names = sorted(saving.by_name.items(), key=lambda item: item[1])
        largest = sorted(names, key=lambda item: -abs(item[1]))[:_MOST_NAMES]
        words = [f"{n:+,} `{name}`".replace("-", "−") for name, n in names if (name, n) in largest]
        changes = ", ".join(words) + (", …" if len(names) > _MOST_NAMES else "")
        counts = map(pair, (saving.ops, saving.executed, saving.at_the_end))
        cells = [saving.kernel, saving.place, *counts, changes, saving.note]
        return TableRow(cells, muted=not saving.changed)

    numbers = [Column(title, "number") for title in ("ops", "executed", "after all passes")]
    columns = [Column("kernel"), Column("after"), *numbers, Column("change", "prose")]
    return Table([*columns, Column("note", "prose")], list(map(row, savings)))


@to_html.register
def _check_html(found: PassCheck) -> Markup:
    title, detail = _verdict(found)
    colour = _RIGHT if found.ok else markup.WARNING if found.counterexample else _UNTRIED
    parts = [
        markup.heading(title),
        markup.paragraph(detail) if detail else "",
        _example_parts(found.counterexample) if found.counterexample else "",
        _savings(found.savings).to_html() if found.savings else "",
    ]
    return markup.panel(tag("div", parts, style=f"border-left:3px solid {colour};padding:0 10px"))


@to_text.register
def _check_text(found: PassCheck) -> str:
    parts = [markup.printable("{}. {}".format(*_verdict(found)).strip())]
    parts += [to_text(found.counterexample)] if found.counterexample else []
    parts += [_savings(found.savings).to_text()] if found.savings else []
    return "\n".join(parts)
