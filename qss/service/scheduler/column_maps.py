"""Parse the SQL that large dbt manifests have left waiting: at once below a failed column, and the rest in batches."""

import logging
import time
from collections.abc import Collection

from qss.lineage.adjacency import UNREACHED
from qss.model.limits import MAX_SQL_STEPS
from qss.model.sources.dbt import ModelSql, Query, Unparsed
from qss.service.core import Service
from qss.service.intake.dbt_maps import store_parsed
from qss.sources.dbt import columns
from qss.sources.dbt.columns import Parsed, key_of, parse_model, take_parsed
from qss.sources.reserve import STEPS_PER_CHARACTER, Reserve
from qss.store.mesh import unsettled
from qss.store.sources import dbt

log = logging.getLogger(__name__)

BATCHES = 20
"""Storing a batch rewrites its project, so in the background a very large project gets larger batches."""
REST = 4
"""Parsing keeps requests waiting, so in the background it rests this many times as long as it works."""


def parse_needed(service: Service, and_a_batch: bool = False) -> None:
    """Parse the models that a failed column reaches, so that no run alerts on a table which does not read it."""
    reserve = Reserve()  # one for all projects, since every team waits for this run
    for source in _sources(service):
        models = _unparsed(service, source)
        _parse(service, source, models, _needed(service, models), columns.SQL_AT_ONCE if and_a_batch else 0, reserve)


def parse_rest(service: Service, rest: float = REST) -> None:
    for source in _sources(service):
        size = columns.SQL_AT_ONCE
        while not service.shared.stopping.is_set() and (models := _unparsed(service, source)):
            size = max(size, sum(len(model.code) for model in models.values()) // BATCHES)
            reserve = Reserve(MAX_SQL_STEPS + STEPS_PER_CHARACTER * size)
            _parse(service, source, models, (), size, reserve, rest)


def _sources(service: Service) -> list[str]:
    with service.store.read(consistent=False) as db:
        return dbt.sources_with_unparsed(db)


def _unparsed(service: Service, source: str) -> Unparsed:
    with service.store.read(consistent=False) as db:
        return dbt.unparsed(db, source)


def _needed(service: Service, models: Unparsed) -> set[str]:
    """The models at or below a failed column or a failure that is being recovered from, and those they wait for."""
    with service.reading() as (db, snapshot):
        mesh, failed = snapshot.mesh, unsettled.names_with_failures(db)
    catalog, failing = mesh.catalog, mesh.failures.failing.nonzero()[0].tolist()
    causes = {node for node in failing if any(one.check.columns for one in mesh.qualities[node].failures)}
    causes |= catalog.known(name for name, is_past in failed.items() if is_past)
    causes |= {meant for node in causes for meant in catalog.candidates(node)}
    if not causes:
        return set()
    reached = mesh.graph.hops_from(sorted(causes)) != UNREACHED
    nodes = {id_: catalog.node_of(model.table) for id_, model in models.items()}
    needed = {id_ for id_, node in nodes.items() if node is not None and reached[node]}
    for id_, model in reversed(models.items()):
        if id_ in needed:
            needed.update(model.waits_for.values())
    return needed


def _parse(
    service: Service,
    source: str,
    models: Unparsed,
    needed: Collection[str],
    budget: int,
    reserve: Reserve,
    rest: float = 0,
) -> None:
    """Parse the needed models, and others until `budget` characters are spent. No lock is held meanwhile."""

    def if_wanted(id_: str, model: ModelSql) -> Parsed | None:
        nonlocal budget
        if service.shared.stopping.is_set() or (id_ not in needed and budget <= 0):
            return None
        budget -= len(model.code)
        began = time.thread_time()
        try:
            return parse_model(model, reserve)
        except Exception:  # it would come up again in every scoring run, and stop each
            log.exception("%s has no column map", id_)
            return Parsed(Query(key_of(model), []), {})
        finally:
            service.shared.stopping.wait(rest * (time.thread_time() - began))

    if parsed := take_parsed(models, if_wanted):
        with service.store.write() as db:
            store_parsed(db, source, parsed)
