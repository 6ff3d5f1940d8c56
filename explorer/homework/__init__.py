"""What students write passes and analyses with, and `check_pass`, which marks a pass."""

from explorer.homework.fixed_points import Dataflow, dataflow, liveness, words_for
from explorer.homework.editing import definitions, every_op, program_of, users, without
from explorer.homework.flow_graphs import Step
from explorer.passes.custom import RuleBuilder, rewrite

__all__ = [
    "Dataflow", "RuleBuilder", "Step", "dataflow", "definitions", "every_op", "liveness",
    "program_of", "rewrite", "users", "without", "words_for",
]  # fmt: skip
