"""What a comparison could not see, said where it applies to this change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ge_actions.gx_checks import section
from qss.documents.dbt_diff import NotJudged
from qss.model.columns import WHOLE
from qss.model.words import listed
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.edits import Edit
from qss.sources.dbt.diff.sides import BUILT, Side
from qss.sources.dbt.diff.spelling import without_ref


def not_judged(old: Side, new: Side, code: Code, tables: Mapping[str, Edit]) -> Iterator[NotJudged]:
    """The changes that may remove a column unseen, and the readers that may need one."""
    for id_, edit in tables.items():
        if edit.doubt:
            yield NotJudged(name=old.label(id_), reason=edit.doubt)
    for name in code.edited_macros_of_dbt():
        yield NotJudged(name=name, reason="dbt calls this macro to name or build any table, and it changed")
    for side in (old, new):
        yield from (NotJudged(name=side.name, reason=fault) for fault in side.faults)
    yield from _readers_without_ref(old, new, code, tables)


def _readers_without_ref(old: Side, new: Side, code: Code, tables: Mapping[str, Edit]) -> Iterator[NotJudged]:
    losing = {
        id_: (old.nodes[id_].table or old.nodes[id_].name).lower()
        for id_, edit in tables.items()
        if old.table(id_) and (edit.gone or edit.removed_from_table)
    }
    schemas: dict[str, set[str]] = defaultdict(set)
    for id_, table in losing.items():
        schemas[table] |= {side.nodes[id_].schema_name.lower() for side in (old, new) if id_ in side.nodes}
    for id_, node in new.nodes.items() if losing else ():
        has_code = node.resource_type in (*BUILT, "test") and not node.test_metadata
        if has_code and (named := sorted(set(without_ref(new, id_, code, schemas)) - {losing.get(id_)})):
            reason = f"it reads a table called {listed(named)} without ref, so it may need a removed column"
            yield NotJudged(name=new.label(id_), reason=reason)


def notices(old: Side, new: Side, code: Code, tables: Mapping[str, Edit]) -> Iterator[str]:
    if new.generated_at < old.generated_at and tables:
        yield "The new manifest was written before the old one. If they are swapped, a removed column shows as added."
    if names := _columns(old, {id_: edit.recased for id_, edit in tables.items()}):
        yield f"The case of a name changed, which breaks any reader that matches it exactly: {names}."
    if names := _columns(old, {id_: edit.redefined for id_, edit in tables.items()}):
        yield f"Types and nested fields were not compared. A reader can break if they changed in {names}."
    kept = [id_ for id_, node in new.nodes.items() if node.resource_type in BUILT and id_ in old.nodes]
    if names := _labels(new, (id_ for id_ in kept if _has_no_checksum(new, id_))):
        yield f"An edit of {names} would not be seen, even of its columns: dbt keeps no checksum of a large seed."
    if names := _labels(new, filter(code.hides_variables, kept)):
        yield (
            f"A new value of a variable would not be seen in {names}: "
            "that takes both manifests compiled in the same way."
        )
    gone = old.nodes.keys() - new.nodes.keys()
    if names := _labels(old, (id_ for id_ in gone if old.nodes[id_].resource_type == "exposure")):
        yield f"These exposures are removed, so they do not count as readers: {names}."
    if names := _labels(new, (id_ for id_, edit in tables.items() if edit.removed and _keeps_its_columns(new, id_))):
        yield f"An incremental model that loses a column needs --full-refresh: {names}."


def _labels(side: Side, ids: Iterable[str]) -> str:
    return listed(sorted(map(side.label, ids)))


def _columns(side: Side, columns: Mapping[str, set[str]]) -> str:
    """As `orders.tax`, or `orders` for all of them."""
    pairs = ((side.label(id_), name) for id_, names in columns.items() for name in names)
    return listed(sorted(table if name == WHOLE else f"{table}.{name}" for table, name in pairs))


def _has_no_checksum(side: Side, id_: str) -> bool:
    return section(side.raw[id_], "checksum").get("name") == "path"


def _keeps_its_columns(side: Side, id_: str) -> bool:
    """Whether dbt would go on inserting every column that the model's table has."""
    on_change = section(side.raw[id_], "config").get("on_schema_change") or "ignore"
    return side.nodes[id_].config.materialized == "incremental" and on_change in ("ignore", "fail")
