"""`check_pass` refuses what is wrong, accepts what is right, and says what it did."""

import os
from random import Random

import numpy as np
import pytest

import explorer as ex
from explorer.homework import every_op
from explorer.homework.generating.mutations import mutated
from explorer.homework.generating.samples import new_sample
from explorer.homework.generating.trimming import trimmed
from explorer.homework.generating.vocabulary import Vocabulary
from explorer.ir import ops, verify
from explorer.passes import PIPELINE
from explorer.passes.scalar.functions.precisions import PRECISIONS
from tests.homework import rules

# The whole list takes a minute or two. Run it after any change to the search.
EVERY_RULE = bool(os.environ.get("EXPLORER_EVERY_RULE"))


def each(functions):
    return pytest.mark.parametrize("rule", functions, ids=lambda rule: rule.__name__)


@each(rules.WRONG[:: 1 if EVERY_RULE else 3])
def test_a_wrong_rule_gets_a_small_counterexample(rule):
    found = ex.check_pass(rule)
    assert not found.ok and len(every_op(found.counterexample.program)) <= 12
    assert f"{rule.__name__} " in repr(found) and "Before" in found._repr_html_()


@each(rules.RIGHT[:: 1 if EVERY_RULE else 2])
def test_a_right_rule_passes(rule):
    found = ex.check_pass(rule, effort=1 if EVERY_RULE else 0.1)
    assert found.ok and found.runs > 50, found


@pytest.mark.parametrize("step", [s for s in PIPELINE if not s.required], ids=lambda s: s.name)
def test_a_built_in_pass_passes(step):
    found = ex.check_pass(
        step, effort=1 if EVERY_RULE else 0.15 if ".sparse." in step.run.__module__ else 0.08
    )
    assert found.ok, found


@each([rules.quotient_by_shifting, rules.not_less, rules.shifts_add_up, rules.add_float_zero])
def test_a_counterexample_is_true_of_machine_code(rule):
    example = ex.check_pass(rule).counterexample
    numbers = [number.item() for number in example.inputs.values()]
    for text, claimed in (example.before, example.expected), (example.after, example.got):
        assert repr(type(claimed)(ex.parse_ir(text)(*numbers))) == repr(claimed)
    assert repr(example.expected) != repr(example.got)
    assert len(every_op(example.program)) <= 2
    assert repr(ex.check_pass(rule).counterexample) == repr(example)


def test_a_lost_atomic_is_a_race():
    assert ex.check_pass(rules.nothing_is_atomic).counterexample.is_race


def test_rounding_is_allowed_only_when_asked_for():
    assert ex.check_pass(rules.times_reciprocal).counterexample.is_only_rounding
    assert ex.check_pass(rules.times_reciprocal, exact=False, effort=0.1).ok
    assert ex.check_pass(rules.add_float_zero, exact=False).counterexample


def test_fast_math_allows_four_ulp_and_not_forty(monkeypatch):
    first, *rest = PRECISIONS[32].exp
    monkeypatch.setitem(PRECISIONS, 32, PRECISIONS[32]._replace(exp=(first * (1 + 1e-4), *rest)))
    before = ex.check_pass("expand_functions").counterexample.before
    assert "= exp " in before or "= tanh " in before  # These two share the polynomial.


def only_in_my_kernel(op, builder):
    if op.kind is ops.MUL and op.operands[0].name == "my_own":
        return op.operands[0]


def test_a_rule_that_never_fires_is_not_ok_until_a_kernel_shows_it_wrong():
    found = ex.check_pass(only_in_my_kernel, effort=0.02)
    assert not found.ok and found.counterexample is None and "never fired" in repr(found)
    x = ex.field(ex.f32, (300, 300))
    x.fill(2)

    @ex.kernel
    def long_one(my_own: ex.f32):
        for i, j in x:
            x[i, j] = ex.sqrt(x[i, j] + 1) - my_own * x[i, j] + i

    example = ex.check_pass(only_in_my_kernel, long_one, effort=0).counterexample
    assert example.kernel == "long_one"
    assert [op.kind for op in every_op(example.program)] == [ops.MUL]
    assert (x.to_numpy() == 2).all()


def test_savings_on_a_kernel_and_on_a_recording():
    @ex.kernel
    def squares(a: ex.types.ndarray(), gain: ex.i32):
        for i in a:
            a[i] = gain * gain + gain * gain

    given = np.zeros(10, np.int32)
    for subject in ex.record(squares, given, 3), ex.inspect(squares, given):
        found = ex.check_pass(rules.share_values, subject, effort=0)
        (saving,) = found.savings
        assert found.ok and found.ops_saved == 2 and saving.by_name == {"mul": -1, "size": -1}
        assert saving.executed[0] - saving.executed[1] in (11, 41)
        assert list(found.to_pandas().kernel) == ["squares"]
    assert not given.any()


@pytest.mark.parametrize(
    ("arguments", "options", "problem"),
    [
        ([7], {}, "a pass is a function"),
        (["vectorize"], {}, "did you mean `vectorise`"),
        ([rules.doubling], {"after": "fold"}, "no pass `fold`"),
        ([rules.doubling, 3], {}, "takes kernels"),
        ([rules.doubling], {"effort": float("inf")}, "`effort` is a number"),
    ],
)
def test_bad_arguments(arguments, options, problem):
    with pytest.raises(ex.ArgumentError, match=problem):
        ex.check_pass(*arguments, **options)


def test_generated_programs_are_well_formed_and_have_every_kind_of_op():
    rng, vocabulary, kinds = Random(0), Vocabulary((ops.LENGTH,), (), ()), set()
    for _ in range(400):
        shape = rng.choice(["expression", "statements", "loop"])
        sample = new_sample(rng, vocabulary, shape, rng.choice(["bitmasked", "dynamic", "pointer"]))
        for _ in range(4):
            sample = next(trimmed(sample, rng.randrange(40)), sample)
            sample = mutated(rng, vocabulary, sample)
            verify(sample.program)
            kinds |= {op.kind for op in every_op(sample.program)}
    arithmetic = {kind for kind in ops.TABLE.values() if kind.evaluate} - {ops.WIDEN}
    others = {ops.IF, ops.CALL, ops.CHECK, ops.PRINT, ops.RANDOM} | ops.LOOPS | ops.ON_VARIABLES
    assert (arithmetic | others | ops.LOGICAL) - kinds == {ops.ADDRESS}
