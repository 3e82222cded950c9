"""What `qss demo` does and says."""

import os
import shlex
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from qss.atlas.server import as_unavailable
from qss.cli import render
from qss.cli.commands.coverage import draw_coverage
from qss.cli.commands.stewards import draw_incidents
from qss.cli.commands.why import draw_causes
from qss.cli.output import heading, note, say, working
from qss.documents import operations as op
from qss.documents import requests as ask
from qss.documents.causes import WhyQuery
from qss.documents.coverage import CoverageQuery
from qss.documents.monitors import AnomalyQuery, SentProfiles
from qss.documents.stewardship import IncidentQuery
from qss.model.errors import QssError, Unavailable
from qss.model.records import Edge
from qss.model.words import count
from qss.server import serving_in_thread
from qss.service.advice.coverage import coverage
from qss.service.consumers import gate, views
from qss.service.core import Service
from qss.service.dispatch import perform
from qss.service.operators import atlas_admin
from qss.service.producers import ingest
from qss.service.scheduler import pull, score
from qss.service.stewards import policy
from qss.service.stewards.incident_list import list_incidents
from qss.settings import Settings, read_settings
from qss.simulator import bank
from qss.simulator.catalog import register
from qss.simulator.receiver import receiving
from qss.simulator.warehouse import Warehouse
from qss.wiring import build_service

WATCHED = "aml.customer_risk"
HELD = "reporting.regulatory_return"
UNTOUCHED = "marketing.campaign_targets"
NOTICED = "reporting.liquidity"
CLUSTER = "@qss_demo"

_TABLES_PER_NOTE = 10
_CHECKS_SHOWN = 5
_EARLIER_NIGHTS = 12


def tell_story(folder: Path, through_atlas: bool) -> Settings:
    """The demo has a store of its own, and in Atlas touches only its own cluster, whatever the environment says."""
    own = {"database_url": f"sqlite:///{fresh_store(folder)}", "url": None, "atlas_publish": None}
    own |= dict.fromkeys(("oidc_issuer", "oidc_client_id", "oidc_groups"))
    own |= {"atlas_scope": f"*{CLUSTER}"} if through_atlas else {"atlas_url": None}
    settings = read_settings().model_copy(update=own)
    service, warehouse = build_service(settings), Warehouse(bank.TABLES)
    (folder / "policy.yaml").write_text(bank.POLICY)

    route = _through_atlas if through_atlas else _direct
    with route(service, warehouse, folder) as destination:
        with receiving() as (inbox, alerts):
            _apply(service, bank.POLICY + f"defaults: {{notify: [{{webhook: '{inbox}', events: incident}}]}}")
            _two_nights(service, warehouse, folder, destination)
        _apply(service, "defaults: {}")  # the receiver has gone
        _damage(service, alerts)
        _silent_fault(service, warehouse, folder)

    heading("Look around")
    say(f"  export QSS_DATABASE_URL={shlex.quote(settings.database_url)}")
    if through_atlas:
        say(f"  export QSS_ATLAS_SCOPE={shlex.quote(settings.atlas_scope)}")
        say("  # in Atlas's search: type hive_table, with the business metadata qss.trust_score below 60")
    say("  qss incidents reference.fx_rates")
    say("  qss release reference.fx_rates --consumer reporting --for 4h --reason 'a trial'")
    say(f"  qss serve    # the silent fault is at /ui/monitor?id={NOTICED}")
    note(f"Wrote to {service.store.location}")
    service.store.close()
    return settings


def _two_nights(service: Service, warehouse: Warehouse, folder: Path, destination: str) -> None:
    heading("1. A good night")
    say(f"A bank builds {count(len(bank.TABLES), 'table')} in DuckDB, joined by {len(warehouse.edges)} edges.")
    say(f"Each team validates its own with a Great Expectations checkpoint, whose action reports to {destination}.")
    note("Loading Great Expectations. The first time, that takes some seconds.")
    _night(service, warehouse, folder, {}, profiling=True)  # the profiles name the columns, which the lineage does not
    _command("domains")
    render.domains(views.domains(service, ask.Paged()).items)
    _gate(service, HELD)

    heading("2. The next night, the currency feed quotes yen and won the wrong way round")
    _night(service, warehouse, folder, bank.CORRUPT_RATES)


