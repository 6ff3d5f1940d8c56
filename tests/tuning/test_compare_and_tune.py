"""Nothing here depends on a real time: where speed matters, the stopwatch is given a rule."""

import itertools

import numpy as np
import pytest

import explorer as ex
from explorer.language.source import run_text
from explorer.sandbox import Replay, timing
from explorer.sandbox.timing import Timing
from explorer.tracing import cache_levels
from explorer.tuning import designs, estimates, name_of, profiles
from explorer.tuning.arranging import Space
from explorer.tuning.comparing import Comparison, Outcome
from explorer.tuning.estimates import Sample
from explorer.tuning.profiles import LoopVerdict, Profile
from explorer.tuning.results import Reference
from tests.tuning import editing


def particles(count=4096):
    p = ex.Struct.field(dict.fromkeys("abcdefgh", ex.f32), shape=count, name="p")
    p.c.from_numpy(np.arange(count))

    @ex.kernel
    def step():
        for i in p:
            p[i].a += p[i].c + ex.random()

    return p, step


@pytest.fixture(autouse=True)
def typical_machine_and_short_races(monkeypatch):
    monkeypatch.setattr(timing, "_ROUNDS", 2)
    for module in (estimates, profiles):
        monkeypatch.setattr(module, "machine_levels", lambda: cache_levels.TYPICAL)


@pytest.fixture
def clock(monkeypatch):
    """Call it with a function from the tree in use to the seconds that a run is to take."""

    def set_rule(rule):
        def run(watch, is_first=False):
            watch.replay.run()
            return sum(rule(copy.tree) for copy in watch.replay.sandbox.copies)

        monkeypatch.setattr(timing.Stopwatch, "_run", run)
        monkeypatch.setattr(timing, "_MOST_RUNS", 2)

    return set_rule


def neighbours_of_a(tree):
    return 1e-3 * len(tree.places["p.a"].parent.children)


def test_compare_measures_each_layout_and_changes_nothing(clock):
    clock(neighbours_of_a)
    p, step = particles()
    tree = ex.Tree.of(p)
    result = ex.compare(step, {"SoA": tree.soa(), "<i>blocks": tree.blocked(16, split=True)})
    assert list(result) == ["current", "SoA", "<i>blocks"] and "AoS" not in result
    assert result.agree and result.ties == ["SoA", "<i>blocks"]
    assert [each.profile.misses[0] for each in result.outcomes] == [2048, 512, 512]
    assert {each.memory for each in result.outcomes} == {4096 * 32}
    assert "8.0× as long" in result.explain("current") and "noise" in result.explain("SoA")
    assert "<i>" not in result._repr_html_() and "the results agree" in repr(result)
    assert ex.Tree.of(p) == tree and not p.a.to_numpy().any()


def test_a_profile_that_runs_out_of_time_still_has_every_loop_and_names_what_it_missed():
    p, first = particles()

    @ex.kernel
    def second():
        for i in p:
            p[i].b = 1

    replay = Replay(ex.record(lambda: (first(), second())))
    cut, whole = profiles.profile(replay, 0), profiles.profile(replay, 600)
    assert (cut.unseen, whole.unseen) == (("second",), ())
    assert cut.loops == whole.loops and [loop.kernel for loop in cut.loops] == ["step", "second"]


def test_compare_reports_results_that_depend_on_the_layout():
    x, sparse = ex.field(ex.i32, (4, 4), name="my x"), ex.field(ex.i32)
    ex.root.pointer(ex.i, 4).dense(ex.i, 2).place(sparse)
    sparse[0] = 0

    @ex.kernel
    def step():
        count = 0
        ex.loop_config(serialize=True)
        for i, j in x:
            x[i, j] = count
            count += 1
        for i in sparse:
            sparse[i] = 1

    dense = ex.FieldsBuilder()
    dense.dense(ex.i, 8).place(ex.field(ex.i32, name="sparse"))
    result = ex.compare(step, {"columns": ex.Tree.of(x).ordered("ji"), "dense": dense})
    assert result["columns"].difference == "`my x[0, 1]` is 4, not 1, and 11 more differ"
    assert result["dense"].difference == "`sparse[2]` is 1, not 0, and 5 more differ"
    assert not result.agree and result.best.name == "current"


def test_a_returned_number_is_compared_at_any_size():
    x = ex.field(ex.f64, (2, 2))
    x.from_numpy(np.array([[0, 1e300], [2e300, 0]]))

    @ex.kernel
    def first_nonzero() -> ex.f64:
        found = ex.cast(0, ex.f64)
        ex.loop_config(serialize=True)
        for i, j in x:
            found = ex.select(found == 0, x[i, j], found)
        return found

    result = ex.compare(first_nonzero, {"columns": ex.Tree.of(x).ordered("ji")})
    assert result["columns"].difference == "the result is 2e+300, not 1e+300"


