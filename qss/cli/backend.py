"""Where commands are carried out: on the local store, or on the server at QSS_URL."""

import atexit
from typing import Any, Protocol, TypeVar
from urllib.parse import quote

import typer
from pydantic import ValidationError

from ge_actions import Refused, ServiceClient, Unreachable
from ge_actions.urls import without_credentials
from qss.cli.output import working
from qss.documents.answers import Page
from qss.documents.operations import GATE, Answer, Asked, Operation
from qss.documents.requests import Content
from qss.model.errors import Forbidden, InvalidInput, QssError, Unavailable
from qss.model.limits import MAX_PAGE
from qss.model.validation import validated
from qss.settings import Settings, read_settings

Item = TypeVar("Item")


class Backend(Protocol):
    location: str

    def perform(self, operation: Operation[Asked, Answer], request: Asked) -> Answer: ...


class Local:
    def __init__(self, settings: Settings) -> None:
        from qss.wiring import build_service

        self.service = build_service(settings)
        self.location = self.service.store.location
        atexit.register(self.service.store.close)  # SQLite then folds its log into the one file that people copy

    def perform(self, operation: Operation[Asked, Answer], request: Asked) -> Answer:
        from qss.service.dispatch import perform

        return perform(self.service, operation, request)


class Remote:
    def __init__(self, url: str) -> None:
        self._url = url
        self.location = without_credentials(url)

    def perform(self, operation: Operation[Asked, Answer], request: Asked) -> Answer:
        fields = request.model_dump(mode="json", exclude_defaults=True, exclude={"content"})
        path = operation.path.format(id=quote(fields.pop("id", ""), safe=""))
        options: dict[str, Any] = {"params" if operation.method == "GET" else "json": fields}
        if isinstance(request, Content):
            options = {"params": fields, "data": request.content}
        try:
            client = ServiceClient(self._url, timeout=30 if operation is GATE and "pull" not in fields else 3_600)
            return operation.answer.model_validate(client.request(operation.method, path, **options))
        except Unreachable as error:
            raise Unavailable(str(error)) from None
        except Refused as error:
            raise (InvalidInput if error.permanent else Forbidden if error.status == 403 else QssError)(
                str(error)
            ) from None
        except ValidationError:
            raise Unavailable(f"{self.location} did not answer as the service does") from None
        except ValueError as error:
            raise QssError(str(error)) from None


def connect() -> Backend:
    settings = read_settings()
    return Remote(settings.url) if settings.url else Local(settings)


def request_for(operation: Operation[Asked, Any], **arguments: Any) -> Asked:
    try:
        return validated(operation.request, {key: value for key, value in arguments.items() if value is not None})
    except InvalidInput as error:
        raise typer.BadParameter(str(error)) from None


def call(backend: Backend, operation: Operation[Asked, Answer], /, **arguments: Any) -> Answer:
    request = request_for(operation, **arguments)
    with working():
        return backend.perform(operation, request)


def collect(operation: Operation[Any, Page[Item]], limit: int | None = None, /, **arguments: Any) -> list[Item]:
    """The items of as many pages as it takes."""
    backend = connect()
    if isinstance(backend, Local):  # no need for pages, each of which would repeat the work
        request = request_for(operation, **arguments).model_copy(update={"limit": limit or 2**62})
        with working():
            return backend.perform(operation, request).items
    items: list[Item] = []
    offset: int | None = 0
    while offset is not None and len(items) != limit:
        size = MAX_PAGE if limit is None else min(MAX_PAGE, limit - len(items))
        page = call(backend, operation, offset=offset, limit=size, **arguments)
        items += page.items
        offset = page.next_offset
    return items