def _damage(service: Service, alerts: list[dict[str, Any]]) -> None:
    say()
    say("`cqs` is the score of a table's own checks, and `trust` is what upstream failures leave of it.")
    _command("list --status critical --status degraded")
    render.datasets(views.datasets(service, ask.DatasetQuery(status=["critical", "degraded"])).items)

    heading("3. AML passes every check of its own, and is still wrong")
    _command(f"show {WATCHED}")
    render.quality(views.quality(service, ask.QualityQuery(id=WATCHED, risks=2)))

    heading("4. Reporting is held, and told why. Marketing, which uses no currency, goes on")
    _gate(service, HELD)
    _gate(service, UNTOUCHED)

    heading(f"5. One incident, and one message to each of the {len(alerts)} domains that it touches")
    _command("incidents")
    draw_incidents(list_incidents(service, IncidentQuery()).items)
    say()
    say("Two of the messages:")
    for alert in (alert for alert in alerts if alert["domain"] in ("reference", "reporting")):
        say()
        for line in (f"To {alert['domain']}: {alert['title']}", "", *alert["text"].splitlines()):
            say(f"  | {line}")

    heading("6. Which checks to add next")
    _command(f"coverage --limit {_CHECKS_SHOWN}")
    draw_coverage(coverage(service, CoverageQuery(limit=_CHECKS_SHOWN)))


def _silent_fault(service: Service, warehouse: Warehouse, folder: Path) -> None:
    heading("7. A fault that no check catches: payments arrive in cents")
    say(f"Three tables are profiled every night, and their monitors have learned from {_EARLIER_NIGHTS} earlier ones.")
    now, batches = service.clock(), defaultdict(list)
    with working() as progress:
        for ago in range(_EARLIER_NIGHTS, 0, -1):
            progress(f"Profiling the night of {now - timedelta(days=ago):%d %B}")
            for table in warehouse.build(bank.ordinary_night(ago), only=bank.PROFILED):
                (batch,) = warehouse.profile(table)["batches"]
                batches[table.name].append(batch | {"time": now - timedelta(days=ago)})
        for name, earlier in batches.items():
            _send_profiles(service, name, earlier)
    _night(service, warehouse, folder, bank.AMOUNTS_IN_CENTS, only=bank.PROFILED, profiling=True)
    say()
    say(f"Every check on the three has passed, but the monitors of {NOTICED} see what its checks cannot.")
    _command(f"anomalies {NOTICED}")
    render.anomalies(perform(service, op.ANOMALIES, AnomalyQuery(dataset=NOTICED)).items)
    say("The range is the widest that the monitor lets pass, which is wide while it has learned from so few nights.")
    _command(f"why {NOTICED} --column balance")
    draw_causes(perform(service, op.WHY, WhyQuery(id=NOTICED, column="balance")))


def _send_profiles(service: Service, table: str, batches: list[dict[str, Any]]) -> None:
    sent = {"dataset": table + (CLUSTER if service.atlas else ""), "batches": batches}
    perform(service, op.PROFILE, SentProfiles.model_validate(sent))


def _apply(service: Service, text: str) -> None:
    policy.apply_policy(service, ask.PolicyFiles(files=[ask.PolicyFile(name="policy.yaml", text=text)]))


def fresh_store(folder: Path) -> Path:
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


@contextmanager
def _direct(service: Service, warehouse: Warehouse, folder: Path) -> Iterator[str]:
    lineage = "".join(f"{upstream},{downstream}\n" for upstream, downstream in [Edge._fields, *warehouse.edges])
    (folder / "lineage.csv").write_text(lineage)
    ingest.ingest(service, ask.Upload(content=lineage.encode()))
    os.environ.pop("QSS_ATLAS_URL", None)  # the action reports to every address that is set
    with serving_in_thread(service) as os.environ["QSS_URL"]:
        yield "the service"


@contextmanager
def _through_atlas(service: Service, warehouse: Warehouse, _: Path) -> Iterator[str]:
    client = pull.require_atlas(service).client
    atlas_admin.setup(service, ask.SetupRequest())
    os.environ.pop("QSS_URL", None)
    with as_unavailable():
        register(client, [table.name for table in bank.TABLES], warehouse.edges, CLUSTER)
        yield f"Atlas at {client.location}"


def _night(
    service: Service,
    warehouse: Warehouse,
    folder: Path,
    faults: dict[str, str],
    only: Collection[str] | None = None,
    profiling: bool = False,
) -> None:
    cluster = CLUSTER if service.atlas else ""
    with working() as progress:
        for number, table in enumerate(warehouse.build(faults, only)):
            progress(f"Validating {table.name}")
            if number and number % _TABLES_PER_NOTE == 0 and not sys.stderr.isatty():  # where no spinner turns
                note(f"Validated {number} of {count(len(bank.TABLES), 'table')}.")
            warehouse.validate(table, dataset=table.name + cluster, spool_dir=str(folder / "spool"))
            if profiling:
                _send_profiles(service, table.name, warehouse.profile(table)["batches"])
        report = score.run(service, ask.ScoreRequest())
    if report.errors:
        raise Unavailable(report.errors[0])
    _command("score")
    render.scoring(report)


def _command(text: str) -> None:
    say()
    say(f"$ qss {text}")


def _gate(service: Service, dataset: str) -> None:
    _command(f"gate --inputs-of {dataset}")
    render.gate(gate.gate(service, ask.GateRequest(inputs_of=[dataset], pull=service.atlas is not None)))
