"""Pydantic's errors as one line: the place, then the cause."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, GetCoreSchemaHandler, TypeAdapter, ValidationError, model_validator
from pydantic_core import CoreSchema

from qss.model.errors import InvalidInput, TooLarge, suggestion
from qss.model.fields import Name
from qss.model.limits import MAX_NAME, MAX_PARTS

Model = TypeVar("Model", bound=BaseModel)
Location = tuple[int | str, ...]

_NAME: TypeAdapter[str] = TypeAdapter(Name, config=ConfigDict(defer_build=True))
_CAUSES = {
    "missing": "is missing",
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "list_type": "must be a list",
    "string_type": "must be text",
    "string_too_long": f"is longer than {MAX_NAME:,} characters",
    "string_pattern_mismatch": "holds a NUL or a broken character",
    "string_unicode": "holds a NUL or a broken character",
}


@dataclass(frozen=True)
class Repeated:
    """Stands in for the value of a JSON key that is given twice, with two values. It is a fault where it is read."""

    key: str


class FailingFast(BaseModel):
    """Stops at the first bad item of each list or mapping. An error for each takes 600 times the memory of `{},`."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _fail_fast(schema)
        return schema


def _fail_fast(schema: Any) -> None:
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "dict"):
            schema["fail_fast"] = True
        for key, part in schema.items():
            if key != "default":
                _fail_fast(part)


class Foreign(FailingFast):
    """Part of another tool's document. Keys that we do not read are ignored, and null is a key left out."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def validated(model: type[Model], data: Any, place: str = "") -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        location, cause = first_problem(error, model.model_fields)
        raise InvalidInput(": ".join(filter(None, [place_text(location, place), cause]))) from None


def each_validated(model: type[Model], items: Iterable[Any], place: str) -> tuple[list[Model], list[str]]:
    """The items of a list that can be read, and what is wrong with the others."""
    readable, problems = [], []
    for index, item in enumerate(items):
        try:
            readable.append(validated(model, item, f"{place}[{index}]."))
        except InvalidInput as error:
            problems.append(str(error))
    return readable, problems


def refuse_too_many_parts(document: Any, what: str, place: str) -> None:
    """Count a document's objects and list items, which is far quicker than building a model of each."""
    parts, waiting = 0, [document]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            for one in value.values():
                if type(one) in (dict, list):
                    parts += type(one) is dict
                    waiting.append(one)
        elif isinstance(value, list):
            parts += len(value)
            waiting += value
        if parts > MAX_PARTS:
            cause = f"{what} is limited to {MAX_PARTS:,} objects and list items"
            raise TooLarge(": ".join(filter(None, [place_text((), place), cause])))


def checked_name(text: str) -> str:
    try:
        return _NAME.validate_python(text)
    except ValidationError as error:
        raise ValueError(first_problem(error, ())[1]) from None


def first_problem(error: ValidationError, known_keys: Iterable[str]) -> tuple[Location, str]:
    # An unknown key first: it is often the misspelling of one that is reported missing.
    problem = min(error.errors(), key=lambda one: (one["type"] != "extra_forbidden", one["type"] == "string_type"))
    # A union adds the name of its member to the location, and a mapping adds "[key]".
    location = tuple(part for part in problem["loc"] if not (isinstance(part, str) and _is_schema_label(part)))
    if problem["type"] == "extra_forbidden":
        if not str(location[-1]).replace("-", "_").isidentifier():  # a slip can turn a secret address into a key
            return location[:-1], "holds an unknown key; if that is an address, put it in quotes"
        return location, "unknown key" + suggestion(str(location[-1]).lower(), known_keys)
    if isinstance(problem["input"], Repeated):
        return location, "is given twice"
    cause = _CAUSES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if problem["type"] == "string_too_short" and problem["ctx"]["min_length"] == 1:
        cause = "must not be empty"
    if problem["type"] == "too_long":
        cause = too_many(problem["ctx"]["max_length"])
    if problem["type"] == "literal_error" and isinstance(problem["input"], str):
        cause += f", not {problem['input'][:40]!r}"
    return location, cause


def too_many(limit: int) -> str:
    return f"is limited to {limit:,} items"


def place_text(location: Location, start: str = "") -> str:
    """Format a location for an error message. `start` is its prefix, and is empty or ends with "." or ": "."""
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in location)
    return (start + path.removeprefix(".")).rstrip(".: ")


def _is_schema_label(part: str) -> bool:
    return part in ("[key]", "Webhook") or part.startswith(("function-", "constrained-"))
