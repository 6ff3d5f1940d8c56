"""Whole applications give, on every platform, what they give on x86-64 Linux.

The recorded results are Taichi's. `python -m tests.platforms.test_applications` records them anew.
"""

import numpy as np
import pytest

import explorer as ex
from benchmarks.applications import WORKLOADS
from tests.measured import DATA

RECORDED = DATA / "applications.npz"


def summary(ti, workload):
    """The result of a second step as 1,024 weighted sums, so that it is small enough to keep."""
    ti.init(ti.cpu, cpu_max_num_threads=2)
    step, result = workload(ti, shrink=2)
    step()
    step()
    values = result().astype(float).ravel()
    weighted = values * np.random.RandomState(0).uniform(1, 2, len(values))
    return np.array([part.sum() for part in np.array_split(weighted, 1024)], np.float32)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_an_application_gives_the_recorded_result(workload):
    with np.load(RECORDED) as recorded:
        expected = recorded[workload.__name__]
    assert np.count_nonzero(expected) > 100
    tolerance = 1e-4 * np.abs(expected).max()
    np.testing.assert_allclose(summary(ex, workload), expected, rtol=0, atol=tolerance)


if __name__ == "__main__":
    import taichi

    np.savez_compressed(RECORDED, **{each.__name__: summary(taichi, each) for each in WORKLOADS})
