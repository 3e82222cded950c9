"""`qss profile`: measure tables where they lie, and have the numbers stored and judged."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, date, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ge_actions import CannotProfile
from ge_actions.profiling.options import Options
from ge_actions.profiling.sending import send
from ge_actions.profiling.tables import NoSuchColumn, counted
from qss.cli import render
from qss.cli.backend import Backend, connect
from qss.cli.commands.reading import present
from qss.cli.commands.writing import rescore
from qss.cli.output import AsJson, coloured, fail, note, say, working
from qss.documents import operations as op
from qss.documents.answers import Document
from qss.documents.monitors import ProfileReport, SentProfiles
from qss.documents.reports import ScoringReport
from qss.model.errors import Forbidden, InvalidInput
from qss.model.times import parse_duration, parse_time, time_text
from qss.model.validation import checked_name, validated

if TYPE_CHECKING:
    from ge_actions.profiling.measuring import Measured

commands = typer.Typer()

_SHOWN_ANOMALIES = 10


class DecimalMark(StrEnum):
    POINT = "."
    COMMA = ","


class ProfileSummary(ProfileReport):
    rows: int
    """In all the batches that were sent."""
    newest: datetime | None
    """The time of the newest of them, unless that is now."""
    scoring: ScoringReport | None = None


class ProjectSummary(Document):
    profiles: list[ProfileSummary] = []
    errors: list[str] = []
    notices: list[str] = []
    scoring: ScoringReport | None = None


@commands.command()
def profile(
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A CSV, Parquet, DuckDB or SQLite file, or a SQLAlchemy URL."),
    ] = None,
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="The dataset that the source holds.")] = None,
    table: Annotated[
        str | None, typer.Option(metavar="[SCHEMA.]NAME", help="A database's table. By default, the dataset's id.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="One batch for each day of this column.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DAY|DURATION", help="With --by: only from this day on, or the last 7d.")
    ] = None,
    with_today: Annotated[bool, typer.Option("--with-today", help="With --by: count today's rows so far.")] = False,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="With --by: how to read 01/02/2026.")
    ] = None,
    time: Annotated[str | None, typer.Option(metavar="T", help="Without --by: the batch's time, if not now.")] = None,
    header: Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether a CSV file's first row names its columns.")
    ] = None,
    decimal_mark: Annotated[DecimalMark | None, typer.Option(help="A CSV file's, if its numbers do not tell.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="A CSV file's, if it is not Unicode, such as cp1252.")
    ] = None,
    dbt: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Profile every table of the dbt manifest in this folder.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="NAME", help="With --dbt: the target in profiles.yml.")] = None,
    then_score: Annotated[bool, typer.Option("--score/--no-score", help="Score afterwards.")] = True,
    as_json: AsJson = False,
) -> None:
    """Measure a file or a table where it lies, store the numbers, and compare them with its earlier batches.

    No row leaves the data. Anomalies do not change the exit status.

    Example: qss profile orders.parquet --dataset sales.orders --by ordered_at
    """
    with _wrong_usage():
        options = Options(
            table=table,
            by=by,
            since=_first_day(since),
            with_today=with_today,
            day_first=day_first,
            time=None if time is None else parse_time(time),
            header=header,
            decimal_mark=decimal_mark,
            encoding=encoding,
        )
    if dbt is not None and (dataset is not None or table is not None):
        raise typer.BadParameter(
            "it takes its tables from the manifest; drop --dataset and --table", param_hint="--dbt"
        )
    if dbt is None and target is not None:
        raise typer.BadParameter("it goes with --dbt", param_hint="--target")
    try:
        if dbt is not None:
            _profile_project(dbt, source, target, options, then_score, as_json)
        elif source is not None and dataset is not None:
            _profile_one(source, dataset, options, then_score, as_json)
        else:
            raise typer.BadParameter("give a SOURCE and its --dataset, or --dbt")
    except CannotProfile as error:
        raise InvalidInput(str(error)) from None


@contextmanager
def _wrong_usage(option: str | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def _first_day(since: str | None) -> date | None:
    if since is None:
        return None
    with suppress(ValueError):
        return (datetime.now(UTC) - parse_duration(since)).date()
    return parse_time(since).date()


def _profile_one(source: str, dataset: str, options: Options, then_score: bool, as_json: bool) -> None:
    from ge_actions.profiling.measuring import measure

    with _wrong_usage("--dataset"):
        checked_name(dataset)
    with working() as progress:
        measured = measure(source, dataset, progress=progress, **asdict(options))
        backend = connect()
        summary = _store(backend, measured, progress)
    for notice in summary.notices:
        note(notice)
    note(f"Wrote to {backend.location}")
    summary.scoring = rescore(backend) if then_score else None
    present(summary, as_json, _draw)


def _profile_project(
    folder: Path, source: str | None, target: str | None, options: Options, then_score: bool, as_json: bool
) -> None:
    from ge_actions.profiling.sources.opening import open_database
    from qss.cli.dbt.warehouse import Warehouse

    warehouse = Warehouse(folder, target)
    tables, summary = warehouse.tables(), ProjectSummary(notices=warehouse.notices)
    with working() as progress, ExitStack() as stack:
        database = open_database(warehouse.connect(stack) if source is None else source, stack)
        if database is None:
            raise InvalidInput("with --dbt, the source must be a database's URL, or a file of DuckDB or SQLite")
        backend = connect()
        for number, name in enumerate(tables, start=1):
            progress(f"Measuring {name} ({number:,} of {len(tables):,})")
            try:
                summary.profiles.append(_store(backend, _measure_model(database, name, options), lambda _: None))
            except (CannotProfile, InvalidInput, Forbidden) as error:
                summary.errors.append(f"{name}: {error}")
                fail(summary.errors[-1])
    for notice in (*summary.notices, *(f"{one.dataset}: {text}" for one in summary.profiles for text in one.notices)):
        note(notice)
    if summary.profiles:
        note(f"Wrote to {backend.location}")
        summary.scoring = rescore(backend) if then_score else None
    present(summary, as_json, _draw_project)
    if summary.errors:
        raise typer.Exit(1)


def _measure_model(database: Any, name: str, options: Options) -> "Measured":
    """By day if it has the column, and whole if it has not."""
    from ge_actions.profiling.measuring import measure

    with suppress(NoSuchColumn):
        return measure(database, name, **asdict(replace(options, table=name)))
    measured = measure(database, name, table=name)
    measured.notices.append(f"It has no column {options.by!r}, so it was measured whole.")
    return measured


def _store(backend: Backend, measured: "Measured", progress: Callable[[str], None]) -> ProfileSummary:
    batches, done = measured.body["batches"], 0

    def post(body: dict[str, Any]) -> dict[str, Any]:
        nonlocal done
        progress(f"Judging batches: {done:,} of {len(batches):,}")
        done += len(body["batches"])
        return backend.perform(op.PROFILE, validated(SentProfiles, body)).model_dump()

    report = send(measured.body, measured.notices, post)
    return ProfileSummary(**report, rows=sum(batch["rows"] for batch in batches), newest=batches[-1].get("time"))


def _draw(summary: ProfileSummary) -> None:
    sent = summary.batches + summary.unchanged
    extent = counted(summary.rows, "row")
    if sent > 1:
        extent += f" in {sent:,} batches"
    if summary.unchanged:
        extent += f", {summary.unchanged:,} unchanged"
    if sent > 1 and summary.newest:
        extent += f", up to {time_text(summary.newest)}"
    say(f"{summary.dataset}: ", coloured(summary.state), f" ({extent})")
    for anomaly in summary.anomalies[:_SHOWN_ANOMALIES]:
        say(f"  {time_text(anomaly.time)}  {anomaly.state}  {anomaly.message}")
    if len(summary.anomalies) > _SHOWN_ANOMALIES:
        say("  and more; see `qss anomalies --all`")
    if summary.scoring:
        render.scoring(summary.scoring)


def _draw_project(summary: ProjectSummary) -> None:
    for one in summary.profiles:
        _draw(one)
    if summary.scoring:
        render.scoring(summary.scoring)
