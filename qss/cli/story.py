"""What `qss demo` does and says."""

import shlex
from pathlib import Path

from qss.api.server import serving_in_thread
from qss.cli import render
from qss.cli.output import count, heading, note, say, working
from qss.model.errors import QssError
from qss.model.requests import DatasetQuery, GateQuestion, Paged, PolicyFile, PolicyFiles, QualityQuery, Upload
from qss.service import gate, ingest, policy, score, views
from qss.service.core import Service
from qss.settings import Settings
from qss.simulator import bank
from qss.simulator.warehouse import Warehouse
from qss.wiring import build_service

WATCHED = "aml.customer_risk"
HELD = "reporting.regulatory_return"
UNTOUCHED = "marketing.campaign_targets"


def tell_story(folder: Path) -> Settings:
    """The demo has a store of its own, whatever the environment says: its tables must not reach a real one."""
    settings = Settings(database_url=f"sqlite:///{_fresh_store(folder)}", url=None)
    service = build_service(settings)
    warehouse = Warehouse(bank.TABLES)
    policy.apply_policy(service, PolicyFiles(files=[PolicyFile(name="policy.yaml", text=bank.POLICY)]))
    edges = ingest.ingest(service, Upload(content=warehouse.lineage_csv().encode())).edges
    (folder / "policy.yaml").write_text(bank.POLICY)
    (folder / "lineage.csv").write_text(warehouse.lineage_csv())

    with serving_in_thread(service) as url:
        heading("1. A good night")
        say(f"A bank builds {count(len(bank.TABLES), 'table')} in DuckDB, joined by {count(edges, 'edge')}.")
        say("Each team validates its own with a Great Expectations checkpoint, and the action sends the results.")
        _night(service, warehouse, url, folder, {})
        _command("domains")
        render.domains(views.domains(service, Paged()).items)
        _gate(service, HELD)

        heading("2. The next night, the currency feed quotes yen and won the wrong way round")
        _night(service, warehouse, url, folder, bank.CORRUPT_RATES)
    _command("list --status critical --status degraded")
    render.datasets(views.datasets(service, DatasetQuery(status=["critical", "degraded"])).items)

    heading("3. AML passes every check of its own, and is still wrong")
    _command(f"show {WATCHED}")
    render.quality(views.quality(service, QualityQuery(id=WATCHED, risks=2)))

    heading("4. Reporting is held, and told why. Marketing, which uses no currency, goes on")
    _gate(service, HELD)
    _gate(service, UNTOUCHED)

    heading("Look around")
    say(f"  export QSS_DATABASE_URL={shlex.quote(settings.database_url)}")
    say("  qss history reference.fx_rates")
    say("  qss serve")
    note(f"Wrote to {service.store.location}")
    service.store.close()
    return settings


def _fresh_store(folder: Path) -> Path:
    marker = folder / ".qss-demo"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not marker.exists():
            raise QssError(f"{folder} holds files that are not the demo's; choose another with --folder")
        marker.touch()
        for file in (*folder.glob("demo.db*"), *folder.glob("spool/*/*.json")):
            file.unlink()
    except OSError as error:
        raise QssError(f"cannot use the folder {folder}: {error.strerror}") from None
    return folder.resolve() / "demo.db"


def _night(service: Service, warehouse: Warehouse, url: str, folder: Path, faults: dict[str, str]) -> None:
    with working() as progress:
        for table in warehouse.build(faults):
            progress(f"Validating {table.name}")
            warehouse.validate(table, url=url, spool_dir=str(folder / "spool"))
    score.score(service)


def _command(text: str) -> None:
    say()
    say(f"$ qss {text}")


def _gate(service: Service, dataset: str) -> None:
    _command(f"gate --inputs-of {dataset}")
    render.gate(gate.gate(service, GateQuestion(inputs_of=dataset)))
