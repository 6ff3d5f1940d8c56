"""An edit of one stage of a kernel's IR, made into a pass so that all else follows from it."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from explorer.errors import ArgumentError, CompileError, did_you_mean
from explorer.handwritten import remaining
from explorer.ir import (
    Function,
    Op,
    PrintedLine,
    Program,
    Region,
    Value,
    alike,
    ops,
    parse_program,
    print_lines,
    print_program,
)
from explorer.passes import Pass, Target

FRONT_END = "front end"


class Edit(NamedTuple):
    """The edited `program`, and all the `passes` of a kernel that is to be compiled with it.

    Among them, `your_edit` puts the program in place of the one that was edited, and leaves any
    other as it is. The last is `guard_memory`.
    """

    program: Program
    passes: tuple[Pass, ...]


def edit_stage(
    passes: Sequence[Pass], stage: str, original: Program, target: Target, text: str
) -> Edit:
    """Read `text` as a new version of `original`, which is what the pass called `stage` left.

    It raises whatever is wrong with the text, as far as the last pass.
    """
    names = [FRONT_END, *(step.name for step in passes)]
    if stage not in names:
        raise ArgumentError(f"there is no stage `{stage}`", help=did_you_mean(stage, names))
    position, parsed = names.index(stage), parse_program(text)
    _need_same_interface(original, parsed)
    edited, original_text = _relinked(parsed, original), print_program(original)

    def your_edit(program: Program, target: Target) -> Program:
        """The IR as you have edited it."""
        return _relinked(parsed, program) if print_program(program) == original_text else program

    later = remaining.completed(edited, passes[position:])
    remaining.try_passes(edited, target, later)
    return Edit(edited, (*passes[:position], Pass(your_edit, required=True), *later))


def _need_same_interface(original: Program, edited: Program) -> None:
    span, old, new = edited.kernel.span, original.kernel.body, edited.kernel.body
    if (edited.symbols, edited.arrays) != (original.symbols, original.arrays):
        help = "change the fields and arrays in the Python source"
        raise CompileError("an edit cannot change what is declared", span=span, help=help)
    if not (alike(old.params, new.params) and alike(old.yields, new.yields)):
        help = "change the parameters and the result in the Python source"
        raise CompileError("an edit cannot change the kernel's head", span=span, help=help)


def _unchanged_lines(before: Sequence[PrintedLine], parsed: Program) -> dict[int, PrintedLine]:
    """For the number of each line of the new text that was in the old one, that old line."""
    assert parsed.kernel.span
    old = [line.text.strip() for line in before]
    new = [line.strip() for line in parsed.kernel.span.source.lines]
    # An edit is usually in one place, and `difflib` is slow on long texts.
    start = end = 0
    while start < min(len(old), len(new)) and old[start] == new[start]:
        start += 1
    while start + end < min(len(old), len(new)) and old[-1 - end] == new[-1 - end]:
        end += 1
    middle = difflib.SequenceMatcher(None, old[start : len(old) - end], new[start : len(new) - end])
    stretches = [(0, 0, start), (len(old) - end, len(new) - end, end)]
    stretches += [(start + a, start + b, size) for a, b, size in middle.get_matching_blocks()]
    return {b + n + 1: before[a + n] for a, b, size in stretches for n in range(size)}


def _relinked(parsed: Program, original: Program) -> Program:
    """What is on an unchanged line has its old span and values, and the rest leads to the text."""
    unchanged = _unchanged_lines(print_lines(original), parsed)
    same: dict[Value, Value] = {}

    def take_over(new: Sequence[Value], old: Sequence[Value]) -> None:
        if alike(new, old):
            same.update(zip(new, old, strict=True))

    def as_before(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(same.get(value, value) for value in values)

    def old_line(thing: Op | Function) -> PrintedLine:
        assert thing.span
        return unchanged.get(thing.span.line, PrintedLine("", thing.span))

    def relinked(op: Op) -> Op:
        old, attr = old_line(op), op.attr
        if old.op and op.kind in ops.LOOPS:  # Its dependence has spans too.
            attr = attr._replace(dependence=old.op.attr.dependence, number=old.op.attr.number)
        if old.op:
            take_over(op.results, old.op.results)
            for region, old_region in zip(op.regions, old.op.regions, strict=False):
                take_over(region.params, old_region.params)
        regions = tuple(map(in_region, op.regions))
        return Op(op.kind, as_before(op.operands), as_before(op.results), attr, regions, old.span)

    def in_region(region: Region) -> Region:
        inside = tuple(map(relinked, region.ops))
        return Region(as_before(region.params), inside, as_before(region.yields))

    kernel, *functions = (
        Function(each.name, in_region(each.body), old_line(each).span)
        for each in parsed.all_functions
    )
    return parsed._replace(kernel=kernel, functions=tuple(functions))
