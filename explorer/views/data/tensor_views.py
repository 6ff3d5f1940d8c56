"""Tensor specs as their layouts, and training logs as tables."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import LayoutError, counted
from explorer.formats.tensors import TensorSpec, TrainingLog
from explorer.layouts import layout
from explorer.typeir import Member, Struct
from explorer.views.data.layout_views import figures
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Palette, Table, TableRow, markup

MAX_OBSERVATIONS = 30
MAX_FEATURES = 48
MAX_VALUES = 6


def _spec_summary(spec: TensorSpec) -> str:
    return (
        f"{spec.type}{list(spec.shape)} on port {spec.port}: "
        f"{counted(spec.count, 'element')} in {counted(spec.nbytes, 'byte')}"
    )


def _axes_table(spec: TensorSpec) -> Table:
    rows: list[TableRow] = []
    stride = 1
    for axis, size in reversed(list(enumerate(spec.shape))):
        rows.insert(0, TableRow([axis, size, stride, stride * spec.dtype.width]))
        stride *= size
    titles = ("axis", "size", "stride in elements", "stride in bytes")
    return Table([Column(title, "number") for title in titles], rows)


@to_text.register
def _spec_text(spec: TensorSpec) -> str:
    return f"{markup.printable(spec.name)}: {_spec_summary(spec)}"


@to_html.register
def _spec_html(spec: TensorSpec) -> Markup:
    try:
        laid_out = layout(Struct((Member(spec.name or "tensor", spec.__type_ir__()),)), "c")
        drawn = [figure for _, figure in figures(laid_out, Palette(laid_out))]
    except LayoutError:
        drawn = []  # It has more bytes than there are addresses.
    return markup.panel(
        markup.heading(spec.name, _spec_summary(spec)),
        (figure.to_html("The tensor's bytes, in row-major order") for figure in drawn),
        _axes_table(spec).to_html() if spec.shape else "",
        markup.details("JSON", markup.preformatted(spec.to_json())),
    )


def _values(array: np.ndarray[Any, Any] | None) -> str:
    if array is None:
        return ""
    return " ".join(map(str, array.flat[:MAX_VALUES])) + (" …" if array.size > MAX_VALUES else "")


def _observations_table(log: TrainingLog) -> Table:
    names = [spec.name for spec in log.features[:MAX_FEATURES]]
    columns = [Column("context"), Column("observation", "number"), *map(Column, names)]
    rows = [
        TableRow([context, number, *(_values(tensors[name]) for name in names), _values(score)])
        for context, number, tensors, score in log.observations[:MAX_OBSERVATIONS]
    ]
    return Table([*columns, Column(log.score.name if log.score else "", "number")], rows)


def _header_table(log: TrainingLog) -> Table:
    roles = [*(("feature", spec) for spec in log.features), ("score", log.score)]
    rows = [
        TableRow([spec.name, role, spec.type, str(list(spec.shape)), spec.nbytes])
        for role, spec in (*roles, ("advice", log.advice))
        if spec
    ]
    columns = [Column("tensor"), Column("role", "prose"), Column("type"), Column("shape")]
    return Table([*columns, Column("bytes", "number")], rows)


def _log_summary(log: TrainingLog) -> str:
    contexts = len({each.context for each in log.observations})
    return (
        f"{counted(len(log.observations), 'observation')} of "
        f"{counted(len(log.features), 'feature')} in {counted(contexts, 'context')}"
    )


def _folded(log: TrainingLog) -> list[str]:
    observations = markup.folded(len(log.observations) - MAX_OBSERVATIONS, "observation")
    return observations + markup.folded(len(log.features) - MAX_FEATURES, "feature")


@to_text.register
def _log_text(log: TrainingLog) -> str:
    table = _observations_table(log) if log.observations else _header_table(log)
    warnings = [f"warning: {markup.printable(log.cut_off)}"] if log.cut_off else []
    return "\n".join(
        [f"Training log: {_log_summary(log)}", table.to_text(), *_folded(log), *warnings]
    )


@to_html.register
def _log_html(log: TrainingLog) -> Markup:
    return markup.panel(
        markup.heading("Training log", _log_summary(log)),
        markup.warnings([log.cut_off] if log.cut_off else []),
        _observations_table(log).to_html() if log.observations else "",
        *map(markup.caption, _folded(log)),
        markup.details("Tensors", _header_table(log).to_html(), open=not log.observations),
    )
