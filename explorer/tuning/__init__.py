"""A step on other layouts: `compare` measures those that it is given, and `tune` searches."""

from explorer.tuning.comparing import Comparison, Outcome, compare
from explorer.tuning.tournament import WORTH_HAVING
from explorer.tuning.tuner import Tuning, tune

__all__ = ["WORTH_HAVING", "Comparison", "Outcome", "Tuning", "compare", "tune"]
