"""A program that has been run: its picture, fields, kernels and last frame, and a report of it."""

from __future__ import annotations

import io
from collections.abc import Iterator

from explorer.errors import ExplorerError, counted
from explorer.fields import Field, leaves_of, windows
from explorer.inspection import Compilation
from explorer.layouts import layout
from explorer.programs.program import Program, Report, described
from explorer.trees import Tree
from explorer.views.data.field_views import element_type
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup, tag
from explorer.views.drawing.quantities import duration, shape_text
from explorer.views.steps.overview_views import overview_html

_ENDINGS = {
    "finished": "ran to its end",
    "stopped": "was stopped",
    "interrupted": "was interrupted",
    "failed": "failed",
}


def _summary(program: Program) -> tuple[str, str]:
    shown = f"{counted(program.frames, 'frame')}, " if program.frames else ""
    launches = counted(sum(program.launches.values()), "launch", "launches")
    said = f"{_ENDINGS[program.ending]} after {shown}{launches} and {duration(program.seconds)}"
    return markup.shortened(program.path.name, 80), said


def _field_row(name: str, holder: windows.Holder) -> TableRow:
    if isinstance(holder, Field) and not windows.has_tree(holder):
        return TableRow([name, element_type(holder), "", "not in a tree"], muted=True)
    site = leaves_of(holder)[0].site if isinstance(holder, Field) else None
    nodes = [each.kind for each in site.path[:-1]] if site else []
    where = " › ".join(nodes) if isinstance(holder, Field) else "ndarray"
    return TableRow([name, element_type(holder), shape_text(holder.shape), where])


def _fields(program: Program) -> Table:
    holders: dict[str, windows.Holder] = {**program.fields, **program.arrays}
    columns = [Column("field"), Column("element"), Column("shape"), Column("under")]
    return Table(columns, [_field_row(*item) for item in holders.items()])


def _kernels(program: Program) -> Table:
    last = [getattr(e.source, "kernel", None) for e in program.frame.launches]
    rows = [
        TableRow([name, count, last.count(program.kernels[name]) or None], muted=not count)
        for name, count in program.launches.items()
    ]
    rows.sort(key=lambda row: not row.cells[2])
    step = "in the last frame" if program.frames else "in the step"
    return Table([Column("kernel"), Column("launches", "number"), Column(step, "number")], rows)


def _picture(program: Program) -> Markup:
    if program.picture is None:
        return Markup()
    png = io.BytesIO()
    program.picture.save(png, "PNG")
    source, style = markup.data_uri("image/png", png.getvalue()), "max-width:100%;margin:6px 0"
    return tag("img", src=source, alt="The last frame", style=f"display:block;{style}")


def _opening(program: Program, shows_error: bool) -> list[Markup]:
    failure = Markup()
    if program.error:
        text = markup.preformatted(described(program.error))
        failure = markup.details("The error", text, open=shows_error)
    return [markup.heading(*_summary(program)), failure, overview_html(program.overview)]


def _tables(program: Program) -> Markup:
    tables = (each.to_html(None) for each in (_fields(program), _kernels(program)) if each.rows)
    return markup.side_by_side(*tables)


@to_html.register
def _program_html(program: Program) -> Markup:
    picture = _picture(program)
    folded = markup.details("The last frame", picture) if picture else picture
    # `run` has just printed the error.
    tables = markup.details("Every field and kernel", _tables(program))
    return markup.panel(_opening(program, shows_error=False), tables, folded)


@to_text.register
def _program_text(program: Program) -> str:
    tables = [each.to_text() for each in (_fields(program), _kernels(program)) if each.rows]
    return "\n\n".join([markup.printable(" ".join(_summary(program))), *tables])


def _section(title: str) -> Markup:
    return tag("h2", title, style="margin:28px 0 4px;font-size:17px")


def _data(program: Program) -> Iterator[Markup]:
    if not program.__fields__():
        return
    tree = Tree.of(program)
    yield from (_section("Layout"), to_html(layout(program)))
    yield from (_section("Tree and types"), to_html(tree), to_html(tree.types()))
    yield _section("Values")
    for name, field in program.__fields__().items():
        yield markup.details(name, to_html(field))


def _code(program: Program) -> Iterator[Markup]:
    compiled = {name: kernel for name, kernel in program.kernels.items() if kernel.latest}
    if compiled:
        yield _section("Kernels")
    for name, kernel in compiled.items():
        assert kernel.latest
        yield markup.details(name, to_html(Compilation(kernel.latest, kernel.passes)))


def _step(program: Program) -> Iterator[Markup]:
    if program.frame.launches:
        yield _section("The last frame" if program.frames else "The step")
        yield to_html(program.step)


@to_html.register
def _report_html(report: Report) -> Markup:
    program = report.program
    parts = [
        *_opening(program, shows_error=True),
        _picture(program),
        _section("Fields and kernels"),
        _tables(program),
    ]
    for section in (_step, _data, _code):
        try:
            parts += section(program)
        except ExplorerError as error:  # The rest is still worth having.
            parts.append(markup.warnings([error.message]))
    return markup.page(markup.printable(program.path.name), markup.panel(parts))


@to_text.register
def _report_text(report: Report) -> str:
    return _program_text(report.program)
