"""What `qss simulate` does and says."""

import shlex
from contextlib import closing
from pathlib import Path
from random import Random

from qss.cli.output import Cell, coloured, heading, note, say, table, working
from qss.cli.story import fresh_store
from qss.service.core import Service
from qss.service.scheduler.score import score
from qss.simulator.evaluation import BY_TIME, GX_ALONE, Trial, evaluate
from qss.simulator.faults import KINDS, FaultKind, make_fault
from qss.simulator.nights import Simulation
from qss.simulator.shapes import ShapeName
from qss.simulator.synthetic import Company
from qss.store.database import Store


def one_incident(folder: Path, size: int, seed: int, shape: ShapeName | None, kind: FaultKind | None) -> None:
    url, warehouse, chance = f"sqlite:///{fresh_store(folder)}", folder / "warehouse.duckdb", Random(seed)
    warehouse.unlink(missing_ok=True)
    with working(), closing(Simulation(Company(size, seed, shape), str(warehouse))) as simulation:
        fault = make_fault(kind or chance.choice(KINDS), simulation.company, chance)
        trial = Trial(simulation, [fault], simulation.night([fault], keep=True), simulation.edges)
        rows, _ = trial.judge(Store(url))
        with closing(Store(url)) as store:
            score(Service(store, clock=lambda: simulation.morning))
    say(f"A {simulation.company.shape} mesh of {size} tables, in which every check gates.")
    say("The fault: ", fault.sql or f"{', '.join(fault.tables)} come 8 hours late")
    found = {(row["dataset"], row["model"]): row for row in rows if row["gating"]}
    models = [GX_ALONE, "product by table", BY_TIME]

    def cells(name: str) -> list[Cell]:
        row = found[name, GX_ALONE]
        truth = coloured("failed", "damaged") if row["damaged"] else "-"
        return [name, row["hops"], truth, *("flagged" if found[name, one]["flagged"] else "-" for one in models)]

    table(["dataset", "hops", "truth", *models], map(cells, trial.night.frames))
    if not trial.catches["caught"]:
        say("No check caught it, so nothing could be flagged.")
    say(f"Look around: export QSS_DATABASE_URL={shlex.quote(url)}")
    note(f"Wrote to {folder}")


def many_incidents(incidents: int, size: int, seed: int) -> None:
    with working() as progress:
        findings = evaluate(incidents, size, seed, progress)
    for title, figures in findings.tables():
        heading(title)
        table(["", *map(str, figures.columns)], ([str(name), *row] for name, *row in figures.itertuples()))
