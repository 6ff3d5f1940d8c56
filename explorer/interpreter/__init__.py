"""Runs the IR of any stage, an op at a time and without LLVM. Wrong IR gives one of our errors.

`machine` holds the state and the control flow, and `meanings` a function for every other op. They
work on `Data`, whose trees are either bytes (`byte_trees`, over a `memory` that checks every
address) or nested dictionaries (`logical`), which share no arithmetic with compiled code.
"""

from explorer.interpreter.data import Data, copies_of
from explorer.interpreter.execution import Outcome, execute
from explorer.interpreter.frames import Frame, Variable, chunk_size
from explorer.interpreter.logical import LogicalTree
from explorer.interpreter.machine import Interpreter, TooManyOps
from explorer.interpreter.memory import Block, Memory, WildAddress

__all__ = [
    "Block", "Data", "Frame", "Interpreter", "LogicalTree", "Memory", "Outcome", "TooManyOps",
    "Variable", "WildAddress", "addressed", "byte_trees", "chunk_size", "copies_of", "elements",
    "execute", "frames",
]  # fmt: skip
