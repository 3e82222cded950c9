"""GX result JSON, from 0.9 to 1.x, becomes results in the plain format. The action and the service share this."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import PureWindowsPath
from typing import Any

from ge_actions.batches import batch_pattern
from ge_actions.errors import MalformedResult
from ge_actions.gx_checks import Json, Notice, is_empty_batch, read_checks, read_counts, section
from ge_actions.identity import digest, iso_time

_ENVELOPES = ("run_results", "validation_results", "details")
_NO_SELECTORS = ("dataframe", "path", "run_id", "airflow_run_id")
_TIME_FORMATS = ("%Y%m%dT%H%M%S.%f%z", "%Y%m%dT%H%M%S%z", "%Y%m%dT%H%M%S.%f", "%Y-%m-%dT%H%M%S.%f%z")


@dataclass(frozen=True)
class Validation:
    """One suite's result. GX knows a dataset only by labels, so naming it is left to the caller."""

    place: str
    result: dict[str, Any]
    """The plain result, less its `dataset`."""
    table: str | None
    asset: str | None
    fallback: str | None
    """The file's or the suite's name, for a result that names neither a table nor an asset."""
    batch_values: dict[str, Any]
    """What selected the batch, such as a year and a month. Never sent."""

    def mapped(self, datasets: Mapping[str, str]) -> str | None:
        """The id that `datasets` gives this validation, by its asset, its table or its suite."""
        labels = (self.asset, self.table, self.fallback, self.result["suite"])
        return next((datasets[label] for label in labels if label and label in datasets), None)


def is_gx(document: Any) -> bool:
    if not isinstance(document, Mapping) or "checks" in document:
        return False
    if "run_results" in document or "validation_results" in document or "validation_result" in document:
        return True
    verdict = "success" in document or "statistics" in document
    return verdict and any(key in document for key in ("results", "expectations", "details"))


def read_validations(document: Json, notice: Notice, place: str = "", fault: Notice | None = None) -> list[Validation]:
    """Read a suite's result, or every one inside a checkpoint's or an operator's.

    With `fault`, what cannot be read is reported to that, and the rest is returned.
    """
    validations = []
    for member, at in _unwrap(document, place):
        try:
            validations.append(_read(member, at, notice, fault))
        except MalformedResult as error:
            if fault is None:
                raise
            fault(str(error))
    return validations


def _unwrap(document: Json, place: str) -> Iterator[tuple[object, str]]:
    key = next((key for key in _ENVELOPES if key in document and "results" not in document), None)
    if key is None:
        yield document, place
        return
    members = document[key]
    members = list(members.values()) if isinstance(members, Mapping) else members
    if not isinstance(members, list) or not members:
        raise MalformedResult(f"{place}{key}: holds no validation result")
    for index, member in enumerate(members):
        yield member, f"{place}{key}[{index}]."


def _read(wrapper: object, place: str, notice: Notice, fault: Notice | None) -> Validation:
    if not isinstance(wrapper, Mapping):
        raise MalformedResult(f"{place.rstrip('.')}: expected a validation result, which is an object")
    body = section(wrapper, "validation_result") or wrapper
    key = "expectations" if "expectations" in body and "results" not in body else "results"
    entries = body.get(key)
    if not isinstance(entries, list):
        raise MalformedResult(f"{place}{key}: expected a list of the expectations' results")
    faults: list[str] = []
    checks = read_checks(entries, place + key, notice, fault and faults.append)
    for problem in faults:
        (fault or notice)(problem)
    evaluated = section(body, "statistics").get("evaluated_expectations")
    if isinstance(evaluated, int) and evaluated > len(entries):
        notice(f"{place}{key} lists {len(entries)} of the {evaluated} expectations that ran; only those listed count")
    if body.get("success") is False and all(check["status"] == "passed" for check in checks):
        notice(f"{place}success is false, but no expectation that is listed failed")

    meta = section(body, "meta")
    suite = _text(
        body.get("suite_name"),
        meta.get("expectation_suite_name"),
        section(section(wrapper, "validation_id"), "expectation_suite_identifier").get("name"),
    )
    run_name, run_time = _run(meta)
    time = _time(meta, run_time, place)
    source = section(meta, "batch_spec") or section(meta, "batch_kwargs")
    definition = section(meta, "active_batch_definition")
    asset = _text(definition.get("data_asset_name"), source.get("data_asset_name"), meta.get("data_asset_name"))
    path = _text(source.get("path"), section(source, "reader_options").get("filepath_or_buffer"), source.get("s3"))
    selectors = {**_flatten(section(definition, "batch_identifiers")), **section(meta, "batch_parameters")}
    # With no time, a result's id is a digest of all that it says.
    counts = read_counts(entries) if time else None
    for check in () if time else checks:  # a result with no time is known by all that it says, as it was before
        check.pop("message", None)
    return Validation(
        place=place,
        result={
            "suite": suite or "default",
            "time": time and iso_time(time),
            "run": run_time and digest([run_name, iso_time(run_time)], 16),
            # With no time, only its content tells one result from the next.
            "batch": _batch(meta, source, path) if time else digest(body, 16),
            "empty_batch": is_empty_batch(entries),
            "checks": checks,
            # Only a database's: the labels of files and frames are often made up for the run.
            "data_source": _text(_table(source), source.get("query")) and _text(definition.get("datasource_name")),
            "sampled": bool(source.get("sampling_method")),
            "partial": bool(faults),
            "drops_checks": bool(entries) and not checks,
            **({"counts": {**counts, "slice": _slice(source, path, selectors)}} if counts else {}),
        },
        table=_table(source),
        asset=None if asset is None or asset.startswith("#ephemeral") else asset,
        fallback=(path and PureWindowsPath(path.split("?")[0]).stem) or suite,
        batch_values={
            **({"run_name": run_name} if run_name else {}),
            **({"run_date": run_time.date().isoformat()} if run_time else {}),
            **selectors,
        },
    )


