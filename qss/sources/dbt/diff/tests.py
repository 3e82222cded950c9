"""The tests that a change removes or weakens. A test's id changes with its name and arguments, so ids do not decide."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from ge_actions.gx_checks import section
from qss.documents.dbt_diff import WeakerTest
from qss.model.words import listed
from qss.sources.dbt.diff import weakening
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.edits import Edit
from qss.sources.dbt.diff.mentions import tested
from qss.sources.dbt.diff.sides import Side
from qss.sources.dbt.nodes import Node
from qss.sources.sql_text import tokens_of


class Tests:
    def __init__(self, old: Side, new: Side, code: Code, edits: Mapping[str, Edit]) -> None:
        self._old, self._new, self._code, self._edits = old, new, code, edits
        self._alike: dict[Hashable, list[str]] = defaultdict(list)
        for id_, node in new.nodes.items():
            if node.resource_type == "test":
                self._alike[_subject(new, id_, {})].append(id_)

    def weaker(self) -> Iterator[WeakerTest]:
        old, new = self._old, self._new
        for id_, node in old.nodes.items():
            if node.resource_type == "test":
                yield from self._of_test(id_)
            elif node.resource_type == "source":
                after = new.raw[id_] if id_ in new.nodes else {}
                if changes := [*weakening.of_freshness(old.raw[id_], after)]:
                    yield self._weaker(id_, "source freshness", [id_], changes, removed=not after)
            elif id_ in new.nodes and section(section(old.raw[id_], "config"), "contract").get("enforced"):
                yield from self._of_contract(id_)
        yield from self._of_unit_tests()

    def _of_contract(self, id_: str) -> Iterator[WeakerTest]:
        if changes := [*weakening.of_contract(self._old.details(id_), self._new.details(id_))]:
            yield self._weaker(id_, "contract", [id_], changes)

    def _of_test(self, id_: str) -> Iterator[WeakerTest]:
        own = self._changes(id_, id_) if id_ in self._new.nodes else None
        if own == []:
            return
        alike = self._alike.get(_subject(self._old, id_, self._edits), [])
        others = {other: self._changes(id_, other) for other in alike}
        if [] in others.values():
            return
        name, on = self._old.nodes[id_].name, tested(self._old, id_)
        # One that was there before is another test, and not what became of this one.
        heirs = (changes for other, changes in others.items() if other not in self._old.nodes)
        if changes := own or min(heirs, key=len, default=None):
            yield self._weaker(id_, name, on, changes)
        else:
            yield self._weaker(id_, name, on, [self._why_gone(id_, on)], removed=True)

    def _changes(self, id_: str, heir: str) -> list[str]:
        before, after = self._old.nodes[id_], self._new.nodes[heir]
        is_set_alike = before.config == after.config and before.meta == after.meta
        changes = [] if is_set_alike else [*weakening.of_settings(before, self._as_written(id_, heir))]
        if before.test_metadata and after.test_metadata:
            if before.test_metadata != after.test_metadata:
                same_inputs = set(before.parents) == set(after.parents)
                changes += weakening.of_arguments(before.test_metadata, after.test_metadata, same_inputs)
        elif id_ == heir and self._code.may_differ(id_) and not self._code.edited_macros(id_):
            sql = self._code.sql(id_)
            if sql.is_edited and not (sql.old and sql.new and tokens_of(sql.old) == tokens_of(sql.new)):
                changes.append("its SQL changed")
        if macros := self._code.edited_macros(heir):
            changes.append(f"the macro {listed(macros)} changed")
        return changes

    def _as_written(self, id_: str, heir: str) -> Node:
        """The new test, with the old value of each setting that only the target changed."""
        before, after = self._old.nodes[id_], self._new.nodes[heir]
        same = {
            name: getattr(before.config, name)
            for name in ("severity", "where", "limit", "warn_if", "error_if")
            if "target" in str(written := self._old.written(id_, name)) and written == self._new.written(heir, name)
        }
        return after.model_copy(update={"config": after.config.model_copy(update=same)})

    def _why_gone(self, id_: str, on: list[str]) -> str:
        if any(one not in self._new.nodes for one in on):
            return "removed with what it tests"
        column = _column(self._old, id_)
        if any(
            column in self._edits[one].removed - self._edits[one].renamed.keys() for one in on if one in self._edits
        ):
            return "removed with its column"
        return "disabled" if id_ in self._new.disabled else "removed"

    def _of_unit_tests(self) -> Iterator[WeakerTest]:
        def case(side: Side, id_: str) -> str:
            return str([section(side.unit_tests, id_).get(key) for key in ("given", "expect")])

        kept = {case(self._new, id_) for id_ in self._new.unit_tests}
        for id_ in self._old.unit_tests:
            if id_ not in self._new.unit_tests and case(self._old, id_) not in kept:
                test, why = section(self._old.unit_tests, id_), "disabled" if id_ in self._new.disabled else "removed"
                name, on = str(test.get("name")), [str(test.get("model"))]
                yield WeakerTest(unique_id=id_, name=name, on=on, removed=True, changes=[why])

    def _weaker(self, id_: str, name: str, on: list[str], changes: list[str], removed: bool = False) -> WeakerTest:
        return WeakerTest(unique_id=id_, name=name, on=[*map(self._old.label, on)], removed=removed, changes=changes)


def _subject(side: Side, id_: str, edits: Mapping[str, Edit]) -> Hashable:
    """What a test has in common with itself under another name: its kind and column, or its SQL."""
    node = side.nodes[id_]
    if not node.test_metadata:
        return " ".join(tokens_of(node.raw_code))
    on, column = tested(side, id_), _column(side, id_)
    renamed = edits[on[0]].renamed if on and on[0] in edits else {}
    return node.test_metadata.name, *on, renamed.get(column, column)


def _column(side: Side, id_: str) -> str:
    node = side.nodes[id_]
    given = node.test_metadata.arguments.get("column_name", "") if node.test_metadata else ""
    return (node.column_name or str(given)).strip('"`').lower()
