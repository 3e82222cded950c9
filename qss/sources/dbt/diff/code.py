"""Each model's SQL before and after the change, in a form that does not depend on the target."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from ge_actions.gx_checks import section
from qss.sources.dbt.diff.sides import Side
from qss.sources.dbt.diff.templates import rendered
from qss.sources.sql_text import run_values, tokens_of

_ASKS_WAREHOUSE = re.compile(r"get_columns_in_relation|run_query|call\s+statement|get_relation\b|load_relation")
_VARIES = re.compile(
    r"is_incremental|should_full_refresh|\b(?:target|flags|this|modules)\.\w|\b(?:target\[|env_var|invocation_id|"
    rf"run_started_at|dbt_version)|event_time|{_ASKS_WAREHOUSE.pattern}"
)
_READS_A_VARIABLE = re.compile(r"\bvar\s*\(")
_CALLED = re.compile(r"(\w+)\s*\(")
_EMPTIED = re.compile(r"\(select \* from (\S+) (?:where false )?limit 0\)(?: _dbt_limit_subq\w*)?")
_USED_BY_DBT = re.compile(r"(\w+__)?generate_\w+_name|materialization_\w+|get_incremental_\w+_sql|ref|source")
_BACKTICKS = ("bigquery", "spark", "databricks", "glue", "hive")


class Sql(NamedTuple):
    """None stands for SQL that is not known."""

    old: str | None
    new: str | None
    is_edited: bool = False
    """If not, the two differ at most by a variable, and by what differs between runs anyway."""


class Code:
    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        self._numbers = {id_: number for number, id_ in enumerate(old.nodes | new.nodes)}
        self.ids: dict[str, str] = {}
        """The node that each table in the SQL stands for, by its name in lower case."""
        self._macros = _edited_macros(old, new)
        self._macro_names = {id_.rpartition(".")[2] for id_ in self._macros}
        self._spellings = cache(_spellings)
        self.sql, self._relation, self._has = cache(self._sql), cache(self._relation_of), cache(_has)

    def may_differ(self, id_: str) -> bool:
        """Whether a model's SQL has to be compared. It renders and parses nothing."""
        return self._is_edited(id_) or self._compiles_otherwise(id_)

    def edited_macros(self, id_: str) -> list[str]:
        """The names of the macros that a node calls and that changed, themselves or in what they call."""
        if not self._macros:
            return []
        before, after = self._old.nodes.get(id_), self._new.nodes[id_]
        listed = self._macros.intersection([*(before.macros if before else ()), *after.macros])
        # A manifest that was only parsed lacks the macros in branches that were not taken.
        is_templated = after.raw_code.count("{%") > 0
        called = self._macro_names.intersection(_CALLED.findall(after.raw_code)) if is_templated else set()
        return sorted(called | {one.rpartition(".")[2] for one in listed})

    def edited_macros_of_dbt(self) -> list[str]:
        """The changed macros that dbt itself calls, to name or to build every table."""
        return sorted(filter(_USED_BY_DBT.fullmatch, self._macro_names))

    def hides_variables(self, id_: str) -> bool:
        """Whether a model reads a variable, of which a new value might not be seen."""
        if not self._uses(id_, _READS_A_VARIABLE):
            return False
        old, new = self._compiled(self._old, id_), self._compiled(self._new, id_)
        return old is None or new is None or (old != new and self._uses(id_, _VARIES))

    def asks_warehouse(self, id_: str) -> bool:
        """Whether its SQL is made from what the warehouse held when it was compiled."""
        return self._uses(id_, _ASKS_WAREHOUSE)

    def differs_unseen(self, id_: str) -> bool:
        """Whether a date, or a branch for incremental runs, was edited. Outlines show neither."""
        old, new = (side.definitions.of_node(side.nodes[id_]).definition for side in (self._old, self._new))
        sql = self.sql(id_)
        has_other_dates = run_values(sql.old or "") != run_values(sql.new or "") and not self._uses(id_, _VARIES)
        return old.hidden != new.hidden or has_other_dates

    def name_of(self, id_: str) -> str:
        """A node's name in the SQL, as a parser gives it."""
        return re.sub('["`]', "", self._relation(id_))

    def _sql(self, id_: str) -> Sql:
        if id_ not in self._old.nodes:
            return Sql(None, self._compiled(self._new, id_) or self._rendered(self._new, id_), is_edited=True)
        if id_ not in self._new.nodes:
            return Sql(self._compiled(self._old, id_) or self._rendered(self._old, id_), None, is_edited=True)
        old, new = self._compiled(self._old, id_), self._compiled(self._new, id_)
        varies = self._uses(id_, _VARIES)
        if self._is_edited(id_):
            if old and new and not varies:
                return Sql(old, new, is_edited=True)
            before, after = self._rendered(self._old, id_), self._rendered(self._new, id_)
            return Sql(before, after, True) if before and after else Sql(old or before, new or after, True)
        if self._compiles_otherwise(id_):
            return Sql(old, new, is_edited=not varies)
        # What was built in production shows the most, unless the manifest alone shows every branch.
        same = (self._rendered(self._new, id_) if varies or not (old or new) else None) or old or new
        return Sql(same, same)

    def _is_edited(self, id_: str) -> bool:
        before, after = self._old.nodes[id_], self._new.nodes[id_]
        if set(before.parents) != set(after.parents) or self.edited_macros(id_):
            return True
        if before.raw_code == after.raw_code:
            return False
        alone = (node.model_copy(update={"macros": [], "compiled_code": ""}) for node in (before, after))
        return len({self._new.definitions.of_node(node).definition.template for node in alone}) > 1

    def _compiles_otherwise(self, id_: str) -> bool:
        """Whether the same code gives other SQL, for which a variable may be the reason."""
        if self._old.nodes[id_].compiled_code == self._new.nodes[id_].compiled_code:
            return False
        old, new = self._compiled(self._old, id_), self._compiled(self._new, id_)
        if old is None or new is None or old == new or self.asks_warehouse(id_):
            return False
        is_in_doubt = self._uses(id_, _READS_A_VARIABLE) or not self._uses(id_, _VARIES)
        return is_in_doubt and tokens_of(old) != tokens_of(new)

    def _uses(self, id_: str, pattern: re.Pattern[str]) -> bool:
        side = self._new if id_ in self._new.nodes else self._old
        node = side.nodes[id_]
        if pattern is _VARIES and node.config.incremental_strategy == "microbatch":
            return True
        macros = side.definitions.included_texts(node) if node.macros else []
        return bool(pattern.search(node.raw_code)) or any(self._has(pattern, text) for text in macros)

    def _rendered(self, side: Side, id_: str) -> str | None:
        return rendered(side, id_, self._relation)

    def _compiled(self, side: Side, id_: str) -> str | None:
        node = side.nodes[id_]
        if node.language != "sql" or not node.compiled_code:
            return None
        sql: str | None = node.compiled_code
        if side.raw[id_].get("extra_ctes"):
            sql = _without_ctes(node.compiled_code, [cte.sql for cte in side.details(id_).extra_ctes])
        if sql is None:
            return None
        spellings: dict[str, str] = {}
        # With --defer, a model reads the tables of the other manifest's target.
        for one in (self._old, self._new, side):
            for parent in filter(one.nodes.__contains__, (*node.parents, id_)):
                spellings |= dict.fromkeys(self._spellings(one, parent), parent)
        for spelling in sorted(spellings, key=len, reverse=True):
            sql = sql.replace(spelling, self._relation(spellings[spelling]))
        return _EMPTIED.sub(r"\1", sql)

    def _relation_of(self, id_: str) -> str:
        node = self._old.nodes.get(id_) or self._new.nodes[id_]
        # A query may qualify a column by its table's own name.
        parts = f"ref{self._numbers[id_]}", re.sub(r"\W", "_", (node.table or node.name).lower())
        self.ids[".".join(parts)] = id_
        quote = "`" if self._new.adapter in _BACKTICKS else '"'
        return ".".join(f"{quote}{part}{quote}" for part in parts)


