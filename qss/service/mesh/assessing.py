"""Works out datasets' qualities from the results and builds in the store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.checks.quality import Assessment, Record, assess, can_fault_a_pass, expects_build, goes_stale_after, set_aside
from qss.model.arrays import Floats, Nodes
from qss.model.decisions import Decision
from qss.model.records import LastBuilds, Result, Retirement
from qss.scoring.qualities import Qualities
from qss.scoring.structure import Structure
from qss.service.mesh.bad_records import setting_aside
from qss.store.bulk import chunks
from qss.store.mesh import builds, decisions, first_passes, results
from qss.store.monitors import profiles
from qss.store.outcomes import suspicions


class History(NamedTuple):
    """What people have decided about datasets, by node."""

    retirements: dict[int, list[Retirement]]
    overrides: dict[int, list[Decision]]


def overrides_by_node(db: Connection, catalog: Catalog, now: datetime) -> dict[int, list[Decision]]:
    by_node = defaultdict(list)
    for override in decisions.standing(db, "override", now):
        for node in {min(fits) for fits in map(catalog.fits, override.datasets) if len(fits) == 1}:
            by_node[node].append(override)
    return dict(by_node)


def all_qualities(db: Connection, structure: Structure, history: History, now: datetime) -> Qualities:
    """Most datasets have passed all their checks, and those checks are not read."""
    catalog, spotless_at = structure.catalog, results.spotless_at(db)
    with_results, validated_at = catalog.nodes_of([*spotless_at]), np.full(len(catalog), np.nan)
    validated_at[with_results] = [time.timestamp() if time else np.nan for time in spotless_at.values()]
    names = np.bincount(with_results, minlength=len(catalog))

    is_special = catalog.dropped & (names > 0)
    failed = catalog.known(build.dataset for build in builds.still_failed(db))
    suspected = catalog.known(suspicions.standing(db))
    is_special[[*history.retirements, *history.overrides, *catalog.ambiguous, *failed, *suspected]] = True
    watched, anomalous_from = _monitors_deadlines(db, catalog)
    is_special[watched[anomalous_from <= now.timestamp()]] = True
    review_at = validated_at.copy()
    for domain, nodes in catalog.members.items():
        rules = structure.policy.rules(domain)
        if rules.built_within:
            is_special[nodes] |= [expects_build(catalog[node], rules) for node in nodes.tolist()]
        nodes = nodes[names[nodes] > 0]
        is_special[nodes] |= can_fault_a_pass(rules)
        ages = [goes_stale_after(catalog[node], rules) for node in nodes.tolist()] if rules.freshness else None
        review_at[nodes] += [age.total_seconds() for age in ages or [rules.stale_after]]

    is_spotless = (names == 1) & (review_at > now.timestamp()) & ~is_special
    spotless, others = np.flatnonzero(is_spotless), np.flatnonzero(~is_spotless & (is_special | (names > 0)))
    qualities = Qualities().with_spotless(len(catalog), spotless, validated_at[spotless], review_at[spotless])
    return reassessed(db, structure, history, qualities.reviewed_by(watched, anomalous_from), others, now)


def _monitors_deadlines(db: Connection, catalog: Catalog) -> tuple[Nodes, Floats]:
    """For each series that has an anomaly or can be late: its dataset, and from when."""
    series = profiles.anomalous_from(db)
    return catalog.nodes_of([name for name, _ in series]), np.array([time for _, time in series], dtype=float)


def reassessed(
    db: Connection, structure: Structure, history: History, qualities: Qualities, nodes: Nodes, now: datetime
) -> Qualities:
    if not len(nodes) and len(structure.catalog) == len(qualities):
        return qualities
    found = assessments(db, structure, history, nodes.tolist(), now)
    changes = {node: one.quality for node, one in zip(nodes.tolist(), found, strict=True)}
    return qualities.updated(len(structure.catalog), changes)


def judged_by_builds(db: Connection, structure: Structure, known: Qualities, names: Sequence[str]) -> set[int]:
    """The datasets whose quality a new build of these names may have changed."""
    catalog, built = structure.catalog, structure.catalog.known(names)
    failed = builds.still_failed(db, [name for node in built for name in catalog[node].names])
    return catalog.known(build.dataset for build in failed).union(
        node
        for node in built
        if (node in known.detailed and known[node].has_failed_build)
        or expects_build(catalog[node], structure.policy.rules(catalog[node].domain))
    )


def assessments(
    db: Connection,
    structure: Structure,
    history: History,
    nodes: Sequence[int],
    now: datetime,
    also: Sequence[Result] = (),
) -> Iterator[Assessment]:
    def of(some: Sequence[int]) -> list[Assessment]:
        """A batch with a bad record is split in halves and tried again."""
        with setting_aside(f"the results of {structure.catalog[some[0]].id}" if len(some) == 1 else None):
            return list(_assessed(db, structure, history, some, now, also))
        half = len(some) // 2
        return of(some[:half]) + of(some[half:]) if half else [set_aside(history.overrides.get(some[0], ()), now)]

    # In batches, so that only a few datasets' checks are in memory at a time.
    return (one for some in chunks(nodes) for one in of(some))


def _assessed(
    db: Connection, structure: Structure, history: History, nodes: Sequence[int], now: datetime, also: Sequence[Result]
) -> Iterator[Assessment]:
    catalog, policy = structure.catalog, structure.policy
    names = [name for node in nodes for name in catalog[node].names]
    needed = results.to_assess(db, [(catalog[node].names, history.retirements.get(node, ())) for node in nodes])
    last_builds, monitors = _last_builds(db, structure, nodes), profiles.monitors_of(db, names)
    suspected = suspicions.standing(db, names)
    passes = first_passes.of(db, [name for name in names if _asks_for_first_passes(name, catalog, needed)])
    for node in nodes:
        record = Record(
            [*(result for name in catalog[node].names for result in needed.get(name, ())), *also],
            history.retirements.get(node, ()),
            history.overrides.get(node, ()),
            [passes[name] for name in catalog[node].names if name in passes],
            last_builds.get(node, LastBuilds()),
            has_inputs=policy.expects_builds and len(structure.lineage.graph.parents(node)) > 0,
            monitors=[one for name in catalog[node].names for one in monitors.get(name, ())],
            suspected=[one for name in catalog[node].names for one in suspected.get(name, ())],
        )
        yield assess(catalog, node, record, policy, now)


def _asks_for_first_passes(name: str, catalog: Catalog, needed: Mapping[str, list[Result]]) -> bool:
    evidence = (result for one in catalog[catalog.node(name)].names for result in needed.get(one, ()))
    return any(check.auto_block == "once_passed" for result in evidence for check in result.checks)


def _last_builds(db: Connection, structure: Structure, nodes: Sequence[int]) -> dict[int, LastBuilds]:
    """Of those datasets whose quality depends on them."""
    catalog, failed = structure.catalog, defaultdict(list)
    for build in builds.still_failed(db, [name for node in nodes for name in catalog[node].names]):
        failed[catalog.node(build.dataset)].append(build)
    wanted = [n for n in nodes if n in failed or expects_build(catalog[n], structure.policy.rules(catalog[n].domain))]
    newest = builds.newest(db, [name for node in wanted for name in catalog[node].names])
    return {
        node: LastBuilds.of([newest[name] for name in catalog[node].names if name in newest], failed[node])
        for node in wanted
    }
