"""A student's passes and analyses: they work, and their mistakes are errors."""

import numpy as np
import pytest
from bs4 import BeautifulSoup

import explorer as ex
from explorer.homework import dataflow, definitions, every_op, liveness, users, without
from explorer.interpreter import Data, Interpreter
from explorer.ir import Const, ops, print_lines
from explorer.passes import watchdog
from tests.generated import generate
from tests.homework import rules

COUNTER = """
kernel counter(%n: i32, %gain: i32) -> i32:
  %result: i32 = for %k in 0..%n with %count = 0:
    %step: i32 = mul %gain, 2
    %next: i32 = add %count, %step
    yield %next
  return %result
"""


@pytest.fixture
def wasteful():
    x = ex.field(ex.i32, 8)

    @ex.kernel
    def wasteful(a: ex.i32, j: ex.i32) -> ex.i32:
        _unused = (a - 7) * (a + 7)
        if a > 0:
            x[j] = a * a
        return a * a + a * a + x[j]

    return wasteful


def test_whole_passes_run_in_the_pipeline(wasteful):
    wasteful.add_pass(rules.share_values)
    wasteful.add_pass(rules.remove_unused, after="share_values")
    compiled = ex.inspect(wasteful)
    names = ("fold_constants", "share_values", "remove_unused")
    # The product inside the `if` does not dominate those after it.
    assert [compiled.stage(name).text.count("= mul") for name in names] == [4, 3, 2]
    assert (wasteful(3, 1), wasteful(-2, 0)) == (27, 8)


def test_questions_about_a_program():
    program = ex.inspect(ex.parse_ir(COUNTER)).plan.program
    loop, product, total = every_op(program)
    assert definitions(program)[product.result] is product
    used = {value.name: found for value, found in users(program).items()}
    assert (used["step"], used["next"], used["result"]) == ([total], [loop], [None])
    assert "k" not in used
    assert every_op(without(program, [product]))[1:] == [total]


def raises(program):
    return 1 / 0


def forgets_to_return(program):
    without(program, [])


def removes_what_is_used(program):
    return without(program, [op for op in every_op(program) if op.kind is ops.MUL])


def puts_in_rubbish(program):
    return program.with_kernel_body(program.kernel.body._replace(ops=(7,)))


def spins(op, builder):
    while True:
        pass


def emits_without_end(op, builder):
    while op.kind is ops.MUL:
        builder.add(op)


def recurses(program):
    return recurses(program)


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        (raises, r"ZeroDivisionError[\s\S]*return 1 / 0"),
        (forgets_to_return, "returns NoneType, not a program"),
        (removes_what_is_used, "not defined there"),
        (puts_in_rubbish, "puts_in_rubbish"),
        (spins, r"was stopped after[\s\S]*in spins"),
        (emits_without_end, "never ends"),
        (recurses, "RecursionError"),
    ],
)
def test_a_mistake_is_an_error_in_a_kernel_and_in_a_check(wasteful, mistake, problem, monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.3 if mistake is spins else 10)
    wasteful.add_pass(mistake)
    with pytest.raises(ex.CompileError, match=problem):
        wasteful(1, 1)
    if mistake is not emits_without_end:
        found = ex.check_pass(mistake)
        assert not found.ok and mistake.__name__ in str(found.counterexample.error)


def moves_every_store(op, builder):
    if op.kind is ops.STORE:
        base, offset, value = op.operands
        return builder.add(op._replace(operands=(base, builder.plus(offset, 1 << 40), value)))


@pytest.mark.parametrize(("rule", "index"), [(rules.trust_bounds, 1 << 30), (moves_every_store, 0)])
def test_a_wild_address_is_an_error(wasteful, rule, index):
    wasteful.add_pass(rule, after="lower_access")
    with pytest.raises(ex.BoundsError):
        wasteful(1, index)


