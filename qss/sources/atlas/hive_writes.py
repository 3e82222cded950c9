"""Whether a Hive or Impala statement replaces the rows of the tables that it writes, or keeps them.

It goes by tokens, because no parser at hand takes all of LOAD DATA, multi-table inserts and Impala's hints.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from qss.model.limits import MAX_NAME, MAX_SEMICOLONS
from qss.model.records import BuildKind

ANY_TABLE = ""
"""In place of a table's name, where a statement's kind holds for whatever it wrote."""

_MAX_INSERTS = 200  # each is compared with every table that is read
_KEEP_ROWS = ("merge", "update", "delete", "upsert")
_CREATE_MODIFIERS = ("temporary", "external", "transactional", "managed", "or", "replace")
_END_OF_FROM = ("select", "where", "group", "order", "sort", "cluster", "distribute", "having", "window", "lateral")


@dataclass(frozen=True)
class Tables:
    """What Atlas knows of a process's tables. Names are in lower case."""

    inputs: Collection[str] = ()
    """The input tables, without their databases. The Hive hook leaves out an input that is also an output."""
    partitioned: Collection[str] = ()
    """The outputs that have partitions, as `db.table`."""


def kinds_of_writes(query: str, tables: Tables) -> dict[str, BuildKind]:
    """The kind of build of each table that is written, by its name in the query. Empty if the query does not say."""
    if query.count(";") > MAX_SEMICOLONS:
        return {ANY_TABLE: "increment"}  # too costly to tell, and this reading cleans nothing
    words = _words(query)
    if not words:
        return {}
    if words[0] in _KEEP_ROWS or words.count("insert") > _MAX_INSERTS:
        return {ANY_TABLE: "increment"}
    if words[0] == "create":
        what = next((word for word in words[1:] if word not in _CREATE_MODIFIERS), None)
        return {ANY_TABLE: "copy"} if what in ("table", "materialized") else {}
    if words[:2] == ["alter", "materialized"] and "rebuild" in words:
        return {ANY_TABLE: "copy"}
    if words[:2] == ["load", "data"]:
        words = ["insert", *(word for word in words if word in ("overwrite", "into")), *_after(words, "into")]
    read = set(_tables_read(words))
    kinds: dict[str, BuildKind] = {}
    for table, overwrites in _inserts(words):
        is_partitioned = any(could_be(table, one) for one in tables.partitioned)
        keeps = not overwrites or is_partitioned or _reads_itself(table, read, tables.inputs)
        kinds[table] = "increment" if keeps else kinds.get(table, "copy")
    return kinds


def could_be(one: str, other: str) -> bool:
    """Whether two names can mean one table: a query may leave the database out."""
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


def _inserts(words: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each INSERT's table, and whether it is overwritten with no PARTITION clause."""
    for position in (position for position, word in enumerate(words) if word == "insert"):
        rest = [word for word in words[position + 1 : position + 8] if word != "local"]
        if rest[:1] not in (["overwrite"], ["into"]):
            continue
        overwrites = rest[0] == "overwrite"
        table, following, *_ = [*(word for word in rest if word not in ("overwrite", "into", "table")), "", ""]
        if following == "(":  # Impala lists the columns first
            following = "".join(_after(words[position:], ")")[:1])
        yield (ANY_TABLE if table == "directory" else table), overwrites and following != "partition"


def _reads_itself(table: str, read: Collection[str], inputs: Collection[str]) -> bool:
    """Whether a query reads the table that it overwrites, and so keeps its rows. A namesake input does not count."""
    has_namesake = table.rpartition(".")[2] in inputs
    return table in read or (not has_namesake and any(could_be(table, one) for one in read))


def _tables_read(words: Sequence[str]) -> Iterator[str]:
    in_from = [False]  # one for each open bracket
    for previous, word in zip(["", *words], words, strict=False):
        is_table = in_from[-1] and previous in ("from", "join", ",", "(")
        if word == "(":
            in_from.append(is_table)
        elif word == ")":
            in_from = in_from[:-1] or [False]
        elif word == "from" or word in _END_OF_FROM:
            in_from[-1] = word == "from"
        elif is_table:
            yield word


def _after(words: Sequence[str], word: str) -> list[str]:
    return list(words[words.index(word) + 1 :]) if word in words else []


def _words(query: str) -> list[str]:
    """Split a query into lower-case words, without comments or string contents. A dotted name is one word."""
    from sqlglot import TokenType, tokenize  # slow to import
    from sqlglot.errors import TokenError

    try:
        tokens = tokenize(query, "hive")
    except TokenError:  # cut off inside a string or a comment
        return []
    words: list[str] = []
    for token in (token for token in tokens if token.token_type != TokenType.HINT):
        text = "''" if token.token_type == TokenType.STRING else token.text.lower()
        if words and len(words[-1]) < MAX_NAME and (token.token_type == TokenType.DOT or words[-1].endswith(".")):
            words[-1] += text
        else:
            words += text.split()  # GROUP BY is one token
    return words
