"""No line that a pass changes is left without a reason, and asking for reasons changes nothing."""

import re

import pytest

import explorer as ex
from benchmarks import applications
from explorer.interpreter import Data, Interpreter
from explorer.ir import (
    Builder,
    Function,
    Program,
    Value,
    ops,
    parse_program,
    print_lines,
    print_program,
    value_names,
    walk,
)
from explorer.kernels import Kernel
from explorer.passes import PIPELINE, Pass, Target, explained, integer_ranges, run_pipeline
from explorer.passes.rewriter import Rewriter
from explorer.typeir import i32
from tests import generated_records, generated_sparse
from tests.generated import generate
from tests.passes.test_against_interpreter import eagerly

STEPS = {step.name: step for step in PIPELINE}
NAME = r"""%(?:"[^"]*"|[\w.]*\w)(?:'\d+)?"""


def all_ops(program):
    return list(walk(*(function.body for function in program.all_functions)))


def shape(text):
    """A line, without what merely numbers its values, loops and declarations."""
    text = re.sub(r"loop=\d+(, )?|(?<=%)\d+|'\d+|:[iuf]\d+(x\d+)?", "", text)
    return text.replace("{}", "").strip()


def check_every_pass(program, target):
    """Gives the names of the passes that changed something."""
    changed = set()
    for step, after in run_pipeline(program, target):
        explanation = explained(step, program, target)
        old = [line for line in explanation.lines if line.sign != "+"]
        new = [line for line in explanation.lines if line.sign != "-"]
        assert [line[1:3] for line in new] == [line[:2] for line in print_lines(after)], step.name
        assert [shape(line.text) for line in old] == [shape(e.text) for e in print_lines(program)]

        shown = {name for line in explanation.lines for name in re.findall(NAME, line.text)}
        given, made = ({*map(id, all_ops(each))} for each in (program, explanation.program))
        assert all(line.change for line in explanation.lines if line.sign != " ")
        for change in explanation.changes:
            assert change.rule != step.name, [
                e.text for e in explanation.lines if e.change is change
            ]
            assert change.reason.endswith(".") and "{}" not in change.reason
            assert shown.issuperset(re.findall(NAME, change.reason))
            assert given.issuperset(map(id, change.before))
            assert made.issuperset(map(id, change.after))
            if not change.left_alone:
                changed.add(step.name)
        program = after
    return changed


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_generated_kernels():
    changed = set()
    for seed in range(20):
        wild = {"check_out_of_bound": "warn"} if seed % 7 == 0 else {}
        ex.init(cpu_max_num_threads=1 + seed % 3, **wild)
        with eagerly(seed):
            case = generate(seed, carried=seed % 4 == 0)
            changed |= check_every_pass(*case.step.plan(*case.arguments()))
    for style in ("stencil", "scatter", "lists"):
        for seed in range(3):
            ex.init()
            changed |= check_every_pass(*generated_sparse.generate(style, seed).step.plan())
    for style in generated_records.SHAPES:
        ex.init()
        with eagerly(0):
            changed |= check_every_pass(*generated_records.generate(0, style).step.plan())
    # These kernels have no real_func, no quantised field and no sine.
    assert STEPS.keys() - changed <= {"limit_calls", "lower_quantised", "expand_functions"}


@pytest.mark.parametrize("workload", applications.WORKLOADS)
def test_applications(workload, monkeypatch):
    ex.init(cpu_max_num_threads=4)
    step, _ = workload(ex, shrink=4)
    plans = {}

    def only_plan(kernel, *args):
        plans.setdefault(kernel, kernel.plan(*args))
        return 1.0

    monkeypatch.setattr(Kernel, "__call__", only_plan)
    step()
    changed = set().union(*(check_every_pass(*plan) for plan in plans.values()))
    assert {"simplify_indices", "vectorise"} <= changed
    assert changed & {"lower_access", "tile_blocks"}


def test_a_value_has_one_name_on_both_sides():
    text = """
kernel f(%n: i32) -> i32:
  %0: i32 = neg %n
  %1: i32 = mul %n, %n
  %2: i32 = add %1, 1
  return %1
"""
    explanation = explained(STEPS["remove_dead_code"], parse_program(text), Target())
    assert str(explanation).splitlines() == [
        "  kernel f(%n: i32) -> i32:",
        "?   unused: Nothing uses `%1`.",
        "-   %1: i32 = neg %n",
        "    %0: i32 = mul %n, %n",
        "?   unused: Nothing uses `%2`.",
        "-   %2: i32 = add %0, 1",
        "    return %0",
    ]


