"""What only the text of a model shows: the case of its names, and the tables that it names without `ref`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.sides import Side

_COMMENT_OR_STRING = re.compile(r"(?s)--[^\n]*|/\*.*?(?:\*/|\Z)|\{#.*?(?:#\}|\Z)|'[^']*'")
_NAME = re.compile(r'"([^"]*)"|`([^`]*)`|\b(\w++)(?!\s*\()')
_FOLDS = {"snowflake": str.upper, "oracle": str.upper, "postgres": str.lower, "redshift": str.lower}
"""What a warehouse makes of a name that is not quoted. The others keep its case."""
_PRINTED = re.compile(r"\{\{[^{}]*\}\}")
_TABLE = re.compile(r"(\b(?:from|join)\s+)?(?<![\w.-])((?:[\w-]++\.)*+)(\w++)")
_WORD = re.compile(r"\w+")
_QUOTE = re.compile(r'["`\[\]]')
_CTE = re.compile(r"\b(\w++)\s+as\s*\(")


def recased(old: str, new: str, adapter: str) -> set[str]:
    """The names, in lower case, that both texts have but spell differently."""
    before, after = _spellings(old, adapter), _spellings(new, adapter)
    return {name for name in before.keys() & after.keys() if before[name] != after[name]}


def _spellings(code: str, adapter: str) -> dict[str, set[str]]:
    found, fold = defaultdict(set), _FOLDS.get(adapter, str)
    for quoted, in_backticks, bare in _NAME.findall(_COMMENT_OR_STRING.sub(" ", code)):
        name = quoted or in_backticks or fold(bare)
        found[name.lower()].add(name)
    return found


def without_ref(side: Side, id_: str, code: Code, schemas: Mapping[str, set[str]]) -> Iterator[str]:
    """Those of some tables that a node names in its code, or reads as a source. `schemas` has theirs, by table."""
    node = side.nodes[id_]
    for source in (side.nodes[one] for one in node.parents if one in side.nodes and side.nodes[one].source_name):
        if source.schema_name.lower() in schemas.get(table := (source.table or source.name).lower(), ()):
            yield table
    texts = [node.raw_code, *(side.definitions.included_texts(node) if node.macros else ())]
    if node.compiled_code and not schemas.keys().isdisjoint(_WORD.findall(node.compiled_code.lower())):
        texts.append(code.sql(id_).new or "")  # Jinja may have put the name together
    for text in map(str.lower, texts):
        if schemas.keys().isdisjoint(_WORD.findall(text)):
            continue
        plain = _QUOTE.sub("", _PRINTED.sub("_", _COMMENT_OR_STRING.sub(" ", text)))
        ctes = set(_CTE.findall(plain))
        for keyword, qualifier, table in _TABLE.findall(plain):
            if table not in schemas or qualifier + table in code.ids or (not qualifier and table in ctes):
                continue
            # The manifests may be of a target with other schemas, so after FROM any schema counts.
            if keyword or not schemas[table].isdisjoint(qualifier.split(".")[:-1]):
                yield table
