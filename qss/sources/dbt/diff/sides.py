"""One of the two manifests, with the parts of its nodes that only a comparison reads."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import AliasPath, Field

from ge_actions.gx_checks import section
from qss.model.errors import InvalidInput
from qss.model.validation import Foreign, validated
from qss.sources.dbt.definitions import Definitions
from qss.sources.dbt.manifest import group_owners, owners_of, project_name, table_name
from qss.sources.dbt.nodes import Node, read_nodes

SeedHeader = Callable[[str, str, str, str], list[str] | None]
"""Finds a seed's columns by its project's folder, its file, its checksum and its delimiter."""

BUILT = ("model", "seed", "snapshot")
_SECTIONS = ("sources", "nodes", "exposures", "metrics", "semantic_models", "saved_queries", "functions")


class _Constrained(Foreign):
    constraints: list[dict[str, Any]] = []


class Column(_Constrained):
    data_type: str = ""


class _Cte(Foreign):
    sql: str = ""


class Details(_Constrained):
    root_path: str = ""
    delimiter: str = Field(default=",", validation_alias=AliasPath("config", "delimiter"))
    latest_version: str | float | None = None
    columns: dict[str, Column] = {}
    is_enforced: bool = Field(default=False, validation_alias=AliasPath("config", "contract", "enforced"))
    extra_ctes: list[_Cte] = []

    @property
    def declared(self) -> dict[str, Column]:
        """Without the fields of nested columns."""
        return {name.strip('"`').lower(): column for name, column in self.columns.items() if "." not in name}

    @property
    def fixes_types(self) -> bool:
        """Whether a contract has each column's type, with no nested fields listed apart."""
        return self.is_enforced and len(self.declared) == len(self.columns)


class Side:
    def __init__(self, document: Any, name: str, seed_header: SeedHeader = lambda *_: None) -> None:
        version = section(document, "metadata").get("dbt_schema_version") if isinstance(document, dict) else None
        if "/manifest/" not in str(version):
            raise InvalidInput(f"{name}: not a dbt manifest")
        self.name, self.faults, self._seed_header = name, list[str](), seed_header
        file = read_nodes(document, f"{name}: ", self.faults)
        self.project, self.adapter, self.macros = project_name(file), file.metadata.adapter_type, file.macros
        self.generated_at = file.metadata.generated_at
        self.nodes: dict[str, Node] = {
            id_: node for key in _SECTIONS for id_, node in getattr(file, key).items() if node.config.enabled
        }
        self.raw: dict[str, Mapping[str, Any]] = {
            id_: raw for key in _SECTIONS for id_, raw in section(document, key).items()
        }
        self.disabled = {id_: self.raw[id_] for id_ in self.raw.keys() - self.nodes.keys()} | _disabled(document)
        self.unit_tests = section(document, "unit_tests")
        # With no nodes, an ephemeral model is no part of its readers' definitions. Here it is a table like any other.
        self.definitions = Definitions({}, file.macros, self.adapter)
        self._groups = group_owners(file)
        self.details = cache(self._details)

    def rekey(self, ids: Mapping[str, str]) -> None:
        """Give some nodes the ids that they have in the other manifest."""
        self.nodes = {ids.get(id_, id_): node for id_, node in self.nodes.items()}
        self.raw = {ids.get(id_, id_): raw for id_, raw in self.raw.items()}
        self.details.cache_clear()
        for node in self.nodes.values() if ids else ():
            node.parents = [ids.get(parent, parent) for parent in node.parents]
            node.attached_node = node.attached_node and ids.get(node.attached_node, node.attached_node)

    def label(self, id_: str) -> str:
        """A node's name as dbt's selectors write it."""
        node, version = self.nodes[id_], self.raw[id_].get("version")
        return ".".join(filter(None, [node.source_name, node.name, f"v{version}" * (version is not None)]))

    def table(self, id_: str) -> str | None:
        """The name of the table or view that a node builds."""
        node = self.nodes[id_]
        return table_name(node) if node.is_built else None

    def owners(self, id_: str) -> list[str]:
        return list(owners_of(id_, self.nodes[id_], self._groups))

    def written(self, id_: str, setting: str) -> Any:
        """A setting as its author wrote it, where the manifest has that. Its value may depend on the target."""
        raw = self.raw[id_]
        return section(raw, "unrendered_config").get(setting, section(raw, "config").get(setting))

    def seed_columns(self, id_: str) -> list[str] | None:
        node, details = self.nodes[id_], self.details(id_)
        return self._seed_header(details.root_path, node.file, node.checksum, details.delimiter)

    def _details(self, id_: str) -> Details:
        return validated(Details, self.raw[id_], f"{self.name}: {id_[:200]}.")


def _disabled(document: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Before dbt 1.0 they are one list, and since then a list for each id."""
    listed = document.get("disabled")
    groups = listed.values() if isinstance(listed, dict) else [listed]
    nodes = (one for group in groups if isinstance(group, list) for one in group if isinstance(one, dict))
    return {str(one.get("unique_id")): one for one in nodes}