def _text(*candidates: object) -> str | None:
    return next((text for text in candidates if isinstance(text, str) and text.strip()), None)


def _table(source: Json) -> str | None:
    table = _text(source.get("table_name"), source.get("table"))
    schema = _text(source.get("schema_name"), source.get("schema"))
    return f"{schema}.{table}" if table and schema else table


def _flatten(identifiers: Json) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in identifiers.items():
        flat.update(value if isinstance(value, Mapping) else {key: value})
    return flat


def _batch(meta: Json, source: Json, path: str | None) -> str | None:
    """What was validated, so that a second try at one batch can be told from another batch of the run."""
    definition = section(meta, "active_batch_definition")
    physical = [part for part in (path, _table(source), source.get("query")) if part and part != "SQLQuery"]
    if not physical:
        return None  # two data frames may be a retry or two chunks; as separate batches, the worse one counts
    labels = [definition.get(key) for key in ("datasource_name", "data_asset_name", "batch_identifiers")]
    slicing = {key: value for key, value in source.items() if key.startswith(("splitter", "sampling", "partitioner"))}
    return digest([physical, labels, slicing, section(meta, "batch_parameters")], 16)


def _slice(source: Json, path: str | None, selectors: Json) -> str | None:
    """A digest of what chose the batch's rows, less its dates. It is the same for batches that can be compared."""
    chosen = [f"{key}={value}" for key, value in selectors.items() if key not in _NO_SELECTORS]
    parts = [*filter(None, [path and path.split("?")[0], _text(source.get("query")), *sorted(chosen)])]
    return digest([*map(batch_pattern, parts)], 6) if parts else None


def _run(meta: Json) -> tuple[str | None, datetime | None]:
    run = meta.get("run_id")
    if isinstance(run, str):
        with suppress(ValueError):
            run = json.loads(run) if run.lstrip().startswith("{") else run
    if isinstance(run, Mapping):
        return _text(run.get("run_name")), _parse_time(run.get("run_time"))
    return _text(run), _parse_time(run)  # before 0.11 it was free text, a time by default


def _time(meta: Json, run_time: datetime | None, place: str) -> datetime | None:
    # `validation_time` comes first: GX 0.x could stamp `run_time` with local time and call it UTC.
    if meta.get("validation_time") is not None:
        time = _parse_time(meta["validation_time"])
        if time is None:
            raise MalformedResult(f"{place}meta.validation_time: not a time that GX writes")
        return time
    loaded = section(meta, "batch_markers").get("ge_load_time")
    return run_time or _parse_time(meta.get("run_time")) or _parse_time(loaded)


def _parse_time(text: object) -> datetime | None:
    if not isinstance(text, str):
        return None
    for time_format in (None, *_TIME_FORMATS):
        with suppress(ValueError, OverflowError):
            if time_format is None:
                time = datetime.fromisoformat(text.replace("Z", "+00:00"))
            else:
                time = datetime.strptime(text, time_format)  # noqa: DTZ007
            return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    return None
