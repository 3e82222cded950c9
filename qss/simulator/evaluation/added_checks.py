"""Do the checks that `qss coverage` asks for catch more faults than as many chosen at random?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from qss.model.columns import WHOLE
from qss.simulator.company.checks import failed_columns
from qss.simulator.company.faults import Fault, FaultKind, make_fault
from qss.simulator.company.nights import Simulation

ADDED = 10
_FAULTS_OF_A_KIND = 3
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
    """Draw further faults, and run every check that their tables could have on each."""
    company, database = simulation.company, simulation.database
    present = {(model.name, column) for model in company.models if model.checked for column in (WHOLE, *model.checked)}
    with database.trying():
        simulation.tonight([], {})
        sound = dict(database.contents)
        fail_anyway = _failing(simulation, list(sound))

    def missed(fault: Fault) -> Missed | None:
        with database.trying():
            simulation.tonight([fault], {})
            damaged = sum(database.contents[name] != contents for name, contents in sound.items())
            failing = _failing(simulation, fault.tables) - fail_anyway
        return Missed(fault.kind, failing, damaged) if damaged and failing.isdisjoint(present) else None

    faults = [make_fault(kind, company, chance) for kind in kinds for _ in range(_FAULTS_OF_A_KIND)]
    unchecked = [
        (model.name, column)
        for model in company.models
        for column in model.columns
        if column not in model.checked and database.checks.of(model, column, simulation.start)
    ]
    return Experiment(unchecked, [*filter(None, map(missed, faults))])


def _failing(simulation: Simulation, tables: Collection[str]) -> frozenset[Place]:
    database, failing = simulation.database, set[Place]()
    for model in simulation.company.models:
        if model.name in tables:
            now = database.time_of(model, simulation.start)
            result = database.checks.run(model, [WHOLE, *model.columns], database.frame(model), now)
            failing |= {(model.name, column) for column in failed_columns(result)}
    return frozenset(failing)
