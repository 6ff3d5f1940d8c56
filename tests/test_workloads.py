"""The benchmark's workloads give what NumPy gives, and it notices misses and disagreements."""

import sys

import numpy as np
import pytest

import explorer as ex
from benchmarks import launches, simulations, speed, targets, workloads
from benchmarks.contestant import without_vectorise
from benchmarks.race import Figures, agree
from benchmarks.workloads import _uniform


def saxpy(n):
    return 0.5 * _uniform(1, n) + _uniform(2, n)


def jacobi():
    src, dst = _uniform(4, (2048, 2048)), np.zeros((2048, 2048))
    dst[1:-1, 1:-1] = (src[:-2, 1:-1] + src[2:, 1:-1] + src[1:-1, :-2] + src[1:-1, 2:]) / 4
    return dst


def particles():
    pos, vel = _uniform(5, (1 << 20, 3)), _uniform(6, (1 << 20, 3), -1, 1)
    return pos + 0.01 * (vel - 0.01 * pos)


def nbody():
    pos = _uniform(7, (2048, 3)).astype(float)
    apart = pos[None] - pos[:, None]
    return np.einsum("ijk,ij->ik", apart, ((apart**2).sum(-1) + 1e-3) ** -1.5)


def sin_exp():
    x = _uniform(8, 1 << 20, -10, 10).astype(float)
    return np.sin(x) * np.exp(-0.1 * x * x)


def scatter():
    pos, vel = _uniform(9, (1 << 16, 2), 0.1, 0.9) * 128.0, _uniform(10, (1 << 16, 2), -1, 1)
    base, grid = (pos - 0.5).astype(int), np.zeros((128, 128, 3))
    f = pos - base
    w = [0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]
    for i, j in np.ndindex(3, 3):
        gain = (w[i][:, 0] * w[j][:, 1])[:, None] * np.c_[vel, np.ones(len(vel))]
        np.add.at(grid, (base[:, 0] + i, base[:, 1] + j), gain)
    return grid


def pointer_grid():
    block = np.ones((16, 16), np.float32)
    block[0, 0] = 1.5
    return np.kron(_uniform(11, (256, 256)) < 0.1, block)


def stencil():
    old = _uniform(13, (160, 160, 160))
    padded, inner = np.pad(old, 1, "edge"), (slice(1, -1),) * 3
    around = sum(np.roll(padded, step, axis)[inner] for axis in range(3) for step in (1, -1))
    return old + 0.1 * (around - 6 * old)


EXPECTED = {
    "saxpy_small": lambda: saxpy(1 << 15),
    "saxpy_large": lambda: saxpy(1 << 24),
    "reduce_sum": lambda: _uniform(3, 1 << 22).sum(dtype=float),
    "jacobi_rows": jacobi,
    "jacobi_blocked": jacobi,
    "particles_aos": particles,
    "particles_soa": particles,
    "nbody": nbody,
    "sin_exp": sin_exp,
    "p2g_scatter": scatter,
    "sparse_pointer": pointer_grid,
    "sparse_bitmasked": lambda: 1.5 * (_uniform(12, (2048, 2048)) < 0.1),
    "stencil_3d": stencil,
}


def after_one_step(name, **options):
    ex.init(cpu_max_num_threads=2, **options)
    step, result = getattr(workloads, name)(ex)
    step()
    return result()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_workload_agrees_with_numpy(name):
    expected = EXPECTED[name]()
    assert np.abs(after_one_step(name) - expected).max() <= 2e-5 * np.abs(expected).max()


def test_mandelbrot_agrees_with_numpy():
    steps = np.arange(1024, dtype=np.float32) * np.float32(3 / 1024)
    cr, ci = np.meshgrid(steps - 2, steps - 1.5, indexing="ij")
    cr, ci = cr[::4], ci[::4]
    zr, zi, going, counts = 0 * cr, 0 * cr, cr == cr, np.zeros(cr.shape, int)
    with np.errstate(all="ignore"):
        for _ in range(100):
            going &= zr * zr + zi * zi < 4
            counts += going
            zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
    np.testing.assert_array_equal(after_one_step("mandelbrot", fast_math=False)[::4], counts)
    # Fusing a multiplication and an addition changes a few pixels on the border.
    assert (after_one_step("mandelbrot")[::4] == counts).mean() > 0.999


