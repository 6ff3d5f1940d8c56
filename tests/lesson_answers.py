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
POOL = "T0 = float32_t\nT1 = struct {T0, T0}\nT2 = array<T1, 16>\n"
FIBONACCI = '''
answer = """
kernel fibonacci(%n: i32) -> i32:
  %x: i32, %y: i32 = for %k in 0..%n with %a = 0, %b = 1:
    %sum: i32 = add %a, %b
    PART
"""
'''
ANALYSIS = """
def answer(step, found):
    found |= {value for value in step.defines if value.name == "secret"}
    PART
    return found
"""
COPIES = "found |= {taker for taker, source in step.copies if source in found}"
PLAIN = "if step.op and not step.op.regions and step.uses & found: found |= step.defines"
DIVISION = """
def answer(op, builder):
    if op.kind is ops.QUOT and (n := exponent_of(op.operands[1])) is not None:
        a = op.operands[0]
        PART
"""
NUDGED = (
    "return builder.op(ops.SHR, builder.op("
    "ops.SELECT, builder.op(ops.LT, a, 0), builder.op(ops.ADD, a, {}), a), n)"
)
DEAD_CODE = """
def answer(program):
    used = users(program)
    dead = [op for op in every_op(program) if op.results and op.result not in used]
    PART
"""
PURE = 'dead = [op for op in dead if op.kind.effect == "pure"]\n    '
AGAIN = "return answer(without(program, dead)) if dead else program"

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
    "write-types": values(
        *(
            repr(POOL + rest)
            for rest in (
                "T3 = struct {T2}\nT4 = T3 *\nT5 = array<T4, 4>\nT6 = struct {T2, T5}",
                "T3 = array<T1, 16>\nT4 = struct {T3}\nT5 = T4 *\nT6 = array<T5, 4>\n"
                "T7 = struct {T2, T6}",
                "T3 = struct {T2}\nT4 = array<T3, 4>\nT5 = T4 *\nT6 = struct {T2, T5}",
                "T3 = T2 *\nT4 = array<T3, 4>\nT5 = struct {T2, T4}",
            )
        )
    ),
    "three-decorations": values((16, 48, 16), (8, 24, 4), (8, 32, 16), (16, 48, 4)),
    "count-atomics": values(2, 1, 0),
    "count-loads": values(2, 1, 3),
    "write-a-pass": filled(
        RULE,
        "if exponent_of(divisor) is not None: return builder.op(ops.AND, value, divisor.value - 1)",
        "return builder.op(ops.AND, value, divisor.value - 1)",
        "if exponent_of(divisor) is not None: return builder.op(ops.AND, value, divisor.value)",
        "if exponent_of(divisor) is not None: return builder.op(ops.AND, value, 7)",
        "if exponent_of(divisor) is not None: return builder.op(ops.REM, value, divisor)",
        "return builder.op(ops.AND, value, 7) if exponent_of(divisor) == 3 else None",
        "return None",
        "return 7",
    ),
    "diagonal": values(128, 32, 144),
    "block-size": values(8, 4, 16, 7),
    "list-room": values(2, 1, 3),
    "mend-histogram": filled(
        HISTOGRAM,
        "min(marks[student] // 10, 9)",
        "marks[student] // 10 % 10",
        "marks[student] // 11",
        "max(marks[student] - 1, 0) // 10",
        "marks[student] // 10",
    ),
    "mend-blur": [*filled(BLUR, "for i in range(1, 8):", "for i in heat:", ""), "answer = blur"],
    "mend-pond": [
        *filled(
            POND,
            "depth[i, j] = max(depth[i, j] - 0.25, 0)",
            "depth[i, j] -= 0.25",
            "depth[i, j] = abs(depth[i, j] - 0.25)",
            "depth[i, j] -= 0.25 if depth[i, j] >= 0.25 else 0",
        ),
        "answer = drain",
    ],
    "mend-host": filled(HOST, '("_pad1", "f4"),', ""),
    "soa-misses": values(1000, 12000, "np.array([1000, 1000])"),
    "sort-particles": values(
        "np.argsort(positions[:, 0])",
        "np.argsort(positions[:, 1])",
        "np.arange(N)",
        "np.zeros(N, int)",
        "np.argsort(positions)",
    ),
    "memref-strides": values((18, 1, -6), (18, -6, 1)),
    "two-heats": values((6, 0), (6, 6)),
    "middle-memref": values((8, 2, 2, 6, 1), (8, 2, 2, 2, 1)),
    "write-ssa": filled(
        FIBONACCI,
        "yield %b, %sum\n  return %x",
        "yield %b, %sum\n  return %y",
        "yield %sum, %b\n  return %x",
        "yield %b, %sum\n  return %a",
    ),
    "place-phis": values({"a", "e", "f"}, {"e"}, {"e", "f"}, {"a", "e", "f", "exit"}),
    "live-variables": values({"a", "b", "k"}, {"b"}, {"a", "b", "c"}, {"a", "b", "d"}),
    "write-an-analysis": filled(
        ANALYSIS,
        f"{COPIES}\n    {PLAIN}",
        PLAIN,
        "if step.uses & found: found |= step.defines",
        "return None",
    ),
    "mend-a-rule": filled(
        DIVISION,
        NUDGED.format("2**n - 1"),
        NUDGED.format("2**n"),
        NUDGED.format(1),
        "return builder.op(ops.SHR, builder.op(ops.ADD, a, 2**n - 1), n)",
        "return builder.op(ops.SHR, a, n) if not a.type.signed else None",
    ),
    "remove-dead-code": filled(
        DEAD_CODE,
        PURE + AGAIN,
        PURE + "return without(program, dead)",
        AGAIN,
        "without(program, dead)",
    ),
    "count-after-hoisting": values((1, 101), (0, 101), (0, 200)),
}
