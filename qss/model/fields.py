"""Field types for what people type, shared by the formats, the policy and the API."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainSerializer, StringConstraints, WithJsonSchema

from qss.model.limits import MAX_ID, MAX_NAME, MAX_WEIGHT
from qss.model.times import duration_text, parse_duration, parse_time


def _time(value: Any) -> Any:
    return parse_time(str(value)) if type(value) in (str, int, float) else value


def _duration(value: Any) -> Any:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])

Name = Annotated[
    str,
    Field(coerce_numbers_to_str=True),
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME, pattern=r"^[^\x00]*$"),
    WithJsonSchema({"type": "string"}),
]
Id = Annotated[Name, StringConstraints(max_length=MAX_ID)]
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
