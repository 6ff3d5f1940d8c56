"""IR that would crash or hang if it were believed. `test_safety.py` runs this in a process.

Each case is the body of a kernel, and what the error must say. Its `%n` is 1000000007.
"""

import numpy as np

import explorer as ex
from explorer.errors import ExplorerError
from tests.handwritten.mutations import stopped_after

OFFSET = "is outside its data"
FAR = "%far: i64 = cast %n\n"
TREE, ARRAY = "%t: ptr = tree 0\n", "%d: ptr = data a\n"
# One tree. `x` has bytes 0 to 64, `blocks` 64 to 128 with its addresses from 96, the list of `bag`
# 128 to 144 with its head at 136, and the five cells of `few` 144 to 164, before their mask.
HEAD = """
field x[16]: f32
field sparse[16]: i32
field bag[8]: i32
field few[5]: i32
array a[?]: f32
area x: tree 0, site 2, align 4
area wide: tree 0, site 2, align 64
area pointer: tree 0, site 3, align 4
area list: tree 0, site 6, align 4
area mask: tree 0, site 8, align 1
area a: arrays, align 4
area copy: scratch, align 1
block pointer: tree 0, site 3, size 16
block list: tree 0, site 6, size 16
block small: tree 0, site 3, size 8
func forever(%k: i32) -> i32:
  %r: i32 = call forever, %k
  %s: i32 = add %r, 1
  return %s
func twice(%k: i32):
  %more: u1 = lt %k, 100
  if %more:
    %next: i32 = add %k, 1
    call twice, %next
    call twice, %next
kernel hostile(%n: i32, a):
"""
# A load whose value is not used would be removed.
SHOW, SUM = '\nprint "{}", %v', '\n%w: f32 = reduce add, %v\nprint "{}", %w'
GET = "\n%v: f32 = get %s[%n]" + SHOW
BLOCK = TREE + "%b: ptr = allocate pointer [%t + 96]\n"
CHUNK = TREE + "%b: ptr = allocate list [%t + 136]\n"

CASES = [
    # Offsets
    (FAR + TREE + "%v: f32 = load x [%t + %far]" + SHOW, OFFSET),
    (TREE + "store x [%t + -4], 1.0", OFFSET),
    (TREE + "store x [%t + 9223372036854775807], 1.0", OFFSET),
    (TREE + "%v: f32x64 = load x [%t + 0]" + SUM, OFFSET),
    (TREE + "%i: i32 = neg %n\n%o: i64 = widen %i\nstore x [%t + %o], 1.0", OFFSET),
    (TREE + "%v: f32x2 = gather x [%t + <0 99999999999>:i64x2], true:u1x2" + SUM, OFFSET),
    (TREE + "scatter x [%t + <0 96>:i64x2], 1.0:f32x2, true:u1x2", OFFSET),
    (TREE + "masked_store x [%t + -4], 1.0:f32x2, <true false>", OFFSET),
    (TREE + "zero x [%t + 0], 1000000000", OFFSET),
    (FAR + TREE + "zero x [%t + 0], %far", "constant number of bytes"),
    (ARRAY + "store a [%d + 13], 1.0", OFFSET),
    (ARRAY + "%v: f32 = load a [%d + -1]" + SHOW, OFFSET),
    ("%v: f32 = read a[0].%n" + SHOW, OFFSET),
    # A range that is back to front proves nothing.
    (TREE + FAR + "%m: i64 = neg %far\n%top: i64 = min %m, 8\n%ok: u1 = within %far, 0, %top\n"
     "check %ok\nstore x [%t + %far], 1.0", "this check failed"),
    # Alignment
    (TREE + "%o: i64 = cast %n\n%p: i64 = and %o, 4\n%v: f32x8 = load wide [%t + %p]\n"
     "store wide [%t + 4], %v", None),
    (TREE + "%v: i32 = atomic modify add x [%t + 2], 1", "misaligned"),
    # Addresses
    ("store x [null + 0], 1.0", OFFSET),
    (TREE + "%c: u1 = lt %n, 0\n%p: ptr = select %c, %t, null\nstore x [%p + 0], 1.0", OFFSET),
    ("%p: ptr = cast %n", "only becomes a u64"),
    (FAR + "%p: ptr = bitcast %far", "cannot take (i64) and give ptr"),
    ("store x [12345 + 0], 1.0", "is no ptr"),
    ("%v: ptr = tree 7" + SHOW, "names a tree"),
    (TREE + "%v: ptr = load x [%t + 0]" + SHOW, "must be a pointer or dynamic node"),
    (TREE + "%v: ptr = load pointer [%t + 0]" + SHOW, OFFSET),
    (TREE + "%v: ptr = load pointer [%t + 100]" + SHOW, OFFSET),
    (TREE + "%v: ptr = load pointer [%t + 136]" + SHOW, OFFSET),
    (ARRAY + "%v: ptr = load pointer [%d + 0]" + SHOW, OFFSET),
    (TREE + "%p: ptr = load pointer [%t + 120]\nstore x [%p + 0], 1.0", OFFSET),
    (BLOCK + "store x [%b + 16], 1.0", OFFSET),
    (BLOCK + "%c: u1 = lt %n, 0\n%p: ptr = select %c, %t, %b\nstore x [%p + 32], 1.0", "or some"),
    # Bookkeeping
    (TREE + "store x [%t + 96], 12345:i64", OFFSET),
    (TREE + "%v: i32 = modify add x [%t + 140], 1", OFFSET),
    (BLOCK + "zero x [%t + 96], 4", OFFSET),
    (CHUNK + "store x [%b + 0], 1.0", OFFSET),
    (CHUNK + "store list [%b + 0], %b", "second place"),
    (BLOCK + "store pointer [%t + 104], %b", "second place"),
    (CHUNK + "release list [%b + 0]", OFFSET),
    (TREE + "release pointer [%t + 0]", OFFSET),
    (BLOCK + "release pointer [%t + 96]\nrelease pointer [%t + 96]\nstore x [%b + 0], 1.0", None),
    (TREE + "%b: ptr = allocate small [%t + 96]", "take 16 bytes"),
    (TREE + "store mask [%t + 164], 255:u8", OFFSET),
    (TREE + "%v: u8 = modify or mask [%t + 164], 32", OFFSET),
    (TREE + "%v: u8 = modify or mask [%t + 164], 16", None),
    (TREE + "store list [%t + 132], -2147483648", None),
    (TREE + "store list [%t + 132], 2147483647", None),
    # Variables, lanes and scratch
    ("%s = slot f32[400]\nset %s[%n], 1.0" + GET, "component 1000000007 is out of range"),
    ("%s = slot f32[4]\nset %s[1], 1.0:f32x4" + GET, "component 1 is out of range"),
    ("%s = slot u8\nset %s, 1.0:f64", "`slot f64`"),
    ("%s = slot f32[2000000000]\nset %s[%n], 1.0" + GET, "local arrays"),
    ("%s = slot f32\nstore x [%s + 64], 1.0", "is given a slot"),
    (TREE + "set %t[%n], 1.0", "`slot f32`"),
    ('%v: i32x4 = splat %n\n%w: i32 = lane %v, %n\nprint "{}", %w', "lane 1000000007 is out"),
    ("%s: ptr = scratch 8\nstore copy [%s + 8], 1.0", OFFSET),
    ("%s: ptr = scratch 8\n%r: ptr = scratch 99999999\nstore copy [%s + 4096], 1.0", OFFSET),
    ("%s: ptr = scratch -1", "no room"),
    ("%s: ptr = scratch 1000000000000000", "no room"),
    # What only the compiler's own tools may write
    ("trace 1", "cannot be written by hand"),
    ("lap 99999999", "cannot be written by hand"),
    ("tally 1, 2", "cannot be written by hand"),
    # Control
    ("%r: i32 = call forever, 0", "nest more than"),
    (TREE + "for %i in 2147483640..2147483647 step 64:\n  %o: i64 = cast %i\n"
     "  store x [%t + 0], %o", "the loop's end"),
    ("chunks %b, %e of 0..9 on thread %t:\n  chunks %c, %f of 0..9 on thread %u:\n    poll 1",
     "inside `chunks`"),
    (TREE + "chunks %b, %e of 0..-99999999 on thread %u:\n  %o: i64 = cast %e\n"
     "  store x [%t + %o], 1.0", OFFSET),
    (TREE + "%v: f64x8 = splat 1.0\nchunks %b, %e of 0..9 on thread %u:\n  store x [%t + 0], %v",
     "vector from outside"),
    ("parallel for %i in 0..100000:\n  %v: f32 = exclusive update add x[0], 1.0", None),
    ("%sum: i32 = parallel for %i in 0..%n with %s = 0:\n  yield %i", "cannot carry a value"),
    ('print "{:c}", %n', "braces"),
]  # fmt: skip

