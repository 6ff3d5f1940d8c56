"""The op table. Each op is declared once, here, and has one entry in the LLVM emitter's table."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any

import numpy as np

from explorer.ir import arithmetic, signatures
from explorer.ir.arithmetic import plain, through_numpy
from explorer.ir.attributes import (
    Access,
    ArrayAxis,
    Bits,
    Chunks,
    Failure,
    HeapBlock,
    Local,
    Loop,
    Memory,
    Message,
)
from explorer.ir.nodes import PTR, OpDef
from explorer.ir.signatures import Signature, element, indexed, masked, predicate, same, typed
from explorer.typeir import Float, Int, i32, i64, u1, u64

TABLE: dict[str, OpDef] = {}


def _op(
    name: str,
    signature: Signature,
    evaluate: Callable[..., Any] | None = None,
    effect: str = "pure",
    attr: type | UnionType = NoneType,
) -> OpDef:
    TABLE[name] = OpDef(name, signature, effect, evaluate, attr)
    return TABLE[name]


# Arithmetic. Integers wrap, and dividing one by zero gives zero.
ADD = _op("add", same(2), plain(operator.add))
SUB = _op("sub", same(2), plain(operator.sub))
MUL = _op("mul", same(2), plain(operator.mul))
NEG = _op("neg", same(1), plain(operator.neg))
ABS = _op("abs", same(1), plain(abs))
MIN = _op("min", same(2), plain(arithmetic.minimum))
MAX = _op("max", same(2), plain(arithmetic.maximum))
DIV = _op("div", same(2, Float), through_numpy(np.divide))
QUOT = _op("quot", same(2, Int), plain(arithmetic.quotient))
REM = _op("rem", same(2), arithmetic.remainder)
FLOORDIV = _op("floordiv", same(2, Int), plain(lambda a, b: a // b if b else 0))
MOD = _op("mod", same(2, Int), plain(lambda a, b: a % b if b else 0))
MULADD = _op("muladd", same(3, Float), plain(lambda a, b, c: a * b + c))

# Bits. A shift count wraps at the width.
AND = _op("and", same(2, Int), plain(operator.and_))
OR = _op("or", same(2, Int), plain(operator.or_))
XOR = _op("xor", same(2, Int), plain(operator.xor))
NOT = _op("not", same(1, Int), plain(operator.invert))
SHL = _op("shl", same(2, Int), lambda type, _, a, b: a << b % type.bits)
SHR = _op("shr", same(2, Int), lambda type, _, a, b: a >> b % type.bits)
POPCNT = _op("popcnt", same(1, Int), arithmetic.count_ones)
CLZ = _op("clz", same(1, Int), arithmetic.leading_zeros)
CTZ = _op("ctz", same(1, Int), arithmetic.trailing_zeros)

# Functions of floats.
SQRT = _op("sqrt", same(1, Float), through_numpy(np.sqrt))
SIN = _op("sin", same(1, Float), through_numpy(np.sin))
COS = _op("cos", same(1, Float), through_numpy(np.cos))
TAN = _op("tan", same(1, Float), through_numpy(np.tan))
ASIN = _op("asin", same(1, Float), through_numpy(np.arcsin))
ACOS = _op("acos", same(1, Float), through_numpy(np.arccos))
TANH = _op("tanh", same(1, Float), through_numpy(np.tanh))
EXP = _op("exp", same(1, Float), through_numpy(np.exp))
LOG = _op("log", same(1, Float), through_numpy(np.log))
FLOOR = _op("floor", same(1, Float), through_numpy(np.floor))
CEIL = _op("ceil", same(1, Float), through_numpy(np.ceil))
ROUND = _op("round", same(1, Float), plain(arithmetic.round_half_away))
POW = _op("pow", same(2, Float), through_numpy(np.float_power))
ATAN2 = _op("atan2", same(2, Float), through_numpy(np.arctan2))

# Comparisons and conversions. `within x, low, high` needs low <= high.
LT = _op("lt", predicate(2), plain(operator.lt))
LE = _op("le", predicate(2), plain(operator.le))
GT = _op("gt", predicate(2), plain(operator.gt))
GE = _op("ge", predicate(2), plain(operator.ge))
EQ = _op("eq", predicate(2), plain(operator.eq))
NE = _op("ne", predicate(2), plain(operator.ne))
WITHIN = _op("within", predicate(3, Int), plain(lambda x, low, high: low <= x < high))
SELECT = _op("select", signatures.select, plain(lambda c, a, b: a if c else b))
CAST = _op("cast", signatures.conversion, arithmetic.cast)
BITCAST = _op("bitcast", signatures.bitcast, arithmetic.bitcast)
# A coordinate as a 64-bit number. It is only used where the coordinate is in bounds.
WIDEN = _op("widen", signatures.widen, plain(int))

# Control. `for begin, end, *carried` gives its region the counter and the carried values.
# `while` has a test region, which yields a condition and the values for the body or the result.
IF = _op("if", signatures.branch, effect="nested", attr=str | None)  # None, or RARELY
RARELY = "rarely"
FOR = _op("for", signatures.counted_loop, effect="nested", attr=Loop)
WHILE = _op("while", signatures.conditional_loop, effect="write", attr=Loop)
EACH = _op("each", signatures.field_loop, effect="nested", attr=Loop)  # Over active cells.
CALL = _op("call", signatures.call, effect="write", attr=str)  # The function's name.
CHECK = _op("check", signatures.check, effect="write", attr=Failure)
WARN = _op("warn", signatures.check, effect="write", attr=Failure)  # A check that carries on.
PRINT = _op("print", signatures.reported, effect="write", attr=Message)
TRACE = _op("trace", signatures.record, effect="write")
# For a profile, which numbers its meters. `lap` adds the time since the last one to a meter.
LAP = _op("lap", typed([], []), effect="write", attr=int)
TALLY = _op("tally", typed([i64], []), effect="write", attr=int)
RANDOM = _op("random", typed([], [u64]), effect="write")

# Variables. A slot starts as zeros; `get`, `set` and `combine` take it and a component.
SLOT = _op("slot", typed([], [PTR]), effect="read", attr=Local)
GET = _op("get", typed([PTR, i32], [None]), effect="read")
SET = _op("set", typed([PTR, i32, None], []), effect="write")
COMBINE = _op("combine", signatures.changing(i32), effect="write", attr=Access)

# Logical access to fields, arrays and nodes. An update gives the old value.
# A write to a quantised field may take a value for every component, and stores them together.
READ = _op("read", element(False, True), effect="read", attr=Access)
WRITE = _op("write", element(True, False), effect="write", attr=Access)
UPDATE = _op("update", element(True, True), effect="write", attr=Access)
ADDRESS = _op("address", indexed(1, u64), effect="read", attr=Access)
ACTIVATE = _op("activate", indexed(0), effect="write", attr=Access)
DEACTIVATE = _op("deactivate", indexed(0), effect="write", attr=Access)
IS_ACTIVE = _op("is_active", indexed(0, u1), effect="read", attr=Access)
# These, and `deactivate`, ignore the entry of a dynamic node's index for the list's own axis.
LENGTH = _op("length", indexed(0, i32), effect="read", attr=Access)
APPEND = _op("append", indexed(0, i32), effect="write", attr=Access)
SIZE = _op("size", signatures.size, attr=ArrayAxis)

# What lowering makes of them: a base address plus a byte offset.
TREE = _op("tree", typed([], [PTR]), attr=int)  # The tree's position in the context.
DATA = _op("data", typed([], [PTR]), attr=ArrayAxis)
STRIDE = _op("stride", signatures.stride, attr=ArrayAxis)  # In bytes.
LOAD = _op("load", typed([PTR, i64], [None]), effect="read", attr=Memory)
STORE = _op("store", typed([PTR, i64, None], []), effect="write", attr=Memory)
MODIFY = _op("modify", signatures.changing(i64), effect="write", attr=Memory)
# `swap ..., expected, new` stores only if it finds what is expected, and gives what it found.
SWAP = _op("swap", signatures.swap, effect="write", attr=Memory)
ZERO = _op("zero", typed([PTR, i64, i64], []), effect="write", attr=Memory)  # That many bytes.
# Fill the null address stored there with a zeroed block, or give it back.
ALLOCATE = _op("allocate", typed([PTR, i64], [PTR]), effect="write", attr=HeapBlock)
RELEASE = _op("release", typed([PTR, i64], []), effect="write", attr=HeapBlock)
SCRATCH = _op("scratch", typed([i64], [PTR]), effect="write")  # Zeroed; lasts until the next one.
SEED = _op("seed", typed([], [u64]), effect="write")  # Advances the context's random state.
# `chunks begin, end` runs its region on pieces of the range, given (begin, end, thread).
CHUNKS = _op("chunks", signatures.chunks, effect="nested", attr=Chunks)
# The second region runs after the first, even if the kernel fails or is stopped in the first.
TRY = _op("try", signatures.try_finally, effect="nested")
POLL = _op("poll", typed([], []), effect="write", attr=int)  # The work since the last poll.

# Part of a packed word: the word's address, how many bits further up it the fields lie than their
# attribute says, and a value for each field.
READ_BITS = _op("read_bits", signatures.on_bits(False, True), effect="read", attr=Bits)
WRITE_BITS = _op("write_bits", signatures.on_bits(True, False), effect="write", attr=Bits)
UPDATE_BITS = _op("update_bits", signatures.on_bits(True, True), effect="write", attr=Bits)

# Vectors. A `load` or `store` of several lanes is of adjacent scalars, and a `for` may step by
# its lane count. The masked forms take the mask last, and a lane that is off reads zero.
SPLAT = _op("splat", signatures.splat)
PACK = _op("pack", signatures.pack)
LANE = _op("lane", signatures.lane)
SHUFFLE = _op("shuffle", signatures.shuffle, attr=tuple)  # For each lane, which of the operands'.
REDUCE = _op("reduce", signatures.reduce, attr=str)  # The op that combines the lanes.
FIRST_LANE = _op("first_lane", signatures.first_lane)  # Of those that are true.
MASKED_LOAD = _op("masked_load", masked(loads=True), effect="read", attr=Memory)
MASKED_STORE = _op("masked_store", masked(loads=False), effect="write", attr=Memory)
GATHER = _op("gather", masked(loads=True, scattered=True), effect="read", attr=Memory)
SCATTER = _op("scatter", masked(loads=False, scattered=True), effect="write", attr=Memory)

ON_VARIABLES = frozenset({GET, SET, COMBINE})
ON_ELEMENTS = frozenset({READ, WRITE, UPDATE, ADDRESS})
ON_BITS = frozenset({READ_BITS, WRITE_BITS, UPDATE_BITS})
LOGICAL = ON_ELEMENTS | {ACTIVATE, DEACTIVATE, IS_ACTIVE, LENGTH, APPEND}
COMBINING = frozenset({COMBINE, UPDATE, MODIFY, UPDATE_BITS})  # Their attribute names an op.
LOOPS = frozenset({FOR, WHILE, EACH})
COMMUTATIVE = frozenset({ADD, MUL, MIN, MAX, AND, OR, XOR, EQ, NE})
PREDICATES = frozenset({LT, LE, GT, GE, EQ, NE, WITHIN})
