"""Pydantic's shapes in Swagger 2.0, the only dialect that Flask-RESTX writes."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from flask_restx import Api
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from qss.api.samples import SAMPLES, Sample
from qss.documents.answers import Document, ResultView, ScoreChange
from qss.documents.operations import Operation
from qss.documents.requests import Content
from qss.model.times import duration_text

_REFERENCE = "#/definitions/{model}"
_PARAMETER_KEYS = ("type", "format", "enum", "default", "minimum", "maximum", "items", "description")


class Error(Document):
    code: str
    message: str


class _Swagger2(GenerateJsonSchema):
    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        inner = self.generate_inner(schema["schema"])
        return {**({"allOf": [inner]} if "$ref" in inner else inner), "x-nullable": True}

    def literal_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "string", "enum": schema["expected"]}

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        names = ", ".join(choice["cls"].__name__ for choice in schema["choices"].values() if "cls" in choice)
        return {"type": "object", "description": f"By its `kind`, one of: {names}"}

    def union_schema(self, schema: Any) -> JsonSchemaValue:
        generated = super().union_schema(schema)
        types = [one.get("type", "object") for one in generated.get("anyOf", ())]
        return {"description": f"Of any of these types: {', '.join(types)}"} if types else generated

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        generated = super().dict_schema(schema)
        if names := generated.pop("propertyNames", {}).get("enum"):
            generated["description"] = f"Its keys are any of: {', '.join(names)}"
        return generated

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        generated = super().default_schema(schema)
        return {key: value for key, value in generated.items() if key != "default" or value is not None}

    def encode_default(self, dft: Any) -> Any:
        return duration_text(dft) if isinstance(dft, timedelta) else super().encode_default(dft)  # we do not read P7D

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def register_schemas(api: Api, operations: Iterable[Operation[Any, Any]]) -> None:
    models: set[type[Document]] = {Error, ResultView, ScoreChange, *(operation.answer for operation in operations)}
    models |= {op.request for op in operations if op.method == "POST" and not issubclass(op.request, Content)}
    inputs: Any = [(model, "validation") for model in sorted(models, key=lambda model: model.__name__)]
    _, schemas = models_json_schema(inputs, ref_template=_REFERENCE, schema_generator=_Swagger2)
    for name, schema in schemas["$defs"].items():
        if schema.get("additionalProperties") is False and "id" in schema["properties"]:  # it travels in the path
            del schema["properties"]["id"]
            schema["required"].remove("id")
        api.schema_model(name, {key: value for key, value in schema.items() if key != "required" or value})


def describe(api: Api, handler: Callable[..., Any], operation: Operation[Any, Any], name: str) -> None:
    handler.__doc__ = f"{operation.summary}\n\nFor the roles: {', '.join(operation.roles)}"
    handler.__apidoc__ = {  # type: ignore[attr-defined]
        "id": name,
        "params": _parameters(operation, SAMPLES.get(operation, Sample())),
        "responses": {"200": ("The answer", operation.answer.__name__, {}), "default": ("An error", "Error", {})},
    }


def _parameters(operation: Operation[Any, Any], sample: Sample) -> dict[str, dict[str, Any]]:
    """Swagger 2.0 has `example` only in a schema. Elsewhere its page reads `x-example`."""
    request = operation.request.model_json_schema(schema_generator=_Swagger2)
    fields = request["properties"]
    parameters: dict[str, dict[str, Any]] = {}
    if fields.pop("id", None):
        parameters["id"] = {
            "in": "path",
            "description": "Its number or name; a dataset also goes by aliases and trailing parts",
            "x-example": sample.id,
        }
    body: dict[str, Any] = {}
    if fields.pop("content", None):
        kind = {"type": "array", "items": {"type": "object"}} if isinstance(sample.body, list) else {"type": "object"}
        body = kind | {"description": "A file's content, as it is; see docs/reference/formats.md"}
    elif operation.method == "POST" and fields:
        body, fields = {"allOf": [{"$ref": _REFERENCE.format(model=operation.request.__name__)}]}, {}
    if body:
        parameters["payload"] = {"in": "body", "required": True, "schema": body | {"example": sample.body}}
    for key, schema in fields.items():
        parameters[key] = {"in": "query", **{part: schema[part] for part in _PARAMETER_KEYS if part in schema}}
        if schema["type"] == "array":
            parameters[key]["collectionFormat"] = "multi"
        if key in request.get("required", ()):
            parameters[key]["required"] = True
        if key in sample.query:
            parameters[key]["x-example"] = sample.query[key]
    return parameters
