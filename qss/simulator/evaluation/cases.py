"""Draws a company and its faults, and runs their nights. QSS is not asked, so a world can be judged many times."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from random import Random

from qss.model.records import Edge
from qss.simulator.company.edits import harmless_edit
from qss.simulator.company.faults import KINDS, REPEAT_ROWS, Fault, FaultKind, make_fault
from qss.simulator.company.nights import NIGHTS, Queries, Simulation, Stage
from qss.simulator.company.synthetic import Company
from qss.simulator.evaluation.added_checks import Experiment, prepare

_MISSING_LINEAGE = 0.15
_TRIES = 20


@dataclass
class Case:
    faults: Sequence[Fault]
    edits: Queries
    """The harmless ones of that night."""
    stages: Sequence[Stage]
    hops: Mapping[str, int]

    @property
    def sources(self) -> set[str]:
        return {table for fault in self.faults for table in fault.tables}


@dataclass
class World:
    number: int
    company: Company
    history: Sequence[Stage]
    cases: Sequence[Case]
    known_edges: Sequence[Edge]
    """For the scenario in which some lineage is missing."""
    experiment: Experiment


def make_world(seed: int, number: int, size: int, kinds: Sequence[FaultKind] = KINDS, nights: int = NIGHTS) -> World:
    """The company has each kind of fault in turn. A third of them are mended, and a third come again with another."""
    chance = Random(f"{seed} {number}")
    company = Company(size, chance.getrandbits(32))
    known_edges = [edge for edge in company.edges if chance.random() >= _MISSING_LINEAGE]
    with closing(Simulation(company, nights)) as simulation:
        history, cases = simulation.history(), []
        for turn, kind in enumerate(kinds, number):
            cases.append(case := make_case(simulation, kind, chance, recovering=turn % 3 == 0))
            if turn % 3 == 1:
                cases.append(_with_second_fault(simulation, case.faults[0], chance))
        return World(number, company, history, cases, known_edges, prepare(simulation, kinds, chance))


def make_case(simulation: Simulation, kind: FaultKind, chance: Random, recovering: bool = False) -> Case:
    """A fault that changes nothing, as a repeated row does not change an average, is drawn again."""
    for _ in range(_TRIES):
        case = run_case(simulation, [make_fault(kind, simulation.company, chance)], chance, recovering)
        if case.stages[0].damaged:
            break
    return case


def run_case(simulation: Simulation, faults: Sequence[Fault], chance: Random, recovering: bool = False) -> Case:
    """Up to three other models are edited on the same night, so that a change of SQL gives nothing away."""
    hops = simulation.company.hops_from([table for fault in faults for table in fault.tables])
    others = [model for model in simulation.company.models if hops.get(model.name) != 0]
    edited = chance.sample(others, min(chance.randint(1, 3), len(others)))
    edits = {model.name: harmless_edit(model.query, chance) for model in edited}
    return Case(faults, edits, simulation.incident(faults, edits, recovering), hops)


def _with_second_fault(simulation: Simulation, first: Fault, chance: Random) -> Case:
    """It is of another kind and in another table. Two faults that repeat rows would multiply them."""
    kinds = [kind for kind in KINDS if kind != first.kind and not {kind, first.kind} <= set(REPEAT_ROWS)]
    while True:
        second = make_fault(chance.choice(kinds), simulation.company, chance)
        if set(second.tables).isdisjoint(first.tables):
            return run_case(simulation, [first, second], chance)
