"""A step on other layouts: `compare` measures those that it is given, and `tune` searches."""

from explorer.tuning.comparing import Comparison, Outcome, compare
from explorer.tuning.edits.patches import Hunk, Patch
from explorer.tuning.names import name_of
from explorer.tuning.tournament import WORTH_HAVING
from explorer.tuning.tuner import Tuning, tune

__all__ = [
    "WORTH_HAVING",
    "Comparison",
    "Hunk",
    "Outcome",
    "Patch",
    "Tuning",
    "compare",
    "name_of",
    "tune",
]
