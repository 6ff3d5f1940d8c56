"""The training logs that LLVM's learned heuristics write: lines of JSON between raw tensors."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from explorer.display import Displayable
from explorer.errors import FormatError
from explorer.formats import sources
from explorer.formats.tensors.tensor_specs import TensorSpec, spec_from
from explorer.typeir import parse_json

MAX_LOG_BYTES = 1 << 30


class Observation(NamedTuple):
    """The features of one decision, by name, and its score if the log has one."""

    context: str
    number: int
    tensors: dict[str, np.ndarray[Any, Any]]
    score: np.ndarray[Any, Any] | None = None


@dataclass(frozen=True, repr=False, eq=False)
class TrainingLog(Displayable):
    """A log's header and its whole records. `cut_off` says where it ends, if it ends early."""

    features: tuple[TensorSpec, ...]
    score: TensorSpec | None
    advice: TensorSpec | None
    observations: tuple[Observation, ...]
    cut_off: str | None


class _CutOff(Exception):
    """The log ends inside the thing that this names."""


def read_training_log(path: str | os.PathLike[str]) -> TrainingLog:
    """Read a log. Its tensors are read-only arrays. A cut-off log keeps its whole records."""
    file = sources.path_of(path)
    data = sources.bytes_of(file, MAX_LOG_BYTES)
    with sources.blaming(file):
        return _Reader(data).log()


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0
        self.context = ""
        self.observations: list[Observation] = []
        self.positions: dict[tuple[str, int], int] = {}
        self.features, self.score, self.advice = self.header()

    def header(self) -> tuple[tuple[TensorSpec, ...], TensorSpec | None, TensorSpec | None]:
        first = self.data[: self.data.find(b"\n") + 1] or self.data
        if first.endswith(b"\r\n") or b"\r{" in first or b"\0" in first[:4]:
            raise FormatError(
                "it is not a training log, or it has been saved as text, which changes its tensors",
                help="copy the log as a binary file, with its own line endings and encoding",
            )
        try:
            header = parse_json(first)
        except FormatError as error:
            raise FormatError(f"its first line is not a whole header: {error.message}") from None
        if not isinstance(header, dict) or not isinstance(header.get("features"), list):
            raise FormatError('a training log starts with a line like {"features":[...]}')
        features = tuple(map(spec_from, header["features"]))
        names: set[str] = set()
        for spec in features:
            if spec.name in names:
                raise FormatError(f"two features are called `{spec.name}`")
            names.add(spec.name)
        score, advice = (spec_from(header[k]) if k in header else None for k in ("score", "advice"))
        self.position = len(first)
        return features, score, advice

    def log(self) -> TrainingLog:
        cut_off = None
        try:
            while self.position < len(self.data):
                self.record()
            if self.score and self.observations and (last := self.observations[-1]).score is None:
                raise _CutOff(f"before the outcome of {self.named(last.number, last.context)}")
        except _CutOff as end:
            cut_off = f"the log ends at byte {len(self.data):,}, {end}"
        observations = tuple(self.observations)
        return TrainingLog(self.features, self.score, self.advice, observations, cut_off)

    def named(self, number: int, context: str) -> str:
        return f"observation {number} of `{context}`" if context else f"observation {number}"

    def record(self) -> None:
        start, end = self.position, self.data.find(b"\n", self.position)
        if end < 0:
            raise _CutOff(f"inside the line that starts at byte {start:,}")
        self.position = end + 1
        if end == start:
            return
        try:
            line = parse_json(self.data[start:end])
        except FormatError:
            line = None
        match line:
            case {"context": str(name)}:
                self.context = name
            case {"observation": int(number)}:
                arrays = self.tensors(self.features, self.named(number, self.context))
                self.positions[self.context, number] = len(self.observations)
                self.observations.append(Observation(self.context, number, arrays))
            case {"outcome": int(number)}:
                what = f"the outcome of {self.named(number, self.context)}"
                at = self.positions.get((self.context, number))
                if self.score is None or at is None:
                    lack = "the header has no score" if at is not None else "that is not in the log"
                    raise FormatError(f"byte {start:,} starts {what}, but {lack}")
                score = self.tensors((self.score,), what)[self.score.name]
                self.observations[at] = self.observations[at]._replace(score=score)
            case _:
                raise FormatError(
                    f"the line at byte {start:,} is not a context, an observation or an outcome"
                )

    def tensors(self, specs: tuple[TensorSpec, ...], what: str) -> dict[str, np.ndarray[Any, Any]]:
        """Tensors are read by their byte counts, never by line, since they may hold newlines."""
        end = self.position + sum(spec.nbytes for spec in specs)
        if end > len(self.data):
            raise _CutOff(f"inside {what}")
        if self.data[end : end + 1] not in (b"\n", b""):
            raise FormatError(
                f"{what} should end at byte {end:,}, but no newline is there",
                help="the header does not describe these tensors, or the file has been altered",
            )
        arrays, view = {}, memoryview(self.data)
        for spec in specs:
            arrays[spec.name] = spec.to_numpy(view[self.position : self.position + spec.nbytes])
            self.position += spec.nbytes
        self.position += 1
        return arrays
