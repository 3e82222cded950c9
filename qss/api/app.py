"""The routes."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from threading import Semaphore
from typing import Any

from flask import Flask, Response
from flask_restx import Api, Resource
from werkzeug.routing import BaseConverter

from qss.api.access import bearer_token, identify, require_role
from qss.api.errors import register_error_handlers
from qss.api.prefix import serve_under_path_of
from qss.api.requests import read_request
from qss.api.swagger import describe, register_schemas
from qss.documents.operations import Operation
from qss.model.errors import Unavailable
from qss.model.limits import MAX_BYTES
from qss.service.core import Service
from qss.service.dispatch import USE_CASES, perform

log = logging.getLogger(__name__)

THREADS = 32
MAX_POSTS = 24
"""At a time. Writers that wait for the store must leave threads for the gate."""


class _AnyText(BaseConverter):
    """Werkzeug's `path` refuses a leading slash and line breaks, and a dataset's id may hold either."""

    regex = r"[\s\S]+"
    part_isolating = False


def create_api(service: Service) -> Flask:
    app = Flask("qss", static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=MAX_BYTES + 1, RESTX_INCLUDE_ALL_MODELS=True, RESTX_MASK_SWAGGER=False)
    app.url_map.merge_slashes = False
    app.url_map.converters["string"] = _AnyText
    serve_under_path_of(service.alerting.public_url or "", app)

    @app.get("/healthz")
    def alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    def ready() -> dict[str, str]:
        service.snapshot()
        return {"status": "ok"}

    @app.get("/metrics")
    def metrics() -> Response:
        from qss.service.operators.metrics import exposition

        identify(service, bearer_token())
        return Response(exposition(service), content_type="text/plain; version=0.0.4; charset=utf-8")

    api = Api(
        app,
        title="Quality Scoring Service",
        version=version("quality-scoring-service"),
        description="Errors are JSON with a `code` and a `message`. Enumerations may gain values.",
        doc="/docs",
        authorizations={
            "token": {"type": "apiKey", "in": "header", "name": "Authorization", "description": "Bearer ..."}
        },
        security="token",
        default="qss",
        default_label="Scores, lineage, policy and the gate",
    )
    register_error_handlers(app, api)
    register_schemas(api, USE_CASES)
    posts = Semaphore(MAX_POSTS)
    for operation, use_case in USE_CASES.items():
        name = use_case.replace(".", "_")
        path = operation.path.replace("{id}", "<string:id>")
        api.add_resource(_resource(api, service, operation, name, posts), path, endpoint=name)
    return app


def _resource(api: Api, service: Service, operation: Operation[Any, Any], name: str, posts: Semaphore) -> type:
    def handle(_: Resource, **path: str) -> Response:
        began, caller = time.monotonic(), identify(service, bearer_token())
        require_role(caller, operation)
        with _room_for(operation, posts):
            answer = perform(replace(service, caller=caller), operation, read_request(operation.request, path))
        log.info(
            "%s %s",
            operation.method,
            operation.path,
            extra={"caller": caller.name, "seconds": round(time.monotonic() - began, 4)},
        )
        status = 202 if operation.method == "POST" and getattr(answer, "state", None) in ("queued", "running") else 200
        # A cached "allow" would outlive the failure that should end it.
        return Response(
            answer.model_dump_json(), status, mimetype="application/json", headers={"Cache-Control": "no-store"}
        )

    describe(api, handle, operation, name)
    return type(name, (Resource,), {operation.method.lower(): handle})


@contextmanager
def _room_for(operation: Operation[Any, Any], posts: Semaphore) -> Iterator[None]:
    is_post = operation.method == "POST"
    if is_post and not posts.acquire(blocking=False):
        raise Unavailable("too many writes are waiting; try again")
    try:
        yield
    finally:
        if is_post:
            posts.release()
