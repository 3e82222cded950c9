"""Changes of schema: columns that were removed or added, and types that changed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from qss.model.profiles import Band, Outlier, Profile, Sensitivity

_FAMILIES = {
    "integer": r"u?(tiny|small|medium|big|huge)?int(eger)?\d*|long|short|byte|(small|big)?serial",
    "fraction": r"(big)?(decimal|numeric)\d*|number|fixed|real|float\d*|double( precision)?",
    "text": r"n?(var)?char(acter)?2?( varying)?|bpchar|(tiny|medium|long|n)?text|str(ing)?|utf8",
    "boolean": r"bool(ean)?",
    "timestamp": r"(timestamp|datetime).*",
}
_PARAMETERS = re.compile(r"\([\d\s,]*\)|\(max\)")
_EVERY_LEVEL: tuple[Sensitivity, ...] = ("low", "medium", "high")


class KnownSchema(NamedTuple):
    """The newest schema of a series, and earlier types that still matter, each with the time when it was last seen."""

    time: float | None = None
    types: dict[str, str] = {}
    last_known: dict[str, tuple[str, float]] = {}
    """Of the columns whose type is now unknown."""
    replaced: dict[str, tuple[str, float]] = {}
    """Of the columns whose change of type was unusual. Putting that right is not."""

    def after(self, profile: Profile, outliers: Sequence[Outlier], since: float) -> "KnownSchema":
        """What is known after this batch, from the batches at or after `since`."""
        time, types, last_known, replaced = self
        if profile.schema is not None:
            time, types = profile.time.timestamp(), _types_in(profile)
            last_known = {c: earlier for c, name in types.items() if not name and (earlier := self._type_of(c))}
            replaced = {c: old for c, old in replaced.items() if c in types and _family(old[0]) != _family(types[c])}
            changed = (found.column for found in outliers if found.metric == "schema" and "medium" in found.bands)
            replaced |= {c: earlier for c in changed if c in types and (earlier := self._type_of(c))}
        if time is None or time < since:
            return KnownSchema()
        kept = ({c: old for c, old in earlier.items() if old[1] >= since} for earlier in (last_known, replaced))
        return KnownSchema(time, types, *kept)

    def _type_of(self, column: str) -> tuple[str, float] | None:
        name = self.types.get(column)
        return (name, self.time) if name and self.time is not None else self.last_known.get(column)

    def is_unchanged(self, column: str | None, profile: Profile) -> bool:
        """Whether a batch has this column with the type that is known, or lacks it as before."""
        before, after = (
            {_family(kind) for name, kind in types.items() if name.casefold() == (column or "").casefold()}
            for types in (self.types, _types_in(profile))
        )
        return before == after

    def changes_in(self, profile: Profile) -> list[Outlier]:
        if self.time is None or profile.schema is None or profile.schema == self.types:
            return []
        types = _types_in(profile)
        new_names, old_names = _by_folded_name(types), _by_folded_name(self.types)
        changes = []
        for column in self.types:
            old, _ = self._type_of(column) or ("", 0)
            name = column if column in types else new_names.get(column.casefold())
            if name is None:
                changes.append(_change(column, "was removed", _EVERY_LEVEL))
            elif old and types[name] and _family(old) != _family(types[name]):
                # A file's whole numbers are read as integers on one day, and as fractions on the next.
                is_slight = {_family(old), _family(types[name])} == {"integer", "fraction"}
                is_put_back = column in self.replaced and _family(self.replaced[column][0]) == _family(types[name])
                levels = _EVERY_LEVEL[-1:] if is_slight or is_put_back else _EVERY_LEVEL
                changes.append(_change(name, f"changed from {old} to {types[name]}", levels))
        return changes + [_change(name, "was added", ("high",)) for name in types if name.casefold() not in old_names]


def _types_in(profile: Profile) -> dict[str, str]:
    """A column with no values has an unknown type, since a file's types are guessed from its values."""
    is_empty = profile.table.get("rows") == 0
    return {
        column: "" if is_empty or profile.columns.get(column, {}).get("null_share") == 1 else name
        for column, name in (profile.schema or {}).items()
    }


def _by_folded_name(types: dict[str, str]) -> dict[str, str]:
    return {column.casefold(): column for column in types}


@lru_cache(maxsize=1024)
def _family(type_name: str) -> str:
    plain = " ".join(_PARAMETERS.sub(" ", type_name.lower()).split())
    return next((family for family, spellings in _FAMILIES.items() if re.fullmatch(spellings, plain)), plain)


def _change(column: str, note: str, levels: tuple[Sensitivity, ...]) -> Outlier:
    return Outlier("schema", column, 0, dict.fromkeys(levels, Band(1, 1)), note)
