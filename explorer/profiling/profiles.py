"""`profile`: turns what was measured of a step into times for its kernels, loops and lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from explorer import platform
from explorer.errors import Span
from explorer.passes import meters
from explorer.profiling.bounds import Totals, bound, rates_of, units_a_second
from explorer.profiling.measuring import Measured, measure, part_of
from explorer.profiling.metered import Metered
from explorer.profiling.python_share import python_share
from explorer.profiling.results import KernelTime, LineTime, LoopTime, Profile, WriteTime
from explorer.profiling.traffic import field_sizes, traffic, waits
from explorer.profiling.work import Lines, SourceLine, Work, work_of
from explorer.sandbox import Launched, Recording, Written, recording_of

Timed = TypeVar("Timed", KernelTime, LoopTime, LineTime, WriteTime)


class _Stretch(NamedTuple):
    """A loop, or all the serial code, in one compiled form of a kernel."""

    form: Metered
    seconds: float
    work: Work
    totals: Totals
    threads: int
    waits: dict[Lines, float]


def profile(step: Any, /, *args: Any, **keywords: Any) -> Profile:
    """Measure where the time of `step(*args, **keywords)` goes, on copies of its fields.

    Kernels and their top-level loops are timed as they really run. The shares of a loop's lines
    are estimated, from how often each of their instructions ran.
    """
    whole = recording_of(step, args, keywords, "profile")
    recording = _before_failure(whole)
    measured = measure(recording)
    launches: dict[Hashable, list[Launched]] = defaultdict(list)
    writes: dict[Hashable, list[Written]] = defaultdict(list)
    for event in recording.events:
        if isinstance(event, Written):
            writes[part_of(event)].append(event)
        else:
            form = measured.forms.get(part_of(event))
            launches[form.source.kernel if form else event.source].append(event)
    kernels = _costliest_first(_kernel(each, measured) for each in launches.values())
    return Profile(
        kernels,
        _costliest_first(loop for kernel in kernels for loop in kernel.loops),
        _merged(line for kernel in kernels for line in kernel.lines),
        _costliest_first(
            WriteTime(str(part), measured.parts[part], len(each)) for part, each in writes.items()
        ),
        *python_share(step, recording),
        measured.timing,
        whole.error,
    )


def _before_failure(recording: Recording) -> Recording:
    if recording.error is None:
        return recording
    failed = next(each for each in recording.launches if each.error is recording.error)
    if failed is recording.launches[0]:
        raise recording.error
    end = next(n for n, event in enumerate(recording.events) if event is failed)
    return replace(recording, events=recording.events[:end], error=None)


def _costliest_first(things: Iterable[Timed]) -> tuple[Timed, ...]:
    return tuple(sorted(things, key=lambda each: -each.seconds))


def _kernel(launches: Sequence[Launched], measured: Measured) -> KernelTime:
    by_part: dict[Hashable, list[Launched]] = defaultdict(list)
    for launch in launches:
        by_part[part_of(launch)].append(launch)
    name, seconds = launches[0].kernel, sum(measured.parts[part] for part in by_part)
    costliest = measured.forms.get(max(by_part, key=measured.parts.__getitem__))
    if costliest is None:
        return KernelTime(name, None, seconds, len(launches))
    stretches: dict[Span | None, list[_Stretch]] = defaultdict(list)
    for part, own in by_part.items():
        for span, stretch in _stretches(measured.forms[part], own, measured).items():
            stretches[span].append(stretch)
    in_code = sum(each.seconds for group in stretches.values() for each in group)
    overhead, serial = max(seconds - in_code, 0.0), stretches.pop(None)
    launching = overhead / max(in_code, 1e-9)
    loops = [_loop(name, span, group, launching) for span, group in stretches.items() if span]
    span = costliest.source.program.kernel.span
    return KernelTime(
        name,
        span.line if span else None,
        seconds,
        len(launches),
        serial_seconds=sum(each.seconds for each in serial),
        launch_seconds=overhead,
        compile_seconds=sum(measured.forms[part].compile_seconds for part in by_part),
        loops=_costliest_first(loops),
        lines=_merged([*_lines(serial), *(line for loop in loops for line in loop.lines)]),
        compilation=costliest.compilation,
    )


def _stretches(
    form: Metered, launches: Sequence[Launched], measured: Measured
) -> dict[Span | None, _Stretch]:
    works = work_of(form.counted, form.target, form.loops, measured.counts[form])
    array_bytes = sum(a.nbytes for each in launches for _, a in each.call.arrays) / len(launches)
    sizes, found = field_sizes(form.target, measured.heaps[form], array_bytes), {}
    clocks = measured.clocks[form][meters.SERIAL :].tolist()
    for span, seconds in zip([None, *form.loops.spans], clocks, strict=True):
        work = works.get(span, Work())
        moved = traffic(work, sizes, form.target)
        totals = Totals(*moved, work.operations, work.narrow_operations, work.units)
        threads = min(form.target.threads, platform.processors()) if work.is_shared else 1
        waiting = waits(work, sizes, seconds * units_a_second(threads))
        found[span] = _Stretch(form, seconds, work, totals, threads, waiting)
    return found


def _loop(name: str, span: Span, stretches: Sequence[_Stretch], launching: float) -> LoopTime:
    seconds, runs = sum(s.seconds for s in stretches), sum(s.work.runs for s in stretches)
    # Forms may differ in size and in threads, so the figures are those of the costliest.
    form, its_seconds, work, totals, threads, waiting = max(
        stretches, key=lambda each: each.seconds
    )
    verdict = next((each.verdict for each in form.verdicts if each.span == span), "")
    rates, sentence = None, "Too brief to say what bounds it." if runs else "It did not run."
    if work.units and its_seconds > 0:
        rates = rates_of(totals, its_seconds, threads)
        sentence = bound(
            rates, work.by_kind, sum(waiting.values()), its_seconds / work.runs, launching
        )
    shown = span.user_chain()[0]
    return LoopTime(name, shown, seconds, runs, verdict, rates, sentence, _lines(stretches))


def _lines(stretches: Sequence[_Stretch]) -> tuple[LineTime, ...]:
    """Each stretch's measured time, shared out by what each line ran and waited for."""
    found = []
    for _, seconds, work, totals, _, waiting in stretches:
        whole = totals.units + sum(waiting.values())
        for lines, units in work.by_line.items():
            if units and lines:
                own, *callers = lines
                share = seconds * (units + waiting.get(lines, 0)) / whole
                found.append(LineTime(*own, share, share))
                found += [LineTime(*caller, share, 0.0) for caller in callers]
    return _merged(found)


def _merged(lines: Iterable[LineTime]) -> tuple[LineTime, ...]:
    groups: dict[SourceLine, list[LineTime]] = defaultdict(list)
    for line in lines:
        groups[line.source, line.line].append(line)
    return _costliest_first(
        LineTime(*place, sum(each.seconds for each in own), sum(each.own_seconds for each in own))
        for place, own in groups.items()
    )
