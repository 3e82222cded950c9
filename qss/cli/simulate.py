"""What `qss simulate` does and says."""

import shlex
from contextlib import closing
from pathlib import Path
from random import Random

from qss.cli.output import Cell, coloured, heading, note, say, table, working
from qss.cli.story import fresh_store
from qss.simulator.company.faults import KINDS, FaultKind
from qss.simulator.company.nights import Simulation
from qss.simulator.company.shapes import ShapeName
from qss.simulator.company.synthetic import Company
from qss.simulator.evaluation.cases import make_case
from qss.simulator.evaluation.deployment import Deployment, Setup
from qss.simulator.evaluation.judging import GX_ALONE, PROFILES, gx_alone
from qss.simulator.evaluation.report import markdown
from qss.simulator.evaluation.run import evaluate


def one_incident(
    folder: Path, size: int, seed: int, shape: ShapeName | None, kind: FaultKind | None, nights: int
) -> None:
    store, warehouse, chance = fresh_store(folder), folder / "warehouse.duckdb", Random(seed)
    warehouse.unlink(missing_ok=True)
    company = Company(size, seed, shape)
    with working() as progress, closing(Simulation(company, nights, str(warehouse))) as simulation:
        progress(f"Running {nights} nights")
        history = simulation.history()
        case = make_case(simulation, kind or chance.choice(KINDS), chance)
        simulation.tonight(case.faults, case.edits)
        progress("Sending them to QSS")
        with closing(Deployment(store, Setup(PROFILES, company.edges))) as deployment:
            for stage in (*history, *case.stages):
                deployment.play(stage)
            reading = deployment.read()
    (night,) = case.stages
    failing = gx_alone(night).flagged

    def cells(name: str) -> list[Cell]:
        truth = coloured("failed", "damaged") if name in night.damaged else "-"
        flag = "not_yet" if name in reading.not_yet else "flagged" if name in reading.flagged else "-"
        hold = "held" if name in reading.held else "-"
        return [name, case.hops.get(name), truth, "flagged" if name in failing else "-", flag, hold]

    say(f"A {company.shape} mesh of {size} tables, after {nights} nights without a fault.")
    say(f"The fault: {case.faults[0].description}.")
    say(f"Harmless edits that night: {', '.join(case.edits)}.")
    table(["dataset", "hops", "truth", GX_ALONE, "QSS", "its readers"], (cells(one.name) for one in company.models))
    say(f"QSS blames {reading.blamed}." if reading.blamed else "No incident opened.")
    say(f"Look around: export QSS_DATABASE_URL={shlex.quote(f'sqlite:///{store}')}")
    note(f"Wrote to {folder}")


def many_incidents(incidents: int, size: int, seed: int, nights: int) -> None:
    with working() as progress:
        findings = evaluate(incidents, size, seed, progress, nights)
    for title, figures in findings.tables():
        heading(title)
        for line in ("", *markdown(figures)):
            say(line)
