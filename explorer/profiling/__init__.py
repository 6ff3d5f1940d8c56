"""Where a step's time goes: measured for kernels and loops, and estimated for lines."""

from explorer.profiling.bounds import Rates
from explorer.profiling.profiles import profile
from explorer.profiling.results import KernelTime, LineTime, LoopTime, Profile, WriteTime

__all__ = ["KernelTime", "LineTime", "LoopTime", "Profile", "Rates", "WriteTime", "profile"]
