"""Suggestions as dbt's YAML. Only dbt's own generic tests are used, so that no package is needed."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import yaml

from ge_actions.identity import digest
from qss.advice.suggestions.rules import Version
from qss.documents.suggestions import DbtEntry, Suggestion
from qss.model.sources.allowed import Allowed
from qss.model.sources.dbt import CALL
from qss.model.words import listed

_SIGNS = {"not_negative": Allowed(low=0), "positive": Allowed(low=0, strict_low=True)}
_KINDS = ("not_null", "unique", "in_list", "in_range", *_SIGNS)
_NOT_TEXT = re.compile(rf"\\|{CALL}")
"""A backslash is an escape on some warehouses only."""
_PLAIN = re.compile(r"[a-z_][a-z0-9_]*")


def dbt_file(dataset: str, entry: DbtEntry, suggestions: Sequence[Suggestion], version: Version = None) -> str:
    """A properties file that loads beside the project's own. dbt refuses a second entry for one table, so the tests of
    a table that has one go under another name."""
    if not suggestions:
        return "version: 2\n"
    table, section = properties(entry, suggestions, version), entry.section
    if not entry.exists:
        return as_yaml({"version": 2, section: [table]})
    if section == "sources" or entry.version:
        *place, table["identifier"] = map(without_jinja, dataset.rsplit(".", 2))
        where = dict(zip(("schema", "database"), reversed(place), strict=False))
        source = {"name": _slug("suggested", entry.source or "", entry.name, entry.version or ""), **where}
        comment = "# A second source for the same table, since dbt takes only one entry for each.\n"
        return comment + as_yaml({"version": 2, "sources": [source | {"tables": [table]}]})
    other = "seeds" if section == "models" else "models"
    comment = f"# Under `{other}`, since dbt takes only one entry under `{section}`. It warns, and runs the tests.\n"
    return comment + as_yaml({"version": 2, other: [table]})


def properties(entry: DbtEntry, suggestions: Iterable[Suggestion], version: Version = None) -> dict[str, Any]:
    """A table's entry, with these tests alone."""
    key = "tests" if version and version < (1, 8) else "data_tests"
    table: dict[str, Any] = {"name": without_jinja(entry.name)}
    columns: dict[str, dict[str, Any]] = {}
    for one in suggestions:
        name = one.columns[0]
        owner = table if len(one.columns) > 1 else columns.setdefault(name, _column(name))
        owner.setdefault(key, []).append(_test(entry.name, one, version))
    return table | ({"columns": list(columns.values())} if columns else {})


def expressible(suggestions: Sequence[Suggestion]) -> tuple[list[Suggestion], list[str]]:
    """Those that dbt can run, and a remark on the others."""
    kept = list(filter(_is_expressible, suggestions))
    others = [one.text for one in suggestions if one not in kept]
    return kept, [f"Left out, since dbt's own tests cannot say them: {listed(others)}. See --format gx."] * bool(others)


def placement(entry: DbtEntry) -> str:
    """How the file gets on with the entry that the project may have."""
    merge = "--into FOLDER adds the tests to that entry."
    if not entry.exists:
        return f"If {entry.name} has an entry that QSS has not seen, dbt will refuse a second: {merge}"
    if entry.version:
        return "It is a version of a model, so the file tests its table as a source. Move the tests to that version."
    if entry.source:
        return f"The source {entry.source} has an entry for it, so the file declares a second source. Better: {merge}"
    return f"{entry.name} has an entry, so the file goes under another section, and dbt warns. Better: {merge}"


def as_yaml(document: object) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=10_000)


def without_jinja(text: str) -> str:
    """A template that renders as this text."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _is_expressible(one: Suggestion) -> bool:
    # A backtick would end the quoted name on some warehouses, and is plain text on others.
    has_backtick = any("`" in name for name in one.columns)
    has_code = one.allowed and any(_NOT_TEXT.search(str(value)) for value in one.allowed.values)
    return one.kind in _KINDS and not has_backtick and not has_code


def _column(name: str) -> dict[str, Any]:
    if '"' in name:  # with `quote`, some adapters double it and others do not
        return {"name": without_jinja(_in_sql(name)), "quote": False}
    return {"name": name} if _is_plain(name) else {"name": without_jinja(name), "quote": True}


def _in_sql(name: str) -> str:
    return name if _is_plain(name) else '"' + name.replace('"', '""') + '"'


def _test(table: str, one: Suggestion, version: Version) -> dict[str, Any]:
    kind: str = one.kind
    # dbt's own names drop all but ASCII, so that two columns' tests can get the same.
    body: dict[str, Any] = {"name": _slug(table, *one.columns, kind)}
    arguments: dict[str, Any] = {}
    if len(one.columns) > 1:
        arguments = {"column_name": " || '|' || ".join(map(_in_sql, one.columns))}
    elif allowed := one.allowed or _SIGNS.get(kind):
        kind, arguments = "accepted_values", _accepted(allowed)
    body |= arguments if not arguments or (version and version < (1, 10, 8)) else {"arguments": arguments}
    meta: dict[str, Any] = {"suggested_from": ", ".join(one.origins), "reason": re.sub(r"[{}]", "", one.reason)}
    if one.name:
        meta["qss"] = {"name": without_jinja(one.name)}
    return {kind: body | {"config": {"meta": meta}}}


def _accepted(allowed: Allowed) -> dict[str, Any]:
    """The arguments of `accepted_values`, which puts quotes around each value and escapes nothing."""
    if any(isinstance(one, str) for one in allowed.values):
        return {"values": [without_jinja(str(one).replace("'", "''")) for one in allowed.values]}
    return {"values": list(allowed.values) or [_itself_if_within(allowed)], "quote": False}


def _itself_if_within(allowed: Allowed) -> str:
    """`accepted_values` calls each value `value_field`. This SQL is equal to it only if it is in the range."""
    within = " and ".join(f"value_field {operator} {bound}" for operator, bound in allowed.bounds)
    return f"case when {within} then value_field when value_field = 0 then 1 else 0 end"


def _slug(*words: str) -> str:
    name = "_".join(filter(None, words))
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower())
    return name if plain == name and len(name) <= 63 else f"{plain[:54]}_{digest(name, 8)}"


def _is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None and name not in _reserved_words()


@cache
def _reserved_words() -> set[str]:
    from sqlglot.dialects import BigQuery, DuckDB, Redshift  # slow to import, and only dbt's format needs it

    return {word for dialect in (BigQuery, DuckDB, Redshift) for word in dialect.generator_class.RESERVED_KEYWORDS}
