"""The `counts` of a result, which GX's results are given as they are read, become a profile."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ge_actions.batches import batch_pattern, partition_pattern
from ge_actions.gx_checks import NOT_NULL, section
from qss.model.profiles import Profile
from qss.model.records import Counts, Result
from qss.sources.profiles import as_count, first_columns, is_name, series_name


def read_counts(said: Any) -> Counts | None:
    """What is sound in a result's `counts`. The rest is ignored, since it must not cost the result its checks."""
    if not isinstance(said, Mapping) or (rows := as_count(said.get("rows"))) is None:
        return None
    nulls = ((name, as_count(count)) for name, count in section(said, "nulls").items())
    sound = first_columns((name, count) for name, count in nulls if count is not None and count <= rows)
    return Counts(rows, sound, said["slice"] if is_name(said.get("slice")) else None)


def result_profiles(results: Iterable[Result]) -> Iterator[Profile]:
    """A profile for each result that counted a whole batch. It leaves out what a failed check has reported already."""
    for result in results:
        if result.counts is None or result.sampled or result.undated:
            continue
        rows, nulls, _ = result.counts
        failed = [check for check in result.checks if check.status == "failed"]
        reported = {column for check in failed if check.type == NOT_NULL for column in check.columns}
        profile = Profile(result.dataset, _series(result, result.counts), result.time, result.received_at)
        if not any((check.type or "").startswith("expect_table_row_count") for check in failed):
            profile.table["rows"] = rows
        if rows:
            profile.columns = {name: {"null_share": n / rows} for name, n in nulls.items() if name not in reported}
        yield profile


def _series(result: Result, counts: Counts) -> str:
    partition = result.partition and partition_pattern(result.partition)
    return series_name(
        f"suite {batch_pattern(result.suite)}",
        result.stage and f"at {result.stage}",
        result.data_source and f"in {result.data_source}",
        result.partition and f"for {partition or 'each date'}",
        counts.slice and f"(slice {counts.slice})",
    )
