"""The hook by which a user adds a pass."""

import pytest

import explorer as ex
from explorer.ir import Const, ops
from explorer.passes import PIPELINE


def doubling(op, builder):
    """Twice a number is the number added to itself."""
    if op.kind is ops.MUL and isinstance(op.operands[1], Const) and op.operands[1].value == 2:
        return builder.op(ops.ADD, op.operands[0], op.operands[0])
    return None


@pytest.fixture
def twice():
    @ex.kernel
    def twice(n: ex.i32) -> ex.i32:
        return n * 2

    return twice


def test_a_rule_becomes_a_stage_that_can_be_inspected(twice):
    twice.add_pass(doubling)
    twice.add_pass(doubling)
    assert twice(21) == 42
    (added,) = set(twice.passes) - set(PIPELINE)
    assert (added.name, added.summary) == ("doubling", doubling.__doc__)
    assert "add %n, %n" in str(ex.inspect(twice).stages[-1])


def test_a_rule_takes_effect_on_a_kernel_that_has_run(twice):
    def subtracting(op, builder):
        return builder.op(ops.SUB, *op.operands) if op.kind is ops.MUL else None

    assert twice(21) == 42
    twice.add_pass(subtracting)
    assert twice(21) == 19
    twice.passes = PIPELINE
    assert twice(21) == 42


@pytest.mark.parametrize(
    ("replacement", "problem"),
    [
        (lambda op, builder: 7, "cannot stand for this `mul`"),
        (lambda op, builder: builder.cast(op.operands[0], ex.f32), "same type"),
        (lambda op, builder: op.result, "not defined there"),
        (lambda op, builder: builder.op(ops.ADD, 1, 2), "without an op and an IR value"),
        (lambda op, builder: builder.op("add", op.operands[0], 2), "without an op"),
        (lambda op, builder: builder.op(ops.MUL, op.operands[0], 2.5), "2.5 to a `mul` of i32"),
    ],
)
def test_a_wrong_rule_is_an_error_and_not_a_crash(twice, replacement, problem):
    twice.add_pass(replacement)
    with pytest.raises(ex.CompileError, match=problem):
        twice(1)


def test_required_passes_cannot_be_dropped(twice):
    with pytest.raises(ex.ArgumentError, match="insert_polls"):
        twice.passes = [step for step in PIPELINE if step.name != "insert_polls"]
    with pytest.raises(ex.ArgumentError, match="takes `Pass` objects"):
        twice.passes = None
    twice.passes = (step for step in PIPELINE if step.required)
    assert twice(21) == 42
    with pytest.raises(ex.ArgumentError, match="did you mean `lower_access`"):
        twice.add_pass(doubling, after="lower_acess")
