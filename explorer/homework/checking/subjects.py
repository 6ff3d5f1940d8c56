"""The user's kernels as a pass is tried on them: their IR, a typical call, and shorter loops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from explorer.errors import ArgumentError
from explorer.fields import Storage
from explorer.homework.checking.inputs import ZEROS, Inputs, data_for
from explorer.inspection import Compilation, inspect
from explorer.interpreter import Data
from explorer.ir import Const, Op, Program, Value, const, ops
from explorer.ir.arithmetic import fit
from explorer.ir.queries import is_parallel
from explorer.kernels import Kernel, Launch, Source, Translated
from explorer.kernels.arguments import Call
from explorer.language import describe
from explorer.passes import PIPELINE, Pass, Target
from explorer.passes.custom import is_custom
from explorer.passes.rewriter import Results, Rewriter
from explorer.sandbox import Sandbox, recording_of
from explorer.typeir import Scalar, i32


class Subject(NamedTuple):
    """A kernel's first IR, the inputs of a typical call, and the passes that are `off` for it."""

    program: Program
    target: Target
    inputs: Inputs
    off: frozenset[str]

    def cut_to(self, most: int) -> Subject:
        """The same with no loop longer than this, but for a `while`."""
        return self._replace(program=self.program.rewritten(_Cutter(most).function))


def subjects_of(thing: Any) -> list[Subject]:
    """A kernel or a compilation of one, or each kernel that a step or a recording launches."""
    if isinstance(thing, Kernel) and all(_is_a_number(each.type) for each in thing.parameters):
        # A pass of the student's that it already has might not even compile.
        plain = thing.with_passes(step for step in thing.passes if not is_custom(step))
        catcher = _Catcher()
        catcher.run(plain, *[1] * len(thing.parameters))
        return catcher.caught
    if isinstance(thing, Kernel) or isinstance(getattr(thing, "__func__", None), Kernel):
        thing = inspect(thing)
    if isinstance(thing, Compilation):
        program, target = thing.plan
        ones = tuple(fit(1, param.type) for param in program.kernel.body.params)
        inputs = Inputs(ones, data_for(program, target, ZEROS))
        return [Subject(program, target, inputs, _missing_from(thing.running_passes))]
    if isinstance(thing, str | tuple | list | int | float):
        raise ArgumentError(
            f"`check_pass` takes kernels after the pass, not {describe(thing)}",
            help="for a kernel with its arguments, give `ex.record(kernel, *arguments)`",
        )
    recording = recording_of(thing, (), {}, "check_pass")
    firsts = {each.source: each.call for each in reversed(recording.launches)}
    sources = dict.fromkeys(each.source for each in recording.launches)
    return [
        _subject(source, firsts[source], recording.start)
        for source in sources
        if isinstance(source, Translated)
    ]


def _is_a_number(type: Any) -> bool:
    return isinstance(type, Scalar) or type is int or type is float


def _missing_from(passes: Sequence[Pass]) -> frozenset[str]:
    return frozenset(step.name for step in PIPELINE if step not in passes)


def _subject(source: Translated, call: Call, start: Mapping[Storage, Storage]) -> Subject:
    (program, target), storages = source.plan()
    arrays = [array for _, array in call.arrays]
    data = Data.over([start.get(each, each) for each in storages], arrays).copy()
    return Subject(program, target, Inputs(tuple(call.numbers), data), _missing_from(source.passes))


class _Catcher(Sandbox):
    """A sandbox in which a kernel is not launched, but `caught` with a copy of its data."""

    caught: list[Subject]

    def launch(self, source: Source, launch: Launch, call: Call) -> None:
        assert isinstance(source, Translated)
        self.caught = [_subject(source, call, {})]


class _Cutter(Rewriter):
    """A rewriter that ends each `for` early, and makes an `each` a `for` over its first cells."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self.most = most

    def visit(self, op: Op) -> Results:
        if op.kind is ops.EACH:
            self.corner(op, ())
            return ()
        if op.kind is not ops.FOR:
            return None
        begin, end, *carried = op.operands
        is_outer = is_parallel(op) and any(map(is_parallel, op.regions[0].ops))
        most = min(self.most, 3) if is_outer else self.most
        if isinstance(begin, Const) and isinstance(end, Const):
            end = const(min(end.value, begin.value + most), i32)
        else:
            end = self.op(ops.MIN, end, self.plus(begin, most))
        return self.keep(op._replace(operands=(begin, end, *carried)))

    def corner(self, op: Op, index: Sequence[Value]) -> None:
        symbol, (body,), axis = op.attr.target, op.regions, len(index)
        if axis == symbol.ndim:
            self.inline(body, index)
            return
        most = self.most if axis == symbol.ndim - 1 else min(self.most, 3)
        begin = symbol.origin[axis]
        self.loop(
            begin,
            begin + min(most, symbol.shape[axis]),
            lambda counter: self.corner(op, (*index, counter)),
            attr=op.attr._replace(target=None),
            name=body.params[axis].name,
        )