def test_compare_can_interleave_fields_that_were_declared_apart():
    x = ex.field(ex.f32, 64)
    x.fill(1)
    y = ex.field(ex.f32, 64)

    @ex.kernel
    def step(scale: float):
        for i in x:
            y[i] = x[i] * scale

    y[0] = 0
    result = ex.compare(step, [ex.Tree.of(ex.root).aos()], 2.0)
    assert result.agree and len(result.outcomes) == 2
    assert ex.Tree.of(x) != ex.Tree.of(y) and not y.to_numpy().any()


def test_a_step_that_cannot_run_on_its_own_results_is_rewound():
    x, items = ex.field(ex.i32, 8), ex.field(ex.i32)
    x[0] = 0
    ex.root.dynamic(ex.i, 8).place(items)

    @ex.kernel
    def once():
        assert x[0] == 0
        x[0] = 1

    @ex.kernel
    def fill():
        for i in x:
            ex.append(items.parent(), [], i)

    for step in (once, fill):
        result = ex.compare(step, [ex.Tree.of(x).blocked(2)])
        assert result.agree
    # The list's chunk counts as memory too.
    assert result["current"].memory > ex.layout(x).size + ex.layout(items).size


def test_layouts_hold_no_pages_while_they_wait_for_their_turn():
    """One that kept its pages would keep their luck too, however long the race."""
    p, step = particles()
    recording, held = ex.record(step), []

    class Watched(Replay):
        def run(self):
            super().run()
            copies = [copy for replay in replays for copy in replay.sandbox.copies]
            held.append(sum(copy.memory.buffer.any() for copy in copies))

    replays = [Watched(recording), Watched(recording)]
    timing.Contest(list(map(timing.Stopwatch, replays))).race(0)
    assert set(held) == {1} and not p.a.to_numpy().any()


def test_mistakes_are_named():
    p, step = particles(8)

    def tree(name, dtype=ex.f32, size=8):
        builder = ex.FieldsBuilder()
        builder.dense(ex.i, size).place(ex.field(dtype, name=name))
        return {"mine": builder}

    for call, message in [
        (lambda: ex.compare(step, tree("p.z")), "'mine'.*no field in use has that name"),
        (lambda: ex.compare(step, tree("p.a", size=4)), r"shape \(8,\).*shape \(4,\)"),
        (lambda: ex.compare(step, tree("p.a", ex.i32)), "f32.*i32"),
        (lambda: ex.compare(step, {}), "1 to 16 trees"),
        (lambda: ex.compare(step, {"x": 3}), "no field tree"),
        (lambda: ex.compare(lambda: None, [p]), "launched no kernel"),
        (lambda: ex.tune(lambda: None), "launched no kernel"),
        (lambda: ex.tune(step, budget=float("nan")), "`budget`"),
        (lambda: ex.tune(step, progress=True), "`progress`"),
    ]:
        with pytest.raises(ex.ExplorerError, match=message):
            call()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"misses": (900,) * 4}, "cause is 9.0× the L"),
        ({"index_ops": 9}, "cause is more index arithmetic"),
        (
            {"loops": (LoopVerdict("k", 3, 1, ""),)},
            "cause is that the loop at line 3 of `k` is not",
        ),
        ({"misses": (900,) * 4, "footprint": 100}, "model leaves out"),
    ],
)
def test_the_cause_is_the_thing_that_differs(change, words):
    fast = Profile(1000, (100,) * 4, 1 << 40, True, 1, (LoopVerdict("k", 3, 8, ""),))
    outcomes = (
        Outcome("fast", Timing(1, 1, 1, 9, (1, 3, 1, 3, 1)), 0, fast),
        Outcome("slow", Timing(2, 2, 2, 9), 0, fast._replace(**change)),
        Outcome("noisy", Timing(2, 0.9, 3, 9, (2, 2, 2, 2, 2)), 0, fast),
        Outcome("steadily slower", Timing(2, 0.9, 3, 9, (2, 4, 2, 4, 2)), 0, fast),
        Outcome("close", Timing(1.04, 1.04, 1.04, 9), 0, fast),
    )
    assert words in Comparison(outcomes).explain("slow")
    assert Comparison(outcomes).ties == ["fast", "noisy", "close"]


