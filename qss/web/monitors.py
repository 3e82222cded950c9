"""A monitor's chart, and the form with which a steward calls an anomaly normal."""

from collections import defaultdict
from functools import partial

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.documents import operations as op
from qss.documents.answers import AnomalyView
from qss.documents.monitors import MonitorHistory
from qss.model.errors import InvalidInput, QssError, Unauthenticated
from qss.model.profiles import Measure
from qss.monitors.wording import number_text
from qss.web.access.session import ask, current_caller
from qss.web.helpers import here
from qss.web.monitor_chart import monitor_chart
from qss.web.pages import given

routes = Blueprint("monitors", __name__)

_STATES = {
    "normal": ("●", "normal"),
    "learning": ("○", "learning"),
    "open": ("✕", "open anomaly"),
    "past": ("▲", "past anomaly"),
    "accepted": ("✓", "accepted"),
    "ignored": ("◇", "unusual, and ignored by the policy"),
}
"""Each with its mark and its words."""


@routes.get("/monitor")
def monitor(problem: QssError | None = None) -> str:
    asked = given("id", "series", "metric", "column", "limit")
    history, caller = ask(op.MONITOR, **asked), current_caller()
    return render_template(
        "monitor.html",
        history=history,
        chart=monitor_chart(history.batches) if history.batches else None,
        number=partial(number_text, history.metric or "rows"),
        anomalies=_by_measure(history),
        may_accept=caller.role in op.STEWARDS and caller.acts_for(history.domain),
        problem=problem,
        STATES=_STATES,
    )


@routes.post("/monitor")
def accept() -> ResponseReturnValue:
    form = request.form
    try:
        if not (reason := form.get("reason", "").strip()):
            raise InvalidInput("give a reason; it goes on the record")
        terms = {"metric": form["metric"], "column": form.get("column"), "seen": form.get("seen") or "nothing"}
        decision = ask(op.ACCEPT, id=request.args.get("id"), reason=reason, **terms)
    except Unauthenticated:
        raise
    except QssError as error:
        return monitor(error), status_of(error)
    return redirect(url_for(".monitor") + here(decided=decision.id), 303)


def _by_measure(history: MonitorHistory) -> list[tuple[Measure, list[AnomalyView]]]:
    """The open anomalies, those of the chart first. An acceptance covers a measure in every series."""
    groups = defaultdict[Measure, list[AnomalyView]](list)
    for one in history.anomalies:
        groups[Measure(one.metric, one.column)].append(one)
    return sorted(groups.items(), key=lambda group: group[0] != (history.metric, history.column))
