"""Sends a world's nights to QSS, and sets what it says beside the truth."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qss.simulator.company.nights import Stage, failing_tables
from qss.simulator.evaluation.added_checks import ADDED
from qss.simulator.evaluation.cases import Case, World
from qss.simulator.evaluation.deployment import Deployment, Reading, Setup

GX_ALONE, NO_PROFILES, PROFILES, GAPS = "GX alone", "without profiles", "with profiles", "15% of lineage missing"
RANKED, AT_RANDOM, EVERY_COLUMN = "the first ten of `qss coverage`", "ten at random", "every unchecked column"

_CLEAN_NIGHTS = 14
"""The last nights of the history, which are counted. Monitors learn from the ones before."""

Row = dict[str, Any]


@dataclass
class Rows:
    tables: list[Row] = field(default_factory=list)
    """One for each table, each time that QSS is read."""
    readings: list[Row] = field(default_factory=list)
    added_checks: list[Row] = field(default_factory=list)

    def extend(self, other: "Rows") -> None:
        self.tables += other.tables
        self.readings += other.readings
        self.added_checks += other.added_checks

    def note(self, world: World, case: Case | None, stage: Stage, setup: str, reading: Reading) -> None:
        faults, hops, sources = (case.faults, case.hops, case.sources) if case else ((), {}, set())
        about = {"company": world.number, "setup": setup, "stage": stage.name, "faults": len(faults)}
        about["kind"] = faults[0].kind if faults else None
        self.tables += [
            about
            | {"hops": hops.get(model.name), "weekly": model.weekly, "damaged": model.name in stage.damaged}
            | {name: model.name in getattr(reading, name) for name in ("flagged", "not_yet", "held", "held_if_exposed")}
            for model in world.company.models
        ]
        caught = stage.damaged.intersection(failing_tables(stage.steps))
        self.readings.append(
            about
            | {"caught": bool(caught), "at_source": bool(caught & sources), "opened": reading.incident_on is not None}
            | {"cause_first": reading.blamed in sources, "why_first": reading.first_of_why in sources}
        )

    def note_gains(self, world: World, deployment: Deployment) -> None:
        experiment = world.experiment
        gains = {
            RANKED: experiment.gain(deployment.checks_to_add(ADDED)),
            AT_RANDOM: experiment.gain_at_random(),
            EVERY_COLUMN: experiment.gain(experiment.unchecked),
        }
        about = {"company": world.number, "missed": len(experiment.missed), "unchecked": len(experiment.unchecked)}
        self.added_checks += [about | {"choice": choice} | gain._asdict() for choice, gain in gains.items()]


def setups_of(world: World) -> list[Setup]:
    edges = world.company.edges
    return [Setup(NO_PROFILES, edges, profiles=False), Setup(PROFILES, edges), Setup(GAPS, world.known_edges)]


def judge(world: World) -> Rows:
    rows = Rows()
    for case, stage in [
        *((None, stage) for stage in world.history[-_CLEAN_NIGHTS:]),
        *((case, case.stages[0]) for case in world.cases),
    ]:
        rows.note(world, case, stage, GX_ALONE, gx_alone(stage, world.history[-1] if case else None))
    for setup in setups_of(world):
        for case, stage, deployment in replay(world, setup):
            rows.note(world, case, stage, setup.name, deployment.read())
            if setup.name == PROFILES and stage is world.history[-1]:
                rows.note_gains(world, deployment)
    return rows


def replay(world: World, setup: Setup) -> Iterator[tuple[Case | None, Stage, Deployment]]:
    """Yields QSS each time that it is to be read. Each case starts from a copy of the store that holds the history."""
    with TemporaryDirectory() as folder, closing(Deployment(Path(folder, "history.db"), setup)) as history:
        for night, stage in enumerate(world.history):
            history.play(stage)
            if night >= len(world.history) - _CLEAN_NIGHTS:
                yield None, stage, history
        for number, case in enumerate(world.cases):
            if setup.name == GAPS and len(case.faults) > 1:
                continue
            with closing(history.copy(Path(folder, f"{number}.db"))) as trial:
                for stage in case.stages[:1] if setup.name == GAPS else case.stages:
                    trial.play(stage)
                    yield case, stage, trial


def gx_alone(stage: Stage, before: Stage | None = None) -> Reading:
    """A table is flagged if a check of its own fails, and the first that did not fail before is blamed."""
    failing = failing_tables(stage.steps)
    first = next((name for name in failing if not before or name not in failing_tables(before.steps)), None)
    return Reading(failing, incident_on=first, blamed=first)
