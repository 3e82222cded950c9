"""The part of a tool's error that is safe to keep.

A failed cast or a broken constraint quotes a row's values. So only the errors listed here are kept: those about a
missing column or table, which a database finds before it reads a row.
"""

from __future__ import annotations

import re

_LONGEST = 2_000
_NAME = r"""["'`]?[\w$][\w$.:`"-]{0,254}["'`]?"""
_HEADINGS = (
    r"(?:Database|Runtime|Compilation) Error(?: in [\w ]{1,200}(?: \([^\n()]{1,500}\))?)?:?",  # dbt
    r"(?:Binder|Catalog) Error:",  # DuckDB
    r"\d{6} \(\w{5}\):(?: [0-9a-f-]{36}:)? SQL compilation error:(?: error line \d+ at position \d+)?",  # Snowflake
    r"\[(?:UNRESOLVED_COLUMN[\w.]*|TABLE_OR_VIEW_NOT_FOUND)\]",  # Spark
    r"(?:Error|ERROR):",
)
_SAFE = (
    rf"Referenced column {_NAME} not found",  # DuckDB
    rf"(?:Table|Values list) {_NAME} does not have a column named {_NAME}",
    rf"(?:Table with name|Schema with name|Catalog) {_NAME} does not exist",
    rf"column {_NAME} does not exist",  # PostgreSQL and Redshift
    # With no place in the query, the name may be a row's value that was cast to regclass.
    rf"(?:relation|schema) {_NAME} does not exist(?=\s+LINE \d)",
    rf"permission denied for (?:table|relation|view|schema) {_NAME}",
    rf"invalid identifier {_NAME}",  # Snowflake
    rf"(?:Object|Schema|Database) {_NAME} does not exist or not authorized",
    rf"Unrecognized name: {_NAME}",  # BigQuery
    rf"Name {_NAME} not found inside {_NAME}",
    rf"Not found: (?:Table|Dataset) {_NAME}",
    rf"A column[a-z, ]{{0,40}} with name {_NAME} cannot be resolved",  # Spark
    rf"The table or view {_NAME} cannot be found",
    rf"The column {_NAME} in BatchData does not exist",  # GX
)
# From the start only: further on, the same words could be part of a quoted value.
_ERROR = re.compile(rf"\s*(?:(?:{'|'.join(_HEADINGS)})\s+){{0,3}}({'|'.join(_SAFE)})")


def safe_message(error: object) -> str | None:
    """The sentence of an error that names a missing column or table. None for any other error."""
    found = _ERROR.match(error[:_LONGEST]) if isinstance(error, str) else None
    return found[1] if found else None
