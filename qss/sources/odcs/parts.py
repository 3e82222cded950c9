"""The parts of an ODCS contract that we read."""

import re
from functools import cache
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from qss.model.fields import AnyCase, Name, OneOrMany
from qss.model.validation import Foreign

_PRODUCTION = re.compile(r"(?i)(?<!non[-_])(?<!pre[-_])(?<![a-z])pro?d(uction)?(?![a-z])")


def word(text: str) -> str:
    """Normalise a key, so that `minTrustScore`, `min_trust_score` and `Min trust score` are equal."""
    return re.sub(r"[\W_]", "", text).lower()


class _Part(Foreign):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_as_typed(cls, data: Any) -> Any:
        """Accept keys in any letter case. A term under such a key would otherwise be silently lost."""
        if not isinstance(data, dict):
            return data
        known = _keys_by_word(cls)
        return {known.get(word(str(key)), key): value for key, value in data.items() if value != ""}


@cache
def _keys_by_word(part: type[_Part]) -> dict[str, str]:
    return {word(field.alias or name): field.alias or name for name, field in part.model_fields.items()}


class Property(_Part):
    """A service level, or a custom property."""

    property: Name
    value: Any = None
    unit: Name | None = None
    element: Annotated[list[str], OneOrMany] = []


class Rule(_Part):
    id: Name | None = None
    name: Name | None = None
    description: str = ""
    type: Annotated[Name, AnyCase] = "library"
    metric: Name | None = Field(default=None, validation_alias=AliasChoices("metric", "rule"))
    arguments: dict[str, Any] = {}
    must_be: Any = None
    must_not_be: Any = None
    must_be_greater_than: Any = None
    must_be_greater_or_equal_to: Any = None
    must_be_less_than: Any = None
    must_be_less_or_equal_to: Any = None
    must_be_between: Any = None
    must_not_be_between: Any = None

    @property
    def conditions(self) -> dict[str, Any]:
        return {name: value for name, value in self if name.startswith("must_") and value is not None}


class _Marked(_Part):
    tags: Annotated[list[Name], OneOrMany] = []
    custom_properties: list[Property] = []


class Column(_Marked):
    name: Name
    physical_name: Name | None = None
    required: bool = False
    unique: bool = False
    primary_key: bool = False
    logical_type_options: dict[str, Any] = {}
    relationships: list[Any] = []
    items: "Items | None" = None
    critical_data_element: bool = False
    quality: list[Rule] = []
    properties: list[Self] = []

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, [self.physical_name, self.name])))


class Items(Column):
    name: Name = "items"


class Table(Column):
    """A table of the contract. It extends Column because the standard gives both nearly the same keys."""

    properties: list[Column] = []  # type: ignore[assignment]


class Server(_Part):
    server: str = ""
    environment: str = ""
    database: Name | None = Field(default=None, validation_alias=AliasChoices("database", "catalog", "project"))
    schema_name: Name | None = Field(default=None, validation_alias=AliasChoices("schema", "dataset"))

    @property
    def is_production(self) -> bool:
        return _PRODUCTION.search(self.environment or self.server) is not None


class Member(_Part):
    username: Name | None = None
    name: Name | None = None
    role: Annotated[str, AnyCase] = ""
    date_out: str = ""


class Team(_Part):
    name: Name | None = None
    members: list[Member] = []


def _as_team(value: Any) -> Any:
    return {"members": value} if isinstance(value, list) else value  # a list up to v3.0


class ContractFile(_Marked):
    id: Name
    name: Name | None = None
    version: Name | None = None
    status: Annotated[str, AnyCase] = "active"
    domain: Name | None = None
    team: Annotated[Team, BeforeValidator(_as_team)] = Team()
    servers: list[Server] = []
    tables: list[Table] = Field(default=[], alias="schema")
    sla_properties: list[Property] = []
    sla_default_element: Annotated[list[str], OneOrMany] = []
