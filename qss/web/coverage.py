"""Where checks are missing, and the checks that a dataset should have."""

from flask import Blueprint, g, render_template, request

from qss.advice.coverage import wording
from qss.documents import operations as op
from qss.service.advice.suggestions import as_dbt_tests
from qss.web.access.session import ask
from qss.web.kept import ask_or_recall
from qss.web.pages import given

routes = Blueprint("coverage", __name__)


@routes.get("/coverage")
def coverage() -> str:
    asked = {"domain": request.args.get("domain"), "limit": request.args.get("limit") or "10"}
    answer, kept_at = ask_or_recall(op.COVERAGE, **asked)
    by_domain = sorted(answer.column_coverage.items(), key=lambda pair: pair[1])
    return render_template(
        "coverage.html", coverage=answer, by_domain=by_domain, kept_at=kept_at, asked=asked, wording=wording
    )


@routes.get("/suggestions")
def suggestions() -> str:
    asked = given("id", "column")
    gx = ask(op.SUGGEST, format="gx", **asked)
    return render_template("suggestions.html", gx=gx, dbt=as_dbt_tests(g.service, gx), column=asked["column"])
