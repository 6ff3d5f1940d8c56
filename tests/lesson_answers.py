"""For each exercise in the lessons, by its cell's id: a right answer, then plausible wrong ones.

Each is source that takes the place of the line `answer = ...`.
"""


def values(*answers):
    return [f"answer = {answer}" for answer in answers]


def filled(template, *parts):
    return [template.replace("PART", part) for part in parts]


TREE = """
answer = ex.root.dense(ex.i, 2)
PART
"""
RULE = """
def answer(op, builder):
    if op.kind is ops.MOD:
        value, divisor = op.operands
        PART
"""
HISTOGRAM = """
@ex.kernel
def answer():
    for student in marks:
        bins[PART] += 1
"""
BLUR = """
@ex.kernel
def answer():
    for i in range(1, 8):
        spare[i] = (heat[i - 1] + heat[i + 1]) / 2
    PART
        heat[i] = spare[i]
"""
POND = """
@ex.kernel
def answer():
    for i, j in depth:
        PART
    for i, j in depth:
        wave_speed[i, j] = ex.sqrt(9.8 * max(depth[i, j], 0))
"""
HOST = """
answer = [("power", "f4"), ("_pad0", "f4", 3), ("position", "f4", 3), PART
          ("colour", "f4", 3), ("radius", "f4")]
"""

ANSWERS = {
    "reading-size": values(32, 16, 25, '"many"'),
    "blur-offsets": values((80, 20), (68, 20), 80),
    "reading-order": values(
        ["value", "count", "sensor", "valid", "unit"],
        ["valid", "value", "count", "sensor", "unit"],
        ["value"],
        ["valeu"],
    ),
    "two-offsets": values((604, 4200), (600, 200)),
    "element-at-byte": values((2, 5), (3, 1)),
    "declare-aosoa": filled(
        TREE,
        "answer.dense(ex.i, 4).place(a); answer.dense(ex.i, 4).place(b)",
        "answer.dense(ex.i, 4).place(a, b)",
    ),
    "count-lines": values(7, 6),
    "reduce-by-hand": values([0, 1, 2, 3, 1, 0, 4, 5, 6], [0, 1, 2, 3, 1, 0, 2, 3, 4]),
    "hundred-fields": values((301, 4), (300, 3)),
    "count-atomics": values(2, 1, 0),
    "count-loads": values(2, 1, 3),
    "write-a-pass": filled(
        RULE,
        "return exponent_of(divisor) and builder.op(ops.AND, value, divisor.value - 1)",
        "return builder.op(ops.AND, value, divisor.value - 1)",
        "return exponent_of(divisor) and builder.op(ops.AND, value, divisor.value)",
        "return exponent_of(divisor) and builder.op(ops.AND, value, 7)",
        "return None",
        "return 7",
    ),
    "diagonal": values(128, 32, 144),
    "block-size": values(8, 4, 16, 7),
    "list-room": values(1, 2),
    "mend-histogram": filled(
        HISTOGRAM,
        "min(marks[student] // 10, 9)",
        "marks[student] // 10 % 10",
        "marks[student] // 10",
    ),
    "mend-blur": [*filled(BLUR, "for i in range(1, 8):", ""), "answer = blur"],
    "mend-pond": [
        *filled(POND, "depth[i, j] = max(depth[i, j] - 0.25, 0)", "depth[i, j] -= 0.25"),
        "answer = drain",
    ],
    "mend-host": filled(HOST, '("_pad1", "f4"),', ""),
    "soa-misses": values(1000, 12000, "np.array([1000, 1000])"),
    "sort-particles": values(
        "np.argsort(positions[:, 0])", "np.arange(N)", "np.zeros(N, int)", "np.argsort(positions)"
    ),
    "memref-strides": values((18, 1, -6), (18, -6, 1)),
    "two-heats": values((6, 0), (6, 6)),
    "middle-memref": values((8, 2, 2, 6, 1), (8, 2, 2, 2, 1)),
}
