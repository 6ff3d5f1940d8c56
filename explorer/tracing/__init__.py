"""What a step's kernels access: the list, what may be a bug in it, and a model of the caches."""

from explorer.tracing.access_recorder import SCALAR_PASSES, Batch, Subject
from explorer.tracing.cache import CacheModel
from explorer.tracing.cache_levels import machine_levels
from explorer.tracing.findings import InactiveReads, Races
from explorer.tracing.history import History
from explorer.tracing.log import ACTIVATE, DEACTIVATE, KINDS, READ, Event, Log
from explorer.tracing.moments import Cell, Index, Moments
from explorer.tracing.sampled_trace import SampledTrace
from explorer.tracing.traces import CacheReport, Tally, Trace, trace

__all__ = [
    "ACTIVATE", "DEACTIVATE", "KINDS", "READ", "SCALAR_PASSES", "Batch", "CacheModel",
    "CacheReport", "Cell", "Event", "History", "InactiveReads", "Index", "Log", "Moments", "Races",
    "SampledTrace", "Subject", "Tally", "Trace", "machine_levels", "trace",
]  # fmt: skip
