"""A query's outline: a digest for each column and one for the rows, and the columns that it only copies."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import sqlglot
from sqlglot import exp

from qss.model.columns import WHOLE, column_key
from qss.model.definitions import Copied, Outline
from qss.sources.reserve import Reserve
from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.dialects import DIALECTS, Dialect
from qss.sources.sql.outlines.names import Column, Rows
from qss.sources.sql.outlines.queries import Digests
from qss.sources.sql.parsing import parse
from qss.sources.sql.reading import Reading
from qss.sources.sql_text import FILLED_IN, text_digest, without_run_values

log = logging.getLogger(__name__)

_STEPS_PER_INPUT_COLUMN = 20
_JSON_ARROW = re.compile("[-#]>")
_NAME_COLUMNS = frozenset({"columns", "unpack", "identifier"})
"""Functions that read columns which the text does not show as columns."""
_HARMLESS_NODES = ("Create.properties", "Properties", "FileFormatProperty", "JSON", "unlisted ")
_HARMLESS_WORDS = frozenset({"stored", "parquet", "orc", "delta", "iceberg"})
"""Constructs that leave a query without a column map, but hide nothing from a digest. Nodes go by how they begin."""


def outline_sql(
    sql: str,
    dialect: str,
    input_named: Callable[[str], str | None],
    input_columns: Mapping[str, Sequence[str] | None] = {},
    output_columns: Sequence[str] = (),
    reading: Reading | None = None,
) -> Outline:
    """The outline of one query, or of one statement that stores a query's result. It is empty if that is not proven.

    Tables go by their names in the query, in lower case, and `input_named` gives the dataset of each.
    `output_columns` are those of the table that an INSERT fills by position. A `reading` of the same SQL may save a
    second parse.
    """
    width = sum(len(columns or ()) for columns in input_columns.values())
    budget = Budget(Reserve(_STEPS_PER_INPUT_COLUMN * width).available_to(sql))
    try:
        if dialect not in DIALECTS:
            raise Unproven(f"nothing is proven for {dialect}")
        plain = without_run_values(sql)
        if reading and plain == sql and not _JSON_ARROW.search(sql):  # a reading does not tell those apart
            tree = reading.tree
        else:
            tree = _parsed(plain, _with_every_function(dialect), budget)
        result = Digests(DIALECTS[dialect], budget, input_columns).statement(tree, output_columns)
    except (Unproven, RecursionError) as why:
        log.debug("no outline (%s) for: %.200s", why, sql)
        return Outline()
    return _outline(result, input_named)


def _parsed(sql: str, dialect: Dialect, budget: Budget) -> exp.Expr:
    tree, constructs = parse(sql, dialect, budget)
    functions = {one.removeprefix("unlisted ").lower() for one in constructs if one.startswith("unlisted ")}
    others = constructs - dialect.constructs - _HARMLESS_WORDS - (functions - _NAME_COLUMNS)
    if unlisted := [one for one in others if not one.startswith(_HARMLESS_NODES)]:
        raise Unproven(f"not proven: {', '.join(sorted(unlisted))}")
    return tree


@cache
def _with_every_function(name: str) -> Dialect:
    """The dialect with all ordinary calls left as they are written. One that is not listed counts as deciding rows."""
    dialect = DIALECTS[name]
    grammar = sqlglot.Dialect.get_or_raise(dialect.grammar)
    parser = grammar.parser_class
    special = {*grammar.tokenizer_class.KEYWORDS, *parser.FUNCTION_PARSERS, *parser.NO_PAREN_FUNCTION_PARSERS}
    calls = {function.lower() for function in parser.FUNCTIONS.keys() - special} - _NAME_COLUMNS
    return replace(dialect, constructs=dialect.constructs | {f"{call}()" for call in calls}, json_arrows=False)


def _outline(result: Rows, input_named: Callable[[str], str | None]) -> Outline:
    by_key: dict[str, list[Column]] = defaultdict(list)
    for name, column in result.columns:
        by_key[WHOLE if FILLED_IN in name else column_key(name)].append(column)
    unnamed = [one.digest for one in (*by_key.pop(WHOLE, ()), *result.unlisted)]
    copies = {}
    for key, (column, *namesakes) in by_key.items():
        if column.copy_of and not namesakes and FILLED_IN not in "".join(column.copy_of):
            table, source = column.copy_of
            if (dataset := input_named(table)) and column_key(source) != WHOLE:
                copies[key] = Copied(dataset, column_key(source), table == result.one_for_each_of)
    columns = {key: text_digest(*(one.digest for one in some)) for key, some in by_key.items()}
    return Outline(text_digest(result.digest, *unnamed), columns, copies)
