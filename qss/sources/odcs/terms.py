"""What a contract promises of one table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from qss.model.limits import MAX_NAME
from qss.model.sources.allowed import Allowed
from qss.model.sources.contracts import UNIQUE_TOGETHER, Term
from qss.model.times import duration_text, parse_duration
from qss.sources.odcs.parts import Column, ContractFile, Property, Rule, Table, word

_MIN_TRUST = ("mintrustscore", "minimumtrustscore", "mintrust", "minimumtrust", "trustscore")
_FRESHNESS = ("latency", "ly", "freshness")
_CRITICAL = ("critical", "high", "true", "yes")
_NULLS, _DUPLICATES = ("nullvalues", "nullcheck", "nullcount"), ("duplicatevalues", "duplicatecount")
_YEARS = re.compile(r"([\d.]+) ?(?:y|yrs?|years?)")
_MAX_TEXT = 200
_UNNAMED = "give the rule a name or id, and a check the same name"


class Level(NamedTuple):
    promise: Property
    tables: set[int] | None
    """The `id()` of each table that its elements name. None if it has no element."""


def terms_of(table: Table, file: ContractFile, levels: list[Level]) -> tuple[Term, ...]:
    custom = [*file.custom_properties, *table.custom_properties]
    terms = [_min_trust(one) for one in custom if word(one.property) in _MIN_TRUST]
    terms += [term for level, meant in levels for term in _service_level(level, meant, table, file)]
    if _is_critical(table, file, custom):
        terms.append(Term(kind="critical", text="it is critical, so it has checks"))
    terms += [_table_rule(rule, table) for rule in table.quality]
    terms += [*_key_terms(table), *_unmeasured(table, ())]
    terms += [term for column in table.properties for term in _column_terms(column, "")]
    return tuple(dict.fromkeys(terms))


def _service_level(level: Property, meant: set[int] | None, table: Table, file: ContractFile) -> Iterator[Term]:
    text = _text(level.property, level.value, level.unit)
    if meant and id(table) not in meant:
        return
    if meant == set() and len(file.tables) > 1:
        yield Term(kind="other", text=text, obstacle="its element names no table of the contract")
    elif word(level.property) in _MIN_TRUST:
        yield _min_trust(level)
    elif word(level.property) in _FRESHNESS:
        age = _duration(level)
        yield Term(kind="freshness", text=f"no older than {duration_text(age)}", limit=age.total_seconds())
    else:
        yield Term(kind="other", text=text, obstacle="QSS does not measure this")


def service_levels(file: ContractFile) -> list[Level]:
    """Find each service level's tables. Its elements may be tables, `table.column`, or columns alone."""
    by_name, by_column = defaultdict(set), defaultdict(set)
    for table in file.tables:
        for name in table.spellings:
            by_name[name.lower()].add(id(table))
        for name in (name for column in table.properties for name in column.spellings):
            by_column[name.lower()].add(id(table))

    def meant(listed: list[str]) -> set[int] | None:
        elements = {name.strip().lower() for names in listed for name in names.split(",")}
        starts = (one[: dot.start()] for one in elements for dot in re.finditer(r"\.", one[: MAX_NAME + 1]))
        named = [by_name[name] for name in by_name.keys() & chain(elements, starts)]
        return set().union(*named, *(by_column[name] for name in by_column.keys() & elements)) if elements else None

    by_default = meant(file.sla_default_element)
    return [Level(level, meant(level.element) if level.element else by_default) for level in file.sla_properties]


def _min_trust(level: Property) -> Term:
    text = str(level.value).strip()
    percent = text.endswith("%") or level.unit is not None
    try:
        score = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        score = -1
    # 0.9 most likely means 90, and read as it stands it would always be kept.
    if not 0 <= score <= 100 or (0 < score <= 1 and not percent):
        raise ValueError(f"{level.property}: must be a score out of 100, such as 90, not {text[:40]!r}")
    return Term(kind="min_trust", text=f"trust score at least {score:g}", limit=score)


def _duration(level: Property) -> timedelta:
    unit = "" if word(level.unit or "").startswith("iso") else level.unit or ""
    text = f"{level.value} {unit}".strip().lower()
    try:
        if unit.lower() == "m":
            raise ValueError("the unit 'm' could be minutes or months; write 'min', or give it in days")
        if text.startswith("p"):
            return TypeAdapter(timedelta).validate_python(text.upper())
        return parse_duration(f"{float(years[1]) * 365:f}d" if (years := _YEARS.fullmatch(text)) else text)
    except ValueError as error:
        cause = f"{text[:40]!r} is not an ISO 8601 duration such as PT6H" if text.startswith("p") else error
        raise ValueError(f"slaProperties: {level.property}: {cause}") from None