def _has(pattern: re.Pattern[str], text: str) -> bool:
    return pattern.search(text) is not None


def _spellings(side: Side, id_: str) -> list[str]:
    """How compiled SQL may name a node."""
    node, raw = side.nodes[id_], side.raw[id_]
    if node.config.materialized == "ephemeral":
        return [f"__dbt__{word}__{name}" for word in ("cte", "CTE") for name in (node.name, node.table) if name]
    external = str(node.all_meta.get("external_location", "")).replace("{name}", node.name)
    names = raw.get("relation_name"), section(raw, "defer_relation").get("relation_name"), external
    spellings = [name for name in names if name and isinstance(name, str)]
    if not raw.get("relation_name"):  # dbt 1.0 gives it only to the nodes that it has compiled
        parts = [part for part in (node.database, node.schema_name, node.table or node.name) if part]
        spellings += [".".join(f"{quote}{part}{quote}" for part in parts) for quote in ('"', "`", "")]
    return spellings


def _without_ctes(sql: str, ctes: list[str]) -> str | None:
    """The SQL without the ephemeral models that dbt has put in front of it."""
    before, found, after = sql.partition(", ".join(ctes)) if all(ctes) else ("", "", "")
    if not found:
        return None
    if after.lstrip().startswith(","):
        return f"{before} {after.lstrip()[1:]}"
    return re.sub(r"(?i)\bwith\s*\Z", "", before) + after


def _edited_macros(old: Side, new: Side) -> set[str]:
    """The macros that changed, and all that call them. An upgrade of dbt's own is left to show in compiled SQL."""
    callers, edited = defaultdict(set), []
    for id_ in old.macros.keys() | new.macros.keys():
        if id_.startswith(("macro.dbt.", f"macro.dbt_{new.adapter}.")):
            continue
        before, after = section(old.macros, id_), section(new.macros, id_)
        if str(before.get("macro_sql")).split() != str(after.get("macro_sql")).split():
            edited.append(id_)
        for calls in (section(macro, "depends_on").get("macros") for macro in (before, after)):
            for called in calls if isinstance(calls, list) else ():
                callers[str(called)].add(id_)
    for id_ in edited:  # the list grows meanwhile
        edited += callers.pop(id_, ())
    return set(edited)
