"""Makes a fault as small as it can, by trying smaller programs and plainer inputs.

An op can go if its result becomes a new argument, which is given the number that the op gave in the
faulty run. So all that leads up to the fault falls away, and the fault stays.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from explorer.errors import CompileError
from explorer.homework.checking.candidates import Candidate, with_new_values
from explorer.homework.checking.inputs import COUNTING, ZEROS, Inputs, data_for
from explorer.homework.checking.judging import Judge
from explorer.homework.checking.runs import Runnable
from explorer.homework.checking.search import Fault, has_changed
from explorer.homework.editing import every_op, users, without
from explorer.homework.generating import edges
from explorer.ir import (
    PTR,
    ArrayAxis,
    ArraySymbol,
    Const,
    Op,
    Program,
    Value,
    const,
    ops,
    verify,
    walk,
)
from explorer.ir.arithmetic import Number, fit
from explorer.ir.queries import uses
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.watchdog import Endless

_MOST_WORK = 400_000
_MOST_OPS_IN_A_RUN, _MOST_OPS_IN_A_SMALL_RUN = 50_000, 3000
Attempt = tuple[Program, Inputs | None]


def shrunk(fault: Fault, candidate: Candidate, exact: bool) -> Fault:
    """A fault of the same kind, from which nothing more can be taken."""
    if isinstance(fault.error, Endless):
        return fault  # Every try would be another long wait.
    shrinker = _Shrinker(fault, candidate, exact)
    while any([shrinker.improve(way) for way in shrinker.ways]):  # noqa: C419 (try every way)
        pass
    return shrinker.fault


class _Shrinker:
    def __init__(self, fault: Fault, candidate: Candidate, exact: bool) -> None:
        self.fault, self.candidate, self.exact = fault, candidate, exact
        self.work = 0
        # A smaller program may well have lost the way out of a loop.
        self.limit = _MOST_OPS_IN_A_RUN if fault.kernel else _MOST_OPS_IN_A_SMALL_RUN
        self.ways = [self.flatter, self.fewer_results, self.fewer_ops, self.shorter, self.plainer]

    def improve(self, way: Any) -> bool:
        """Take each of a way's attempts that keeps the fault, going on from where the last did."""
        has_improved, failures = False, 0
        while self.work < _MOST_WORK:
            for number, (program, inputs) in enumerate(way()):
                if number < failures:
                    continue
                is_better = way == self.plainer or _size(program) < _size(self.fault.before)
                if is_better and self.work < _MOST_WORK and self.adopt(program, inputs):
                    has_improved = True
                    break
                failures += 1
            else:
                break
        return has_improved

    def adopt(self, program: Program, inputs: Inputs | None) -> bool:
        program, inputs = _without_unused_arguments(program, inputs)
        program, fault = with_new_values(program), self.fault
        self.work += 5 * len(every_op(program)) + 20
        try:
            verify(program)
        except CompileError:
            return False
        try:
            after = self.candidate.apply(program, fault.target)
        except CompileError as error:
            if not fault.error or error.message.split(":")[0] != fault.error.message.split(":")[0]:
                return False
            self.fault = fault._replace(before=program, error=error)
            return True
        if inputs is None or not has_changed(program, after):
            return False
        may_race = fault.kernel is None
        judge = Judge(program, after, fault.target, self.exact, self.limit, may_race)
        difference = judge.difference(inputs)
        self.work += judge.work
        if difference:
            self.fault = fault._replace(before=program, inputs=inputs, difference=difference)
        return difference is not None

    def editor(self) -> _Editor:
        fault = self.fault
        if not fault.inputs:
            return _Editor(fault, {})
        run = Runnable(fault.before, fault.target).run(fault.inputs, self.limit)
        self.work += run.machine.clock
        return _Editor(fault, list(run.machine.frame.chain())[-1].values)

    def flatter(self) -> Iterator[Attempt]:
        """A branch as one of its arms, or a loop as one iteration."""
        editor = self.editor()
        for position, op in enumerate(editor.listed):
            for region in range(len(op.regions)):
                yield editor.attempt(inlined=(position, region))

    def fewer_results(self) -> Iterator[Attempt]:
        program, body = self.fault.before, self.fault.before.kernel.body
        for at in range(len(body.yields)):
            yields = body.yields[:at] + body.yields[at + 1 :]
            yield program.with_kernel_body(body._replace(yields=yields)), self.fault.inputs

    def fewer_ops(self) -> Iterator[Attempt]:
        """Without what is unused, then without half its ops, a quarter, and so on down to one."""
        editor, program = self.editor(), self.fault.before
        used = users(program)
        idle = [op for op in editor.listed if op.results and used.keys().isdisjoint(op.results)]
        yield without(program, [op for op in idle if op.kind.effect == "pure"]), self.fault.inputs
        for op in idle:
            if op.result.type is PTR:
                yield without(program, [op]), self.fault.inputs
        count = len(editor.listed)
        for power in reversed(range(count.bit_length())):
            for end in range(count, 0, -(1 << power)):
                yield editor.attempt(dropped=range(max(end - (1 << power), 0), end))

    def shorter(self) -> Iterator[Attempt]:
        """Returning a value from earlier on, or with an op's operand in place of its result."""
        editor, program = self.editor(), self.fault.before
        body = program.kernel.body
        for at, op in enumerate(body.ops[:-1]):
            if op.results and op.result.type is not PTR and op.result.lanes == 1:
                early = body._replace(ops=body.ops[: at + 1], yields=op.results[:1])
                yield program.with_kernel_body(early), self.fault.inputs
        for position, op in enumerate(editor.listed):
            for operand in op.operands if len(op.results) == 1 else ():
                if operand.type is op.result.type:
                    yield editor.attempt(bypassed=(position, operand))

    def plainer(self) -> Iterator[Attempt]:
        """With plainer data, arguments and constants."""
        program, inputs = self.fault.before, self.fault.inputs
        for filling in (ZEROS, COUNTING) if inputs and inputs.data else ():
            assert inputs
            data = data_for(program, self.fault.target, filling)
            if data is inputs.data:
                break
            yield program, inputs._replace(data=data)
        for at, param in enumerate(program.kernel.body.params if inputs else ()):
            assert inputs
            for number in _plainer_numbers(inputs.numbers[at], param):
                numbers = (*inputs.numbers[:at], number, *inputs.numbers[at + 1 :])
                yield program, inputs._replace(numbers=numbers)
        constants = (value for value in uses(program.kernel.body) if isinstance(value, Const))
        for old in dict.fromkeys(each for each in constants if each.lanes == 1):
            # An address stays as it is, and so does a bound that is being checked.
            is_fixed = any(old in op.operands and _takes_addresses(op) for op in every_op(program))
            for number in () if is_fixed else _plainer_numbers(old.value, old):
                rewriter = Rewriter()
                rewriter.replaced[old] = const(number, old.type)
                yield program.with_kernel_body(rewriter.function(program.kernel)), inputs


