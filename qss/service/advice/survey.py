"""Reads every dataset's columns and checks for coverage, and afterwards only those that have changed."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import inf

import numpy as np
from sqlalchemy import Connection

from qss.advice.coverage.facts import Columns, DatasetFacts, dataset_facts, next_stale_at, reported
from qss.advice.coverage.inventory import Inventory
from qss.checks.judging import CurrentCheck
from qss.model.arrays import Floats
from qss.model.columns import WHOLE, column_key
from qss.model.sources.runs import LISTED_COLUMNS, SOURCE
from qss.monitors.history import History
from qss.service.core import Service
from qss.service.mesh.assessing import assessments
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.store.bulk import chunks
from qss.store.mesh import definitions
from qss.store.monitors import profiled_columns
from qss.store.sources import runs


@dataclass(frozen=True)
class Survey:
    """The inventory of one snapshot, and what it takes to bring that up to date."""

    inventory: Inventory
    not_passing: Mapping[int, Sequence[CurrentCheck]]
    """By dataset, the checks that fail or are skipped."""
    line: str
    work: int
    """With `line`, as in the snapshot."""
    stale_at: Floats
    """By dataset, when its next check goes stale, in epoch seconds."""
    profiled: set[profiled_columns.Stamp]
    aliases: set[tuple[str, str]]


@contextmanager
def surveying(service: Service, rest: float = 0) -> Iterator[tuple[Connection, Snapshot, Survey]]:
    """As `Service.reading`, with the survey of that moment. It rests `rest` times as long as it reads."""
    kept, worked_until = service.shared.coverage, time.thread_time()

    def pause() -> None:
        nonlocal worked_until
        kept.awaited.wait(rest * (time.thread_time() - worked_until))
        worked_until = time.thread_time()

    if not rest:
        kept.awaited.set()
    with ExitStack() as stack:
        # The snapshot is taken under the lock, so it is never older than the survey that it builds on.
        with kept.lock:
            kept.awaited.clear()
            db, snapshot = stack.enter_context(service.reading())
            survey = kept.survey = take_survey(db, snapshot, kept.survey, pause)
        yield db, snapshot, survey


def take_survey(
    db: Connection, snapshot: Snapshot, earlier: Survey | None = None, pause: Callable[[], None] = lambda: None
) -> Survey:
    """`earlier` only saves work. `pause` is called between batches of datasets."""
    mesh, size, profiled = snapshot.mesh, snapshot.mesh.graph.size, profiled_columns.stamps(db)
    aliases = definitions.aliases(db)
    facts, not_passing, stale_at = [DatasetFacts()] * size, {}, np.full(size, -inf)
    if earlier and earlier.line == snapshot.line:
        known = len(earlier.stale_at)
        facts[:known], stale_at[:known] = earlier.inventory.facts, earlier.stale_at
        not_passing = dict(earlier.not_passing)
        stale_at[changed := np.flatnonzero(snapshot.changed_at > earlier.work)] = -inf
        if mesh.structure is not earlier.inventory.structure:  # a job's events also name its inputs' columns
            stale_at[mesh.graph.inputs(changed).ends] = -inf
        stale_at[[*mesh.catalog.known(name for name, *_ in profiled ^ earlier.profiled)]] = -inf
        stale_at[[*mesh.catalog.known(name for name, _ in aliases ^ earlier.aliases)]] = -inf
    outdated = np.flatnonzero(stale_at < snapshot.now.timestamp())

    shared: dict[DatasetFacts, DatasetFacts] = {}  # many datasets have the same
    aliases_of = _by_dataset(snapshot, aliases)
    for nodes in chunks(outdated.tolist()):
        checks, columns = _current_checks(db, snapshot, nodes), _observed(db, snapshot, nodes)
        for node in nodes:
            own = checks.get(node, [])
            found = dataset_facts(mesh, node, own, columns.get(node, Columns()), aliases_of.get(node, ()), snapshot.now)
            facts[node] = shared.setdefault(found, found)
            deadline = next_stale_at(own, mesh.rules(node).stale_after, snapshot.now)
            stale_at[node] = deadline.timestamp() if deadline else inf
            not_passing.pop(node, None)
            if found.gets_advice and (some := [one for one in own if one.check.status != "passed"]):
                not_passing[node] = some
        pause()
    inventory = earlier.inventory.updated(mesh.structure, facts) if earlier else Inventory(mesh.structure, facts)
    return Survey(inventory, not_passing, snapshot.line, snapshot.work, stale_at, profiled, aliases)


def _current_checks(db: Connection, snapshot: Snapshot, nodes: Sequence[int]) -> dict[int, list[CurrentCheck]]:
    has_checks = snapshot.mesh.qualities.columns["has_checks"]
    nodes = [node for node in nodes if has_checks[node]]
    found = assessments(db, snapshot.mesh.structure, snapshot.history, nodes, snapshot.now)
    return {node: reported(one.checks) for node, one in zip(nodes, found, strict=True)}


def _by_dataset(snapshot: Snapshot, aliases: set[tuple[str, str]]) -> dict[int, list[str]]:
    found = defaultdict[int, list[str]](list)
    for name, joined in aliases:
        for node in snapshot.mesh.catalog.known([name]):
            found[node] += joined.split(",")
    return found


def _observed(db: Connection, snapshot: Snapshot, nodes: Sequence[int]) -> dict[int, Columns]:
    """For the datasets that no catalog describes: the columns in their newest profiles or readers' events."""
    catalog, found = snapshot.mesh.catalog, dict[int, Columns]()
    by_name = {name: node for node in nodes if not catalog[node].columns for name in catalog[node].names}
    in_events = [name for name, node in by_name.items() if SOURCE in catalog[node].sources]
    for name, facts in runs.facts_of(db, in_events).items():
        if listed := facts.get(LISTED_COLUMNS):
            found[by_name[name]] = Columns(listed.value)
    for name, packed in profiled_columns.histories(db, [*by_name]):
        with setting_aside(None):  # another release packed it
            new, old = _columns_in(History.unpacked(packed)), found.get(by_name[name], Columns())
            merged = Columns(tuple(sorted({*old.names, *new.names})))
            found[by_name[name]] = new if new.are_all else old if old.are_all else merged
    return found


def _columns_in(history: History) -> Columns:
    measured = (one.column for one, row in history.measures.items() if not np.isnan(history.values[row, -1]))
    names = history.schema.types or filter(None, measured)
    return Columns(tuple(sorted(set(map(column_key, names)) - {WHOLE})), are_all=bool(history.schema.types))
