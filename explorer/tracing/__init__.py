"""What a step's kernels access: the list, what may be a bug in it, and a model of the caches."""

from explorer.tracing.access_recorder import SCALAR_PASSES, Batch, Subject
from explorer.tracing.cache import CacheModel
from explorer.tracing.cache_levels import machine_levels
from explorer.tracing.checks import Check, check, search
from explorer.tracing.history import History
from explorer.tracing.log import ACTIVATE, DEACTIVATE, KINDS, READ, Event, Log
from explorer.tracing.moments import Cell, Index, Moments
from explorer.tracing.sampled_trace import SampledTrace
from explorer.tracing.searches.findings import (
    Finding,
    InactiveReads,
    NotFinite,
    OutOfBoundsLines,
    Race,
    Races,
)
from explorer.tracing.steps import Steps, steps_of
from explorer.tracing.traces import CacheReport, Tally, Trace, trace

__all__ = [
    "ACTIVATE", "DEACTIVATE", "KINDS", "READ", "SCALAR_PASSES", "Batch", "CacheModel",
    "CacheReport", "Cell", "Check", "Event", "Finding", "History", "InactiveReads", "Index", "Log",
    "Moments", "NotFinite", "OutOfBoundsLines", "Race", "Races", "SampledTrace", "Steps", "Subject",
    "Tally", "Trace", "check", "machine_levels", "search", "steps_of", "trace",
]  # fmt: skip
