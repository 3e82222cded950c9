"""Validation on demand. A caller only names a dataset; what runs is what the operator has registered for it."""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from qss.checks.judging import label
from qss.documents.pipelines import Checkpoint, ValidationJob
from qss.documents.stewardship import Named
from qss.model.access import Caller
from qss.model.errors import NotFound, QssError, Unavailable
from qss.model.records import FAILING
from qss.model.sources.intake import Records
from qss.model.times import duration_text
from qss.service.core import Service
from qss.service.producers.ingest import store
from qss.service.scheduler.column_maps import parse_needed
from qss.service.scheduler.deliver import deliver
from qss.service.scheduler.score import score
from qss.sources.checkpoints import read_checkpoints
from qss.sources.context import Context
from qss.sources.plain.results import read_result
from qss.store.outcomes import validations
from qss.store.outcomes.validations import Order
from qss.views.quality import dataset_scores

log = logging.getLogger(__name__)

_TIME_TO_SCORE = timedelta(minutes=5)
_one_at_a_time = threading.Lock()
"""Allows one validation at a time in each process. GX takes a core, and hundreds of megabytes."""


def start(service: Service, request: Named) -> ValidationJob:
    dataset = _registered_name(service, request.id)
    with service.store.write() as db:  # one that has not begun will see all the data that this caller means
        order = next((one for one in validations.waiting(db) if one.dataset == dataset), None)
        id_ = order.id if order else uuid.uuid4().hex
        if order is None:
            validations.add(db, id_, dataset, service.caller.name, service.clock())
    if service.has_workers:
        service.on_change()
    else:
        with _one_at_a_time:
            _carry_out(service, order or Order(id_, dataset, service.caller.name, None, None))
    return show(service, Named(id=id_))


def show(service: Service, request: Named) -> ValidationJob:
    with service.store.read() as db:
        order = validations.by_id(db, request.id)
    if order is None:
        raise NotFound(f"no validation has the id {request.id!r}")
    if order.outcome:
        return ValidationJob.model_validate(order.outcome)
    if order.deadline and order.deadline < service.clock():
        return _failed(order, "the process that ran it has stopped; ask again")
    return ValidationJob(id=order.id, dataset=order.dataset, state="running" if order.deadline else "queued")


def work_off(service: Service) -> None:
    while not service.shared.stopping.is_set():
        with service.store.read() as db:
            waiting = validations.waiting(db)
        if not waiting:
            return
        with _one_at_a_time:
            _carry_out(service, waiting[0])


def _registered(service: Service) -> dict[str, Checkpoint]:
    return read_checkpoints(service.checkpoints) if service.checkpoints else {}


def _registered_name(service: Service, name: str) -> str:
    catalog, registered = service.snapshot().mesh.catalog, _registered(service)
    if name in registered and not catalog.fits(name):  # its first validation, so it has no domain yet
        service.caller.require("*", name)
        return name
    node = catalog.find(name) if catalog.fits(name) else None
    meant = next((one for one in registered if node is not None and catalog.fits(one) == {node}), None)
    if node is None or meant is None:
        raise NotFound(f"no checkpoint is registered for {name}; the operator lists them in the file QSS_CHECKPOINTS")
    catalog.require_owner(service.caller, node)
    return meant


def _carry_out(service: Service, order: Order) -> None:
    checkpoint: Checkpoint | None = None
    try:
        checkpoint = _registered(service).get(order.dataset)
    finally:  # taken even so, or it would stand at the head of the queue for ever
        with service.store.write(locking=False) as db:
            patience = checkpoint.timeout + _TIME_TO_SCORE if checkpoint else timedelta()
            is_ours = validations.take(db, order.id, service.clock() + patience)
    if not is_ours:
        return
    try:
        if checkpoint is None:
            raise NotFound("no checkpoint is registered for it on the worker")
        job = _store_and_score(service, order, _run(checkpoint, order.dataset))
    except QssError as error:
        job = _failed(order, str(error))
    with service.store.write(locking=False) as db:
        validations.finish(db, job)


def _run(checkpoint: Checkpoint, dataset: str) -> list[object]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QSS_")}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        try:
            process = subprocess.Popen(
                [checkpoint.python or sys.executable, "-m", "ge_actions.run_checkpoint", answer],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=checkpoint.project,
                env=environment | {"GX_ANALYTICS_ENABLED": "false"},
                start_new_session=True,
            )
        except OSError as error:
            raise Unavailable(f"its checkpoint's project or Python cannot be used: {error.strerror}") from None
        with process:
            try:
                order = json.dumps(checkpoint.model_dump(mode="json") | {"dataset": dataset}).encode()
                _, printed = process.communicate(order, checkpoint.timeout.total_seconds())
            except subprocess.TimeoutExpired:
                raise Unavailable(f"it was stopped at its time limit of {duration_text(checkpoint.timeout)}") from None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with whatever it started, such as Spark
        said = json.loads(answer.read_text()) if answer.exists() else {"error": f"exit status {process.returncode}"}
    if "error" in said:
        log.error("the checkpoint of %s could not run: %s", dataset, printed.decode(errors="replace")[-2_000:])
        raise Unavailable(
            f"its checkpoint could not run ({said['error']}); the log of the process that ran it says why"
        )
    return list(said["results"])


def _store_and_score(service: Service, order: Order, documents: list[object]) -> ValidationJob:
    context = Context(service.clock())
    results = [replace(read_result(one, "", context), run_by=f"on demand ({order.requested_by})") for one in documents]
    store(replace(service, caller=Caller("qss")), Records(results=results))
    parse_needed(service)
    score(service)
    deliver(service)
    mesh, checks = service.snapshot().mesh, [check for result in results for check in result.checks]
    scores = dataset_scores(mesh, mesh.catalog.by_id(mesh.catalog.fits(order.dataset)))
    failing = [label(check) for check in checks if check.status in FAILING]
    return ValidationJob(
        id=order.id,
        dataset=order.dataset,
        state="done",
        checks=len(checks),
        failing_checks=failing,
        scores=next(iter(scores), None),
    )


def _failed(order: Order, error: str) -> ValidationJob:
    return ValidationJob(id=order.id, dataset=order.dataset, state="failed", error=error)
