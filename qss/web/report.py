"""The report on a period: the text of `qss report`, with links to its datasets and incidents."""

import re
from collections.abc import Sequence
from typing import Any

from flask import Blueprint, g, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from qss.api.errors import status_of
from qss.documents import operations as op
from qss.documents.period import PeriodReport
from qss.model.errors import InvalidInput, NotFound
from qss.reporting.markdown import markdown
from qss.web.helpers import breakable
from qss.web.kept import ask_or_recall

routes = Blueprint("report", __name__)

_PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days", "90d": "90 days", "365d": "365 days"}


@routes.get("/report")
def report() -> ResponseReturnValue:
    since = request.args.get("since") or "7d"
    asked = {"since": since, "domain": request.args.get("domain"), "limit": request.args.get("limit") or "10"}
    periods = _PERIODS if since in _PERIODS else _PERIODS | {since: since}
    try:
        answer, kept_at = ask_or_recall(op.REPORT, **asked)
    except (InvalidInput, NotFound) as error:  # with the form, so that it can be corrected
        return render_template("report.html", problem=error, periods=periods, asked=asked), status_of(error)
    opening, *sections = _sections(answer)
    return render_template(
        "report.html", opening=opening, sections=sections, kept_at=kept_at, periods=periods, asked=asked
    )


def _sections(answer: PeriodReport) -> list[Markup]:
    """The title with the caveats, and then each section, as HTML."""
    parts = re.split(r"^(?=## )", markdown(answer), flags=re.MULTILINE)
    known = {"datasets": _datasets_in(answer)}
    return [Markup(_READER.render(part, known)) for part in parts]


def _datasets_in(answer: PeriodReport) -> set[str]:
    """Those that still have a page."""
    lists = answer.incidents.longest, answer.flapping, answer.never_passed
    names = {one.dataset for top in lists if top for one in top.items}
    for holds in filter(None, (answer.holds, answer.holds_caused)):
        names.update(name for job in holds.longest.items for name in (*job.datasets, *job.causes))
        names.update(one.dataset for one in holds.decisions.items)
    return set(filter(g.service.snapshot().mesh.catalog.fits, names))


def _code(_: Any, tokens: Sequence[Token], at: int, __: Any, known: dict[str, set[str]]) -> str:
    if (name := tokens[at].content) not in known["datasets"]:
        return str(Markup("<code>{}</code>").format(name))
    return str(Markup('<a href="{}">{}</a>').format(url_for("ui.pages.dataset", id=name), breakable(name)))


def _text(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    def link(found: re.Match[str]) -> str:
        return f' (<a href="{url_for("ui.incidents.incident", number=int(found[1]))}">incident {found[1]}</a>):'

    return re.sub(r"^ \(incident ([0-9]{1,18})\):", link, str(escape(tokens[at].content)))


_READER = MarkdownIt("zero").enable(["heading", "blockquote", "list", "backticks", "escape"])
_READER.add_render_rule("code_inline", _code)
_READER.add_render_rule("text", _text)
