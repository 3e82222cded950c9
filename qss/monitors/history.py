"""What one series has learned: the numbers of its newest batches, and which of them were unusual."""

import json
import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import compress
from typing import Any, Self, get_args

import numpy as np
import zstandard
from numpy.typing import NDArray

from qss.model.profiles import Measure, Metric, Outlier, Profile
from qss.monitors.schemas import KnownSchema

LOOKBACK = 512
"""The most batches that are kept, which is three weeks of hourly ones. Older ones change no judgement."""

INPUT_ROWS = Measure("rows", "")
"""Where a history keeps `Profile.input_rows`. No column is without a name, and this measure is never judged."""

ALWAYS_KEPT = 64
KEPT_SECONDS = 96 * 86400  # three month ends
_REPEAT_SECONDS = 600  # so that LOOKBACK repeats span longer than a shift takes to become normal
_SPARE_MEASURES = 1000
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
    by_column: list[tuple[str | None, Mapping[Any, float]]] = [(None, profile.table), *profile.columns.items()]
    if profile.input_rows is not None:
        by_column.append((INPUT_ROWS.column, {INPUT_ROWS.metric: profile.input_rows}))
    return {
        Measure(metric, column): min(value, 1 if metric in _SHARES else _LARGEST)
        for column, metrics in by_column
        for metric, value in metrics.items()
        if value >= 0
    }


def _is_kept_from_learning(outlier: Outlier) -> bool:
    """A slow build counts only at `high`. If it were learned, the next ordinary one would look too quick."""
    is_slow = outlier.metric == "duration" and any(outlier.value > band.high for band in outlier.bands.values())
    return is_slow or "medium" in outlier.bands


def _repeats_a_fault(times: Floats, values: Floats, marks: NDArray[np.uint8]) -> bool:
    """Whether the last batch is an unusual one, profiled again at once. Many such would push out the normal ones."""
    if len(times) < 2 or times[-1] - times[-2] >= _REPEAT_SECONDS or Mark.OUTLIER.value not in marks[:, -1]:
        return False
    return np.array_equal(marks[:, -1], marks[:, -2]) and np.array_equal(values[:, -1], values[:, -2], equal_nan=True)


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
        rows, values, marks = self._with_room_for(numbers, 1)
        values[rows, -1] = list(numbers.values())
        marked = {outlier.measure: Mark.OUTLIER for outlier in outliers if _is_kept_from_learning(outlier)}
        for measure, mark in (marked | dict.fromkeys(accepted, Mark.ACCEPTED)).items():
            if measure in numbers:
                marks[self.measures[measure], -1] = mark
        times = np.append(self.times, profile.time.timestamp())
        kept = slice(-1 if _repeats_a_fault(times, values, marks) else None)
        self.times, self.values, self.marks = times[kept], values[:, kept], marks[:, kept]
        self._forget_old_batches()
        self._forget_old_measures()
        self.schema = self.schema.after(profile, outliers, since=float(self.times[0]))

    def extend(self, later: "History", count: int) -> None:
        """Take over the first `count` batches of a history that goes on from this one, but not its schema."""
        if count:
            rows, self.values, self.marks = self._with_room_for(later.measures, count)
            self.values[rows, -count:], self.marks[rows, -count:] = later.values[:, :count], later.marks[:, :count]
            self.times = np.append(self.times, later.times[:count])
            self._forget_old_batches()
            self._forget_old_measures()

    def _with_room_for(self, measures: Iterable[Measure], count: int) -> tuple[list[int], Floats, NDArray[np.uint8]]:
        """The rows of these measures; and the values and marks, with empty columns for `count` more batches."""
        rows = [self.measures.setdefault(measure, len(self.measures)) for measure in measures]
        values = np.full((len(self.measures), len(self.times) + count), np.nan)
        marks = np.zeros(values.shape, np.uint8)
        values[: len(self.values), :-count] = self.values
        marks[: len(self.marks), :-count] = self.marks
        return rows, values, marks

    def _forget_old_batches(self) -> None:
        recent = len(self.times) - int(self.times.searchsorted(self.times[-1] - KEPT_SECONDS))
        kept = min(max(recent, ALWAYS_KEPT), LOOKBACK)
        self.times, self.values, self.marks = self.times[-kept:], self.values[:, -kept:], self.marks[:, -kept:]

    def _forget_old_measures(self) -> None:
        """Those that no batch has; and, where names keep changing, those that have been absent longest."""
        is_known = ~np.isnan(self.values)
        kept: Flags = is_known.sum(axis=1) > 0
        if len(kept) > _SPARE_MEASURES:
            most = int(is_known[:, -ALWAYS_KEPT:].sum(axis=0).max()) + _SPARE_MEASURES
            absent_for = np.where(kept, is_known[:, ::-1].argmax(axis=1), LOOKBACK)
            kept[absent_for.argsort(kind="stable")[most:]] = False
        if not kept.all():
            self.measures = {measure: row for row, measure in enumerate(compress(self.measures, kept))}
            self.values, self.marks = self.values[kept], self.marks[kept]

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
