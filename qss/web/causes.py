"""Where a fault began, and the dbt commands that clean up after it."""

import shlex

from flask import Blueprint, render_template, request

from qss.documents import operations as op
from qss.web.access.session import ask

routes = Blueprint("causes", __name__)


@routes.get("/why")
def why() -> str:
    column = request.args.get("column", "").strip()
    return render_template("causes.html", why=ask(op.WHY, id=request.args.get("id"), column=column), column=column)


@routes.get("/incidents/<int:number>/rebuild")
def rebuild(number: int) -> str:
    plan = ask(op.DBT_REBUILD, incident=str(number))
    lines = [shlex.join(["dbt", *command.arguments]) for command in plan.commands]
    return render_template("rebuild.html", plan=plan, lines=lines)
