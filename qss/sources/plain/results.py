"""The plain format for results from any tool."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from operator import itemgetter
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ge_actions.dimensions import dimension_of
from ge_actions.gx_checks import number_repeats, section
from ge_actions.identity import digest, iso_time, result_id
from ge_actions.messages import safe_message
from qss.model.details import Detail
from qss.model.errors import InvalidInput
from qss.model.fields import Name, OneOrMany, Time, Weight
from qss.model.limits import MAX_CHECKS
from qss.model.paths import split_partition
from qss.model.records import FAILING, AutoBlock, Check, CheckStatus, Concern, Dimension, Result, Severity
from qss.model.validation import FailingFast, each_validated, place_text, too_many, validated
from qss.sources.context import Context
from qss.sources.plain.counts import read_counts

_STATUS_WORDS = {
    **dict.fromkeys(("pass", "ok", "success"), "passed"),
    **dict.fromkeys(("fail", "failure"), "failed"),
    "error": "errored",
    "skip": "skipped",
}
_SYNONYMS = {"column": "columns", "timestamp": "time"}
_COSTLY_KEYS = {"dataset", "checks", "suite", "partition", "partial", "status", "severity", "weight", "gating"}
_MEANT_TO_GATE = {"gating", "is_gating", "isgating", "blocking", "is_blocking"}
_LIKE_A_TIME = re.compile(r"(date|time|timestamp|[a-z]ed_?at)$", re.IGNORECASE)
_PLAIN_KEYS = Check._fields[: Check._fields.index("detail")]
_in_checks_order = itemgetter(*_PLAIN_KEYS, "message")  # which has been made a `Detail` by then
_UNSET = (None, "")
_META_KEYS = ("dimension", "weight", "gating")

Count = Annotated[int, Field(ge=0, lt=2**63)]


class _Typed(FailingFast):
    """Keys in any letter case; null or empty for a key that is left out; other tools' extra keys ignored."""

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = _fields_for(cls, tuple(data))
        tidy = {
            field: value for field, value in zip(fields, data.values(), strict=True) if field and value not in _UNSET
        }
        if len(tidy) < len(data):
            given = [field for field, value in zip(fields, data.values(), strict=True) if field and value not in _UNSET]
            if len(given) > len(tidy):
                raise ValueError(f"{max(given, key=given.count)!r} is given twice")
        return cls._tidy_values(tidy, data)

    @classmethod
    def _tidy_values(cls, tidy: dict[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
        return tidy


@lru_cache(maxsize=256)
def _fields_for(model: type[BaseModel], keys: tuple[object, ...]) -> list[str | None]:
    return [_field_for(model, str(key)) for key in keys]


def _field_for(model: type[BaseModel], key: str) -> str | None:
    spelled = key.strip().lower().replace("-", "_").replace(" ", "_")
    if spelled in model.model_fields:
        return spelled
    if spelled in _SYNONYMS and _SYNONYMS[spelled] in model.model_fields:
        return _SYNONYMS[spelled]
    # Ignoring `gatting: true` would let bad data through.
    if spelled in _MEANT_TO_GATE:
        raise ValueError(f"unknown key {key!r}; did you mean 'gating', on a check?")
    if close := get_close_matches(spelled[:100], _COSTLY_KEYS & model.model_fields.keys(), n=1, cutoff=0.84):
        raise ValueError(f"unknown key {key!r}; did you mean {close[0]!r}?")
    return None


class _CheckFields(FailingFast):
    name: Name
    status: CheckStatus
    type: Name | None = None
    columns: Annotated[tuple[Name, ...], OneOrMany] = ()
    dimension: Dimension | None = None
    severity: Severity = "critical"
    weight: Weight = 1.0
    gating: bool = False
    rows_checked: Count | None = None
    rows_failed: Count | None = None
    arguments: Name | None = None
    loaded_at: Time | None = None
    issues_open: Count | None = None
    issues_fixed: Count | None = None
    auto_block: AutoBlock | None = None
    concerns: Concern = "values"
    also_reads: Annotated[tuple[Name, ...], OneOrMany] = ()
    ran_at: Time | None = None
    message: Any = None

    @model_validator(mode="after")
    def _counts_agree(self) -> Self:
        if self.rows_checked is not None and (self.rows_failed or 0) > self.rows_checked:
            raise ValueError("rows_failed is more than rows_checked")
        return self


class PlainCheck(_Typed, _CheckFields):
    @classmethod
    def _tidy_values(cls, tidy: dict[str, Any], data: Mapping[str, Any]) -> dict[str, Any]:
        """Normalise a check's values in one call. A validator for each field would double the time of a bulk load."""
        if "meta" in data:
            meta = {**section(data, "meta"), **section(section(data, "meta"), "qss")}
            tidy = {key: meta[key] for key in _META_KEYS if meta.get(key) is not None} | tidy
        for key in ("status", "dimension", "severity"):
            if isinstance(word := tidy.get(key), str):
                tidy[key] = word.strip().lower()
        if isinstance(status := tidy.get("status"), str):
            tidy["status"] = _STATUS_WORDS.get(status, status)
        return tidy


class _TidyCheck(_CheckFields):
    """A check with its keys and words spelt as documented, as programs write them. Reading it calls little Python."""

    model_config = ConfigDict(extra="forbid")

    columns: tuple[Name, ...] = ()
    also_reads: tuple[Name, ...] = ()


class PlainResult(_Typed):
    dataset: Name | None = None
    checks: list[PlainCheck]
    suite: Name = "default"
    time: Time | None = None
    partition: Name | None = None
    partial: bool = False
    run: Name | None = None
    batch: Name | None = None
    empty_batch: bool | None = None
    stage: Name | None = None
    run_by: Name | None = None
    data_source: Annotated[Name | None, BeforeValidator(lambda name: name if isinstance(name, str) else None)] = None
    sampled: bool = False
    drops_checks: bool = False
    counts: Any = None


class _TidyResult(PlainResult):
    checks: list[_TidyCheck]  # type: ignore[assignment]


def is_plain_result(document: Any) -> bool:
    return isinstance(document, Mapping) and any(str(key).strip().lower() in ("checks", "dataset") for key in document)


def read_result(document: Any, place: str, context: Context, faults: list[str] | None = None) -> Result:
    """Read one plain result. With `faults`, an unreadable check is named there and left out; the others count."""
    plain = _validated(document, place, faults)
    dataset = plain.dataset or context.dataset
    if dataset is None:
        raise InvalidInput(f"{place_text(('dataset',), place)}: the result names no dataset; give one with --dataset")
    stated = plain.time or context.sent_at
    time = stated and context.check_time(stated, f"{place}time")

    checks = list(map(vars, plain.checks))
    for check in checks:
        if check["dimension"] is None:
            check["dimension"] = dimension_of(check["type"] or check["name"] * check["name"].startswith("expect_"))
        if check["loaded_at"] or check["ran_at"]:
            check |= {key: check[key].timestamp() for key in ("loaded_at", "ran_at") if check[key]}
        if check["message"] is not None:
            message = safe_message(check["message"]) if check["status"] in FAILING else None
            check["message"] = Detail(message) if message else None
    number_repeats(checks)
    counts = {check["rows_checked"] for check in checks} - {None}
    said = {**vars(plain), "dataset": dataset, "checks": checks}
    said["batch"] = plain.batch or plain.data_source  # a batch's digest takes in its data source
    # With no time, only its content tells it from the next one, keys that we ignore included.
    said["time"] = iso_time(stated) if stated else digest(document, 32)
    return Result(
        id=result_id(said),
        dataset=dataset,
        suite=plain.suite,
        time=time or min(context.call_began or context.now, context.now),
        received_at=context.now,
        checks=list(map(Check._make, map(_in_checks_order, checks))),
        partition=plain.partition or split_partition(dataset)[1],
        partial=plain.partial or not (checks or plain.drops_checks),  # with no checks it shows nothing
        run=plain.run,
        batch=plain.batch,
        empty_batch=counts == {0} if plain.empty_batch is None else plain.empty_batch,
        stage=plain.stage,
        run_by=plain.run_by,
        data_source=plain.data_source,
        sampled=plain.sampled,
        undated=stated is None,
        counts=read_counts(plain.counts) if plain.counts else None,
    )


def _validated(document: Any, place: str, faults: list[str] | None) -> PlainResult:
    lists = _lists_of_checks(document)
    if any(len(listed) > MAX_CHECKS for listed in lists.values()):
        raise InvalidInput(f"{place}checks: {too_many(MAX_CHECKS)}")
    with suppress(ValidationError):
        return _TidyResult.model_validate(document)
    try:
        return validated(PlainResult, document, place)
    except InvalidInput:
        if faults is None or not lists:
            raise
        key, listed = next(iter(lists.items()))
        checks, problems = each_validated(PlainCheck, listed, f"{place}checks")
        if not checks or not problems:
            raise
    plain = validated(PlainResult, {**document, key: []}, place)
    faults += problems
    plain.checks, plain.partial = checks, True
    return plain


def _lists_of_checks(document: Any) -> dict[Any, list[Any]]:
    """Its checks, under each spelling of their key."""
    items = document.items() if isinstance(document, Mapping) else ()
    return {key: value for key, value in items if isinstance(value, list) and str(key).strip().lower() == "checks"}


def unused_times(document: Mapping[Any, Any]) -> Iterator[str]:
    """Notices for a result that has no `time`."""
    for key in document:
        if _LIKE_A_TIME.search(str(key)[:100]) and document[key] not in _UNSET:
            yield f"a result has {key!r} but no `time`, so it is dated by its arrival"


def plain_check(check: Check) -> dict[str, Any]:
    """A check in this format, which has no place for its detail."""
    return dict(zip(_PLAIN_KEYS, check, strict=False))


def as_plain(result: Result) -> dict[str, Any]:
    """A stored result in this format again, with its id."""
    said = {key: getattr(result, key) for key in ("id", *PlainResult.model_fields) if key != "counts"}
    checks = [{key: value for key, value in plain_check(one).items() if value is not None} for one in result.checks]
    return said | {"time": iso_time(result.time), "checks": checks}
