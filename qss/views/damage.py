"""The ways by which damage comes to a dataset and goes from it, with the columns that carry it."""

from collections.abc import Iterator
from itertools import chain, groupby, islice

import numpy as np

from qss.lineage.adjacency import UNREACHED
from qss.lineage.columns import owners
from qss.lineage.region import Region
from qss.model.arrays import LOW_HALF, Flags
from qss.model.columns import WHOLE
from qss.model.limits import MAX_CAUSES
from qss.scoring.mesh import Mesh
from qss.scoring.reach import Cause, Causes, reach

Step = tuple[int, str]
"""A dataset, and its column that is in doubt; WHOLE for all."""
Link = tuple[Step, Step]


def routes_from_failures(mesh: Mesh, node: int) -> Iterator[list[Step]]:
    """From the failures that block a dataset, the furthest first, and from the one that costs it most."""
    causes = Causes(mesh.propagation, node)
    blocks = (next(some) for _, some in groupby(causes.blocking(furthest_first=True), lambda one: one.failure.dataset))
    for cause in [*islice(blocks, MAX_CAUSES), *sorted(causes.worst(), key=lambda one: one.hops or 0)[:1]]:
        yield _route(mesh, causes, cause)


def route_from_root(mesh: Mesh, root: int, node: int) -> list[Step]:
    """From the root of an echo's incident, which may fail, be anomalous, or have been mended."""
    causes = Causes(mesh.propagation, node) if mesh.failures.failing[root] else mesh.suspicion.reaching(node)
    is_above = root in causes.ancestors(np.arange(mesh.graph.size) == root)
    arriving = causes.on(root) if is_above else []
    return causes.route(arriving[0]) if arriving else _by_tables(mesh, root, node)


def route_from_suspicion(mesh: Mesh, node: int) -> list[Step]:
    """From the nearest likely cause above a dataset or, failing that, the nearest anomaly."""
    reaching = (one.reaching(node) for one in (mesh.likely_causes, mesh.suspicion) if one.origins)
    routes = (causes.route(cause) for causes in reaching for cause in causes.blocking() if cause.hops)
    return next(routes, [])


def links_below(mesh: Mesh, node: int, among: Flags) -> list[Link]:
    """How a dataset's own failures pass between some datasets, the nearest first."""
    failures = mesh.failures
    if node in failures.narrowed:
        return _column_links(mesh, node, among)
    if not (failures.failing[node] or node in mesh.exposed):
        return []
    found = reach(failures, node)
    tainted = found.arrives[among[found.arrives]]
    edges = mesh.graph.outputs(tainted)
    edges = edges.where(np.isin(edges.ends, tainted))
    pairs = zip(tainted[edges.starts].tolist(), edges.ends.tolist(), strict=True)
    return [((upstream, WHOLE), (downstream, WHOLE)) for upstream, downstream in pairs]


def _column_links(mesh: Mesh, node: int, among: Flags) -> list[Link]:
    failures, columns = mesh.failures, mesh.failures.columns
    region = Region(columns.below, failures.places_on(node), None if failures.blocking[node] else failures.max_hops)
    sources, targets = columns.below(region.places[among[region.owner]])
    is_kept = among[owners(targets)] & np.isin(targets, region.places)
    sources, targets = sources[is_kept], targets[is_kept]
    order = np.argsort(region.hops[region.number(sources)], kind="stable")

    def step(place: int) -> Step:
        """A column that no map names has only the name that its check gives it."""
        checked = (one.check.check.columns for one in failures.on(node) if place in one.places)
        return place & LOW_HALF, columns.column(place) or ", ".join(dict.fromkeys(chain.from_iterable(checked)))

    return list(zip(map(step, sources[order].tolist()), map(step, targets[order].tolist()), strict=True))


def _route(mesh: Mesh, causes: Causes, cause: Cause) -> list[Step]:
    return _by_tables(mesh, cause.failure.dataset, causes.dataset) if cause.hops is None else causes.route(cause)


def _by_tables(mesh: Mesh, ancestor: int, node: int) -> list[Step]:
    """Empty if the lineage no longer leads from one to the other."""
    hops = mesh.graph.hops_to([node])
    return [] if hops[ancestor] == UNREACHED else [(one, WHOLE) for one in mesh.graph.path(ancestor, hops)]