SPIN = "while:\n  continue if true\ndo:\n  poll 0"
LONG = "0..2147483647"
ENDLESS = [
    SPIN,
    "try:\n  check false\nfinally:\n  " + SPIN.replace("\n", "\n  "),
    f"chunks %b, %e of 0..9 on thread %t:\n  for %i in {LONG}:\n    for %j in {LONG}:\n"
    "      %v: f32 = atomic update add x[0], 1.0",
    "call twice, 0",
]


def main():
    ex.init(cpu_max_num_threads=2)
    x, sparse, bag, few = ex.field(ex.f32), *(ex.field(ex.i32) for _ in range(3))
    builder = ex.FieldsBuilder()
    builder.dense(ex.i, 16).place(x)
    blocks = builder.pointer(ex.i, 4)
    blocks.dense(ex.i, 4).place(sparse)
    builder.dynamic(ex.i, 8, 2).place(bag)
    builder.bitmasked(ex.i, 5).place(few)
    builder.finalize()
    around = np.zeros(12, np.float32)

    def made(body):
        indented = "".join(f"  {line}\n" for line in body.split("\n"))
        return ex.parse_ir(HEAD + indented, x=x, sparse=sparse, bag=bag, few=few)

    @ex.kernel
    def ordinary() -> ex.i32:
        total = 0
        for i in sparse:
            total += sparse[i]
        for i in bag:
            bag[i] += 1
        for i in few:
            few[i] += 1
        return total

    for body, said in CASES:
        print(body, end="\n\n", flush=True)
        try:
            made(body)(1_000_000_007, around[4:8])
        except ExplorerError as error:
            assert said and said in str(error), error
            assert error.span, error
        else:
            assert said is None
        assert not around.any()
        ordinary(), sparse.to_numpy(), bag.to_numpy(), few.active_indices(), ex.memory(bag)
        ex.deactivate_all_snodes()
    for body in ENDLESS:
        print(body, end="\n\n", flush=True)
        kernel = made(body)
        kernel._translate(kernel._sorter.sort((0, around)))[0].prepare()
        with stopped_after(0.2):
            try:
                kernel(0, around)
            except ex.KernelAssertionError:
                continue  # Its cleanup is cut short, since the kernel has failed.
            raise AssertionError("this should never end")
    print("all survived")


if __name__ == "__main__":
    main()
