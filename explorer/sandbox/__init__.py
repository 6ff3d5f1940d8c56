"""Experiments that leave the user's program as they found it.

A `Sandbox` says where each field's bytes are while code runs in it, and a `Checkpoint` puts back
what that code did to Python's own variables. `record` runs a step once under both, and every
question about the step is then a `Replay` of its `Recording`.
"""

from explorer.sandbox.backups import Backup
from explorer.sandbox.checkpoints import Checkpoint
from explorer.sandbox.copies import Arrangement, Sandbox
from explorer.sandbox.reach import Reach, slots_of
from explorer.sandbox.recordings import (
    Launched,
    Recording,
    Tape,
    Written,
    callable_step,
    record,
    recording_of,
    with_start,
)
from explorer.sandbox.replays import Replay
from explorer.sandbox.spots import Changes, attribute_spot
from explorer.sandbox.timing import NOISE, Contest, Stopwatch, Timing, brevity_note
from explorer.sandbox.workspaces import Workspace

__all__ = [
    "NOISE", "Arrangement", "Backup", "Changes", "Checkpoint", "Contest", "Launched", "Reach",
    "Recording", "Replay", "Sandbox", "Stopwatch", "Tape", "Timing", "Workspace", "Written",
    "attribute_spot", "brevity_note", "callable_step", "record", "recording_of", "slots_of",
    "with_start",
]  # fmt: skip
