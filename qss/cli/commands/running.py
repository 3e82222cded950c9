"""The commands that run something: the server and the demo."""

import logging
import os
import signal
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from qss.cli.output import note
from qss.model.errors import QssError
from qss.settings import Settings, read_settings
from qss.simulator.company.faults import FaultKind
from qss.simulator.company.shapes import ShapeName

commands = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")]


@commands.command()
def demo(
    then_serve: Annotated[bool, typer.Option("--serve/--no-serve", help="Serve the demo's store afterwards.")] = True,
    folder: Annotated[Path, typer.Option(help="Where the demo keeps its own store.")] = Path("qss-demo"),
    atlas: Annotated[bool, typer.Option("--atlas", help="Go through the Atlas at QSS_ATLAS_URL.")] = False,
    port: Port = 8000,
) -> None:
    """Build a small bank's tables, validate them with GX, break one, and follow the damage.

    Example: qss demo --no-serve
    """
    _require_demo_extra()
    from qss.cli.story import tell_story

    if then_serve and port:  # the story's alerts are written before the server listens
        os.environ.setdefault("QSS_PUBLIC_URL", f"http://127.0.0.1:{port}")
    settings = tell_story(folder, atlas)
    if then_serve:
        _serve(settings, "127.0.0.1", port)


@commands.command()
def simulate(
    size: Annotated[int, typer.Option(min=4, max=1_000, help="Tables in a mesh.")] = 16,
    shape: Annotated[ShapeName | None, typer.Option(help="By default, drawn by the seed.")] = None,
    fault: Annotated[FaultKind | None, typer.Option(help="Likewise.")] = None,
    seed: Annotated[int, typer.Option(help="The same one gives the same meshes and faults.")] = 0,
    nights: Annotated[int, typer.Option(min=1, max=365, help="Before the fault, for monitors to learn from.")] = 28,
    incidents: Annotated[int | None, typer.Option(min=5, help="Instead, evaluate QSS over this many faults.")] = None,
    folder: Annotated[Path, typer.Option(help="Where the tables and the store go.")] = Path("qss-simulation"),
) -> None:
    """Build a random mesh in DuckDB, check it with GX, break it, and compare what is flagged with what is damaged.

    Example: qss simulate --shape diamond --fault currency
    """
    if incidents and (shape or fault):
        raise typer.BadParameter("--incidents draws the shapes, and tries every fault")
    _require_demo_extra()
    from qss.cli.simulate import many_incidents, one_incident

    if incidents:
        many_incidents(incidents, size, seed, nights)
    else:
        one_incident(folder, size, seed, shape, fault, nights)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    processes: Annotated[int, typer.Option(min=1, max=64, help="One for each core. Each holds the mesh.")] = 1,
) -> None:
    """Serve the page and the REST API. It also scores, unless QSS_REDIS_URL leaves that to workers.

    Example: qss serve --port 8080
    """
    _serve(read_settings(), host, port, processes)


@commands.command()
def worker() -> None:
    """Score, pull and deliver for the servers that share QSS_DATABASE_URL and QSS_REDIS_URL.

    Example: qss worker
    """
    from qss.wiring import build_service
    from qss.worker.queue import RunQueue

    settings = read_settings()
    queue, service = RunQueue(settings), build_service(settings)
    _begin(settings, f"Working on {service.store.location}")
    queue.work(service, _heartbeat(settings))


@commands.command()
def consume() -> None:
    """Ingest results, and OpenLineage events, from the Kafka at QSS_KAFKA_SERVERS.

    Example: qss consume
    """
    if not find_spec("confluent_kafka"):
        raise QssError("this needs confluent-kafka; install the extra `kafka`")
    from qss.wiring import build_service
    from qss.worker import consumer
    from qss.worker.queue import score_after_changes

    settings = read_settings()
    if not settings.kafka_servers:
        raise QssError("no Kafka is set; set QSS_KAFKA_SERVERS")
    service = build_service(settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: service.shared.stopping.set())
    _begin(settings, f"Writing to {service.store.location}")
    stop_scoring = score_after_changes(service, settings)
    try:
        consumer.consume(service, settings.kafka_servers, settings, _heartbeat(settings))
    finally:
        stop_scoring()


@commands.command()
def migrate() -> None:
    """Create or upgrade the store now, not on first use. If it never had a token, QSS_ADMIN_TOKEN becomes one.

    Example: qss migrate
    """
    from qss.service.operators.tokens import adopt_first
    from qss.wiring import build_service

    settings = read_settings()
    service = build_service(settings)
    service.store.migrate()
    if settings.admin_token and adopt_first(service, settings.admin_token.get_secret_value()):
        note("QSS_ADMIN_TOKEN is now the token `first admin`")
    service.store.close()
    note(f"Wrote to {service.store.location}")


def _require_demo_extra() -> None:
    if not (find_spec("great_expectations") and find_spec("duckdb")):
        raise QssError("this needs Great Expectations and DuckDB; in a clone, run: pip install '.[demo]'")
    os.environ["GX_ANALYTICS_ENABLED"] = "false"


def _serve(settings: Settings, host: str, port: int, processes: int = 1) -> None:
    from qss import server

    server.serve(settings, host, port, processes, partial(_begin, settings))


def _begin(settings: Settings, announcement: str) -> None:
    from qss.logs import start_logging

    start_logging(settings)
    if settings.log_format == "json":
        logging.getLogger("qss").info(announcement)
    else:
        note(announcement)


def _heartbeat(settings: Settings) -> Callable[[], None]:
    """For a liveness probe. The first beat is now, so that a path that cannot be written is an error at the start."""
    beat: Callable[[], None] = settings.heartbeat_file.touch if settings.heartbeat_file else lambda: None
    try:
        beat()
    except OSError as error:
        raise QssError(f"QSS_HEARTBEAT_FILE cannot be written: {error.strerror}") from None
    return beat
