"""The values that a dbt test or a contract allows in a column. They are its author's settings, never a row's."""

from operator import ge, gt, le, lt
from typing import Self, TypeGuard

from pydantic import BaseModel, ConfigDict

_MAX_VALUES = 300
_MAX_LENGTH = 200
_MAX_NUMBER = 1e30
_COMPARISONS = {">": gt, ">=": ge, "<": lt, "<=": le}

Number = int | float
Value = bool | Number | str


class Allowed(BaseModel):
    """A list of values, or a range of numbers."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    values: tuple[Value, ...] = ()
    low: Number | None = None
    high: Number | None = None
    strict_low: bool = False
    """Whether `low` itself is left out."""
    strict_high: bool = False

    @classmethod
    def among(cls, values: object) -> Self | None:
        """None unless it is a short list of plain values. Nulls are left out, since no such check judges them."""
        if not isinstance(values, list) or len(values) > _MAX_VALUES:
            return None
        listed = tuple(one for one in values if one is not None)
        return cls(values=listed) if listed and all(map(_is_value, listed)) else None

    @classmethod
    def between(cls, low: object, high: object, strict_low: bool = False, strict_high: bool = False) -> Self | None:
        """None unless it has a bound, and only numbers for bounds."""
        if (low is None or is_number(low)) and (high is None or is_number(high)) and (low, high) != (None, None):
            return cls(low=low, high=high, strict_low=strict_low, strict_high=strict_high)
        return None

    def has_in_range(self, number: Number) -> bool:
        return all(_COMPARISONS[sign](number, bound) for sign, bound in self.bounds)

    @property
    def bounds(self) -> list[tuple[str, Number]]:
        """Each as a comparison that a good value meets, such as `(">=", 0)`."""
        both = (">" if self.strict_low else ">=", self.low), ("<" if self.strict_high else "<=", self.high)
        return [(sign, bound) for sign, bound in both if bound is not None]


def is_number(value: object) -> TypeGuard[Number]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _MAX_NUMBER


def _is_value(value: object) -> bool:
    is_text = isinstance(value, str) and len(value) <= _MAX_LENGTH and value.isprintable()
    return is_text or isinstance(value, bool) or is_number(value)
