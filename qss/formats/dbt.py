"""dbt's artifacts: tell which one a document is, and read run results and source freshness."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from ge_actions.gx_checks import section
from qss.formats.context import Context
from qss.formats.dbt_manifest import read_manifest, source_name
from qss.formats.dbt_nodes import Metadata
from qss.model.dbt import Invocation, Outcome
from qss.model.errors import InvalidInput
from qss.model.fields import AnyCase, Name, Time
from qss.model.intake import Records
from qss.model.records import CheckStatus
from qss.model.validation import Foreign, place_text, validated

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


class _Timing(Foreign):
    name: str = ""
    started_at: Time | None = None
    completed_at: Time | None = None


class _Row(Foreign):
    unique_id: Name
    status: Annotated[str, AnyCase]
    failures: int | None = None
    max_loaded_at: str | None = None
    relation_name: str | None = None
    compiled_code: str = ""
    timing: list[_Timing] = []

    @property
    def kind(self) -> str:
        return self.unique_id.partition(".")[0]


class _Arguments(Foreign):
    which: str = ""
    empty: bool = False
    full_refresh: bool = False
    sample: Any = None


class _Results(Foreign):
    metadata: Metadata
    results: list[_Row]
    args: _Arguments = _Arguments()


class _Loaded(Foreign):
    max_loaded_at: Time | None = None


def is_dbt(document: Any) -> bool:
    return isinstance(document, Mapping) and "dbt_schema_version" in section(document, "metadata")


def read_dbt(document: Mapping[str, Any], place: str, context: Context, records: Records) -> None:
    found = _KIND.search(str(document["metadata"]["dbt_schema_version"])[-100:])
    kind = found[1] if found else None
    if kind == "manifest":
        records.manifests.append(read_manifest(document, place, context, records.notices.append))
    elif kind in ("run-results", "sources"):
        records.invocations.append(_read_results(validated(_Results, document, place), place, context, records))
    elif kind:
        records.notices.append(f"dbt's {kind} file holds no lineage or results, so it was passed over")
    else:
        raise InvalidInput(f"{place_text(('metadata', 'dbt_schema_version'), place)}: names no kind of dbt artifact")


def _read_results(file: _Results, place: str, context: Context, records: Records) -> Invocation:
    rows = [(f"{place}results[{index}].", row) for index, row in enumerate(file.results)]
    checks = [(where, row) for where, row in rows if row.kind in ("test", "source")]
    outcomes = [_outcome(row, where) for where, row in checks if row.status not in _NO_VERDICTS]
    if checks and not outcomes:
        command = {"generate": "docs generate"}.get(file.args.which, file.args.which)
        records.notices.append(f"written by `dbt {command[:40]}`, which runs no tests, so it is no evidence")
    if file.args.sample:
        records.notices.append("written with --sample, so only its failures count")
        outcomes = [one._replace(status="skipped") if one.status == "passed" else one for one in outcomes]
    built = [row for row in file.results if row.kind in _BUILT]
    if broken := [row.unique_id for row in built if row.status in ("error", "partial success")]:
        records.notices.append(f"{len(broken):,} did not build, such as {broken[0]}; only tests change a score")
    in_full = not file.args.empty and not file.args.sample
    builds = in_full and file.args.which in ("build", "run", "seed", "snapshot", "retry")
    return Invocation(
        id=file.metadata.invocation_id,
        time=context.check_time(file.metadata.generated_at, place_text(("metadata", "generated_at"), place)),
        received_at=context.now,
        outcomes=outcomes,
        tables={row.unique_id: _QUOTES.sub("", row.relation_name) for row in built if row.relation_name},
        built={
            row.unique_id: (one.started_at or one.completed_at, one.completed_at)
            for row in built
            for one in row.timing
            if builds and row.status == "success" and one.name == "execute" and one.completed_at
        },
        on_empty_tables=file.args.empty,
        full_refresh=file.args.full_refresh,
        source=context.source and source_name(context.source),
    )


def _outcome(row: _Row, place: str) -> Outcome:
    statuses = _TEST_STATUSES if row.kind == "test" else _FRESHNESS_STATUSES
    if row.status not in statuses:
        raise InvalidInput(f"{place}status: must be one of {', '.join(statuses)}, not {row.status[:40]!r}")
    # For a table with no rows, dbt writes the year 1.
    loaded = None if (row.max_loaded_at or "").startswith("0001-") else row.max_loaded_at
    loaded_at = validated(_Loaded, {"max_loaded_at": loaded}, place).max_loaded_at if loaded else None
    tables = frozenset(word for word in _WORD.findall(_QUOTES.sub("", row.compiled_code)) if "." in word)
    return Outcome(row.unique_id, statuses[row.status], row.status == "warn", row.failures, loaded_at, tables)
