"""On generated kernels: flights land where the interpreter would be, and no variable is stale."""

import os
import random
from collections import defaultdict

import pytest

import explorer as ex
from explorer.debugging import Lanes, fast_forward, travel
from explorer.ir import PTR
from tests.generated import generate
from tests.passes.test_against_interpreter import eagerly

SEEDS = range(int(os.environ.get("EXPLORER_SEEDS", 4)))


def started(seed, **options):
    ex.init(fast_math=False, cpu_max_num_threads=1 + seed % 2)
    case = generate(seed, **options)
    case.seed(*case.arguments())
    return case, ex.debug(case.step, *case.arguments())


def state_of(run):
    values = {value: number for value, number in run.ssa().items() if value.type is not PTR}
    slots = [number for number in run.ssa().values() if isinstance(number, list)]
    fields = {name: repr(array.tolist()) for name, array in run.fields.items()}
    machine = run._machine
    active = {name: machine.data.active(name) for name in machine.data.places()}
    randomness = machine.stream, machine.data.random_state
    return run.clock, id(run.op), run.counts, repr((values, slots)), fields, active, randomness


@pytest.mark.parametrize("seed", SEEDS)
def test_flights_land_where_the_interpreter_would_be(seed, monkeypatch):
    landings, take_over = [], fast_forward.FastForward.take_over
    monkeypatch.setattr(
        fast_forward.FastForward, "take_over", lambda *a: landings.append(1) or take_over(*a)
    )
    rng = random.Random(seed)
    with eagerly(seed):
        case, first = started(seed, sparse=seed % 4 > 1, failing=seed % 4 == 3)
        stages = [stage.name for stage in first.compilation.stages]
    for stage in ("front end", rng.choice(stages[1:-1]), stages[-1]):
        slow = first.at_stage(stage)
        slow._traveller._fast.is_possible = False
        end = slow.run().clock
        last, error = state_of(slow), str(slow.error)
        clocks = sorted(rng.randint(0, end) for _ in range(4))
        expected = {clock: state_of(slow.seek(clock)) for clock in clocks}
        with monkeypatch.context() as patch:
            patch.setattr(travel, "NEAR", 6)
            patch.setattr(travel, "RUN_UP", 3)
            fast = first.at_stage(stage)
            for clock in reversed(clocks):
                assert state_of(fast.seek(clock)) == expected[clock], (stage, case.source)
            assert state_of(fast.run()) == last, (stage, case.source)
            assert str(fast.error) == error
    assert landings


def readings(run, most=1500):
    """Each value that a variable is shown with, by its iteration, function, line and name."""
    found = defaultdict(set)
    while not run.done and (most := most - 1):
        calls, index = list(run.calls()), run.iteration
        widths = [len(entry) for entry in index if isinstance(entry, Lanes)]
        for lane in range(widths[0] if widths else 1):
            own = tuple(each[lane] if isinstance(each, Lanes) else each for each in index)
            for name, value in calls[0].variables.items():
                value = value[lane] if isinstance(value, Lanes) else value
                found[own, tuple(call.line for call in calls), name].add(repr(value))
        run.step()
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_a_later_stage_shows_only_what_the_first_does(seed):
    with eagerly(seed):
        case, first = started(100 + seed, sparse=False, failing=False)
        stages = [stage.name for stage in first.compilation.stages if stage.changed]
    truth, compared = readings(first), 0
    last = max(index for index, _, _ in truth)
    for stage in dict.fromkeys([stages[1], random.Random(seed).choice(stages), stages[-1]]):
        for key, shown in readings(first.at_stage(stage), 500).items():
            # A lane that is masked off is at a line that its iteration never reaches.
            if key[0] and key in truth and (first.done or key[0] < last):
                compared += 1
                assert shown <= truth[key], (stage, key, case.source)
    assert compared > 10
