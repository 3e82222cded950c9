"""Stop counting a dataset, a suite or a partition."""

from sqlalchemy import Connection

from qss.catalog.entries import Entry
from qss.checks.judging import BUILD_SUITE, MONITOR_SUITE
from qss.documents.answers import RetirementView
from qss.documents.requests import RetireRequest
from qss.model.errors import NotFound
from qss.model.paths import split_partition
from qss.model.records import Retirement
from qss.service.core import Service
from qss.store.mesh import results
from qss.store.mesh.changes import next_structure
from qss.store.monitors import profiles


def retire(service: Service, request: RetireRequest) -> RetirementView:
    mesh = service.snapshot().mesh
    catalog, node = mesh.catalog, mesh.catalog.find(request.id)
    request = request.model_copy(update={"partition": request.partition or split_partition(request.id)[1]})
    entry = catalog[node]
    catalog.require_owner(service.caller, node)
    with service.store.write() as db:
        _require_known(db, entry, mesh.qualities[node].has_failed_build, request)
        now = service.clock()
        # Under each name, so that it still holds if the names are later matched differently. A reference may
        # come to mean another dataset.
        names = [name for name in entry.names if name not in entry.references] or entry.names
        results.add_retirements(db, [Retirement(name, now, request.suite, request.partition) for name in names])
        if request.partition:  # without the newest partition, older ones come back into the window
            results.reconsider(db, entry.names)
        next_structure(db, entry.names)
        scope = [
            f"{kind} {name}" for kind, name in (("suite", request.suite), ("partition", request.partition)) if name
        ]
        service.audit(db, "retire", entry.id, ", ".join(scope), request.reason)
    service.on_change()
    return RetirementView(time=now, dataset=entry.id, suite=request.suite, partition=request.partition)


def _require_known(db: Connection, entry: Entry, has_failed_build: bool, request: RetireRequest) -> None:
    known = results.suites_and_partitions(db, entry.names) + [(BUILD_SUITE, None)] * has_failed_build
    known += [(MONITOR_SUITE, one.series) for some in profiles.monitors_of(db, entry.names).values() for one in some]
    suites = {suite for suite, _ in known}
    partitions = {partition for suite, partition in known if partition and request.suite in (None, suite)}
    for kind, name, names in (("suite", request.suite, suites), ("partition", request.partition, partitions)):
        if name is not None and name not in names:
            listed = ", ".join(sorted(names)[-10:]) or "none"
            raise NotFound(f"{entry.id} has no {kind} {name!r}; it has: {listed}")
