"""The parts of a dbt manifest that we read, in every schema version."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, Field

from ge_actions.gx_checks import section
from qss.model.details import Counted
from qss.model.errors import InvalidInput, TooLarge
from qss.model.fields import AnyCase, Name, OneOrMany, Time
from qss.model.limits import MAX_NODES
from qss.model.sources.allowed import Allowed
from qss.model.sources.dbt import CALL
from qss.model.validation import Foreign, validated

_ESSENTIAL = (
    *("resource_type", "name", "package_name", "path", "database", "schema", "alias", "identifier", "source_name"),
    *("depends_on", "attached_node", "column_name", "fqn", "original_file_path"),
)
_COUNTING = re.compile(r"count\([\w *]+\)|(coalesce\()?sum\((coalesce\()?(n_records|diff_count)[, 0)]+")
"""Matches a `fail_calc` that counts, as those in dbt's manual and in dbt_utils do."""
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions")
_MERGING = (
    *("unique_key", "partition_by", "event_time", "incremental_predicates", "incremental_strategy", "sql_header"),
    *("merge_update_columns", "merge_exclude_columns", "strategy", "updated_at", "check_cols", "hard_deletes"),
    "invalidate_hard_deletes",
)
_EMPTIED_INPUT = re.compile(r"\(select \* from \S+ (?:where false )?limit 0\)")
_CODE_IN_TEXT = re.compile(r"['\\]|\{[{%#]|" + CALL)
"""What SQL or dbt does not take as it is written, in a test's quoted value."""


def reads_no_rows(compiled_code: str) -> bool:
    """Whether it was compiled with --empty, which wraps each of its inputs."""
    return _EMPTIED_INPUT.search(compiled_code) is not None


class Metadata(Foreign):
    generated_at: Time
    invocation_id: Name | None = None
    project_name: Name | None = None
    project_id: str | None = None
    adapter_type: str = ""
    dbt_version: str = ""

    @property
    def is_fusion(self) -> bool:
        return self.dbt_version.startswith("2.")


class Owner(Foreign):
    name: str = ""
    email: Annotated[list[str], OneOrMany] = []

    @property
    def contacts(self) -> list[str]:
        return [address for address in self.email if address.strip()] or [self.name]


class Group(Foreign):
    name: Name
    owner: Owner = Owner()


class Config(Foreign):
    enabled: bool = True
    materialized: str = ""
    full_refresh: bool | None = None
    group: Name | None = None
    meta: dict[str, Any] = Field(default_factory=dict)
    severity: Annotated[str, AnyCase] = "error"
    where: str = ""
    limit: Any = None
    fail_calc: str = "count(*)"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"
    unique_key: Annotated[list[str], OneOrMany] = Field(default_factory=list)
    partition_by: Any = None
    event_time: Any = None
    incremental_predicates: Any = None
    incremental_strategy: Any = None
    merge_update_columns: Any = None
    merge_exclude_columns: Any = None
    sql_header: Any = None
    strategy: Any = None
    updated_at: Any = None
    check_cols: Any = None
    hard_deletes: Any = None
    invalidate_hard_deletes: Any = None
    pre_hooks: Annotated[list[Any], OneOrMany] = Field(default_factory=list, alias="pre-hook")
    post_hooks: Annotated[list[Any], OneOrMany] = Field(default_factory=list, alias="post-hook")

    @property
    def row_hooks(self) -> list[str]:
        """The SQL of the hooks that may change rows, which is all but single grants."""
        hooks = (str(one.get("sql", "") if isinstance(one, dict) else one) for one in self.pre_hooks + self.post_hooks)
        return [one for one in hooks if not one.strip().lower().startswith("grant ") or ";" in one.rstrip("; \n")]

    @property
    def row_settings(self) -> dict[str, Any]:
        """The settings that decide which rows a build keeps, besides its query. A table keeps them all."""
        names = _MERGING if self.materialized in ("incremental", "snapshot") else ("sql_header",)
        return {name: value for name in names if (value := getattr(self, name))}

    @property
    def counts_every_row(self) -> bool:
        """Whether the test reports every bad row. One that passes under a threshold reports none."""
        plain = (self.fail_calc, self.warn_if, self.error_if) == ("count(*)", "!= 0", "!= 0")
        return plain and not self.where and self.limit is None

    @property
    def counted(self) -> Counted:
        if (calculation := self.fail_calc.strip().lower()) != "count(*)":
            return "custom" if _COUNTING.fullmatch(calculation) else "values"
        return "limited" if self.limit is not None else "filtered" if self.where else "all"


