"""The WSGI application: the API, and the page under /ui."""

from flask import Blueprint, Flask, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.app import create_api
from qss.api.errors import status_of
from qss.model.errors import NotFound, QssError, Unauthenticated
from qss.service.core import Service
from qss.web import badges, causes, coverage, incidents, monitors, pages, report, what_if
from qss.web.access import drafts, session, sign_on
from qss.web.helpers import FILTERS, GLOBALS

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(service: Service) -> Flask:
    app = create_api(service)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(FILTERS)
    app.jinja_env.globals.update(GLOBALS)
    sign_on.set_up(app, service)
    ui = Blueprint("ui", __name__, static_folder="static", template_folder="templates")

    @ui.before_request
    def begin() -> None:
        g.service, g.caller = service, None
        if request.method == "POST":
            session.refuse_other_sites()
        else:
            drafts.restore()

    @ui.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")  # a green page must not outlive its truth
        return response

    @ui.errorhandler(QssError)
    def explain(error: QssError) -> ResponseReturnValue:
        if isinstance(error, Unauthenticated):
            return session.ask_to_sign_in()
        return render_template("error.html", error=error), status_of(error)

    @ui.get("/<path:_>")
    def unknown(_: str) -> str:
        session.current_caller()
        raise NotFound("there is no such page")

    for module in (pages, incidents, causes, coverage, monitors, report, badges, sign_on, session, what_if):
        ui.register_blueprint(module.routes)
    app.register_blueprint(ui, url_prefix="/ui")
    app.view_functions["root"] = _to_front  # in place of Flask-RESTX's own, which only answers 404
    app.add_url_rule("/ui", view_func=_to_front)  # Werkzeug's redirect names a scheme and host, which a proxy hides
    return app


def _to_front() -> ResponseReturnValue:
    return redirect(url_for("ui.pages.front"))