def test_molecular_lists_agree_with_a_sum_over_all_pairs():
    ex.init(cpu_max_num_threads=2)
    step, result = simulations.molecular_lists(ex, shrink=4)
    step()
    step()  # The lists are emptied in between.
    x, box = np.indices((40, 40)).reshape(2, -1).T + 0.5 + _uniform(24, (1600, 2), -0.2, 0.2), 40
    apart = x[:, None] - x[None]
    apart -= box * np.round(apart / box)
    r = np.linalg.norm(apart, axis=-1) + np.eye(len(x))
    decay = np.exp(-1.5 * (r - 1))
    strength = (r < 2.5) * 3 * decay * (decay - 1) * (0.5 + 0.5 * np.cos(1.25 * r)) / r
    surface = 0.25 * np.sin(3 * x) * np.tanh(np.linalg.norm(x, axis=1, keepdims=True) / box)
    assert agree(result(), surface + np.einsum("ijk,ij->ik", apart, strength))


@pytest.mark.parametrize("workload", launches.WORKLOADS)
def test_every_launch_makes_the_same_store(workload):
    ex.init()
    step, result = workload(ex)
    step()
    np.testing.assert_array_equal(result(), 3 * np.eye(16)[3])


def test_results_agree_only_but_for_rounding():
    ones, one_wrong = np.ones(1000, np.float32), np.float32([2] + [1] * 999)
    assert agree(ones * 1.0001, ones)
    assert not agree(ones.astype(float) * 1.0001, ones.astype(float))
    assert not agree(one_wrong, ones) and agree(one_wrong, ones, may_differ=0.002)
    assert not agree(np.float32([np.nan] + [1] * 999), ones, may_differ=0.002)
    assert not agree(ones[:1], ones)
    assert not agree(0 * ones, 0 * ones)  # Neither did any work.


def test_an_application_is_judged_against_its_faster_peer():
    def row(taichi, quadrants):
        seconds = {"ours": 1, "taichi": taichi, "quadrants": quadrants}
        return {name: Figures(taken, 2 * taken, 0) for name, taken in seconds.items()}

    mean, least, first_call = speed.judge({"a": row(40, 50), "b": row(3, 0.9)})
    assert [mean.value, least.value, first_call.value] == pytest.approx([6, 0.9, 6])
    assert [mean.missed, least.missed, first_call.missed] == [False, True, False]


def test_a_slow_launch_harmful_vectors_and_more_memory_are_misses():
    fast, slow = Figures(1, 1, 100), Figures(3.1, 1, 110)
    for ours, other, missed in [(slow, fast, True), (fast, slow, False)]:
        table = {"a": {"ours": ours, "scalar": other, "older": other}}
        ratios = [*targets.vectorise(table), *targets.older(table)]
        ratios += targets.launches({"plain": other, "method": ours})
        assert [ratio.missed for ratio in ratios if ratio.least or ratio.most] == [missed] * 5


def test_vectorise_is_really_switched_off_for_functions_and_methods():
    ex.init()
    x = ex.field(ex.f32, shape=4096)
    for decorator, vectorised in [(ex.kernel, True), (without_vectorise(ex.kernel), False)]:

        @decorator
        def double():
            for i in x:
                x[i] *= 2

        @ex.data_oriented
        class Doubler:
            @decorator
            def double(self):
                for i in x:
                    x[i] *= 2

        for kernel in (double, Doubler().double):
            assert any(loop.vectorised for loop in ex.inspect(kernel).loops) == vectorised


@pytest.mark.skipif(sys.platform == "win32", reason="contestants need `forkserver` and `resource`")
def test_a_quick_run_stops_at_results_that_disagree(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))
    module = tmp_path / "other_workloads.py"
    module.write_text(
        "import os\n"
        "from benchmarks.launches import plain\n"
        "def fickle(ti):\n"
        "    return (lambda: None), lambda: [float(os.getpid())]\n"
        "WORKLOADS = (plain, fickle)\n"
    )
    with pytest.raises(SystemExit, match="fickle on ours disagrees with fickle on scalar"):
        speed.main(["--quick", "--rounds", "1", "--module", str(module)])
    assert "plain" in capsys.readouterr().out
