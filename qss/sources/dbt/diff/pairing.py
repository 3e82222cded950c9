"""Which node of the new manifest is which of the old, and which tables are now built elsewhere.

The two may be of different targets, so a table's name alone proves nothing.
"""

from collections.abc import Hashable
from functools import cached_property, partial

from ge_actions.gx_checks import section
from qss.model.errors import InvalidInput
from qss.sources.dbt.diff.sides import BUILT, Side
from qss.sources.dbt.renames import only_matches

_PLACING = ("database", "schema", "target_database", "target_schema")


def pair_up(old: Side, new: Side) -> None:
    """Give a renamed model its old id. It is the same model if it builds the same table, or has the same code."""
    if old.project != new.project and old.nodes.keys().isdisjoint(new.nodes):
        raise InvalidInput(f"{old.name} is of the project {old.project}, and {new.name} of {new.project}")
    for key in (_place, _code):
        new.rekey(only_matches(_only_in(new, old), _only_in(old, new), partial(key, new), partial(key, old)))


def drop_other_targets(old: Side, new: Side) -> list[str]:
    """Leave out the nodes that only the new manifest's target disables, with their tests. Returns their names."""
    ids = {id_ for id_ in old.nodes.keys() & new.disabled.keys() - new.nodes.keys() if _by_target(id_, old, new)}
    names = sorted(map(old.label, ids))
    tests = (id_ for id_, node in old.nodes.items() if node.resource_type == "test" and ids.intersection(node.parents))
    for id_ in ids.union(tests):
        del old.nodes[id_]
    return names


class Places:
    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        shared = (id_ for id_ in old.nodes.keys() & new.nodes.keys() if old.table(id_))
        self._pairs = [(old.nodes[id_], new.nodes[id_]) for id_ in shared]

    def why_gone(self, id_: str) -> str | None:
        """Why a node no longer builds its old table. None if it does, or had none."""
        old, new = self._old, self._new
        if not old.table(id_):
            return None
        if id_ not in new.nodes:
            return "disabled" if id_ in new.disabled else "removed"
        before, after = old.nodes[id_], new.nodes[id_]
        if not new.table(id_):
            return "now ephemeral, so it has no table" if not after.is_input else "now built by another project"
        if (before.table or before.name).lower() != (after.table or after.name).lower():
            is_meant = old.label(id_) != new.label(id_) or old.written(id_, "alias") != new.written(id_, "alias")
            if is_meant or not self._aliases_follow_target:
                return f"its table is now called {after.table or after.name}"
        for setting in _PLACING:
            if self.differs(id_, setting):
                return f"its {setting} is now {new.written(id_, setting) or 'the default'}"
        return None

    def taken_over_by(self, id_: str) -> str | None:
        """The other model that now builds a node's old table, as when an alias passes to the next version."""
        builder = self._builders.get(place := _place(self._old, id_))
        was_there = builder in self._old.nodes and _place(self._old, builder) == place
        return None if was_there else builder

    def differs(self, id_: str, setting: str) -> bool:
        """Whether a setting was edited, and has another value for it."""
        values = [section(side.raw[id_], "config").get(setting) for side in (self._old, self._new)]
        return values[0] != values[1] and self._old.written(id_, setting) != self._new.written(id_, setting)

    def is_repointed(self, id_: str) -> bool:
        """Whether a source names another table."""
        before, after = self._old.nodes[id_], self._new.nodes[id_]
        for part, was, now in (
            ("database", before.database, after.database),
            ("schema", before.schema_name, after.schema_name),
        ):
            written = [side.raw[id_].get(f"unrendered_{part}") for side in (self._old, self._new)]
            is_as_written = written[0] == written[1] is not None
            if was != now and not is_as_written and (was, now) not in self._renamed_by_target:
                return True
        return before.table != after.table

    @cached_property
    def _builders(self) -> dict[Hashable, str]:
        return {_place(self._new, id_): id_ for id_ in self._new.nodes if self._new.table(id_)}

    @cached_property
    def _aliases_follow_target(self) -> bool:
        return 2 * sum(before.table != after.table for before, after in self._pairs) > len(self._pairs)

    @cached_property
    def _renamed_by_target(self) -> set[tuple[str, str]]:
        databases = {(before.database, after.database) for before, after in self._pairs}
        return databases | {(before.schema_name, after.schema_name) for before, after in self._pairs}


def _only_in(side: Side, other: Side) -> list[str]:
    return [id_ for id_ in side.nodes.keys() - other.nodes.keys() if side.nodes[id_].resource_type in BUILT]


def _place(side: Side, id_: str) -> Hashable:
    node, settings = side.nodes[id_], (str(side.written(id_, setting)) for setting in _PLACING)
    return side.table(id_) and (*settings, (node.table or node.name).lower())


def _code(side: Side, id_: str) -> Hashable:
    node = side.nodes[id_]
    return node.checksum if node.resource_type == "seed" else node.raw_code.strip()


def _by_target(id_: str, old: Side, new: Side) -> bool:
    disabled, code = new.disabled[id_], old.nodes[id_].raw_code
    written = section(disabled, "unrendered_config").get("enabled")
    if isinstance(written, str) and "target" in written:
        return bool(written == old.written(id_, "enabled"))
    is_in_code = "target" in code.partition("enabled")[2].partition("\n")[0]
    return is_in_code and code == disabled.get("raw_code", disabled.get("raw_sql"))
