"""The commands that only read."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from qss.cli import render
from qss.cli.backend import call, collect, connect
from qss.cli.diagnosis import diagnosis, offered_policy
from qss.cli.output import AsJson, Limit, note, print_json, say
from qss.documents import operations as op
from qss.model.limits import MAX_PAGE
from qss.model.times import time_text
from qss.views.spreadsheet import scores_as_csv

commands = typer.Typer()

DatasetId = Annotated[str, typer.Argument(metavar="ID", help="An id, an alias, or the trailing parts of one.")]


def present(document: Any, as_json: bool, draw: Callable[[Any], None], if_empty: str = "") -> None:
    if as_json:
        print_json(document)
    elif document == []:
        note(if_empty)
    else:
        draw(document)


@commands.command("list")
def list_datasets(
    domain: Annotated[str | None, typer.Option(help="Only this domain.")] = None,
    status: Annotated[list[str] | None, typer.Option(help="Only this status. Repeatable.")] = None,
    search: Annotated[str | None, typer.Option(help="Only ids that contain all these words.")] = None,
    sort: Annotated[
        str, typer.Option(help="`trust`, `cqs`, `upstream`, `status`, `validated`, `domain`, `dataset` or `length`.")
    ] = "trust",
    descending: Annotated[bool, typer.Option("--descending", help="The highest first, not the lowest.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV in which a spreadsheet runs no name.")] = False,
) -> None:
    """List datasets and their scores, with the cause of a low status.

    Example: qss list --domain risk --status critical
    """
    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both")
    rows = collect(op.DATASETS, limit, domain=domain, status=status, search=search, sort=sort, descending=descending)
    if as_csv:
        typer.echo(scores_as_csv(rows).encode(), nl=False)
        return
    filtered = domain or status or search
    present(rows, as_json, render.datasets, "No dataset fits." if filtered else "No datasets yet; see `qss ingest`.")


@commands.command()
def show(
    dataset: DatasetId,
    risks: Annotated[int, typer.Option(help="How many upstream risks to list.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's scores, and what each point was lost to.

    Example: qss show aml.screening
    """
    present(call(connect(), op.QUALITY, id=dataset, risks=risks), as_json, render.quality)


@commands.command()
def anomalies(
    dataset: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this dataset's.")] = None,
    past: Annotated[bool, typer.Option("--all", help="Include those that are no longer open.")] = False,
    domain: Annotated[str | None, typer.Option(help="Only this domain's.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List what the monitors have found, newest first.

    Example: qss anomalies sales.orders --all
    """
    rows = collect(op.ANOMALIES, limit, dataset=dataset, domain=domain, past=past)
    if_empty = (
        f"No {'' if past else 'open '}anomalies. `qss show` says whether a dataset's monitors are still learning."
    )
    present(rows, as_json, render.anomalies, if_empty)


@commands.command()
def impact(
    dataset: DatasetId,
    own_score: Annotated[
        float | None, typer.Option(metavar="N", help="Suppose that its own score falls to this, and nothing gates.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="Suppose that the check is on this column.")] = None,
    dimension: Annotated[str, typer.Option(help="The check's dimension, such as uniqueness.")] = "validity",
    limit: Annotated[int, typer.Option(min=1, max=MAX_PAGE, help="List at most this many datasets.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show who would be degraded or held if a gating check failed on a dataset. Nothing is changed.

    Example: qss impact sales.orders --own-score 50
    """
    failure = {"own_score": own_score, "column": column, "dimension": dimension}
    present(call(connect(), op.IMPACT, id=dataset, **failure, limit=limit), as_json, render.impact)


@commands.command()
def history(
    dataset: DatasetId,
    kind: Annotated[str | None, typer.Option(help="Only `score`, `result` or `retirement`.")] = None,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="Show this check, batch by batch.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Show a dataset's results and score changes, newest first.

    Example: qss history risk.exposure --kind result --limit 10
    """
    entries = collect(op.HISTORY, limit, id=dataset, kind=kind, check=check)
    present(entries, as_json, render.check_history if check else render.history, "Nothing has happened to it.")


@commands.command()
def reconciliations(dataset: DatasetId, limit: Limit = None, as_json: AsJson = False) -> None:
    """Show the counts of a dataset's reconciliations with its producer, newest first.

    Example: qss reconciliations risk.trades --limit 30
    """
    present(collect(op.RECONCILIATIONS, limit, id=dataset), as_json, render.reconciliations, "It has had none.")


@commands.command()
def lineage(
    dataset: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only the edges to and from this.")] = None,
    direction: Annotated[str, typer.Option(help="`upstream`, `downstream` or `both`.")] = "both",
    depth: Annotated[int | None, typer.Option(help="How many hops to follow; all by default.")] = None,
    sources: Annotated[bool, typer.Option("--sources", help="Say which sources report each edge.")] = False,
    columns: Annotated[bool, typer.Option("--columns", help="Show each edge's column map.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the edges between datasets.

    Example: qss lineage risk.exposure --direction downstream --depth 2
    """

    def draw(edges: list[Any]) -> None:
        for edge in edges:
            say(f"{edge.upstream} -> {edge.downstream}", f"  ({', '.join(edge.sources)})" if sources else "")
            for column, targets in edge.columns.feeds.items() if columns else ():
                say(f"    {column} -> {', '.join(targets)}")
            if columns and not edge.columns.complete:
                say("    no complete map, so every failure crosses")

    edges = collect(op.LINEAGE, dataset=dataset, direction=direction, depth=depth, sources=sources, columns=columns)
    present(edges, as_json, draw, "No edges.")


@commands.command()
def domains(
    fresh: Annotated[bool, typer.Option("--fresh", help="Renew a large mesh's column coverage first.")] = False,
    as_json: AsJson = False,
) -> None:
    """List each domain's trust index and coverage.

    Example: qss domains --json
    """
    if fresh:
        call(connect(), op.COVERAGE, limit=1)  # it stores the figures
    rows = collect(op.DOMAINS)
    present(rows, as_json, render.domains, "No domains yet; see `qss ingest`.")
    if fresh or as_json or not rows:
        return
    if as_of := rows[0].column_coverage_at:
        note(f"Column coverage is as of {time_text(as_of)}; --fresh renews it.")
    elif {row.column_coverage for row in rows if row.scoring and row.datasets} == {None}:
        note("Column coverage takes a while on a large mesh; --fresh waits for it.")


@commands.command()
def holds(
    released: Annotated[bool, typer.Option("--all", help="Include the holds that have ended.")] = False,
    consumer: Annotated[str | None, typer.Option(metavar="DOMAIN", help="Only this domain's.")] = None,
    incident: Annotated[int | None, typer.Option(metavar="NUMBER", help="Only those of this root cause.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """List who is held, since when and why.

    Example: qss holds --all
    """
    rows = collect(op.HOLDS, limit, released=released, consumer=consumer, incident=incident)
    present(rows, as_json, render.holds, "Nothing is held.")


@commands.command()
def doctor(
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    policy: Annotated[
        bool, typer.Option("--policy", help="Print only the policy that it offers, from dbt's folders and groups.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Look for what could hide a failure: unmatched names, idle rules, cycles, violations.

    Example: qss doctor --strict
    """
    if policy and as_json:
        raise typer.BadParameter("give --policy or --json, not both; --json has the policy as a finding's `fix`")
    report = call(connect(), op.DOCTOR)
    present(report, as_json, offered_policy if policy else diagnosis)
    if not report.ok or (strict and any(finding.level == "warning" for finding in report.findings)):
        raise typer.Exit(1)
