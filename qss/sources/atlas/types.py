"""Which Atlas types are datasets, which are processes, and which we leave out."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from ge_actions.gx_checks import section
from ge_actions.identity import RESULT_TYPE, SUITE_TYPE
from qss.catalog.names import folded, glob
from qss.model.errors import InvalidInput
from qss.model.sources.entities import Kind

IGNORED = (
    "*_column",
    "*_column_family",
    "*_column_lineage",
    "*_process_execution",
    "avro_field",
    "couchbase_field",
    "rdbms_foreign_key",
    "rdbms_index",
)
"""The types that are parts of a table. Atlas makes them DataSets too, and they can outnumber tables 80 to 1."""

_ROOTS: dict[str, Kind] = {RESULT_TYPE: "result", SUITE_TYPE: "suite", "Process": "process", "DataSet": "dataset"}
_DATASET_ENDINGS = ("_table", "_view", "_path", "_topic", "_object", "_directory", "_dir", "_blob", "_dataset")


class Types:
    def __init__(self, definitions: Iterable[Any] = (), also_ignored: Iterable[str] = ()) -> None:
        try:
            self._definitions = {str(one["name"]): one for one in definitions}
            self._parents = {
                name: list(map(str, one.get("superTypes") or ())) for name, one in self._definitions.items()
            }
        except (TypeError, KeyError):
            raise InvalidInput("`entityDefs` is not a list of Atlas's type definitions") from None
        self._ignored = [glob(pattern) for pattern in (*IGNORED, *also_ignored)]
        self._lineage = cache(self._with_ancestors)
        self.is_ignored = cache(self._is_ignored)

    def withheld(self) -> list[str]:
        """The types that Atlas left out, since our user may not read them. Their parents still name them."""
        ours = (one for name, one in self._definitions.items() if self.kind_of({"typeName": name}))
        named = {*(name for one in ours for name in one.get("subTypes") or ()), "DataSet", "Process"}
        return sorted(name for name in named - self._parents.keys() if not self.is_ignored(name))

    def attributes(self, name: str) -> set[str]:
        """The attributes that a type has, inherited ones too. Business metadata is spelled `qss.cqs`."""
        found = set()
        for one in (self._definitions.get(ancestor, {}) for ancestor in self._lineage(name)):
            for key in ("attributeDefs", "relationshipAttributeDefs"):
                found |= {attribute["name"] for attribute in one.get(key) or ()}
            for group, attributes in section(one, "businessAttributeDefs").items():
                found |= {f"{group}.{attribute['name']}" for attribute in attributes}
        return found

    def named(self, kind: Kind) -> list[str]:
        return sorted(name for name in self._parents if self.kind_of({"typeName": name}) == kind)

    def kind_of(self, raw: Mapping[str, Any]) -> Kind | None:
        name = raw.get("typeName")
        if not isinstance(name, str):
            raise InvalidInput("an entity has no typeName")
        if self.is_ignored(name):
            return None
        kind = next((kind for root, kind in _ROOTS.items() if root in self._lineage(name)), None)
        return kind if kind or name in self._parents else _judge_by_shape(raw, name)

    def _is_ignored(self, name: str) -> bool:
        return any(pattern.match(folded(one)) for pattern in self._ignored for one in self._lineage(name))

    def _with_ancestors(self, name: str) -> set[str]:
        found, waiting = set(), [name]
        while waiting:
            found.add(current := waiting.pop())
            waiting += set(self._parents.get(current, ())) - found
        return found


def _judge_by_shape(raw: Mapping[str, Any], name: str) -> Kind | None:
    """Guess an entity's kind from its attributes and type name, for a file that has no type definitions."""
    keys = {*section(raw, "attributes"), *section(raw, "relationshipAttributes")}
    if keys & {"inputs", "outputs"}:
        return "process"
    is_dataset = keys & {"inputToProcesses", "outputFromProcesses"} or name.lower().endswith(_DATASET_ENDINGS)
    return "dataset" if is_dataset else None
