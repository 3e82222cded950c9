"""The views that only read."""

from collections import Counter
from typing import Any

from flask import Blueprint, Response, g, render_template, request

from qss.documents import operations as op
from qss.documents.answers import DomainScores
from qss.documents.surroundings import GraphView
from qss.model.limits import MAX_PAGE
from qss.views.spreadsheet import scores_as_csv
from qss.web.access.session import ask
from qss.web.badges import badge_markdown
from qss.web.chart import chart
from qss.web.helpers import PAGE, heat

routes = Blueprint("pages", __name__)


@routes.get("/")
def front() -> str:
    every = _domains()
    with g.service.reading() as (db, snapshot):
        stale_pull = g.service.gate_context(db, snapshot).pull_is_stale(snapshot.mesh.policy.rules(None))
    return render_template(
        "front.html",
        incidents=ask(op.INCIDENTS, limit=6),
        holds=ask(op.HOLDS, limit=6),
        domains=every,
        statuses=sum((Counter(domain.statuses) for domain in every), Counter[str]()),
        stale_pull=stale_pull,
    )


@routes.get("/domains")
def domains() -> str:
    return render_template("domains.html", domains=_domains())


@routes.get("/holds")
def holds() -> str:
    page = ask(op.HOLDS, limit=PAGE, **given("offset", "released", "consumer", "incident"))
    return render_template("holds.html", holds=page)


@routes.get("/datasets")
def datasets() -> str:
    page = ask(op.DATASETS, limit=PAGE, **_selection(), **given("offset"))
    return render_template("datasets.html", page=page, domains=g.service.snapshot().mesh.catalog.members)


@routes.get("/matches")
def matches() -> str:
    """What the search box suggests, as a piece of a page."""
    return render_template("matches.html", page=ask(op.DATASETS, limit=8, sort="length", **given("search")))


@routes.get("/datasets.csv")
def spreadsheet() -> Response:
    page = ask(op.DATASETS, limit=MAX_PAGE, **_selection())
    rows = page.items
    while page.next_offset:
        page = ask(op.DATASETS, limit=MAX_PAGE, offset=page.next_offset, **_selection())
        rows += page.items
    download = {"Content-Disposition": "attachment; filename=datasets.csv"}
    # Excel takes a file for UTF-8 only by its byte order mark.
    return Response(scores_as_csv(rows).encode("utf-8-sig"), mimetype="text/csv", headers=download)


# The id is in the query: in a path, browsers and proxies would tidy away its slashes and dots.
@routes.get("/dataset")
def dataset() -> str:
    quality = ask(op.QUALITY, **given("id"))
    shown = quality.status != "unavailable"
    cause = quality.blocked_by[:1] or quality.exposed_to[:1] or [risk.dataset for risk in quality.upstream_risks[:1]]
    with g.service.reading() as (db, snapshot):
        incident_on = g.service.gate_context(db, snapshot).incident_on
        incident = next(filter(None, map(incident_on, [*cause[: quality.blocked], quality.dataset, *cause])), None)
        overrides = snapshot.history.overrides.get(snapshot.mesh.find(quality.dataset), [])
    return render_template(
        "dataset.html",
        quality=quality,
        graph=graph_of(quality.dataset),
        chart=chart(ask(op.TREND, id=quality.dataset), quality.trust_score, snapshot.now),
        results=ask(op.HISTORY, id=quality.dataset, kind="result", limit=8) if shown else None,
        reconciliations=ask(op.RECONCILIATIONS, id=quality.dataset, limit=14).items if shown else [],
        incident=incident,
        overrides=[one for one in overrides if one.expires_at or "overridden" in quality.warnings],
        badge=badge_markdown(quality.dataset),
    )


@routes.get("/history")
def history() -> str:
    results = ask(op.HISTORY, kind="result", limit=PAGE, **given("id", "offset"))
    return render_template("history.html", dataset=request.args["id"], results=results)


def graph_of(dataset: str, **options: Any) -> GraphView:
    return ask(op.GRAPH, id=dataset, expand=request.args.getlist("expand"), from_root=True, **options)


def given(*names: str) -> dict[str, str | None]:
    return {name: request.args.get(name) for name in names}


def _selection() -> dict[str, Any]:
    return given("search", "domain", "sort", "descending") | {"status": [*filter(None, request.args.getlist("status"))]}


def _domains() -> list[DomainScores]:
    """The worst first."""
    every = ask(op.DOMAINS, limit=MAX_PAGE).items
    return sorted(every, key=lambda domain: (-heat(domain), domain.trust_index or 0))