def _size(program: Program) -> tuple[int, int]:
    return len(every_op(program)), len(program.kernel.body.yields)


def _takes_addresses(op: Op) -> bool:
    return op.kind is ops.WITHIN or any(value.type is PTR for value in op.operands)


def _plainer_numbers(number: Number, like: Value) -> list[Number]:
    if like.type is PTR:
        return []
    plain = [fit(each, like.type) for each in (0, 1, 2, 3, 4, -1, 5, 6, 7, 8, -2, -3, 10, 16)]
    by_text = {repr(each): each for each in [*plain, *edges.corners(like.type)]}
    return [by_text[text] for text in itertools.takewhile(repr(number).__ne__, by_text)]


def _is_on_an_array(op: Op) -> bool:
    return isinstance(op.attr, ArrayAxis) or isinstance(getattr(op.attr, "target", 0), ArraySymbol)


def _without_unused_arguments(program: Program, inputs: Inputs | None) -> Attempt:
    body = program.kernel.body
    used = set(uses(body))
    kept = [at for at, param in enumerate(body.params) if param in used]
    program = program.with_kernel_body(body._replace(params=tuple(body.params[at] for at in kept)))
    program = program._replace(scalars_before=())
    if not any(op.kind is ops.CALL for op in walk(body)):
        program = program._replace(functions=())
    if program.arrays and not any(map(_is_on_an_array, every_op(program))):
        program = program._replace(arrays=())
        if inputs and inputs.data:
            data = inputs.data.copy()
            data.arrays.clear()
            inputs = inputs._replace(data=data)
    return program, inputs and inputs._replace(numbers=tuple(inputs.numbers[at] for at in kept))


class _Editor(Rewriter):
    """A maker of smaller copies of a kernel. Ops are known by their positions in the listing."""

    def __init__(self, fault: Fault, numbers: dict[Value, Any]) -> None:
        super().__init__()
        self.fault, self.numbers = fault, numbers
        self.listed = list(walk(fault.before.kernel.body))

    def attempt(
        self,
        dropped: Sequence[int] = (),
        inlined: tuple[int, int] = (-1, 0),
        bypassed: tuple[int, Value | None] = (-1, None),
    ) -> Attempt:
        self.dropped, self.inlined, self.bypassed = dropped, inlined, bypassed
        self.position, self.replaced = 0, {}
        self.arguments: dict[Value, Number] = {}
        program, inputs = self.fault.before, self.fault.inputs
        body = self.function(program.kernel)
        body = body._replace(params=(*body.params, *self.arguments))
        inputs = inputs and inputs._replace(numbers=(*inputs.numbers, *self.arguments.values()))
        return program.with_kernel_body(body), inputs

    def argument_for(self, value: Value) -> Value:
        number = self.numbers.get(value) or fit(0, value.type)
        if value.lanes > 1:
            return const(number if isinstance(number, tuple) else (0,) * value.lanes, value.type)
        argument = Value(value.type, value.name or "pqrs"[len(self.arguments) % 4])
        self.arguments[argument] = self.numbers.get(value, number)
        return argument

    def visit(self, op: Op) -> Results:
        position = self.position
        self.position += 1
        if position == self.bypassed[0] and self.bypassed[1]:
            self.position += sum(1 for _ in walk(*op.regions))
            return [self.replaced.get(self.bypassed[1], self.bypassed[1])]
        if position == self.inlined[0]:
            region = op.regions[self.inlined[1]]
            yields = self.inline(region, [self.argument_for(param) for param in region.params])
            if op.kind is not ops.WHILE:
                return yields
        elif position not in self.dropped or any(value.type is PTR for value in op.results):
            return None
        else:
            self.position += sum(1 for _ in walk(*op.regions))
        return [self.argument_for(value) for value in op.results]