def test_liveness_goes_round_a_loop():
    live = liveness(ex.parse_ir(COUNTER))

    def names(values):
        return {value.name for value in values}

    assert names(live.before("add")) == {"count", "step", "k", "n", "gain"}
    assert names(live.before("for")) == {"n", "gain"}
    assert names(live.before("return")) == {"result"}
    first, second, last = live.rounds
    (total,) = (step for step in live.steps if step.kind is ops.ADD)
    assert "gain" not in names(first[total].before) and total in second and not last
    assert live._repr_html_().count('type="radio"') == 3
    assert list(live.to_pandas().iloc[-1]) == ["  return %result", "%result", ""]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_a_run_needs_only_the_live_values(seed):
    """Before each op the interpreter forgets every value that is said to be dead."""
    case = generate(seed, failing=False)
    arguments, forgotten = case.arguments(), 0
    compiled = ex.inspect(case.step, *arguments)
    for stage in (compiled.stages[0], compiled.stage("fold_constants"), compiled.stages[-1]):
        program, target = stage.program, compiled.plan.target
        live, lines = liveness(stage), print_lines(program)
        assert all(lines[step.line].op is step.op for step in live.steps if step.line is not None)
        data = Data.zeros(target.layouts, [np.array(each) for each in arguments[2:]])
        machine = Interpreter(program, target, data, arguments[:2])
        while machine.op and machine.clock < 1500:
            if machine.op.kind.name != "pass":
                known, needed = machine.frame.values, live.before(machine.op)
                assert all(known[value] is not None for value in needed), stage.name
                for value in known.keys() - needed:
                    forgotten += known.pop(value) is not None
                assert None not in machine.look_up(machine.op.operands), stage.name
            machine.step()
    assert forgotten > 50


def test_an_exported_listing_keeps_its_indentation():
    """nbconvert reads each page with BeautifulSoup, and writes out what that kept."""
    kernel = ex.parse_ir(COUNTER)
    for shown in liveness(kernel), ex.inspect(kernel).stages[0]:
        text = BeautifulSoup(shown._repr_html_(), "html.parser").get_text()
        assert "    %step: i32 = mul" in text and "    yield %next" in text


def constants(step, known):
    """Changes its fact in place, as students do."""

    def of(value):
        return value.value if isinstance(value, Const) else known.get(value, "?")

    new = {taker: of(source) for taker, source in step.copies}
    if step.kind is ops.ADD and "?" not in (numbers := list(map(of, step.op.operands))):
        new[step.op.result] = sum(numbers)
    known.update(dict.fromkeys(step.defines, "?") | new)
    return known


def agreed(a, b):
    return {key: a[key] if a[key] == b.get(key, a[key]) else "?" for key in a} | {
        key: b[key] for key in b.keys() - a.keys()
    }


def test_a_forward_analysis_with_its_own_facts():
    kernel = ex.parse_ir("""
kernel steady(%n: i32) -> i32, i32:
  %fixed: i32, %growing: i32 = for %k in 0..%n with %a = 5, %b = 5:
    %same: i32 = add %a, 0
    %more: i32 = add %b, 1
    yield %same, %more
  return %fixed, %growing
""")
    found = dataflow(kernel, constants, agreed, start={}).before("return")
    known = {value.name: number for value, number in found.items()}
    assert (known["fixed"], known["growing"]) == (5, "?")


@pytest.mark.parametrize(
    ("transfer", "options", "problem"),
    [
        (lambda step, n: n + 1, {"join": max, "start": 0}, "not settled after 100 rounds"),
        (lambda step, seen: seen + seen, {"join": max, "start": [1]}, "grow without end"),
        (lambda step, fact: None, {}, "returns None"),
        (lambda step, fact: step.op.kind, {}, "AttributeError"),
    ],
)
def test_a_wrong_analysis_is_an_error(transfer, options, problem):
    with pytest.raises(ex.CompileError, match=problem):
        dataflow(ex.parse_ir(COUNTER), transfer, **options)


def test_an_analysis_needs_ir():
    with pytest.raises(ex.ArgumentError, match="has no IR"):
        liveness("kernel")
