"""What `profile` measured: the loops, what bounds each, and the source as a heat map."""

from __future__ import annotations

import textwrap

from explorer.errors import counted
from explorer.profiling import KernelTime, LineTime, LoopTime, Profile
from explorer.views.dispatch import to_html, to_text
from explorer.views.drawing import Markup, Table, markup, tag
from explorer.views.drawing.quantities import duration
from explorer.views.steps import profile_tables as tables
from explorer.views.steps.profile_heat import code_forms, heat_map

__all__ = ["code_forms", "costliest_loops", "heat_map", "loops_html"]

_MOST_LOOPS, _MOST_EXPLAINED, _MOST_LINES = 6, 3, 5
# Listing a kernel's assembly means compiling it again, so only the costliest have it ready.
_MOST_WITH_CODE = 3


def costliest_loops(profile: Profile, most: int = 3) -> Table:
    """A short table for an overview. Its last rows have the rest of the step."""
    return tables.loops_table(profile, most)


def _loop_title(loop: LoopTime) -> tuple[str, str]:
    calls = counted(loop.calls, "call")
    return tables.place(loop), f"{duration(loop.seconds)} in {calls}"


def _explained(loop: LoopTime) -> Markup:
    *figures, bound = tables.about(loop)
    place, time = _loop_title(loop)
    return tag(
        "div",
        tag("div", tag("b", place), " ", tag("span", time, style=markup.MUTED)),
        tag("div", markup.prose(" ".join(figures)), " ", tag("b", bound)),
        style="margin:6px 0;max-width:120ch",
    )


def loops_html(profile: Profile) -> Markup:
    """The heading, the table of loops, what bounds each of them, and the table of kernels."""
    has_more = len(profile.loops) > _MOST_LOOPS
    every = tables.loops_table(profile).to_html(None) if has_more else ""
    kernels = tables.kernels_table(profile).to_html(None)
    return markup.fragment(
        markup.heading(*tables.summary(profile)),
        markup.warnings(tables.warnings(profile)),
        tables.loops_table(profile, _MOST_LOOPS).to_html(None),
        markup.first_few([_explained(loop) for loop in profile.loops], "loop", _MOST_EXPLAINED),
        markup.details("By kernel", kernels, every, markup.caption(profile.python_note)),
    )


def _source(kernel: KernelTime, whole: float, with_code: bool, is_open: bool = False) -> Markup:
    hint = "Click a line for its IR and assembly." if with_code else "`.compilation` has its code."
    style = "max-height:420px;overflow:auto"
    return markup.details(
        f"Source of {kernel.name}: {tables.share(kernel.seconds, whole)}",
        tag("div", heat_map(kernel, whole, with_code), style=style),
        markup.caption(hint),
        open=is_open,
    )


@to_html.register
def _profile_html(profile: Profile) -> Markup:
    kernels = [kernel for kernel in profile.kernels if kernel.compilation]
    sources = [
        _source(kernel, profile.seconds, with_code=number < _MOST_WITH_CODE, is_open=number == 0)
        for number, kernel in enumerate(kernels)
    ]
    return markup.panel(
        loops_html(profile),
        markup.first_few(sources, "kernel", _MOST_WITH_CODE),
        markup.caption(tables.ESTIMATED if sources else ""),
    )


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(markup.printable(text), 100, subsequent_indent=indent)


def _explained_text(loop: LoopTime) -> str:
    return _wrapped(f"{tables.place(loop)}  {' '.join(tables.about(loop))}", "    ")


@to_text.register
def _profile_text(profile: Profile) -> str:
    lines = tables.lines_table(profile.lines, profile.seconds)
    parts = [
        "\n".join([" ".join(tables.summary(profile)), *map(_wrapped, tables.warnings(profile))]),
        tables.loops_table(profile, _MOST_LOOPS).to_text(None),
        "\n".join(map(_explained_text, profile.loops[:_MOST_EXPLAINED])),
        lines.to_text(_MOST_LINES) if profile.lines else "",
        _wrapped(profile.python_note),
    ]
    return "\n\n".join(filter(None, parts))


# The parts of a profile


def _kernel_title(kernel: KernelTime) -> tuple[str, str]:
    return kernel.name, f"{duration(kernel.seconds)} in {counted(kernel.calls, 'call')}"


@to_html.register
def _kernel_html(kernel: KernelTime) -> Markup:
    parts = [markup.heading(*_kernel_title(kernel)), *map(_explained, kernel.loops)]
    if kernel.compilation:
        source = _source(kernel, kernel.seconds, with_code=True, is_open=True)
        parts += [source, markup.caption(tables.ESTIMATED)]
    return markup.panel(parts)


@to_text.register
def _kernel_text(kernel: KernelTime) -> str:
    return markup.printable("<{}: {}>".format(*_kernel_title(kernel)))


@to_html.register
def _loop_html(loop: LoopTime) -> Markup:
    lines = tables.lines_table(loop.lines, loop.seconds).to_html()
    return markup.panel(_explained(loop), lines, markup.caption(tables.ESTIMATED))


@to_text.register
def _loop_text(loop: LoopTime) -> str:
    return markup.printable("<{}: {}. {}>".format(*_loop_title(loop), loop.bound))


@to_html.register
def _line_html(line: LineTime) -> Markup:
    heading = markup.heading(f"{line.name}:{line.line}", f"{duration(line.seconds)}, estimated")
    return markup.panel(heading, markup.code(line.text))


@to_text.register
def _line_text(line: LineTime) -> str:
    return markup.printable(f"<{line.name}:{line.line}: about {duration(line.seconds)}>")