def _is_critical(table: Table, file: ContractFile, custom: list[Property]) -> bool:
    return (
        any(column.critical_data_element for column in (table, *table.properties))
        or any(tag.lower() == "critical" for tag in (*file.tags, *table.tags))
        or any(
            word(one.property) in ("critical", "criticality") and word(str(one.value)) in _CRITICAL for one in custom
        )
    )


def _column_terms(column: Column, within: str) -> Iterator[Term]:
    yield from _unmeasured(column, tuple(within + name for name in column.spellings))
    if column.required or column.primary_key:
        yield _of_column("no_nulls", column, within)
    if column.unique:
        yield _of_column("unique", column, within)
    yield from (_rule(rule, column, within) for rule in column.quality)
    for inner in filter(None, [*column.properties, column.items]):
        yield from _column_terms(inner, f"{within}{column.spellings[0]}.")


def _key_terms(table: Table) -> Iterator[Term]:
    key = [column for column in table.properties if column.primary_key]
    if len(key) == 1:
        yield _of_column("unique", key[0], "")
    elif key:
        yield _unique_together([column.spellings for column in key])


def _unique_together(key: list[tuple[str, ...]], checks: tuple[str, ...] = ()) -> Term:
    text = _text(", ".join(spellings[0] for spellings in key), UNIQUE_TOGETHER if key[1:] else "has no duplicates")
    return Term(kind="unique", text=text, key=tuple(key), checks=checks)


def _table_rule(rule: Rule, table: Table) -> Term:
    """A table's `duplicateValues` lists the columns that are unique together."""
    term, names = _rule(rule, None, ""), rule.arguments.get("properties")
    is_key = word(rule.metric or "") in _DUPLICATES and _tolerates_none(rule) and len(rule.arguments) == 1
    if not (is_key and isinstance(names, list) and names):
        return term
    spellings = {name.lower(): column.spellings for column in table.properties for name in column.spellings}
    return _unique_together([spellings.get(str(name).lower(), (_text(name),)) for name in names], term.checks)


def _tolerates_none(rule: Rule) -> bool:
    conditions = {name: str(value) for name, value in rule.conditions.items()}
    return conditions in ({"must_be": "0"}, {"must_be_less_or_equal_to": "0"})


def _unmeasured(part: Column, columns: tuple[str, ...]) -> Iterator[Term]:
    start = f"{columns[0]}: " if columns else ""
    for option, value in part.logical_type_options.items():
        allowed = _bound(option, part.logical_type_options) if columns else None
        yield Term(kind="other", text=_text(f"{start}{option}", value), columns=columns, allowed=allowed)
    if part.relationships:
        yield Term(kind="other", text=_text(f"{start}its relationships hold"), columns=columns)


def _bound(option: str, options: dict[str, Any]) -> Allowed | None:
    """Up to v3.0, `exclusiveMinimum` is a switch for `minimum`. Since then it is a bound of its own."""
    if option in ("minimum", "exclusiveMinimum"):
        is_strict = option != "minimum" or options.get("exclusiveMinimum") is True
        return Allowed.between(options[option], None, strict_low=is_strict)
    if option in ("maximum", "exclusiveMaximum"):
        is_strict = option != "maximum" or options.get("exclusiveMaximum") is True
        return Allowed.between(None, options[option], strict_high=is_strict)
    return None


def _of_column(kind: str, column: Column, within: str, checks: tuple[str, ...] = ()) -> Term:
    columns = tuple(within + name for name in column.spellings)
    text = f"{columns[0]} has no {'nulls' if kind == 'no_nulls' else 'duplicates'}"
    return Term.model_validate({"kind": kind, "text": text, "columns": columns, "checks": checks})


def _rule(rule: Rule, column: Column | None, within: str) -> Term:
    names = tuple(filter(None, [rule.id, rule.name]))
    metric = word(rule.metric or "")
    if column and _tolerates_none(rule) and not rule.arguments and metric in (*_NULLS, *_DUPLICATES):
        return _of_column("no_nulls" if metric in _NULLS else "unique", column, within, names)
    said = (f"{name.replace('_', ' ')} {value}" for name, value in rule.conditions.items())
    what = rule.name or rule.id or (_text(rule.metric, *said) if rule.metric else rule.description)
    text = _text(column and f"{within}{column.spellings[0]}:", what or _text(f"a {rule.type} rule", *said))
    is_list = column and not within and metric == "invalidvalues" and _tolerates_none(rule) and len(rule.arguments) == 1
    allowed = Allowed.among(rule.arguments.get("validValues")) if is_list else None
    term = Term(kind="other", text=text, columns=column.spellings if column else (), checks=names, allowed=allowed)
    return term if names else term.model_copy(update={"obstacle": _UNNAMED})


def _text(*parts: object) -> str:
    words = " ".join(str(part) for part in parts if part is not None).split()
    return " ".join(words)[:_MAX_TEXT].encode(errors="replace").decode()
