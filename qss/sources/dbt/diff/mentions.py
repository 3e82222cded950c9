"""Where a generic test or a semantic model names columns, though it has no SQL to parse."""

from collections.abc import Mapping
from typing import Any

from ge_actions.gx_checks import section
from qss.sources.dbt.diff.sides import Side

_OWN_COLUMNS = ("column_name", "combination_of_columns", "column_list", "column_A", "column_B", "group_by_columns")
_NO_COLUMNS = ("model", "to", "field", "values", "value_set", "compare_model", "datepart", "regex")


def tested(side: Side, id_: str) -> list[str]:
    """The node that a generic test is defined on, or all that a singular test reads."""
    node = side.nodes[id_]
    parents = [parent for parent in dict.fromkeys(node.parents) if parent in side.nodes]
    if node.attached_node in side.nodes:
        return [node.attached_node]
    model = str(node.test_metadata.arguments.get("model")).replace('"', "'") if node.test_metadata else ""
    is_source = "source(" in model
    named = (one for one in parents if f"'{side.nodes[one].name}')" in model)
    return [one for one in named if is_source == bool(side.nodes[one].source_name)] or sorted(parents)


def of_generic_test(side: Side, id_: str, parent: str) -> tuple[list[str], str]:
    """The columns of one of its inputs that a test names, and the text that may name more."""
    node = side.nodes[id_]
    arguments = node.test_metadata.arguments if node.test_metadata else {}
    is_tested, columns = parent in tested(side, id_), []
    if is_tested:
        columns += [node.column_name, *(arguments.get(name) for name in _OWN_COLUMNS)]
    if not is_tested or len(set(node.parents)) == 1:
        columns.append(arguments.get("field"))
    names = [one for some in columns for one in (some if isinstance(some, list) else [some]) if isinstance(one, str)]
    texts = [str(value) for name, value in arguments.items() if name not in (*_OWN_COLUMNS, *_NO_COLUMNS)]
    own_macros = (one for one in node.macros if one.startswith(f"macro.{side.project}."))
    texts += (str(section(side.macros, one).get("macro_sql")) for one in own_macros)
    return [name.strip('"`').lower() for name in names if name], " ".join([*texts, node.config.where * is_tested])


def of_semantic_model(raw: Mapping[str, Any]) -> str:
    """The expressions of its entities, dimensions and measures. One that has none is a column of its own name."""
    lists = (raw.get(key) for key in ("entities", "dimensions", "measures"))
    parts = (one for some in lists if isinstance(some, list) for one in some if isinstance(one, dict))
    return " ".join(str(one.get("expr") or one.get("name")) for one in parts)
