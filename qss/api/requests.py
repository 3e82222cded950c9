"""An HTTP request becomes an operation's request."""

from typing import Any, get_args, get_origin

from flask import request

from qss.documents.operations import Asked
from qss.documents.requests import Content
from qss.model.errors import InvalidInput
from qss.model.validation import validated
from qss.sources.syntax import decode, json_documents


def read_request(model: type[Asked], path: dict[str, str]) -> Asked:
    fields: dict[str, Any] = {}
    for key, values in request.args.lists():
        if key in model.model_fields and _is_list(model.model_fields[key].annotation):
            fields[key] = values
        elif len(values) > 1:
            raise InvalidInput(f"{key}: is given more than once")
        else:
            fields[key] = values[0]
    if issubclass(model, Content):
        fields["content"] = request.get_data()
    elif request.method == "POST":
        fields |= _json_body()
    return validated(model, fields | path)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def _json_body() -> dict[str, Any]:
    documents = [document for _, document in json_documents(decode(request.get_data()))] or [{}]
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise InvalidInput("the body must be one JSON object")
    return documents[0]
