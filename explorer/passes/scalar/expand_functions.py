"""Inline expansion of elementary functions.

A call to the maths library takes one number at a time, which would spoil a vector loop. So in
parallel loops the functions of f32 and f64 are written out as arithmetic, the way the library
itself does it. First reduce the argument to a small range by an identity, such as exp(r + k ln 2) =
2^k exp r. Then evaluate a polynomial, whose coefficients are fitted on that range. The formulas are
in `functions/`.

The library has tables, which are quick for one number and slow for a vector. They beat a polynomial
for exp, log and pow, and those are expanded only in lanes. That is why this pass follows the
vectorisers.

This pass does change results: each is within 4 units in the last place of the true value, but need
not be the library's. So it runs only with `fast_math`. It is safe for every argument, because
zeros, infinities and NaN are selected at the end, and what the reduction cannot handle, such as a
huge angle, still goes to the library.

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
        %2: f32 = muladd %1, -3.140625, %x
        %3: f32 = muladd %1, -0.0009675026, %2
        %4: f32 = muladd %1, -1.5099067e-07, %3
        %5: f32 = muladd %1, -5.126688e-12, %4
        %6: f32 = mul %5, %5
        %7: f32 = muladd %6, 2.6060748e-06, -0.00019809772
        %8: f32 = muladd %7, %6, 0.008333069
        %9: f32 = muladd %8, %6, -0.1666666
        %10: f32 = muladd %9, %6, 1.0
        %11: f32 = mul %5, %10
        %12: u1 = gt %11, 1.0
        %13: f32 = select %12, 1.0, %11
        %14: u1 = lt %13, -1.0
        %15: f32 = select %14, -1.0, %13
        %16: u32 = bitcast %0
        %17: u32 = shl %16, 31
        %18: u32 = bitcast %15
        %19: u32 = xor %18, %17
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

from collections.abc import Callable

from explorer.ir import Function, Op, OpDef, Program, Region, ops, walk
from explorer.ir.queries import is_parallel
from explorer.passes.rewriter import Results, Rewriter
from explorer.passes.scalar.functions import angles, powers
from explorer.passes.scalar.functions.precisions import PRECISIONS
from explorer.passes.scalar.functions.terms import Term
from explorer.passes.target import Target

# Each formula's docstring is the reason that is given for it.
_FORMULAS: dict[OpDef, Callable[..., Term]] = {
    ops.SIN: angles.sin,
    ops.COS: angles.cos,
    ops.TAN: angles.tan,
    ops.ASIN: angles.asin,
    ops.ACOS: angles.acos,
    ops.ATAN2: angles.atan2,
    ops.EXP: powers.exp,
    ops.TANH: powers.tanh,
    ops.LOG: powers.log,
    ops.POW: powers.pow,
}
_ONLY_IN_LANES = (ops.EXP, ops.LOG, ops.POW)


def expand_functions(program: Program, target: Target) -> Program:
    """With `fast_math`, elementary functions in parallel loops become polynomials, which serve a
    whole vector at once. Unusual arguments still go to the maths library."""

    def expanded(function: Function) -> Region:
        has_any = any(op.kind in _FORMULAS for op in walk(function.body))
        return _Expander(target.log).function(function) if has_any else function.body

    return program.rewritten(expanded) if target.fast_math else program


class _Expander(Rewriter):
    depth = 0  # How many parallel loops we are inside.

    def visit(self, op: Op) -> Results:
        if is_parallel(op):
            self.depth += 1
            results = self.keep(op)
            self.depth -= 1
            return results
        if op.kind not in _FORMULAS:
            return None
        formula, bits = _FORMULAS[op.kind], op.result.type.bits
        if not self.depth:
            self.log.left_alone(op, "not_parallel", "Outside a parallel loop, a call does no harm.")
        elif bits not in PRECISIONS:
            self.log.left_alone(op, "half", "The polynomials are made for f32 and f64 only.")
        elif op.result.lanes == 1 and op.kind in _ONLY_IN_LANES:
            self.log.left_alone(op, "one_lane", "For one number, the library's tables are quicker.")
        else:
            self.because(op, "polynomial", formula.__doc__ or "", *op.operands)
            return [formula(*[Term(self, value) for value in op.operands]).value]
        return None
