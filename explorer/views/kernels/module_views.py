"""Compute graphs, modules and elementwise operators. A module is shown from its manifest alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from explorer.aot import Module
from explorer.aot import graph as compute
from explorer.aot.formulas import MODES
from explorer.aot.loading import LoadedModule
from explorer.aot.operators import Elementwise
from explorer.aot.signatures import Json, type_text
from explorer.errors import counted
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import (
    MAX_ROWS,
    Column,
    Edge,
    Graph,
    Markup,
    Table,
    TableRow,
    Vertex,
    markup,
)
from explorer.views.drawing.palette import FIELD_COLOURS

MAX_DRAWN = 12


def _dispatch_table(dispatches: Sequence[compute.Dispatch]) -> Table:
    rows = [
        TableRow(
            [n, f"{d.kernel}({', '.join(d.arguments)})", ", ".join(d.reads), ", ".join(d.writes)]
        )
        for n, d in enumerate(dispatches, 1)
    ]
    return Table(
        [Column("", "number"), Column("dispatch"), Column("reads"), Column("writes")], rows
    )


def _flow(dispatches: Sequence[compute.Dispatch]) -> Graph:
    """Data flows from where it was last written into each dispatch that reads it."""
    flow, latest = Graph(sideways=True), {}
    names = sorted({name for each in dispatches for name in (*each.reads, *each.writes)})

    def data(name: str) -> int:
        return flow.add(Vertex(name, colour=FIELD_COLOURS[names.index(name) % len(FIELD_COLOURS)]))

    for number, each in enumerate(dispatches, 1):
        launch = flow.add(Vertex(f"{number}. {each.kernel}"))
        for name in each.reads:
            if name not in latest:
                latest[name] = data(name)
            flow.edges.append(Edge(latest[name], launch))
        for name in each.writes:
            latest[name] = data(name)
            flow.edges.append(Edge(launch, latest[name]))
    flow.sideways = len(dispatches) <= 5
    return flow


def _arguments(records: Sequence[Json]) -> str:
    return ", ".join(f"{each['name']}: {type_text(each)}" for each in records)


def _graph_summary(graph: compute.Graph) -> str:
    takes = f"; it takes `{_arguments(graph.arguments)}`" if graph.arguments else ""
    return counted(len(graph.dispatches), "dispatch", "dispatches") + takes


@to_text.register
def _graph_text(graph: compute.Graph) -> str:
    table = _dispatch_table(graph.dispatches).to_text()
    return f"Graph: {markup.printable(_graph_summary(graph))}\n{table}".rstrip()


@to_html.register
def _graph_html(graph: compute.Graph) -> Markup:
    dispatches, parts = graph.dispatches, []
    if dispatches:
        picture = _flow(dispatches[:MAX_DRAWN]).to_html("How data flows")
        cut = markup.caption(f"The first {MAX_DRAWN} are drawn." if dispatches[MAX_DRAWN:] else "")
        parts = [markup.side_by_side(_dispatch_table(dispatches).to_html(), picture + cut)]
    return markup.panel(markup.heading("Graph", _graph_summary(graph)), *parts)


def _kernel_row(kernel: Json) -> TableRow:
    takes, gives = _arguments(kernel["parameters"]), ", ".join(map(type_text, kernel["results"]))
    touched = (", ".join(kernel[verb]) for verb in ("reads", "writes"))
    functions = ", ".join(filter(None, (kernel["c_function"], kernel["memref_function"])))
    return TableRow([kernel["name"], takes, gives, *touched, functions])


def _field_row(field: Json) -> TableRow:
    strides = field["strides"]
    view = "accessors" if strides is None else "view"
    if strides:
        view += f", strides {tuple(strides)}"
    trees = ", ".join(map(str, sorted({each["tree"] for each in field["components"]})))
    return TableRow(
        [field["name"], type_text(field), str(tuple(field["shape"])), trees, field["offset"], view]
    )


def _tree_row(number: int, tree: Json) -> TableRow:
    values = "start as zeros"
    if saved := tree["values"]:
        values = "are saved"
        if saved["blocks"]:
            values += f", with {counted(saved['blocks'], 'block')}"
    return TableRow([str(number), tree["layout"]["rules"], tree["layout"]["size"], values])


def _graph_row(graph: Json) -> TableRow:
    order = " → ".join(each["kernel"] for each in graph["dispatches"])
    return TableRow([graph["name"], _arguments(graph["arguments"]), order])


def _tables(manifest: Json) -> Iterator[Table]:
    kernels = [kernel for kernel in manifest["kernels"] if kernel["accessor_of"] is None]
    numbers = Column("tree", "number"), Column("offset", "number")
    tables = (
        Table(
            [
                Column("kernel"),
                Column("takes", "prose"),
                *map(Column, ("gives", "reads", "writes", "from C")),
            ],
            list(map(_kernel_row, kernels)),
        ),
        Table(
            [*map(Column, ("field", "type", "shape")), *numbers, Column("from C", "prose")],
            list(map(_field_row, manifest["fields"])),
        ),
        Table(
            [Column("tree"), Column("rules"), Column("bytes", "number"), Column("values", "prose")],
            [_tree_row(*each) for each in enumerate(manifest["trees"])],
        ),
        Table(
            [Column("graph"), Column("takes", "prose"), Column("dispatches", "prose")],
            list(map(_graph_row, manifest["graphs"])),
        ),
    )
    return (table for table in tables if table.rows)


def _module_summary(manifest: Json) -> str:
    target = manifest["target"]
    return (
        f"format {manifest['version']}, for {target['cpu']} ({target['triple']}), "
        f"on at most {counted(target['threads'], 'thread')}"
    )


def module_text(manifest: Json, limit: int | None = MAX_ROWS) -> str:
    """What a manifest lists, for a terminal."""
    title = markup.printable(f"Module `{manifest['name']}`: {_module_summary(manifest)}")
    return "\n\n".join([title, *(table.to_text(limit) for table in _tables(manifest))])


def module_html(manifest: Json) -> Markup:
    """What a manifest lists, as static HTML."""
    tables = [table.to_html() for table in _tables(manifest)]
    rows = [TableRow([file["name"], file["size"]]) for file in manifest["files"]]
    files = Table([Column("file"), Column("bytes", "number")], rows)
    return markup.panel(
        markup.heading(f"Module {manifest['name']}", _module_summary(manifest)),
        tables or markup.caption("It is empty."),
        markup.details(counted(len(rows), "file"), files.to_html()) if rows else "",
    )


for _kind in (Module, LoadedModule):
    to_text.register(_kind, lambda module: module_text(module.manifest))
    to_html.register(_kind, lambda module: module_html(module.manifest))


def _operator_summary(op: Elementwise) -> str:
    inputs, axes = counted(MODES[op.mode].operands, "input"), counted(op.ndim, "axis", "axes")
    return f"{op.mode} of {inputs} of {op.dtype}, with at most {axes}"


@to_text.register
def _operator_text(op: Elementwise) -> str:
    return f"{op.symbol}: {_operator_summary(op)}"


@to_html.register
def _operator_html(op: Elementwise) -> Markup:
    return markup.panel(
        markup.heading(op.symbol, _operator_summary(op)),
        markup.details("Kernel", markup.preformatted(op.source), open=True),
        markup.details("C wrapper", markup.preformatted(op.c_source)),
    )