def test_what_moves_is_the_op_and_not_its_loop():
    step = STEPS["hoist_invariants"]
    explanation = explained(step, parse_program(step.chapter.before), Target())
    scale, row = explanation.changes
    assert "2 loops" in scale.reason and "1 loop" in row.reason
    assert [op.result.name for op in (*scale.before, *scale.after)] == ["scale", "scale"]
    assert [line.sign for line in explanation.lines if "for " in line.text] == [" ", " "]


def test_a_users_rule_gives_its_docstring():
    def doubling(op, builder):
        """Twice {a number} is the number
        added to itself."""
        if op.kind is ops.MUL:
            return builder.op(ops.ADD, op.operands[0], op.operands[0])

    @ex.kernel
    def twice(n: ex.i32) -> ex.i32:
        return n * 2 - (n + 1) * 2

    twice.add_pass(doubling)
    (step,) = set(twice.passes) - set(PIPELINE)
    changes = explained(step, *twice.plan(1)).changes
    said = ("doubling", "Twice {a number} is the number added to itself.")
    assert [change[:2] for change in changes] == [said, said]
    assert [op.kind for op in (*changes[0].before, *changes[0].after)] == [ops.MUL, ops.ADD]
    assert step.chapter is None


def test_a_pass_that_reorders_and_drops_spans_is_still_followed():
    class Careless(Rewriter):
        def visit(self, op):
            return self.add(op._replace(span=None)) if op.kind is ops.NEG else None

    def shuffle(program, target):
        """The first op goes last."""
        body = Careless().function(program.kernel)
        return program.with_kernel_body(body._replace(ops=(*body.ops[1:], body.ops[0])))

    text = "kernel f(%n: i32):\n" + "".join(
        f"  %{kind}: i32 = {kind} %n\n" for kind in ("abs", "not", "clz", "neg")
    )
    lines = explained(Pass(shuffle), parse_program(text), Target()).lines
    assert [line.sign + line.text.split()[0] for line in lines[1:]] == [
        *("-%abs:", " %not:", " %clz:", "-%neg:", "+%neg:", "+%abs:")
    ]
    assert {line.change.reason for line in lines if line.change} == {"The first op goes last."}


def test_ops_without_spans_get_reasons_and_no_spans():
    builder = Builder()
    body = builder.region(
        [Value(i32, "n")], lambda n: [builder.op(ops.MUL, builder.op(ops.NEG, n), 1)]
    )
    explanation = explained(STEPS["fold_constants"], Program(Function("f", body)), Target())
    assert [change.rule for change in explanation.changes] == ["times_one"]
    assert [op.span for op in all_ops(explanation.program)] == [None]


def test_a_pass_that_does_nothing_gives_back_the_same_program():
    program = parse_program("kernel f():\n  pass")
    assert explained(STEPS["seed_random"], program, Target()).program is program


def test_the_ranges_of_a_small_loop():
    program = parse_program("""
kernel f(%n: i32):
  for %i in 0..64:
    %left: i32 = sub %i, 1
    %block: i32 = floordiv %i, 8
    %any: i32 = add %i, %n
    %digit: i32 = mod %any, 10
    %late: u1 = gt %i, 3
""")
    names = value_names(program)
    ranges = {names[value]: span for value, span in integer_ranges(program).items()}
    assert ranges == {"%i": (0, 63), "%left": (-1, 62), "%block": (0, 7), "%digit": (0, 9)}


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_no_value_ever_leaves_its_range():
    seen = 0
    for seed in range(6):
        ex.init(cpu_max_num_threads=2)
        with eagerly(seed):
            case = generate(seed, sparse=False, failing=False)
            n, x, *arrays = case.arguments()
            program, target = case.step.plan(n, x, *arrays)
            last = [stage.program for stage in run_pipeline(program, target)][-1]
        for stage in (program, last):
            ranges = integer_ranges(stage)
            machine = Interpreter(stage, target, Data.zeros(target.layouts, arrays), (n, x))
            for _ in range(3000):
                if machine.op is None:
                    break
                used = [value for value in machine.op.operands if value in ranges]
                for value, number in zip(used, machine.look_up(used), strict=True):
                    assert ranges[value][0] <= number <= ranges[value][1], print_program(stage)
                seen += len(used)
                machine.step()
    assert seen > 2000
