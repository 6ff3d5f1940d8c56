"""What the compiler did with a kernel: each stage, the machine code, and each loop's verdict."""

from explorer.inspection.compilations import Compilation, Stage, inspect
from explorer.inspection.machine_code import HOST, MACHINES
from explorer.inspection.verdicts import verdicts

__all__ = ["HOST", "MACHINES", "Compilation", "Stage", "inspect", "verdicts"]
