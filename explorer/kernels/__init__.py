"""Kernels as Python calls them: arguments, compiled instances, and the launch."""

from explorer.kernels.dispatch import Kernel, kernel
from explorer.kernels.executables import Executable, Report, Source
from explorer.kernels.instances import Instances, instances_here, remember
from explorer.kernels.launch import Launch
from explorer.kernels.order_warnings import dependent_loops, warn_of_order
from explorer.kernels.rehearsals import rehearsal
from explorer.kernels.sharing import array_identity
from explorer.kernels.translated import Plan, Translated, bind

__all__ = [
    "Executable", "Instances", "Kernel", "Launch", "Plan", "Report", "Source", "Translated",
    "arguments", "array_identity", "bind", "dependent_loops", "instances_here", "kernel",
    "rehearsal", "remember", "timings", "warn_of_order",
]  # fmt: skip
