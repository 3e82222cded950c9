"""What one series has learned: the numbers of its newest batches, and which of them were unusual."""

import json
import struct
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import Self, get_args

import numpy as np
import zstandard
from numpy.typing import NDArray

from qss.model.profiles import Measure, Metric, Outlier, Profile
from qss.monitors.schemas import KnownSchema

LOOKBACK = 512
"""The most batches that are kept, which is three weeks of hourly ones. Older ones change no judgement."""

_ALWAYS_KEPT = 64
_KEPT_SECONDS = 96 * 86400  # three month ends
_SHARES = frozenset(metric for metric in get_args(Metric) if metric.endswith("_share"))
_LARGEST = 1e100
_FORMAT = 2
_HEADER = struct.Struct("<II")

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Mark(IntEnum):
    NORMAL = 0
    OUTLIER = 1
    ACCEPTED = 2


def numbers_of(profile: Profile) -> dict[Measure, float]:
    """Its measures, cut to what they can be: a share is at most 1, and nothing is so large that it overflows."""
    numbers = {Measure(metric): value for metric, value in profile.table.items()}
    for column, metrics in profile.columns.items():
        numbers.update((Measure(metric, column), value) for metric, value in metrics.items())
    return {
        measure: min(value, 1 if measure.metric in _SHARES else _LARGEST)
        for measure, value in numbers.items()
        if value >= 0
    }


class History:
    """`values` and `marks` have a row for each measure and a column for each batch, oldest first. Absent is NaN."""

    def __init__(self) -> None:
        self.measures: dict[Measure, int] = {}
        self.times: Floats = np.empty(0)
        self.values: Floats = np.empty((0, 0))
        self.marks: NDArray[np.uint8] = np.empty((0, 0), np.uint8)
        self.schema = KnownSchema()

    def add(self, profile: Profile, outliers: Sequence[Outlier], accepted: Collection[Measure] = ()) -> None:
        """Learn from the next batch. `accepted` are the measures that a steward has called normal in it."""
        numbers = numbers_of(profile)
        rows = [self.measures.setdefault(measure, len(self.measures)) for measure in numbers]
        values = np.full((len(self.measures), len(self.times) + 1), np.nan)
        marks = np.zeros(values.shape, np.uint8)
        values[: len(self.values), :-1] = self.values
        marks[: len(self.marks), :-1] = self.marks
        values[rows, -1] = list(numbers.values())
        marked = {outlier.measure: Mark.OUTLIER for outlier in outliers if "medium" in outlier.bands}
        for measure, mark in (marked | dict.fromkeys(accepted, Mark.ACCEPTED)).items():
            if measure in numbers:
                marks[self.measures[measure], -1] = mark
        self.times, self.values, self.marks = np.append(self.times, profile.time.timestamp()), values, marks
        self._forget_old_batches()
        self.schema = self.schema.after(profile, outliers, since=float(self.times[0]))

    def _forget_old_batches(self) -> None:
        recent = len(self.times) - int(self.times.searchsorted(self.times[-1] - _KEPT_SECONDS))
        kept = min(max(recent, _ALWAYS_KEPT), LOOKBACK)
        self.times, self.values, self.marks = self.times[-kept:], self.values[:, -kept:], self.marks[:, -kept:]
        seen = np.isfinite(self.values).sum(axis=1) > 0
        if not seen.all():
            self.measures = {measure: row for row, measure in enumerate(m for m, i in self.measures.items() if seen[i])}
            self.values, self.marks = self.values[seen], self.marks[seen]

    def packed(self) -> bytes:
        names = json.dumps([list(self.measures), self.schema], separators=(",", ":")).encode()
        arrays = [self.times.astype("<f8"), self.values.astype("<f8"), self.marks]
        body = b"".join([_HEADER.pack(len(names), len(self.times)), names, *(array.tobytes() for array in arrays)])
        return bytes([_FORMAT]) + zstandard.compress(body, 1)

    @classmethod
    def unpacked(cls, content: bytes) -> Self:
        """The history that `packed` wrote. Raises ValueError for another format, or for damaged content."""
        if content[:1] != bytes([_FORMAT]):
            raise ValueError(f"this history is not in format {_FORMAT}")
        try:
            body = zstandard.decompress(content[1:])
        except zstandard.ZstdError as error:
            raise ValueError(f"this history is damaged: {error}") from error
        length, batches = _HEADER.unpack_from(body)
        start = _HEADER.size + length
        measures, schema = json.loads(body[_HEADER.size : start])
        floats = np.frombuffer(body, "<f8", (len(measures) + 1) * batches, start)
        history = cls()
        history.measures = {Measure(*measure): row for row, measure in enumerate(measures)}
        history.times, history.values = floats[:batches], floats[batches:].reshape(len(measures), batches)
        history.marks = np.frombuffer(body, np.uint8, offset=start + floats.nbytes).reshape(history.values.shape)
        history.schema = KnownSchema(*schema)
        return history
