"""A kernel, or a compilation of one, as its source, IR, LLVM and assembly."""

from __future__ import annotations

from explorer.errors import ExplorerError, Span, counted
from explorer.inspection import HOST, Compilation, inspect
from explorer.kernels import Kernel
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Column, Markup, Table, TableRow, markup
from explorer.views.kernels.listing_views import COUNTS_NOTE, boxed_listing, listing_text
from explorer.views.kernels.listings import ListingRow, Listings


def forms(compilation: Compilation, machine: str = HOST) -> dict[str, list[ListingRow]]:
    """The four listings, by title."""
    listings = Listings(compilation)
    llvm = listings.machine(compilation.llvm_lines, "llvm")
    assembly = listings.machine(compilation.assembly_lines(machine), "assembly")
    return {
        "Source": listings.source(llvm, assembly),
        "IR": listings.ir(compilation.stages[-1].program),
        "LLVM": llvm,
        "Assembly": assembly,
    }


def loop_place(compilation: Compilation, span: Span) -> str:
    """Where a loop is: its line and, if it is in a func, that and the line of the call."""
    *calls, outermost = span.user_chain()
    if span not in (*calls, outermost):  # It is in one of our own functions.
        called = next(each for each in reversed(span.chain()) if each not in (*calls, outermost))
        return f"line {outermost.line}, in {called.source.function}"
    if calls:
        return f"line {calls[0].line} of {calls[0].source.function}, from line {outermost.line}"
    is_own = outermost.source == compilation.sources[0]
    return f"line {outermost.line}" + ("" if is_own else f" of {outermost.source.function}")


def loop_table(compilation: Compilation) -> Table:
    """A row for each loop, with its verdict."""
    listings = Listings(compilation)
    rows = [
        TableRow(
            [
                loop_place(compilation, loop.span).removeprefix("line "),
                markup.shortened(loop.text, 44),
                loop.verdict,
            ],
            listings.key(loop.span),
        )
        for loop in compilation.loops
    ]
    return Table([Column("line", "number"), Column("loop"), Column("verdict", "prose")], rows)


def _summary(compilation: Compilation) -> str:
    changed = sum(stage.changed for stage in compilation.stages[1:])
    return f"changed by {changed} of {counted(len(compilation.passes), 'pass', 'passes')}"


@to_html.register
def _compilation_html(compilation: Compilation) -> Markup:
    listed = forms(compilation)
    source = listed.pop("Source")
    listed = {"IR as written": Listings(compilation).ir(compilation.plan.program)} | listed
    titles = {"IR": "IR after the passes", "Assembly": f"Assembly for {HOST}"}
    return markup.panel(
        markup.heading(f"Kernel {compilation.name}", _summary(compilation)),
        boxed_listing(source),
        markup.caption(COUNTS_NOTE),
        loop_table(compilation).to_html() if compilation.loops else "",
        *(
            markup.details(
                f"{titles.get(title, title)}, {counted(len(rows), 'line')}",
                boxed_listing(rows),
                open=title == "IR as written",
            )
            for title, rows in listed.items()
        ),
    )


@to_text.register
def _compilation_text(compilation: Compilation) -> str:
    parts = [f"kernel {compilation.name}: {_summary(compilation)}"]
    for title, rows in forms(compilation).items():
        parts.append(f"── {title} ──\n{listing_text(rows)}")
    if compilation.loops:
        parts.append(f"── Loops ──\n{loop_table(compilation).to_text()}")
    return "\n\n".join(parts)


def _source_rows(kernel: Kernel) -> list[ListingRow]:
    try:
        source = kernel.text.source
    except ExplorerError:
        return []
    return [
        ListingRow(text, gutter=str(n)) for n, text in enumerate(source.lines, source.first_line)
    ]


@to_html.register
def _kernel_html(kernel: Kernel) -> Markup:
    try:
        return to_html(inspect(kernel))
    except Exception as error:  # Compiling runs the user's static code, which may raise anything.
        lacks_arguments = any(parameter.kind != "value" for parameter in kernel.parameters)
        remedy = f"Call it, or use `ex.inspect({kernel.name}, …)`, to see its IR and assembly."
        return markup.panel(
            markup.heading(f"Kernel {kernel.name}", "not compiled"),
            boxed_listing(_source_rows(kernel)),
            markup.caption(remedy) if lacks_arguments else markup.preformatted(str(error)),
        )


@to_text.register
def _kernel_text(kernel: Kernel) -> str:
    # A repr is asked for by debuggers and containers, so it compiles nothing.
    note = f"kernel {kernel.name}; `ex.inspect({kernel.name})` has its IR, LLVM and assembly"
    return f"{note}\n{listing_text(_source_rows(kernel))}".rstrip()
