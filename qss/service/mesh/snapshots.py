"""Build the mesh from the store, or bring an earlier one up to date by reading only what has changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.checks.quality import (
    Assessment,
    DatasetQuality,
    Record,
    assess,
    can_fault_a_pass,
    expects_build,
    spotless_quality,
)
from qss.lineage.edges import build_lineage
from qss.model.decisions import Decision
from qss.model.records import LastBuilds, Result, Retirement
from qss.model.sources.entities import Unreadable
from qss.policy.rules import CheckRule, Policy
from qss.scoring.mesh import Mesh, Structure
from qss.service.mesh.contamination import Contamination, Tracer
from qss.store.bulk import chunks
from qss.store.database import Revisions, revisions
from qss.store.mesh import builds, decisions, ended_edges, first_passes, lineage, policies, results
from qss.store.mesh.lineage_cache import LineageCache
from qss.store.sources import atlas, contracts, unread


class History(NamedTuple):
    """What people have decided about datasets, by node."""

    retirements: dict[int, list[Retirement]]
    overrides: dict[int, list[Decision]]


class Notes(NamedTuple):
    """What bears on answers, but on no score."""

    pulled_at: datetime | None
    unreadable: list[Unreadable]
    releases: list[Decision]


@dataclass(frozen=True)
class Snapshot:
    mesh: Mesh
    history: History
    notes: Notes
    now: datetime
    revisions: Revisions
    contamination: Contamination
    supposed: tuple[Result, ...] = ()
    """Results that count here, and are not stored."""

    @property
    def knows_builds(self) -> bool:
        return self.contamination.builds_revision is not None

    def assess(self, db: Connection, node: int) -> Assessment:
        return next(_assess(db, self.mesh.structure, self.history, [node], self.now))

    def tracer(self, db: Connection) -> Tracer:
        return Tracer(db, self.mesh, self.supposed)

    def supposing(self, db: Connection, result: Result) -> "Snapshot":
        """The snapshot that would follow if this result were stored."""
        node = self.mesh.catalog.node_of[result.dataset]
        (found,) = _assess(db, self.mesh.structure, self.history, [node], self.now, [result])
        mesh = self.mesh.updated({node: found.quality})
        contamination = self.contamination.updated(Tracer(db, mesh, [result]), [node])
        return replace(
            self, mesh=mesh.with_exposed(contamination.exposed), contamination=contamination, supposed=(result,)
        )

    def is_used(self, db: Connection, rule: CheckRule, nodes: list[int]) -> bool:
        return any(
            rule in found.rules_used for found in _assess(db, self.mesh.structure, self.history, nodes, self.now)
        )


def take_snapshot(db: Connection, now: datetime, earlier: Snapshot | None, cache: LineageCache | None) -> Snapshot:
    current = revisions(db)
    if earlier is None or not _can_build_on(earlier, current, now):
        return build_snapshot(db, policies.current(db), now, cache)

    mesh, history = earlier.mesh, earlier.history
    outdated = set(mesh.due(now))
    if current.revision != earlier.revisions.revision:
        outdated |= {mesh.catalog.node_of[name] for name in results.names_changed_since(db, earlier.revisions.revision)}
        before, after = history.overrides, _overrides(db, mesh.catalog, now)
        outdated |= {node for node in before.keys() | after.keys() if before.get(node) != after.get(node)}
        history = history._replace(overrides=after)
        outdated |= _judged_by_new_builds(db, mesh, earlier.revisions.revision)
    if nodes := sorted(outdated):
        assessments = _assess(db, mesh.structure, history, nodes, now)
        changes = {node: found.quality for node, found in zip(nodes, assessments, strict=True)}
        mesh = mesh.updated(changes)
    contamination = earlier.contamination
    if outdated or current.revision != earlier.revisions.revision:
        contamination = contamination.updated(Tracer(db, mesh), outdated)
        mesh = mesh.with_exposed(contamination.exposed)
    notes = earlier.notes if current.writes == earlier.revisions.writes else _notes(db, now)
    return Snapshot(mesh, history, notes, now, current, contamination)


def build_snapshot(db: Connection, policy: Policy, now: datetime, cache: LineageCache | None = None) -> Snapshot:
    """A cache is only for the stored policy."""
    current = revisions(db)
    catalog = Catalog(lineage.all_datasets(db), results.names_changed_since(db), contracts.in_force(db), policy)
    history = History(defaultdict(list), _overrides(db, catalog, now))
    for name, some in results.retirements_by_name(db).items():
        if name in catalog.node_of:
            history.retirements[catalog.node_of[name]] += some
    if (edges := cache.get(current.structure_key, len(catalog)) if cache else None) is None:
        ends = sorted((node, one.time) for node, some in history.retirements.items() for one in some if one.whole)
        edges = build_lineage(lineage.all_jobs(db), catalog, dict(ends), policy)
        if cache:
            cache.put(current.structure_key, edges)
    mapped = lineage.mapped_jobs(db) if policy.defaults.column_aware and edges.all_jobs_mapped.any() else []
    structure = Structure(policy, catalog, edges, mapped, ended_edges.every(db))
    mesh = Mesh.of(structure, _all_qualities(db, structure, history, now))
    contamination = Contamination().updated(Tracer(db, mesh), ())
    return Snapshot(mesh.with_exposed(contamination.exposed), history, _notes(db, now), now, current, contamination)


def _judged_by_new_builds(db: Connection, mesh: Mesh, since: int) -> set[int]:
    """The datasets whose quality a build since that revision may have changed."""
    names, catalog = builds.names_built_since(db, since), mesh.catalog
    failed = {build.dataset for build in builds.still_failed(db, names)}
    return {
        node
        for name in names
        if (node := catalog.node_of.get(name)) is not None
        and (name in failed or mesh.qualities[node].has_failed_build or expects_build(catalog[node], mesh.rules(node)))
    }


def _can_build_on(earlier: Snapshot, current: Revisions, now: datetime) -> bool:
    same_structure = current.structure_key == earlier.revisions.structure_key
    return same_structure and current.revision >= earlier.revisions.revision and now >= earlier.now


def _notes(db: Connection, now: datetime) -> Notes:
    unreadable = atlas.unreadable(db) + unread.newest_by_dataset(db)
    return Notes(atlas.state(db).pulled_at, unreadable, decisions.standing(db, "release", now))


def _overrides(db: Connection, catalog: Catalog, now: datetime) -> dict[int, list[Decision]]:
    by_node = defaultdict(list)
    for override in decisions.standing(db, "override", now):
        if len(fits := catalog.fits(override.dataset)) == 1:
            by_node[min(fits)].append(override)
    return by_node


def _all_qualities(db: Connection, structure: Structure, history: History, now: datetime) -> list[DatasetQuality]:
    catalog, spotless_at = structure.catalog, results.spotless_at(db)
    failed = (catalog.node_of.get(build.dataset) for build in builds.still_failed(db))
    special = {*history.retirements, *history.overrides, *failed}
    qualities, doubtful = [DatasetQuality()] * len(catalog), []
    for domain, nodes in catalog.members.items():
        rules = structure.policy.rules(domain)
        passes_stand = not can_fault_a_pass(rules)
        for node in nodes.tolist():
            entry = catalog.entries[node]
            times = [spotless_at[name] for name in entry.names if name in spotless_at]
            is_special = node in special or expects_build(entry, rules)
            simple = passes_stand and len(times) == 1 and not is_special
            if simple and times[0] and (quality := spotless_quality(entry, rules, times[0], now)):
                qualities[node] = quality
            elif times or is_special:
                doubtful.append(node)
    for node, found in zip(doubtful, _assess(db, structure, history, doubtful, now), strict=True):
        qualities[node] = found.quality
    return qualities


def _assess(
    db: Connection,
    structure: Structure,
    history: History,
    nodes: Sequence[int],
    now: datetime,
    also: Sequence[Result] = (),
) -> Iterator[Assessment]:
    catalog, policy = structure.catalog, structure.policy
    for some in chunks(nodes):  # so that only a few datasets' checks are in memory at a time
        names = [name for node in some for name in catalog[node].names]
        needed, last_builds = results.needed_for(db, names), _last_builds(db, structure, some)
        passes = first_passes.of(db, [name for name in names if _asks_for_first_passes(name, catalog, needed)])
        for node in some:
            record = Record(
                [*(result for name in catalog[node].names for result in needed.get(name, ())), *also],
                history.retirements.get(node, ()),
                history.overrides.get(node, ()),
                [passes[name] for name in catalog[node].names if name in passes],
                last_builds.get(node, LastBuilds()),
                has_inputs=policy.expects_builds and len(structure.lineage.graph.parents(node)) > 0,
            )
            yield assess(catalog, node, record, policy, now)


def _asks_for_first_passes(name: str, catalog: Catalog, needed: Mapping[str, list[Result]]) -> bool:
    evidence = (result for one in catalog[catalog.node_of[name]].names for result in needed.get(one, ()))
    return any(check.auto_block == "once_passed" for result in evidence for check in result.checks)


def _last_builds(db: Connection, structure: Structure, nodes: Sequence[int]) -> dict[int, LastBuilds]:
    """Of those datasets whose quality depends on them."""
    catalog, failed = structure.catalog, defaultdict(list)
    for build in builds.still_failed(db, [name for node in nodes for name in catalog[node].names]):
        failed[catalog.node_of[build.dataset]].append(build)
    wanted = [n for n in nodes if n in failed or expects_build(catalog[n], structure.policy.rules(catalog[n].domain))]
    newest = builds.newest(db, [name for node in wanted for name in catalog[node].names])
    return {
        node: LastBuilds.of([newest[name] for name in catalog[node].names if name in newest], failed[node])
        for node in wanted
    }
