"""dbt's artifacts: tell which one a document is, and read run results and source freshness."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from ge_actions.gx_checks import section
from qss.model.errors import InvalidInput, TooLarge
from qss.model.fields import AnyCase, Name, Time
from qss.model.limits import MAX_UNREADABLE
from qss.model.records import FAILING, CheckStatus
from qss.model.sources.dbt import DEFAULT_TARGET, NAMED_TARGET, Invocation, Outcome, Step
from qss.model.sources.intake import Records
from qss.model.validation import Foreign, place_text, validated
from qss.sources.context import Context
from qss.sources.dbt.details import kept_message, lateness
from qss.sources.dbt.manifest import read_manifest, source_name
from qss.sources.dbt.nodes import Metadata, reads_no_rows
from qss.sources.profiles import as_count

_KIND = re.compile(r"([\w-]+)/v\d+\.json$")
_QUOTES = re.compile(r'["`\[\]]')
_WORD = re.compile(r"[\w$.-]+")
_BUILT = ("model", "seed", "snapshot")
# Never `success`: `docs generate` and `compile` give it to tests that they did not run.
_TEST_STATUSES: dict[str, CheckStatus] = {
    "pass": "passed",
    "warn": "failed",
    "fail": "failed",
    "error": "errored",
    "skipped": "skipped",
}
_FRESHNESS_STATUSES: dict[str, CheckStatus] = _TEST_STATUSES | {"error": "failed", "runtime error": "errored"}
_NO_VERDICTS = ("success", "no-op", "reused")
_BUILD_STATUSES = {  # whether it wrote, and whether it failed
    "success": (True, False),
    "warn": (True, False),
    "partial success": (True, True),
    "error": (False, True),
    **dict.fromkeys(("skipped", "no-op", "reused"), (False, False)),
}
_BUILDS = ("build", "run", "seed", "snapshot", "retry")
# When Fusion cannot compile a project, it gives every node the status `error`.
_RUNS_NOTHING = ("compile", "parse", "generate", "show", "list", "ls")
_MAX_TIMINGS = 100  # of one node, which has two


class _Timing(Foreign):
    name: str = ""
    started_at: Time | None = None
    completed_at: Time | None = None


class _Row(Foreign):
    unique_id: Name
    status: Annotated[str, AnyCase]
    failures: int | None = None
    message: Any = Field(default=None, validation_alias=AliasChoices("message", "error"))
    max_loaded_at: str | None = None
    max_loaded_at_time_ago_in_s: Any = None
    criteria: Any = None
    relation_name: str | None = None
    compiled_code: str = ""
    adapter_response: Any = None
    timing: Annotated[list[_Timing], Field(max_length=_MAX_TIMINGS)] = []

    @property
    def kind(self) -> str:
        return self.unique_id.partition(".")[0]

    @property
    def rows_written(self) -> int | None:
        response = self.adapter_response if isinstance(self.adapter_response, dict) else {}
        rows = as_count(response.get("rows_affected"))
        # Snowflake answers CREATE TABLE AS with one row of status, and older adapters count that.
        return None if rows == 1 and response.get("code") == "SUCCESS" else rows

    @property
    def executed(self) -> tuple[datetime, datetime] | None:
        """When it began and ended."""
        for one in self.timing:
            if one.name == "execute" and one.completed_at:
                return one.started_at or one.completed_at, one.completed_at
        return None


class _Arguments(Foreign):
    which: str = ""
    target: Name | None = None
    empty: bool = False
    full_refresh: bool = False
    sample: Any = None


class _Results(Foreign):
    metadata: Metadata
    results: list[Any]
    """The raw results. Each is validated separately, so that a faulty one does not lose the others."""
    args: _Arguments = _Arguments()


class _Loaded(Foreign):
    max_loaded_at: Time | None = None


def is_dbt(document: Any) -> bool:
    return isinstance(document, Mapping) and "dbt_schema_version" in section(document, "metadata")


def read_dbt(document: Mapping[str, Any], place: str, context: Context, records: Records) -> None:
    found = _KIND.search(str(document["metadata"]["dbt_schema_version"])[-100:])
    kind = found[1] if found else None
    if kind == "manifest":
        records.manifests.append(read_manifest(document, place, context, records))
    elif kind in ("run-results", "sources"):
        invocation = _read_results(validated(_Results, document, place), place, context, records)
        invocation.measures_freshness = kind == "sources"
        records.invocations.append(invocation)
    elif kind:
        records.notices.append(f"dbt's {kind} file holds no lineage or results, so it was passed over")
    else:
        raise InvalidInput(f"{place_text(('metadata', 'dbt_schema_version'), place)}: names no kind of dbt artifact")


def _read_results(file: _Results, place: str, context: Context, records: Records) -> Invocation:
    args, said = file.args, file.metadata.generated_at
    time = context.check_time(said, place_text(("metadata", "generated_at"), place))
    rows, outcomes, lead = [], [], said - time
    for index, raw in enumerate(file.results):
        try:
            rows.append(row := validated(_Row, raw, where := f"{place}results[{index}]."))
            if row.kind in ("test", "source") and row.status not in _NO_VERDICTS and args.which not in _RUNS_NOTHING:
                outcomes.append(_outcome(row, where, lead))
            elif row.kind in _BUILT and row.status not in _BUILD_STATUSES:
                raise _unknown_status(row, where, _BUILD_STATUSES)
        except InvalidInput as error:
            records.errors.append(str(error))
            if index - len(rows) >= MAX_UNREADABLE:
                raise TooLarge(f"{place}results: more than {MAX_UNREADABLE:,} of them cannot be read") from None
    if not outcomes and any(row.kind == "test" and row.status == "success" for row in rows):
        command = {"generate": "docs generate"}.get(args.which, args.which)
        records.notices.append(f"written by `dbt {command[:40]}`, which runs no tests, so it is no evidence")
    if args.sample:
        records.notices.append("written with --sample, so only its failures count")

    built = [row for row in rows if row.kind in _BUILT]
    steps = {row.unique_id: step for row in built if args.which in _BUILDS and (step := _step(row, said, lead))}
    if broken := [id_ for id_, step in steps.items() if step.failed]:
        records.notices.append(f"{len(broken):,} did not build, such as {broken[0]}")
    is_fusion = file.metadata.is_fusion
    return Invocation(
        id=file.metadata.invocation_id,
        time=time,
        received_at=context.now,
        outcomes=outcomes,
        tables={row.unique_id: _QUOTES.sub("", row.relation_name) for row in built if row.relation_name},
        built=steps,
        target=_target(args, is_fusion),
        on_empty_tables=args.empty or (is_fusion and any(reads_no_rows(row.compiled_code) for row in rows)),
        on_a_sample=bool(args.sample),
        hides_flags=is_fusion,
        full_refresh=args.full_refresh,
        source=context.source and source_name(context.source),
        clock_lead=lead,
        compiled={row.unique_id: row.compiled_code for row in built},
    )


def _target(args: _Arguments, is_fusion: bool) -> str | None:
    if args.target:
        return NAMED_TARGET + args.target
    return DEFAULT_TARGET if args.which and not is_fusion else None


def _step(row: _Row, written_at: datetime, lead: timedelta) -> Step | None:
    wrote, failed = _BUILD_STATUSES.get(row.status, (False, False))
    if not (failed or (wrote and row.executed)):
        return None
    started_at, finished_at = row.executed or (written_at, written_at)
    message = kept_message(row.message) if failed else None
    return Step(started_at - lead, finished_at - lead, wrote, failed, row.rows_written, message)


def _outcome(row: _Row, place: str, lead: timedelta) -> Outcome:
    statuses = _TEST_STATUSES if row.kind == "test" else _FRESHNESS_STATUSES
    if row.status not in statuses:
        raise _unknown_status(row, place, statuses)
    # For a table with no rows, dbt writes the year 1.
    loaded = None if (row.max_loaded_at or "").startswith("0001-") else row.max_loaded_at
    return Outcome(
        row.unique_id,
        place.rstrip("."),
        statuses[row.status],
        only_warns=row.status == "warn",
        failures=row.failures,
        loaded_at=validated(_Loaded, {"max_loaded_at": loaded}, place).max_loaded_at if loaded else None,
        tables=frozenset(word for word in _WORD.findall(_QUOTES.sub("", row.compiled_code)) if "." in word),
        ran_at=row.executed[0] - lead if row.executed else None,
        message=_message(row, loaded) if statuses[row.status] in FAILING else None,
    )


def _message(row: _Row, loaded: str | None) -> str | None:
    if row.kind == "test" or row.status == "runtime error":
        return kept_message(row.message)
    if row.max_loaded_at and not loaded:
        return "It has no rows"
    return lateness(row.max_loaded_at_time_ago_in_s, row.criteria, only_warns=row.status == "warn")


def _unknown_status(row: _Row, place: str, known: Iterable[str]) -> InvalidInput:
    return InvalidInput(f"{place}status: must be one of {', '.join(known)}, not {row.status[:40]!r}")
