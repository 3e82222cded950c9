"""Moves incidents and stewards' decisions to a renamed model's new table, and to its tests' new names."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection

from qss.checks.judging import label
from qss.model.decisions import Decision, Failing, Incident
from qss.model.records import Check
from qss.service.intake.renaming.plan import CheckKey, Renaming
from qss.store.mesh import decisions
from qss.store.mesh.changes import next_structure
from qss.store.outcomes import incidents


def carry_stewardship(db: Connection, renaming: Renaming) -> None:
    """No scoring run may be going on."""
    if not renaming.moves_history:
        return
    names = _Names(renaming)
    stored = {one.id: one for one in (*incidents.on(db, [*names.tables]), *incidents.uncleared(db))}
    changed = [now for one in stored.values() if (now := names.incident(one)) != one]
    incidents.save(db, changed)
    moved = [(stored[one.id].dataset, one) for one in changed if one.dataset != stored[one.id].dataset]
    time = renaming.new.generated_at
    incidents.add_events(
        db, [(one.id, "renamed", f"{was} is now {one.dataset}", time) for was, one in moved if not one.cleared_at]
    )
    for decision in decisions.every(db):
        if (now_decided := names.decision(decision)) != decision:
            decisions.restate(db, now_decided)
            next_structure(db, decision.datasets | now_decided.datasets)


class _Names:
    def __init__(self, renaming: Renaming) -> None:
        self._renaming, self._suite = renaming, renaming.new.source
        self.tables = {name: table for table in (*renaming.moved, *renaming.tests) for name in renaming.names(table)}
        """The old table that each of its ids and stored names means."""
        self._taken = {name for table in renaming.taken for name in renaming.names(table)}

    def dataset(self, name: str) -> str:
        return self._renaming.moved.get(self.tables.get(name, ""), name)

    def incident(self, incident: Incident) -> Incident:
        labels = {
            f"{self._suite}: {label(now._replace(name=name))}": f"{self._suite}: {label(now)}"
            for (name, _), now in self._tests(incident.dataset).items()
        }
        causes, asked = incident.likely_causes, incident.asked
        return replace(
            incident,
            dataset=self.dataset(incident.dataset),
            checks={labels.get(name, name): since for name, since in incident.checks.items()},
            told={
                domain: {self.dataset(n): level for n, level in some.items()} for domain, some in incident.told.items()
            },
            likely_causes=causes and [one._replace(dataset=self.dataset(one.dataset)) for one in causes],
            asked=asked and {self.dataset(name): certainty for name, certainty in asked.items()},
        )

    def decision(self, decision: Decision) -> Decision:
        covers = dict.fromkeys(now for one in decision.covers for now in self._covered(one))
        return replace(decision, dataset=self.dataset(decision.dataset), covers=tuple(covers))

    def _covered(self, failing: Failing) -> Iterator[Failing]:
        """A failure under its test's new name: on the new table, and on the old one if that is left with it."""
        dataset = self.dataset(failing.dataset)
        test = (
            self._tests(failing.dataset).get((failing.name, failing.columns)) if failing.suite == self._suite else None
        )
        failing = failing._replace(name=test.name) if test else failing
        if dataset != failing.dataset:
            yield failing._replace(dataset=dataset)
        if failing.dataset not in self._taken:
            yield failing

    def _tests(self, name: str) -> dict[CheckKey, Check]:
        return self._renaming.tests.get(self.tables.get(name, ""), {})
