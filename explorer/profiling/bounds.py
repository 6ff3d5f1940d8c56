"""Sets a loop's bytes and operations a second beside the machine's, and says what bounds it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from explorer.profiling import limits
from explorer.profiling.weights import LIBRARY, OPERATIONS_IN_A_UNIT

# Of a limit: a loop this near is bound by it, and one this far past shows it to be wrong.
_NEAR, _PAST = 0.6, 1.3
_BUSY = _WASTEFUL = 0.5
_TOO_BRIEF = 2e-7  # Reading the clock takes a good part of this.


class Rates(NamedTuple):
    """What a loop does in a second, and the most that as many `threads` were measured to do.

    The limit on bytes is that of the `store` in which its `data_bytes` fit, and is None if there
    was no memory to measure it in. Operations are floating-point ones. `busy` is an estimate of the
    share of its time that its instructions would take if they never waited. `useful` is the share
    of its bytes that it asked for; the rest only lay in the same lines of the cache.
    """

    bytes: float
    bytes_limit: float | None
    operations: float
    operations_limit: float
    data_bytes: int
    store: str
    threads: int
    busy: float
    useful: float = 1.0

    @property
    def of_memory(self) -> float:
        """Its share of the limit on bytes."""
        return self.bytes / self.bytes_limit if self.bytes_limit else 0.0

    @property
    def of_arithmetic(self) -> float:
        """Its share of the limit on operations."""
        return self.operations / self.operations_limit


class Totals(NamedTuple):
    """What a loop did in a step."""

    read: float
    written: float
    data_bytes: float
    wanted: float
    operations: float
    narrow_operations: float
    units: float


def units_a_second(threads: int) -> float:
    """How much of `weights`' cost so many threads get through, if they never wait."""
    return limits.operations_a_second(threads) / OPERATIONS_IN_A_UNIT


def rates_of(totals: Totals, seconds: float, threads: int) -> Rates:
    store, moved = limits.store_for(totals.data_bytes, threads), totals.read + totals.written
    bytes_limit = None
    if measured := limits.bytes_a_second(store, threads):
        # What is written has to be fetched too, so writing goes at the speed of updating.
        reading, updating = measured
        only_read = max(totals.read - totals.written, 0)
        least = only_read / reading + (moved - only_read) / updating
        bytes_limit = moved / least if moved else reading
    peak = limits.operations_a_second(threads)
    narrowness = totals.operations / totals.narrow_operations if totals.operations else 1
    return Rates(
        bytes=moved / seconds,
        bytes_limit=bytes_limit,
        operations=totals.operations / seconds,
        operations_limit=peak * narrowness,
        data_bytes=round(totals.data_bytes),
        store=store.name,
        threads=threads,
        busy=totals.units / units_a_second(threads) / seconds,
        useful=totals.wanted / moved if moved else 1.0,
    )


def bound(
    rates: Rates, kinds: Mapping[str, float], waiting: float, run_seconds: float, launching: float
) -> str:
    """One sentence, given the cost of each kind of instruction and of `waiting` for memory.

    `launching` is its kernel's overhead, as a multiple of the time in its code.
    """
    memory, arithmetic = rates.of_memory, rates.of_arithmetic
    waste = f", and uses only {rates.useful:.0%} of them" if rates.useful < _WASTEFUL else ""
    if launching > 1:
        return f"Bound by launching: a call costs {launching:,.1f} times the work in its kernel."
    if run_seconds < _TOO_BRIEF:
        return "Too brief to say what bounds it."
    if max(memory, arithmetic) > _PAST:
        return (
            "No bound can be named: it beats a limit, so its data is nearer than it seems, "
            "or the machine was busy when the limit was measured."
        )
    if memory >= max(_NEAR, arithmetic):
        pace = f"it moves bytes at {memory:.0%} of the limit"
        return f"Bound by the speed of {rates.store}: {pace}{waste}."
    if arithmetic >= _NEAR:
        return f"Bound by arithmetic: it reaches {arithmetic:.0%} of the limit."
    kind = max(kinds, key=kinds.__getitem__)
    largest = f"{kind} ({kinds[kind] / sum(kinds.values()):.0%})"
    if kind == LIBRARY and kinds[kind] > (sum(kinds.values()) + waiting) / 2:
        return f"Probably bound by {largest}."  # What each of those costs varies too much to say.
    if rates.busy >= _BUSY:
        return f"Probably bound by its number of instructions, led by {largest}."
    if rates.bytes_limit is None:
        return "Not bound by arithmetic; there was too little memory to measure the other limit."
    suspects = "memory, a mispredicted branch or its own last result"
    if waiting > sum(kinds.values()):
        suspects = f"its scattered accesses to {rates.store}"
    elif waste:
        suspects = f"{rates.store}: it uses only {rates.useful:.0%} of the bytes that it fetches"
    elif kinds.get("atomic updates", 0) > 0.2 * sum(kinds.values()) and rates.threads > 1:
        suspects = "other threads at its atomic updates"
    return (
        f"Near neither limit: its instructions, led by {largest}, explain about {rates.busy:.0%} "
        f"of its time, so it may be waiting for {suspects}."
    )
