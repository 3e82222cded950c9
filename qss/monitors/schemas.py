"""Changes of schema: columns that were removed or added, and types that changed."""

import re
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
    """The newest schema of a series. A column whose type was unknown in it keeps the type that it had before."""

    time: float | None = None
    types: dict[str, str] = {}
    typed_at: dict[str, float] = {}
    """When each type that is older than the schema was last seen."""

    def after(self, profile: Profile, since: float) -> "KnownSchema":
        """What is known after this batch, from the batches at or after `since`."""
        if self.time is None or (profile.schema is None and self.time < since):
            known = KnownSchema()
        else:
            expired = {column: "" for column, time in self.typed_at.items() if time < since}
            known = self._replace(types=self.types | expired)
        if profile.schema is None:
            return known
        types, typed_at = _types_in(profile), {}
        for column, name in types.items():
            if not name and known.time is not None and known.types.get(column):
                time = known.typed_at.get(column, known.time)
                if time >= since:
                    types[column], typed_at[column] = known.types[column], time
        return KnownSchema(profile.time.timestamp(), types, typed_at)

    def changes_in(self, profile: Profile) -> list[Outlier]:
        if self.time is None or profile.schema is None or profile.schema == self.types:
            return []
        types = _types_in(profile)
        new_names, old_names = _by_folded_name(types), _by_folded_name(self.types)
        changes = []
        for column, old in self.types.items():
            name = column if column in types else new_names.get(column.casefold())
            if name is None:
                changes.append(_change(column, "was removed", _EVERY_LEVEL))
            elif old and types[name] and _family(old) != _family(types[name]):
                # A file's whole numbers are read as integers on one day, and as fractions on the next.
                is_slight = {_family(old), _family(types[name])} == {"integer", "fraction"}
                levels = _EVERY_LEVEL[-1:] if is_slight else _EVERY_LEVEL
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
