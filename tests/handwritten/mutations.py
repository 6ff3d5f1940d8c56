"""Seeded damage to the text of generated kernels, which is then parsed and run.

Run as `python -m tests.handwritten.mutations FIRST COUNT`. Anything but one of our own errors ends
the process, and the text that caused it is the last thing on standard error.
"""

import _thread
import collections
import contextlib
import io
import json
import random
import re
import sys
import threading
import warnings

import explorer as ex
from explorer.errors import ExplorerError
from explorer.interpreter import WildAddress, execute
from explorer.ir import ops, print_program
from explorer.passes import run_pipeline
from explorer.typeir import SCALARS
from tests.debugging.test_interpreter import data_of
from tests.generated import generate
from tests.handwritten.stages import stages_of
from tests.passes.test_against_interpreter import eagerly

NUMBERS = [0, 1, -1, 3, 4, 7, 8, 16, 64, 4096, -8, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, 10**30]
TYPES = [*SCALARS, "ptr", "f32x8", "i32x4", "u1x8", "i64x3", "f32x1000"]
NOISE = [*"%:,=[](){}<>.\"'#\\-+ \t\0é", "..", "null", "nan", "atomic ", "exclusive ", "parallel "]
VALUE, NUMBER = r"%[\w']+", r"(?<![\w%'])-?\d+\b"


def mutated(text, rng):
    """The text with one line damaged. Most damage is of a kind that may still be well formed."""
    lines = text.split("\n")
    roll = rng.random()
    words = ("load", "store", "modify", "allocate", "release", "gather", "lane", "i64 =", "for ")
    touchy = [n for n, line in enumerate(lines) if any(word in line for word in words)]
    at = rng.choice(touchy) if touchy and rng.random() < 0.6 else rng.randrange(len(lines))

    def replace(pattern, choices):
        if found := list(re.finditer(pattern, lines[at])):
            start, end = rng.choice(found).span()
            lines[at] = f"{lines[at][:start]}{rng.choice(choices)}{lines[at][end:]}"

    if roll < 0.35:
        replace(NUMBER, NUMBERS)
    elif roll < 0.5:
        replace(rf"(?<=[ \[]){VALUE}(?=[,\]]| \+|$)", NUMBERS)
    elif roll < 0.65:
        replace(VALUE, re.findall(VALUE, "\n".join(lines[max(0, at - 12) : at + 1])) or ["%a"])
    elif roll < 0.72:
        replace(r"\b([iuf]\d+(x\d+)?|ptr)\b", TYPES)
    elif roll < 0.8:
        replace(rf"\b({'|'.join(ops.TABLE)})\b", list(ops.TABLE))
    elif roll < 0.86:
        del lines[at]
    elif roll < 0.9:
        lines.insert(rng.randrange(at, len(lines)), lines[at])
    elif roll < 0.97:
        replace(r".?", NOISE)
    else:
        lines[at] = lines[at][: rng.randrange(len(lines[at]) + 1)]
    return "\n".join(lines)


@contextlib.contextmanager
def stopped_after(seconds):
    """Press the stop button after a while, since damaged code may loop for ever."""
    timer = threading.Timer(seconds, _thread.interrupt_main)
    try:
        try:
            timer.start()
            yield
        finally:
            timer.cancel()
            timer.join()
    except KeyboardInterrupt:
        pass


def fate_of(text, case):
    try:
        kernel = ex.parse_ir(text, case.fields)
        program, target = kernel.plan(*case.arguments())
    except ExplorerError as error:
        str(error)
        return "refused"
    # The interpreter knows every byte, so it sees a wild access that happens not to crash.
    *_, last = run_pipeline(program, target, kernel.passes)
    error = execute(last.program, target, *data_of(kernel, *case.arguments()), limit=20_000).error
    assert not isinstance(error, WildAddress), error
    kernel._translate(kernel._sorter.sort(case.arguments()))[0].prepare()
    with stopped_after(1):
        try:
            kernel(*case.arguments())
        except ex.RunError as error:
            return "caught" if "at offset" in error.message else "failed"
        return "ran"
    return "stopped"


def fates(seed, count=12):
    rng = random.Random(seed)
    ex.init(cpu_max_num_threads=2)
    with eagerly(seed):
        case = generate(seed, sparse=seed % 2 == 1, failing=False)
        case.seed(*case.arguments())
        texts = list(map(print_program, stages_of(case.step, *case.arguments())[1].values()))
    for _ in range(count):
        text = original = rng.choice([texts[-1], rng.choice(texts)])
        while text == original:
            text = mutated(text, rng)
        print(f"== seed {seed}\n{text}", file=sys.stderr, flush=True)
        yield fate_of(text, case)
    # Whatever has been written, Python and ordinary kernels can still follow the trees.
    with contextlib.suppress(ex.KernelAssertionError):
        case.step(*case.arguments())
    for field in case.fields.values():
        field.to_numpy(), field.active_indices(), ex.memory(field)
    ex.deactivate_all_snodes()


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        found = collections.Counter(f for seed in range(first, first + count) for f in fates(seed))
    print(json.dumps(found))
