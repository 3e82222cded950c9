"""What a manifest renames: models, their tables and their tests."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, starmap

from qss.catalog.datasets import Catalog
from qss.catalog.names import Respelling, folded
from qss.doctor.renames import rules_left_behind
from qss.model.records import Check
from qss.model.sources.dbt import Project
from qss.model.sources.dbt_models import name_in
from qss.sources.dbt.renames import renamed_tests

CheckKey = tuple[str, tuple[str, ...]]
"""A check's name and columns."""

_MOST_NAMED = 5


@dataclass
class Renaming:
    old: Project
    new: Project
    ids: dict[str, str]
    """Each renamed model's new unique_id. It is the same if only the table has changed."""
    fetch_catalog: Callable[[], Catalog]
    """Gives the catalog as it was before this write."""

    @cached_property
    def catalog(self) -> Catalog:
        return self.fetch_catalog()

    @cached_property
    def tables(self) -> dict[str, str]:
        """The new name of each renamed model's table, which may be the same."""
        return {self.old.tables[was]: self.new.tables[now] for was, now in self.ids.items()}

    @cached_property
    def moved(self) -> dict[str, str]:
        """Those that are other tables, and not other spellings."""
        if not (different := {was: now for was, now in self.tables.items() if was != now}):
            return {}
        respell = Respelling(self.catalog.policy)
        return {was: now for was, now in different.items() if not _is_same(respell(was), respell(now))}

    @cached_property
    def taken(self) -> set[str]:
        """The tables that one model has left, now or earlier, and that a model builds again."""
        return (self.moved.keys() | self.old.left.keys()) & {*self.new.tables.values()}

    @cached_property
    def tests(self) -> dict[str, dict[CheckKey, Check]]:
        """What each renamed test is now, by its table's old name. A test is also named after the models it reads."""
        before, after = checks_by_dataset(self.old), checks_by_dataset(self.new)
        names = {self.old.tables[was]: (name_in(was), name_in(now)) for was, now in self.ids.items() if was != now}
        found = {}
        for table, checks in before.items():
            read = [table, *(name for check in checks.values() for name in check.also_reads)]
            if models := dict(names[name] for name in read if name in names):
                pairs = renamed_tests(checks.values(), after[self.tables.get(table, table)].values(), models)
                found[table] = {was[:2]: now for was, now in pairs.items()}
        return {table: some for table, some in found.items() if some}

    @property
    def moves_history(self) -> bool:
        return bool(self.moved or self.tests or self.taken)

    def check(self, table: str, check: Check) -> Check:
        """A check of a table, by that one's old name, as it is called now."""
        now = self.tests.get(table, {}).get(check[:2], check)
        return check._replace(name=now.name, also_reads=tuple(self.moved.get(one, one) for one in check.also_reads))

    def was_idle(self, table: str) -> bool:
        """Whether a table that is taken had been left earlier, with nothing to read it."""
        node = self.catalog.node_of(table) if table in self.taken else None
        return node is not None and self.catalog[node].dropped_at is not None

    def names(self, table: str) -> list[str]:
        """Every name under which something of a table may be stored."""
        node = self.catalog.node_of(table)
        return [table] if node is None else [*dict.fromkeys([table, *self.catalog[node].names, self.catalog[node].id])]

    def checks_before(self) -> defaultdict[str, dict[object, Check]]:
        """The old manifest's checks, under the names that they and their tables have now."""
        before = checks_by_dataset(self.old)
        renamed = {
            self.tables.get(table, table): [self.check(table, one) for one in before.pop(table, {}).values()]
            for table in (*(self.tests.keys() - self.tables.keys()), *self.tables)
        }
        for table, checks in renamed.items():
            before[table] |= {one[:2]: one for one in checks}
        return before

    def notices(self) -> Iterator[str]:
        pairs = [(was, now) for was, now in self.ids.items() if was != now or self.old.tables[was] in self.moved]
        for was, now in pairs[:_MOST_NAMED]:
            table = self.old.tables[was]
            what = f"{table} to {self.moved[table]}" if table in self.moved else f"{name_in(was)} to {name_in(now)}"
            yield f"renamed {what}, with its history and any failure"
        if len(pairs) > _MOST_NAMED:
            yield f"renamed {len(pairs) - _MOST_NAMED:,} more"
        if self.moved.keys() - self.taken:
            yield "dbt leaves the old table, whose readers keep its last verdict; once it is dropped, `qss retire OLD`"
        if self.moved:
            yield (
                f"if this was no rename, `qss retire NEW --suite {shlex.quote(self.new.source)}` ends the inherited "
                "failures; `meta: {renamed_from: NAME}` on a new model states a rename, and `false` prevents one"
            )
        yield from islice(filter(None, starmap(self._left_behind, self.moved.items())), _MOST_NAMED)

    def _left_behind(self, was: str, now: str) -> str | None:
        old, new = (
            self.catalog.alone(name) if (node := self.catalog.node_of(name)) is None else self.catalog[node]
            for name in (was, now)
        )
        return rules_left_behind(self.catalog, old, new)


def checks_by_dataset(project: Project) -> defaultdict[str, dict[object, Check]]:
    checks: defaultdict[str, dict[object, Check]] = defaultdict(dict)
    for test in project.tests.values():
        for dataset in test.datasets if test.declared else ():
            checks[dataset][test.check[:2]] = test.check
    return checks


def _is_same(one: str, other: str) -> bool:
    """Whether two names differ only in case, or in that one leaves out the database."""
    shorter, longer = sorted((f".{folded(one)}", f".{folded(other)}"), key=len)
    return longer.endswith(shorter)