class TestMetadata(Foreign):
    name: Name
    arguments: dict[str, Any] = Field(default_factory=dict, validation_alias=AliasPath("kwargs"))

    @property
    def allowed(self) -> Allowed | None:
        """What a test of dbt, dbt_utils or dbt_expectations allows, unless SQL or a macro has a say in that."""
        given = self.arguments
        if given.get("row_condition") or given.get("group_by"):
            return None
        if self.name in ("accepted_range", "expect_column_values_to_be_between"):
            is_strict = bool(given.get("strictly")) or not given.get("inclusive", True)
            return Allowed.between(given.get("min_value"), given.get("max_value"), is_strict, is_strict)
        if self.name not in ("accepted_values", "expect_column_values_to_be_in_set"):
            return None
        allowed = Allowed.among(given.get("values", given.get("value_set")))
        texts = [one for one in allowed.values if isinstance(one, str)] if allowed else []
        is_quoted = given.get("quote", given.get("quote_values", True))
        return None if texts and (not is_quoted or any(map(_CODE_IN_TEXT.search, texts))) else allowed


class Freshness(Foreign):
    warn_after: dict[str, Any] = Field(default_factory=dict)
    error_after: dict[str, Any] = Field(default_factory=dict)


class Node(Foreign):
    resource_type: str
    name: Name
    package_name: Name
    database: str = ""
    schema_name: str = Field(default="", alias="schema")
    table: str = Field(default="", validation_alias=AliasChoices("identifier", "alias"))
    parents: list[str] = Field(default_factory=list, validation_alias=AliasPath("depends_on", "nodes"))
    macros: list[str] = Field(default_factory=list, validation_alias=AliasPath("depends_on", "macros"))
    config: Config = Field(default_factory=Config)
    group: Name | None = None
    meta: dict[str, Any] = Field(default_factory=dict)
    tags: Annotated[list[Name], OneOrMany] = Field(default_factory=list)
    owner: Owner | None = None
    source_name: str = ""
    freshness: Freshness | None = None
    test_metadata: TestMetadata | None = None
    column_name: str = ""
    attached_node: str | None = None
    path: str | None = None
    file: str = Field(default="", alias="original_file_path")
    fqn: list[str] = Field(default_factory=list)
    patch_path: str | None = None
    language: str = "sql"
    raw_code: str = Field(default="", validation_alias=AliasChoices("raw_code", "raw_sql"))
    compiled_code: str = Field(default="", validation_alias=AliasChoices("compiled_code", "compiled_sql"))
    checksum: str = Field(default="", validation_alias=AliasPath("checksum", "checksum"))

    @property
    def all_meta(self) -> dict[str, Any]:
        return self.meta | self.config.meta

    @property
    def folder(self) -> str:
        return self.file.replace("\\", "/").rpartition("/")[0]

    @property
    def is_built(self) -> bool:
        """Whether `dbt build` makes a table or a view of it."""
        is_kind = self.resource_type in ("model", "seed", "snapshot") and self.config.materialized != "ephemeral"
        return is_kind and self.config.enabled and not self.is_input

    @property
    def is_input(self) -> bool:
        """Whether the project only reads this node: it is a source, or another project's model."""
        return self.resource_type == "source" or (self.resource_type == "model" and self.path == "")


class ManifestFile(Foreign):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    exposures: dict[str, Node] = {}
    metrics: dict[str, Node] = {}
    semantic_models: dict[str, Node] = {}
    saved_queries: dict[str, Node] = {}
    functions: dict[str, Node] = {}
    groups: dict[str, Group] = {}
    macros: dict[str, Any] = {}
    """The raw macros. Most are never called, so they are not validated."""


def read_nodes(document: Mapping[str, Any], place: str, faults: list[str]) -> ManifestFile:
    """Validate a manifest. A bad node is named in `faults`, and keeps its lineage if that much can be read."""
    if sum(len(section(document, key)) for key in (*_SECTIONS, "groups")) > MAX_NODES:
        raise TooLarge(f"{place}nodes: a manifest is limited to {MAX_NODES:,} nodes")
    try:
        return validated(ManifestFile, document, place)
    except InvalidInput:
        sections = {key: document[key] for key in _SECTIONS if isinstance(document.get(key), dict)}
    mended = {
        key: {id_: _readable(raw, f"{place}{key}.{id_[:200]}.", faults) for id_, raw in nodes.items()}
        for key, nodes in sections.items()
    }
    return validated(ManifestFile, {**document, **mended}, place)


def _readable(raw: Any, place: str, faults: list[str]) -> Node:
    try:
        return validated(Node, raw, place)
    except InvalidInput as error:
        if not isinstance(raw, dict):
            raise
        config = {key: value for key, value in section(raw, "config").items() if key in ("materialized", "severity")}
        meta = {**section(raw, "meta"), **section(section(raw, "config"), "meta")}
        node = validated(Node, {key: raw.get(key) for key in _ESSENTIAL} | {"config": config, "meta": meta}, place)
        faults.append(f"{error}; only its name and its inputs were read")
        return node
