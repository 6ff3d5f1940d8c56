"""A recording as the kernels that it launches, with what each reads and writes."""

from __future__ import annotations

import itertools

from explorer.errors import counted
from explorer.sandbox import Launched, Recording
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup

_COLUMNS = (
    Column("kernel"),
    Column("launches", "number"),
    Column("reads", "prose"),
    Column("writes", "prose"),
)
_MOST_ROWS_IN_ORDER = 2000


def _summary(recording: Recording) -> tuple[str, str]:
    launches = recording.launches
    writes = len(recording.events) - len(launches)
    kernels = counted(len({each.kernel for each in launches}), "kernel")
    from_python = f", and {counted(writes, 'write')} from Python" if writes else ""
    return counted(len(launches), "launch", "launches"), f"of {kernels}{from_python}"


def _row(launches: list[Launched]) -> TableRow:
    first = launches[0]
    return TableRow([first.kernel, len(launches), ", ".join(first.reads), ", ".join(first.writes)])


def _by_kernel(recording: Recording) -> Table:
    """A kernel has a row for each choice of fields that it was given."""
    groups: dict[object, list[Launched]] = {}
    for launch in recording.launches:
        groups.setdefault(launch.source, []).append(launch)
    return Table(_COLUMNS, [_row(group) for group in groups.values()])


def _in_order(recording: Recording) -> Table:
    runs = itertools.groupby(recording.launches, lambda launch: launch.source)
    return Table(_COLUMNS, [_row(list(run)) for _, run in runs])


def _failure(recording: Recording) -> list[str]:
    error = recording.error
    return [f"A kernel failed, and the recording ends there: {error.message}"] if error else []


@to_html.register
def _recording_html(recording: Recording) -> Markup:
    kernels, order = _by_kernel(recording), _in_order(recording)
    in_order = order.to_html(_MOST_ROWS_IN_ORDER) + markup.caption("`.launches` has every one.")
    return markup.panel(
        markup.heading(*_summary(recording)),
        markup.warnings(_failure(recording)),
        kernels.to_html(limit=None),
        markup.details("In order", in_order) if len(order.rows) > len(kernels.rows) else "",
    )


@to_text.register
def _recording_text(recording: Recording) -> str:
    table = _by_kernel(recording).to_text(limit=None)
    return "\n".join([" ".join(_summary(recording)), table, *_failure(recording)])
