"""The commands that change the store. Each says where it wrote."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from qss.cli import render
from qss.cli.backend import Backend, call, connect, request_for
from qss.cli.commands.reading import DatasetId, present
from qss.cli.dbt.target import in_reading_order, is_results
from qss.cli.files import files_in, with_exports_whole
from qss.cli.ingesting import IngestSummary, ingest_files
from qss.cli.output import AsJson, exit_on, note, print_json, say
from qss.documents import operations as op
from qss.documents.reports import ScoringReport
from qss.model.errors import InvalidInput, Unavailable
from qss.model.words import count

commands = typer.Typer()

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".yaml", ".yml", ".zip", ".gz")
_LONGEST_JOB_SECONDS = 3_600


@commands.command()
def ingest(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders; - is standard input.")],
    dataset: Annotated[str | None, typer.Option(metavar="ID", help="The dataset of results that do not say.")] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="NAME=ID", help="A GX asset's or contract table's id. Repeatable."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Name a dbt project or a file of edges, replacing what it had.")
    ] = None,
    then_score: Annotated[bool, typer.Option("--score/--no-score", help="Score afterwards.")] = True,
    as_json: AsJson = False,
) -> None:
    """Read results, lineage and contracts, in any supported format, then score.

    What cannot be read is named, and the exit status is 1. The other results and files still load.

    Example: qss ingest lineage.csv gx/uncommitted/validations
    """
    template = request_for(op.INGEST, content=b"", dataset=dataset, map=names, source=source, score=False)
    backend, summary = connect(), IngestSummary()
    files = in_reading_order(list(_expand(paths, summary)))
    if source and sum(not is_results(file) for file in files) > 1:
        raise typer.BadParameter("each file would replace the last; give one, or one dbt target", param_hint="--source")
    ingest_files(backend, files, template, summary)
    if summary.files:
        note(f"Wrote to {backend.location}")
        summary.scoring = rescore(backend) if then_score else None
    present(summary, as_json, _draw_summary)
    if summary.errors:
        raise typer.Exit(1)


def _expand(paths: list[Path], summary: IngestSummary) -> Iterator[Path]:
    for path in paths:
        try:
            yield from with_exports_whole(files_in(path, _SUFFIXES))
        except InvalidInput as error:
            summary.add_error(str(error))


def _draw_summary(summary: IngestSummary) -> None:
    if summary.files:
        repeated = f", {count(summary.duplicates, 'result')} already known" * bool(summary.duplicates)
        new = f"{count(summary.results, 'new result')}, {count(summary.edges, 'new edge')}"
        say(f"Read {count(summary.files, 'file')}: {new}{repeated}.")
    if summary.outranked:
        say(f"Newer evidence outranks {count(summary.outranked, 'failing result')} of those.")
    if summary.scoring:
        render.scoring(summary.scoring)


@commands.command()
def score(as_json: AsJson = False) -> None:
    """One whole run: pull from Atlas if one is set, score, and deliver what is due.

    If Atlas or a destination cannot be reached, the rest still happens, and the exit status is 1.

    Example: qss score
    """
    backend = connect()
    job, deadline = call(backend, op.SCORE), time.monotonic() + _LONGEST_JOB_SECONDS
    while (report := job.report) is None:
        if time.monotonic() > deadline:
            raise Unavailable(f"the job {job.id} is still queued; is `qss worker` running?")
        time.sleep(0.5)
        job = call(backend, op.JOB, id=job.id)
    note(f"Wrote to {backend.location}")
    if report.only_read_atlas:
        note("Only read Atlas: run `qss atlas setup` with this store, or set QSS_ATLAS_PUBLISH=true, to write to it")
    present(report, as_json, render.scoring)
    exit_on(report.errors)


def rescore(backend: Backend) -> ScoringReport | None:
    """After a change of our own, which stands whatever comes of this. A server's workers are not waited for."""
    report = call(backend, op.SCORE, pull=False).report
    for error in report.errors if report else ():
        note(f"Not delivered yet: {error}")
    return report


@commands.command()
def retire(
    dataset: DatasetId,
    suite: Annotated[str | None, typer.Option(help="Only this suite.")] = None,
    partition: Annotated[str | None, typer.Option(help="Only this partition.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    as_json: AsJson = False,
) -> None:
    """Stop counting a dataset, a suite or a partition, until another result arrives. History stays.

    Example: qss retire risk.exposure --suite old_checks
    """
    backend = connect()
    retired = call(backend, op.RETIRE, id=dataset, suite=suite, partition=partition, reason=reason)
    rescore(backend)
    note(f"Wrote to {backend.location}")
    if as_json:
        print_json(retired)
    elif suite or partition:
        scope = ", ".join(f"{kind} {name}" for kind, name in (("suite", suite), ("partition", partition)) if name)
        say(f"Retired {scope} of {retired.dataset}.")
    else:
        say(f"Retired {retired.dataset}. Edges that lineage still reports carry risk through it; see `ignore_edges`.")
