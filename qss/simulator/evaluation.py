"""What each model flags, against the truth, over seeded incidents."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from qss.documents.requests import DatasetQuery, PolicyFile, PolicyFiles, QualityQuery, Upload
from qss.incidents.lifecycle import advance
from qss.model.records import Edge
from qss.service.consumers import views
from qss.service.core import Service
from qss.service.producers import ingest
from qss.service.stewards import policy
from qss.service.stewards.incidents import by_urgency, summaries
from qss.simulator.faults import KINDS, Fault, make_fault
from qss.simulator.nights import Night, Simulation
from qss.simulator.synthetic import Company
from qss.store.database import Store

GX_ALONE, BY_COLUMN, BY_TIME = "GX alone", "product by column", "product by column and time"
MODELS = {"blend": "model: blend, column_aware: false", "product by table": "column_aware: false", BY_COLUMN: ""}
ONE_FAULT, TWO_FAULTS, GAPS = "one fault", "two faults", "15% of lineage missing"


@dataclass
class Findings:
    datasets: Any
    """A DataFrame with a row for each scenario, incident, policy, model and dataset."""
    incidents: Any
    """One with a row for each scenario, incident and model."""

    def flags(self, *by: str, scenario: str = ONE_FAULT, gating: bool = True, caught: str = "caught") -> Any:
        """Percentages, over the faults that some check `caught`, or that one caught `at_source`."""
        rows = self.datasets.query(f"scenario == @scenario and gating == @gating and {caught}")
        table = rows.pivot_table("flagged", [*by, "model"], "damaged", "mean", sort=False) * 100
        return table.rename(columns={True: "damaged, flagged", False: "undamaged, flagged"}).rename_axis(columns=None)

    def causes(self, by: str = "scenario", caught: str = "caught") -> Any:
        """How often, in percent, the first cause is a true one."""
        rows = self.incidents.query(caught if by == "scenario" else f"{caught} and scenario == @ONE_FAULT")
        return rows.pivot_table("cause_first", by, "model", "mean", sort=False) * 100

    def tables(self) -> Iterator[tuple[str, Any]]:
        once = self.incidents.query("scenario == @ONE_FAULT and model == @GX_ALONE").groupby("fault", sort=False)
        yield (
            "Incidents",
            once.agg(incidents=("caught", "size"), caught=("caught", "sum"), at_source=("at_source", "sum")),
        )
        yield "Every check gates", self.flags()
        yield "The same, for the faults that were caught at their source", self.flags(caught="at_source")
        yield "No check gates", self.flags(gating=False)
        yield "Damaged and flagged, by hops from the fault", self.by("hops")
        yield "The same, for those caught at their source", self.by("hops", caught="at_source")
        yield "Damaged and flagged, by fault", self.by("fault")
        yield "Undamaged and flagged, by fault", self.by("fault", "undamaged, flagged")
        yield "Undamaged and flagged, by hops from the fault", self.by("hops", "undamaged, flagged")
        yield from ((scenario.capitalize(), self.flags(scenario=scenario)) for scenario in (TWO_FAULTS, GAPS))
        yield "A true cause ranks first", self.causes()
        yield "The same, for those caught at their source", self.causes(caught="at_source")
        yield "A true cause ranks first, by fault", self.causes("fault")

    def by(self, column: str, figure: str = "damaged, flagged", **selection: Any) -> Any:
        return self.flags(column, **selection)[figure].dropna().unstack(sort=False).sort_index()


def evaluate(incidents: int, size: int, seed: int = 0, progress: Callable[[str], None] = lambda _: None) -> Findings:
    """Each company suffers each of the five faults in turn, and each again together with another."""
    datasets, causes, stores = [], [], _empty_stores()
    for first in range(0, incidents, len(KINDS)):
        chance = Random(f"{seed} {first}")
        with closing(Simulation(Company(size, chance.getrandbits(32)))) as simulation:
            for number, kind in zip(range(first, incidents), KINDS, strict=False):
                progress(f"Incident {number + 1} of {incidents}")
                kinds = kind, chance.choice([other for other in KINDS if other != kind])
                faults = [make_fault(one, simulation.company, chance) for one in kinds]
                one, two = simulation.night(faults[:1]), simulation.night(faults)
                known = [edge for edge in simulation.edges if chance.random() >= 0.15]
                trials = {
                    ONE_FAULT: Trial(simulation, faults[:1], one, simulation.edges),
                    TWO_FAULTS: Trial(simulation, faults, two, simulation.edges),
                    GAPS: Trial(simulation, faults[:1], one, known),
                }
                for scenario, trial in trials.items():
                    about = {"scenario": scenario, "incident": number, "fault": kind, **trial.catches}
                    flagged, first_causes = trial.judge(next(stores))
                    datasets += [about | row for row in flagged]
                    causes += [about | row for row in first_causes]
    return Findings(pd.DataFrame(datasets), pd.DataFrame(causes))


@dataclass
class Trial:
    simulation: Simulation
    faults: Sequence[Fault]
    night: Night
    known_edges: Sequence[Edge]

    @property
    def sources(self) -> set[str]:
        return {table for fault in self.faults for table in fault.tables}

    @property
    def catches(self) -> dict[str, bool]:
        failing = set(self.night.failing) & self.simulation.damaged(self.night)
        return {"caught": bool(failing), "at_source": all(failing & set(fault.tables) for fault in self.faults)}

    def judge(self, store: Store) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Rows for the datasets, and for the first cause. The store is left as the last model has it."""
        service = Service(store, clock=lambda: self.simulation.morning)
        for documents in filter(None, self.simulation.documents(self.night, self.known_edges)):
            ingest.ingest(service, Upload(content="\n".join(map(json.dumps, documents)).encode()))
        failing, flagged = self.night.failing, {}
        first: dict[str, str | None] = {GX_ALONE: next(iter(failing), None)}
        for gating in (False, True):
            flagged[gating, GX_ALONE] = set(failing)
            for model, terms in MODELS.items():
                text = f"defaults: {{checks: [{{gating: {gating}}}], {terms}}}"
                policy.apply_policy(service, PolicyFiles(files=[PolicyFile(name="policy", text=text)]))
                fallen = views.datasets(service, DatasetQuery(status=["degraded", "critical"], limit=10_000)).items
                flagged[gating, model], first[model] = {one.dataset for one in fallen}, _first_cause(service)
            flagged[gating, BY_TIME] = {name for name in flagged[gating, BY_COLUMN] if _may_be_exposed(service, name)}
        store.close()

        damaged, hops = self.simulation.damaged(self.night), self._hops()
        rows = [
            {"gating": gating, "model": model, "dataset": name, "damaged": name in damaged, "flagged": name in names}
            | {"hops": "none" if name not in hops else "4+" if hops[name] >= 4 else str(hops[name])}
            for (gating, model), names in flagged.items()
            for name in self.night.frames
        ]
        return rows, [{"model": model, "cause_first": name in self.sources} for model, name in first.items()]

    def _hops(self) -> dict[str, int]:
        """Only to group the figures by."""
        hops, distance = dict.fromkeys(self.sources, 0), 0
        while ring := {down for up, down in self.simulation.edges if up in hops} - hops.keys():
            hops |= dict.fromkeys(ring, distance := distance + 1)
        return hops


def _empty_stores() -> Iterator[Store]:
    """Copies of one, since migrating takes longer than a trial."""
    with TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/empty.db")) as empty:
            empty.migrate()
        while True:
            yield Store(f"sqlite:///{shutil.copy(empty.location, f'{folder}/trial.db')}")


def _first_cause(service: Service) -> str | None:
    """The head of `qss incidents`, had a scoring run happened now."""
    snapshot = service.snapshot()
    opened = [change.incident for change in advance(snapshot.mesh, [], 1, snapshot.now, lambda _: ())]
    roots = summaries(snapshot.mesh, [one for one in opened if one.echo_of is None], opened)
    return min(roots, key=by_urgency).dataset if roots else None


def _may_be_exposed(service: Service, dataset: str) -> bool:
    quality = views.quality(service, QualityQuery(id=dataset, risks=100))
    return quality.own_score not in (None, 100) or any(risk.exposure != "not_yet" for risk in quality.upstream_risks)
