"""Inline expansion of elementary functions.

A call to the maths library takes one number at a time, which would spoil a vector loop. So in
parallel loops sin, cos, exp and log of f32 are written out as arithmetic, the way the library
itself does it. First reduce the argument to a small range by an identity, such as exp(r + k ln 2) =
2^k exp r. Then evaluate a polynomial, whose coefficients are a minimax fit on that range.

This pass does change results: each is within 4 units in the last place of the true value, but need
not be the library's. So it runs only with `fast_math`. It is safe for every argument, because those
that the reduction cannot handle, such as a huge angle or the logarithm of zero, still go to the
library.

Before:

    field y[4]: f32

    kernel f(%x: f32):
      parallel for %i in y:
        %sine: f32 = sin %x
        write y[%i], %sine

After:

    field y[4]: f32

    kernel f(%x: f32):
      parallel for %i in y:
        %0: f32 = muladd %x, 0.31830987, 12582912.0
        %1: f32 = sub %0, 12582912.0
        %2: f32 = mul %1, 3.140625
        %3: f32 = sub %x, %2
        %4: f32 = mul %1, 0.0009675026
        %5: f32 = sub %3, %4
        %6: f32 = mul %1, 1.5099067e-07
        %7: f32 = sub %5, %6
        %8: f32 = mul %1, 5.126688e-12
        %9: f32 = sub %7, %8
        %10: f32 = mul %9, %9
        %11: f32 = muladd 2.6052091e-06, %10, -0.00019809358
        %12: f32 = muladd %11, %10, 0.008333063
        %13: f32 = muladd %12, %10, -0.1666666
        %14: f32 = muladd %13, %10, 1.0
        %15: f32 = mul %9, %14
        %16: i32 = bitcast %0
        %17: i32 = shl %16, 31
        %18: i32 = bitcast %15
        %19: i32 = xor %18, %17
        %20: f32 = bitcast %19
        %21: f32 = abs %x
        %22: u1 = gt %21, 8192.0
        %23: f32 = if %22:  {rarely}
          %24: f32 = sin %x
          yield %24
        else:
          yield %20
        write y[%i], %23
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from explorer.ir import Op, Program, Value, const, ops
from explorer.ir.queries import is_parallel
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.target import Target
from explorer.typeir import f32, i32

# Adding this rounds to a whole number, which then sits in the low bits.
_ROUNDER = 1.5 * 2**23
# Constants in pieces, each so short that its product with the number of periods is exact.
_PI = tuple(map(float.fromhex, ("0x1.92p+1", "0x1.fb4p-11", "0x1.444p-23", "0x1.68c234p-38")))
_LN2 = tuple(map(float.fromhex, ("0x1.62ep-1", "0x1.0bfbe8p-15")))
_LARGEST_ANGLE = 8192.0
_SINE = (-0.1666666, 0.008333063, -0.00019809358, 2.6052091e-06)
_EXP = (0.49999994, 0.16666521, 0.04166839, 0.008368735, 0.0013814559)
_LOG = (0.66666776, 0.39977527, 0.29872152)
_BITS_OF_ROOT_HALF = 0x3F3504F3
_IDENTITIES = {
    ops.SIN: "With {} written as r + kπ, its sine is ±sin r, which a polynomial gives.",
    ops.COS: "With {} written as r + (k − ½)π, its cosine is ±sin r, which a polynomial gives.",
    ops.EXP: "With {} written as r + k ln 2, it is 2^k exp r, and a polynomial gives exp r.",
    ops.LOG: "With {} written as 2^k m, it is k ln 2 + log m, and a polynomial gives log m.",
}


def expand_functions(program: Program, target: Target) -> Program:
    """With `fast_math`, sin, cos, exp and log of f32 in parallel loops become polynomials, so that
    they can be vectorised. Unusual arguments still go to the maths library."""
    if not target.fast_math:
        return program
    return program.rewritten(lambda function: _Expander(target.log).function(function))


class _Expander(Rewriter):
    depth = 0  # How many parallel loops we are inside.

    def visit(self, op: Op) -> Results:
        if is_parallel(op):
            self.depth += 1
            results = self.keep(op)
            self.depth -= 1
            return results
        if op.kind not in _IDENTITIES:
            return None
        (x,) = op.operands
        if not self.depth:
            self.log.left_alone(op, "not_parallel", "Outside a parallel loop, a call does no harm.")
            return None
        if x.type is not f32:
            self.log.left_alone(op, "not_f32", "The polynomials are made for f32 only.")
            return None
        self.because(op, "polynomial", _IDENTITIES[op.kind], x)
        if op.kind is ops.EXP:
            return [self.exp(x)]
        if op.kind is ops.LOG:
            bits = self.cast(x, i32, ops.BITCAST)
            answer = self.logarithm(bits)
            unusual = self.op(ops.NOT, self.op(ops.WITHIN, bits, 0x00800000, 0x7F800000))
        else:
            answer = self.sine(x, shifted=op.kind is ops.COS)
            unusual = self.op(ops.GT, self.op(ops.ABS, x), _LARGEST_ANGLE)
        return self.branch(unusual, lambda: [self.op(op.kind, x)], lambda: [answer], ops.RARELY)

    def polynomial(self, x: Value, coefficients: Sequence[float]) -> Value:
        total: Value = const(coefficients[-1], f32)
        for coefficient in coefficients[-2::-1]:
            total = self.op(ops.MULADD, total, x, coefficient)
        return total

    def reduced(self, x: Value, periods: Value, pieces: Sequence[float]) -> Value:
        for piece in pieces:
            x = self.op(ops.SUB, x, self.op(ops.MUL, periods, piece))
        return x

    def sine(self, x: Value, shifted: bool) -> Value:
        """sin(r + k π) is ±sin r, and so is cos(r + (k - ½) π)."""
        turns = self.op(ops.MULADD, x, 1 / math.pi, 0.5 if shifted else _ROUNDER)
        rounded = self.op(ops.ADD, turns, _ROUNDER) if shifted else turns
        k = self.op(ops.SUB, rounded, _ROUNDER)
        r = self.reduced(x, self.op(ops.SUB, k, 0.5) if shifted else k, _PI)
        answer = self.op(ops.MUL, r, self.polynomial(self.op(ops.MUL, r, r), (1.0, *_SINE)))
        sign = self.op(ops.SHL, self.cast(rounded, i32, ops.BITCAST), 31)
        return self.cast(
            self.op(ops.XOR, self.cast(answer, i32, ops.BITCAST), sign), f32, ops.BITCAST
        )

    def exp(self, x: Value) -> Value:
        """exp(r + k ln 2) is 2**k exp r. Past the limits the answer is 0 or infinity anyway."""
        for beyond, limit in ((ops.LT, -104.0), (ops.GT, 89.0)):
            x = self.op(ops.SELECT, self.op(beyond, x, limit), limit, x)
        rounded = self.op(ops.MULADD, x, 1 / math.log(2), _ROUNDER)
        answer = self.polynomial(
            self.reduced(x, self.op(ops.SUB, rounded, _ROUNDER), _LN2), (1.0, 1.0, *_EXP)
        )
        # 2**k may be too large or too small for a float, but its two halves are not.
        k = self.op(ops.SUB, self.cast(rounded, i32, ops.BITCAST), 0x4B400000)
        half = self.op(ops.SHR, k, 1)
        for part in (half, self.op(ops.SUB, k, half)):
            power = self.op(ops.SHL, self.op(ops.ADD, part, 127), 23)
            answer = self.op(ops.MUL, answer, self.cast(power, f32, ops.BITCAST))
        return answer

    def logarithm(self, bits: Value) -> Value:
        """log(2**k (1 + f)) is k ln 2 + 2 atanh(f / (2 + f))."""
        k = self.op(ops.SHR, self.op(ops.SUB, bits, _BITS_OF_ROOT_HALF), 23)
        mantissa = self.op(ops.SUB, bits, self.op(ops.SHL, k, 23))
        f = self.op(ops.SUB, self.cast(mantissa, f32, ops.BITCAST), 1.0)
        s = self.op(ops.DIV, f, self.op(ops.ADD, f, 2.0))
        z = self.op(ops.MUL, s, s)
        tail = self.op(ops.SUB, f, self.op(ops.MUL, z, self.polynomial(z, _LOG)))
        answer = self.op(ops.SUB, f, self.op(ops.MUL, s, tail))
        for piece in reversed(_LN2):
            answer = self.op(ops.MULADD, self.cast(k, f32), piece, answer)
        return answer
