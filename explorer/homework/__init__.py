"""What students write passes and analyses with, and `check_pass`, which marks a pass."""

from explorer.homework.checking.checks import check_pass
from explorer.homework.checking.results import Counterexample, PassCheck, Saving
from explorer.homework.editing import definitions, every_op, program_of, users, without
from explorer.homework.fixed_points import Dataflow, dataflow, liveness, words_for
from explorer.homework.flow_graphs import Step
from explorer.passes.custom import RuleBuilder, rewrite

__all__ = [
    "Counterexample", "Dataflow", "PassCheck", "RuleBuilder", "Saving", "Step", "check_pass",
    "dataflow", "definitions", "every_op", "liveness", "program_of", "rewrite", "users", "without",
    "words_for",
]  # fmt: skip
