"""Field types for what people type, shared by the formats, the policy and the API."""

import re
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema

from qss.model.limits import MAX_NAME, MAX_WEIGHT
from qss.model.times import duration_text, parse_duration, parse_time

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def checked_name(text: str) -> str:
    name = text.strip()
    if not name:
        raise ValueError("must not be empty")
    if len(name) > MAX_NAME:
        raise ValueError(f"is longer than {MAX_NAME:,} characters")
    if _UNSTORABLE.search(name):
        raise ValueError("holds a NUL or a broken character")
    return name


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _time(value: Any) -> Any:
    return parse_time(str(value)) if type(value) in (str, int, float) else value


def _duration(value: Any) -> Any:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])

Name = Annotated[str, BeforeValidator(_number_as_text), AfterValidator(checked_name)]
Names = Annotated[list[Name], OneOrMany]
Time = Annotated[datetime, BeforeValidator(_time)]
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(duration_text, when_used="json"),
    WithJsonSchema({"type": "string", "example": "6h"}),
]
Percent = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False)]
Weight = Annotated[float, Field(ge=0, le=MAX_WEIGHT, allow_inf_nan=False)]
