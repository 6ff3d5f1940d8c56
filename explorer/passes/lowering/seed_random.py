"""Lowering random numbers to splittable streams.

A generator with one state would make every iteration of a parallel loop wait for the one before,
and the numbers would depend on which thread came first. So each iteration gets a stream of its own,
started from one draw of the stream outside and the iteration's index.

A stream is an ordinary variable. A draw adds a constant to it and scrambles the sum with shifts and
multiplications (the SplitMix64 generator). A function that draws numbers is given a seed as one
more argument.

It is safe because this is how the language defines `random`. What an iteration draws depends only
on the seed and on its index, so no later pass, layout or number of threads can change it.

Before:

    kernel roll() -> u64:
      %bits: u64 = random
      return %bits

After:

    kernel roll() -> u64:
      %0: u64 = seed
      %1: u64 = shr %0, 30
      %2: u64 = xor %0, %1
      %3: u64 = mul %2, 13787848793156543929
      %4: u64 = shr %3, 27
      %5: u64 = xor %3, %4
      %6: u64 = mul %5, 10723151780598845931
      %7: u64 = shr %6, 31
      %8: u64 = xor %6, %7
      %stream = slot u64
      set %stream, %8
      %9: u64 = get %stream
      %10: u64 = add %9, 11400714819323198485
      set %stream, %10
      %11: u64 = shr %10, 30
      %12: u64 = xor %10, %11
      %13: u64 = mul %12, 13787848793156543929
      %14: u64 = shr %13, 27
      %15: u64 = xor %13, %14
      %16: u64 = mul %15, 10723151780598845931
      %17: u64 = shr %16, 31
      %18: u64 = xor %16, %17
      return %18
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
