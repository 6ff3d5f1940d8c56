"""Lowering random numbers to splittable streams.

A generator with one state would make every iteration of a parallel loop wait for the one before,
and the numbers would depend on which thread came first. So each iteration gets a stream of its own,
started from one draw of the stream outside and the iteration's index.

A stream is an ordinary variable. A draw adds a constant to it and scrambles the sum with shifts and
multiplications (the SplitMix64 generator). A function that draws numbers is given a seed as one
more argument.

It is safe because this is how the language defines `random`. What an iteration draws depends only
on the seed and on its index, so no later pass, layout or number of threads can change it.
"""

from __future__ import annotations

from explorer.ir import Function, Local, Op, Program, Region, Value, ops, streams
from explorer.ir.queries import draws_random, is_parallel
from explorer.passes.log import Log
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import u64


def seed_random(program: Program, target: Target) -> Program:
    """Each iteration of a parallel loop gets a random stream of its own, seeded by its index, so
    the numbers do not depend on threads or on the layout."""
    functions = program.callees
    if not draws_random([program.kernel.body], functions):
        return program
    return program.rewritten(
        lambda each: _Seeder(functions, each is program.kernel, target.log).function(each)
    )


class _Seeder(Rewriter):
    stream: Value

    def __init__(self, functions: dict[str, Region], is_kernel: bool, log: Log) -> None:
        super().__init__(log)
        self.functions = functions
        self.is_kernel = is_kernel

    def function(self, function: Function) -> Region:
        body = function.body
        if not draws_random([body], self.functions):
            return body
        self.span = function.span
        self.because(function, "start_stream", "It draws random numbers, so it starts a stream.")
        seed = Value(u64, "seed")

        def seeded(*params: Value) -> Results:
            self.start(self.scramble(self.value(ops.SEED, (), u64)) if self.is_kernel else seed)
            return self.inline(body)

        return self.region(body.params if self.is_kernel else (*body.params, seed), seeded)

    def visit(self, op: Op) -> Results:
        if op.kind is ops.RANDOM:
            self.because(op, "draw", "A draw steps {} on, and scrambles its state.", self.stream)
            return [self.draw()]
        if op.kind is ops.CALL and draws_random([self.functions[op.attr]], self.functions):
            self.because(op, "pass_seed", "The function draws numbers, so it is given a seed.")
            return self.add(op._replace(operands=(*op.operands, self.draw())))
        if (is_parallel(op) or op.kind is ops.EACH) and draws_random(op.regions, self.functions):
            reason = "Each iteration starts a stream of its own, from one draw and its index."
            self.because(op, "stream_per_iteration", reason)
            return self.loop_with_own_streams(op)
        return None

    def loop_with_own_streams(self, op: Op) -> Results:
        seed, outer = self.draw(), self.stream

        def iteration(*index: Value) -> None:
            state = seed
            for entry in index:
                state = self.scramble(self.op(ops.ADD, state, self.cast(entry, u64)))
            self.start(state)
            self.inline(op.regions[0])

        body = self.region(op.regions[0].params, iteration)
        self.stream = outer
        return self.add(op._replace(regions=(body,)))

    def start(self, state: Value) -> None:
        self.stream = self.variable("stream", Local(u64))
        self.write_variable(self.stream, state)

    def draw(self) -> Value:
        state = self.op(ops.ADD, self.read_variable(self.stream, u64), streams.STEP)
        self.write_variable(self.stream, state)
        return self.scramble(state)

    def scramble(self, state: Value) -> Value:
        for shift, factor in streams.ROUNDS:
            state = self.times(self.op(ops.XOR, state, self.op(ops.SHR, state, shift)), factor)
        return state
