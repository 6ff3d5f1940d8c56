"""What the compiler did with a kernel: each stage, the machine code, and each loop's verdict."""

from explorer.inspection.compilations import Compilation, Stage, inspect
from explorer.inspection.control_flow import FunctionGraph, Phi
from explorer.inspection.dominators import FlowGraph
from explorer.inspection.machine_code import HOST, MACHINES
from explorer.inspection.spills import spill_kind
from explorer.inspection.verdicts import verdicts

__all__ = [
    "HOST", "MACHINES", "Compilation", "FlowGraph", "FunctionGraph", "Phi", "Stage", "inspect",
    "spill_kind", "verdicts",
]  # fmt: skip
