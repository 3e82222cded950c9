"""Every error is JSON with a `code` and a `message`."""

import logging
from typing import Any

from flask import Flask
from flask_restx import Api
from werkzeug.exceptions import HTTPException

from qss.model import errors
from qss.model.limits import MAX_BYTES

log = logging.getLogger(__name__)

_STATUSES = {
    errors.InvalidInput: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Ambiguous: 409,
    errors.TooLarge: 413,
    errors.Unavailable: 503,
}


def status_of(error: errors.QssError) -> int:
    return next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)


def register_error_handlers(app: Flask, api: Api) -> None:
    def answer(error: Exception) -> tuple[dict[str, Any], int]:
        if isinstance(error, errors.QssError):
            level = logging.WARNING if isinstance(error, errors.Unavailable) else logging.INFO
            log.log(level, "refused: %s", error, extra={"code": error.code})
            return {"code": error.code, "message": str(error)}, status_of(error)
        if isinstance(error, HTTPException) and error.code:
            too_large = f"the body is larger than the limit of {MAX_BYTES // 2**20} MiB; split it"
            message = too_large if error.code == 413 else error.description
            return {"code": error.name.lower().replace(" ", "_"), "message": message}, error.code
        log.error("unexpected error", exc_info=error)
        return {"code": "internal_error", "message": "an unexpected error; the server's log has the details"}, 500

    # One handler for Flask-RESTX's routes and for the rest, unknown ones included.
    app.register_error_handler(Exception, answer)
    api.handle_error = lambda error: app.make_response(answer(error))