def test_tune_finds_applies_and_then_has_nothing_to_gain(clock):
    clock(neighbours_of_a)
    p, step = particles()
    before = ex.Tree.of(p)
    best = ex.tune(step, budget=600)
    assert best.speedup == 8 and ex.Tree.of(p) == before
    assert best.ranking[0].name == "an array for each member of p (SoA)"
    assert "8.0× as fast" in repr(best) and "Declarations" in best._repr_html_()

    names = {"ti": ex}
    run_text(best.to_python("ti"), names)
    assert ex.Tree.of(names["p"]) == before.soa()
    del names

    p.b[5] = 3
    best.apply()
    best.apply()
    step()
    assert ex.Tree.of(p) == before.soa() and p.b[5] == 3 and 9 <= p.a[9] < 10
    again = ex.tune(step, budget=600)
    assert again.speedup == 1 and repr(again).startswith(("Nothing to gain", "No clear gain"))


@pytest.mark.parametrize(
    ("gains", "claimed"),
    [
        ([1.3] * 6, 1.3),
        ([1.3] * 5 + [1.0], 1.3),  # One bad round does not undo a gain.
        ([1.3, 1.3, 1.04, 1.04, 1.04, 1.04], 1),  # A lucky spell, as long as a whole race.
        ([1.3, 1.3, 1.3, 1.04, 1.3, 1.04], 1),  # Always ahead, but not always by enough.
        ([3, 3], 3),
    ],
)
def test_tune_claims_only_a_gain_that_holds(clock, gains, claimed):
    """`gains` has what the winner gains in each round after the final, which it won by 1.3."""
    runs, is_checking = itertools.count(), False

    def progress(fraction, text):
        nonlocal is_checking
        is_checking |= text.startswith("checking the gain")

    def rule(tree):
        if len(tree.places["p.a"].parent.children) == 8:
            return 1
        # A round is a run that warms up, and two more.
        return 1 / (gains[next(runs) // 3] if is_checking else 1.3)

    clock(rule)
    best = ex.tune(particles(64)[1], budget=600, progress=progress)
    assert best.speedup == pytest.approx(claimed)
    assert (best.best is best.current) == (claimed == 1)


def test_an_interrupted_search_keeps_its_best(clock):
    clock(neighbours_of_a)
    p, step = particles()

    def progress(fraction, text):
        if "best so far" in text:
            raise KeyboardInterrupt

    best = ex.tune(step, budget=600, progress=progress)
    assert best.speedup >= 4 and "interrupted" in best.notes[0]
    assert not p.a.to_numpy().any()


def test_a_budget_that_is_too_short_is_said_to_be():
    best = ex.tune(particles()[1], budget=1e-6)
    assert best.speedup == 1 and "too short" in repr(best) and "to gain" not in repr(best)


def test_tune_refuses_a_faster_layout_that_changes_the_results(clock):
    clock(lambda tree: 1 if tree.places["x"].parent.node.axes == "i" else 2)
    x = ex.field(ex.i32, (16, 16))

    @ex.kernel
    def step():
        count = 0
        ex.loop_config(serialize=True)
        for i, j in x:
            x[i, j] = count
            count += 1
        for j, i in ex.ndrange(16, 16):
            for _ in range(9):
                x[i, j] += 1

    best = ex.tune(step, budget=600)
    assert best.speedup == 1 and any("was left out: `x[" in note for note in best.notes)


def test_tune_leaves_a_node_that_a_kernel_names(clock):
    clock(neighbours_of_a)
    x, row = ex.field(ex.i32), ex.root.dense(ex.i, 4)
    row.dense(ex.i, 4).place(x)
    p, move = particles()

    @ex.kernel
    def mark():
        for i in row:
            x[4 * i] = 1

    best = ex.tune(lambda: (mark(), move()), budget=600)
    assert best.speedup == 8 and best.notes == ("`x` cannot move: a kernel names the dense node.",)
    best.apply()
    mark()
    assert x.to_numpy().sum() == 4 and ex.Tree.of(p) == best.best.trees[0]


def explored(step):
    replay = Replay(ex.record(step))
    reference, space = Reference(replay), Space(replay.recording.storages)
    sample = Sample(replay, space, 600)
    return reference, space, sample, space.current(sample.uses())


def test_every_kind_of_design_keeps_values_and_active_cells():
    v, w = ex.Vector.field(2, ex.f32), ex.field(ex.u8)
    grid = ex.field(ex.f64, (12, 16), offset=(-2, 3))
    ex.root.pointer(ex.ij, 3).dense(ex.ij, 8).place(w, v)
    v[9, 17], w[0, 1] = (1, 2), 3

    @ex.kernel
    def step():
        for i, j in v:
            v[i, j] += w[i, j] + i
            grid[i // 4, j // 2 + 3] += j

    reference, space, sample, current = explored(step)
    uses, active = sample.uses(), sorted(v.active_indices().tolist())
    found = designs.groupings(space, current, uses)
    found += designs.neighbours(space, found[1], uses)
    named = {name_of(space.trees, list(space.build(each).values())): each for each in found}
    for word in (
        "SoA",
        "AoSoA",
        "by column",
        "tiles of 4×4",
        "padded rows",
        "gap",
        "another order",
    ):
        design = next(design for name, design in named.items() if word in name)
        replay = Replay(reference.replay.recording, space.build(design))
        assert reference.check(replay) == "", word
        assert sorted(replay.sandbox.run(v.active_indices).tolist()) == active
        assert replay.sandbox.run(ex.Tree.of, v) != space.trees[0]


def test_the_model_sees_axis_order_and_cache_conflicts():
    a, b = ex.field(ex.f32, (1024, 1024)), ex.field(ex.f32, (1024, 1024))

    @ex.kernel
    def step():
        for i, j in b:
            b[i, j] = a[j, i]

    _, space, sample, (first, second) = explored(step)

    def cost(*design):
        return sample.cost(list(space.build(design).values()))

    turned, padded = first._replace(order="ji"), first._replace(pads_rows=True)
    assert cost(turned, second) < cost(padded, second) < 0.8 * cost(first, second)
    assert cost(first, second._replace(order="ji")) == pytest.approx(cost(turned, second), 0.05)


SCRIPT = """\
import taichi as ti

n = 256
v = ti.Vector.field(2, float, shape=n)
w = ti.Vector.field(2, float, shape=n)
walls = ti.Vector.field(2, float, shape=4)


@ti.kernel
def step():
    for i in v:
        v[i].x += i + w[i].x * w[i].y
    v[0].y += walls[1].x + 1


for _ in range(3):
    step()
"""


def test_the_diff_of_a_program_is_the_smallest_that_has_the_gain(clock, tmp_path, monkeypatch):
    clock(lambda tree: len(tree.places["v_0"].parent.children))
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "main.py").write_text(SCRIPT)
    program = ex.run(path)
    best = ex.tune(program, budget=600)
    headline, removed, added, caveat, *_ = repr(best).splitlines()
    assert headline.startswith("2.0× as fast with an array for each component of v (SoA):")
    assert removed == "  main.py:4 - v = ti.Vector.field(2, float, shape=n)"
    assert added == "  main.py:4 + v = ti.Vector.field(2, float, shape=n, layout=ti.Layout.SOA)"
    assert "this compiler, on this machine" in caveat and "may not hold in Taichi" in caveat
    names = [trial.name for trial in best.ranking]
    assert len(set(names)) == len(names) > 2 and not any("#" in e or "|" in e for e in names)

    editing.apply(best, tmp_path)
    again = ex.run(path)
    assert ex.Tree.of(again.fields["v"]) == best.best.trees[0]
    assert (again.fields["v"].to_numpy() == program.fields["v"].to_numpy()).all()


@pytest.mark.parametrize(("lead", "is_plain"), [(1.04, True), (1.5, False)])
def test_a_plain_layout_wins_a_tie_and_only_a_tie(clock, lead, is_plain):
    def rule(tree):
        site = tree.places["p.a"]
        return len(site.parent.children) / (lead if site.depth > 2 else 1)

    clock(rule)
    best = ex.tune(particles()[1], budget=600)
    assert any("blocks" in trial.name for trial in best.ranking)
    assert (best.best.trees[0].places["p.a"].depth == 2) == is_plain


@pytest.mark.parametrize(
    ("node", "why"),
    [
        (lambda: ex.root.dense(ex.i, 64), "single arrays already"),
        (lambda: ex.root.bitmasked(ex.i, 64), "`x` cannot move: the cells of a bitmasked node"),
        (lambda: ex.root.dense(ex.i, 1), "one cell"),
    ],
)
def test_nothing_to_try_is_not_nothing_to_gain(node, why):
    x = ex.field(ex.f32)
    node().place(x)

    @ex.kernel
    def step():
        x[0] += 1

    best = ex.tune(step, budget=5)
    for view in (repr(best), best._repr_html_()):
        assert "Nothing to try" in view and "to gain" not in view
    assert why in best.untried and why in repr(best) and best.diff == ""


def test_layouts_in_a_list_are_named_by_what_they_change(clock):
    clock(lambda tree: 1)
    v, m = ex.Vector.field(2, ex.f32, (8, 8)), ex.field(ex.f32, (8, 8))

    @ex.kernel
    def step():
        m[0, 0] = v[0, 0].x

    step()
    tree = ex.Tree.of(v)
    others = [tree.aos(), tree.ordered("ji"), tree.blocked(4), tree.aos().blocked(4, split=True)]
    assert list(ex.compare(step, [tree, tree.soa(), *others, tree.aos()])) == [
        "current",
        "an array for each component of v (SoA)",
        "v and m together (AoS)",
        "v and m column by column",
        "v and m in tiles of 4×4",
        "v and m taking turns in blocks of 4×4 (AoSoA)",
        "v and m together (AoS), again",
    ]
