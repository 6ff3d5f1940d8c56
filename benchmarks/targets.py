"""The speed targets, as ratios of figures from one run.

A `table` holds, for each workload's name, the `Figures` of each entry by name.
"""

from statistics import geometric_mean
from typing import NamedTuple

PEERS = ("taichi", "quadrants")


class Ratio(NamedTuple):
    """A measured ratio. One with no bound is only reported."""

    what: str
    value: float
    least: float | None = None
    most: float | None = None

    @property
    def missed(self):
        too_low = self.least is not None and self.value < self.least
        return too_low or (self.most is not None and self.value > self.most)

    def __str__(self):
        if self.least is None and self.most is None:
            return f"{self.what:76}{self.value:7.2f}"
        bound = f"at least {self.least}" if self.most is None else f"at most {self.most}"
        return f"{self.what:76}{self.value:7.2f}  {bound:14}{'MISSED' if self.missed else 'met'}"


def advantage(row, figure, rivals):
    """How many times our figure goes into the smallest of the rivals'."""
    return min(getattr(row[name], figure) for name in rivals) / getattr(row["ours"], figure)


def _mean(table, figure, rivals):
    return geometric_mean(advantage(row, figure, rivals) for row in table.values())


def _worst(table, figure, rivals):
    return min((advantage(row, figure, rivals), name) for name, row in table.items())


def applications(table):
    least, name = _worst(table, "run", PEERS)
    return [
        Ratio("speed over the faster peer, geometric mean", _mean(table, "run", PEERS), least=4),
        Ratio(f"speed over the faster peer, least ({name})", least, least=0.95),
        Ratio("first call, geometric mean", _mean(table, "first_call", PEERS), least=3.5),
    ]


def small(table):
    return [
        Ratio("small workloads: speed over the faster peer", _mean(table, "run", PEERS)),
        Ratio("small workloads: first call", _mean(table, "first_call", PEERS)),
    ]


def vectorise(table):
    """The worst workload, and every other that misses."""
    ratios = [
        Ratio(f"time over that with `vectorise` off ({name})", slowdown, most=1.1)
        for name, row in table.items()
        for slowdown in [row["ours"].run / row["scalar"].run]
    ]
    worst, *others = sorted(ratios, key=lambda ratio: -ratio.value)
    return [worst, *(ratio for ratio in others if ratio.missed)]


def older(table):
    """No worse than the older checkout, within what two runs of the same code differ by."""
    speed, slowest = _worst(table, "run", ["older"])
    memory, largest = _worst(table, "peak_bytes", ["older"])
    return [
        Ratio("speed over the older, geometric mean", _mean(table, "run", ["older"]), least=0.97),
        Ratio(f"speed over the older, least ({slowest})", speed, least=0.9),
        Ratio("first call over the older, geometric mean", _mean(table, "first_call", ["older"])),
        Ratio(f"peak memory over the older's, most ({largest})", 1 / memory, most=1.02),
    ]


def launches(row):
    return [
        Ratio(f"time over a plain launch ({name})", figures.run / row["plain"].run, most=3)
        for name, figures in row.items()
        if name != "plain"
    ]
