"""Do the checks that `qss coverage` asks for catch more faults than as many chosen at random?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from qss.model.columns import WHOLE
from qss.simulator.company.checks import failed_columns
from qss.simulator.company.faults import Fault, FaultKind, make_fault
from qss.simulator.company.nights import Simulation
from qss.simulator.company.synthetic import Model

ADDED = 10
_FAULTS_OF_A_KIND = 6
_DRAWS = 200

Place = tuple[str, str]
"""A table, and a column or WHOLE."""


class Missed(NamedTuple):
    """A fault that no check of its own table catches."""

    kind: FaultKind
    caught_by: frozenset[Place]
    """Where in that table a new check would fail on it."""
    damaged: int


class Gain(NamedTuple):
    faults: float
    damaged: float
    """The tables that those faults damage."""


@dataclass
class Experiment:
    unchecked: Sequence[Place]
    missed: Sequence[Missed]

    def gain(self, added: Collection[Place]) -> Gain:
        caught = [fault for fault in self.missed if not fault.caught_by.isdisjoint(added)]
        return Gain(len(caught), sum(fault.damaged for fault in caught))

    def gain_at_random(self) -> Gain:
        """The mean of many draws."""
        chance, count = Random(0), min(ADDED, len(self.unchecked))
        gains = [self.gain(chance.sample(self.unchecked, count)) for _ in range(_DRAWS)]
        return Gain(sum(one.faults for one in gains) / _DRAWS, sum(one.damaged for one in gains) / _DRAWS)


def prepare(simulation: Simulation, kinds: Sequence[FaultKind], chance: Random) -> Experiment:
    """Draw further faults, and find out which checks of their own tables would fail on each."""
    company, database = simulation.company, simulation.database
    present = {(model.name, column) for model in company.models if model.checked for column in (WHOLE, *model.checked)}
    with database.trying():
        simulation.tonight([], {})
        sound = dict(database.contents)
        frames = {model.name: database.frame(model) for model in company.models}

    def failing(model: Model, columns: Sequence[str], frame: Any) -> set[str]:
        now = database.time_of(model, simulation.start)
        return failed_columns(database.checks.run(model, columns, frame, now)) if columns else set()

    def newly_failing(model: Model) -> set[Place]:
        frame, usual = database.frame(model), frames[model.name]
        changed = [column for column in model.columns if not frame[column].equals(usual[column])]
        failed = failing(model, [WHOLE] * (len(frame) != len(usual)) + changed, frame)
        return {(model.name, column) for column in failed - failing(model, sorted(failed), usual)}

    def missed(fault: Fault) -> Missed | None:
        with database.trying():
            simulation.tonight([fault], {})
            damaged = sum(database.contents[name] != contents for name, contents in sound.items())
            places = frozenset().union(*(newly_failing(one) for one in company.models if one.name in fault.tables))
        return Missed(fault.kind, places, damaged) if damaged and places.isdisjoint(present) else None

    faults = [make_fault(kind, company, chance) for kind in kinds for _ in range(_FAULTS_OF_A_KIND)]
    distinct = {fault.description: fault for fault in faults}
    found = {description: missed(fault) for description, fault in distinct.items()}
    unchecked = [
        (model.name, column)
        for model in company.models
        for column in model.columns
        if column not in model.checked and database.checks.of(model, column, simulation.start)
    ]
    return Experiment(unchecked, [one for fault in faults if (one := found[fault.description])])
