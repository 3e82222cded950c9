"""The view of what would follow if a dataset failed."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.documents import operations as op
from qss.model.errors import Ambiguous, NotFound
from qss.model.records import Dimension
from qss.service.consumers.columns import UnknownColumn
from qss.web.access.session import ask
from qss.web.helpers import PAGE
from qss.web.pages import given, graph_of

routes = Blueprint("what_if", __name__)

_FAILURE = ("own_score", "column", "dimension")
FINDINGS: dict[Dimension, str] = {
    "validity": "bad values",
    "completeness": "missing values",
    "accuracy": "wrong values",
    "consistency": "values that disagree",
    "uniqueness": "doubled rows",
    "timeliness": "late rows",
}


@routes.context_processor
def _findings() -> dict[str, object]:
    return {"FINDINGS": FINDINGS}


@routes.get("/what-if")
def what_if() -> ResponseReturnValue:
    if not request.args.get("id", "").strip():
        return render_template("what_if.html", suggestions=ask(op.DATASETS, sort="dataset", limit=200).items)
    try:
        impact = ask(op.IMPACT, limit=PAGE, **given("id", "offset", *_FAILURE))
    except (NotFound, Ambiguous) as error:  # with the form, so that the name can be corrected
        columns = error.choices if isinstance(error, UnknownColumn) else []
        return render_template("what_if.html", problem=str(error), columns=columns), status_of(error)
    return render_template("what_if.html", impact=impact, suggestions=impact.items, columns=impact.columns)


@routes.get("/what-if/graph")
def graph() -> str:
    """It takes as long as the rest, so the view above fetches it afterwards, or links to it."""
    view = graph_of(request.args.get("id", ""), direction="downstream", what_if=True, **given(*_FAILURE))
    return render_template("what_if_graph.html", graph=view)
