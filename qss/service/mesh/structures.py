"""Reads the datasets and their lineage from the store: all of them, or only those around the names that changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.lineage.edges import Lineage
from qss.lineage.ended import EndedEdges
from qss.model.arrays import distinct, numbers
from qss.model.records import Dataset, ResultNames, Retirement, SentFor
from qss.policy.rules import Policy
from qss.scoring.structure import Structure
from qss.store.mesh import ended_edges, lineage, results, senders
from qss.store.sources import contracts

Retirements = dict[int, list[Retirement]]


class Reshaped(NamedTuple):
    structure: Structure
    retirements: Retirements
    reread: Collection[int] = ()
    """The datasets whose records or jobs were read again."""
    rewired: Collection[int] = ()
    """Those, and what they read now or did before."""
    names: Collection[str] = ()
    """Of the datasets that have changed, as they were and as they are."""


def read_structure(db: Connection, policy: Policy) -> Reshaped:
    catalog = Catalog.of(lineage.all_datasets(db), senders.of_results(db), contracts.in_force(db), policy)
    retirements = _by_node(results.retirements_by_name(db), catalog)
    edges = Lineage.of(lineage.all_jobs(db), catalog, _retired_at(retirements))
    ended = EndedEdges(catalog).updated(catalog, (), ended_edges.every(db))
    return Reshaped(Structure(catalog, edges, ended), retirements)


def reshape(db: Connection, before: Structure, retirements: Retirements, names: set[str], since: int) -> Reshaped:
    """The structure once these names have changed, after that revision."""
    old, (around, records, result_names) = before.catalog, _around(db, before.catalog, names)
    in_force = contracts.in_force(db) if contracts.any_changed(db, since) else None
    catalog, changed = old.updated(around, records, result_names, in_force)
    around |= set(changed.tolist())
    retirements = {node: some for node, some in retirements.items() if node not in around}
    retirements |= _by_node(results.retirements_by_name(db, _names_of(catalog, around)), catalog)

    named = numbers(catalog.known(names))
    # Whether an edge counts depends on both of its ends.
    ends = np.append(changed, named[catalog.ever_dropped[named]])
    ends = ends[ends < len(old)]
    # The readers of a reference with several meanings are joined to those, and not to the reference itself.
    meant = old.known(name for node in ends.tolist() for some in old[node].meanings.values() for name in some)
    outputs = distinct(np.concatenate([named, changed, before.lineage.readers(np.append(ends, numbers(meant)))]))
    jobs = lineage.jobs_into(db, _names_of(catalog, outputs.tolist()))
    edges = before.lineage.rewired(outputs, jobs, catalog, _retired_at(retirements))

    names = names.union(_names_of(catalog, changed.tolist()), _names_of(old, ends.tolist()))
    ended = before.ended_edges.updated(catalog, names, ended_edges.into(db, [*names]))
    inputs = np.append(before.lineage.graph.inputs(outputs[outputs < len(old)]).ends, edges.graph.inputs(outputs).ends)
    reread = around.union(outputs.tolist())
    rewired = reread.union(inputs.tolist(), ended.neighbours(names))
    return Reshaped(Structure(catalog, edges, ended), retirements, reread, rewired, names)


def _around(db: Connection, catalog: Catalog, names: set[str]) -> tuple[set[int], list[Dataset], ResultNames]:
    """The datasets that these names bear on, and the records and results' names that now stand for them."""
    nodes, records, result_names, seen = set[int](), list[Dataset](), dict[str, SentFor | None](), set[str]()
    spellings = [*names]
    while spellings:
        nodes |= (near := catalog.near(spellings) - nodes)
        seen |= (unread := names.union(_names_of(catalog, near)) - seen)
        records += (found := [*lineage.datasets_named(db, [*unread]).values()])
        result_names |= senders.of_results(db, [*unread])
        spellings = [name for node in near for name in (*catalog[node].names, *catalog[node].known_as)]
        spellings += [name for record in found for name in (*record.other_names, *record.local_names)]
    return nodes, records, result_names


def _names_of(catalog: Catalog, nodes: Collection[int]) -> list[str]:
    return [name for node in nodes for name in catalog[node].names]


def _by_node(by_name: Mapping[str, list[Retirement]], catalog: Catalog) -> Retirements:
    by_node: Retirements = defaultdict(list)
    for name, some in by_name.items():
        if (node := catalog.node_of(name)) is not None:
            by_node[node] += some
    return dict(by_node)


def _retired_at(retirements: Retirements) -> dict[int, datetime]:
    return dict(sorted((node, one.time) for node, some in retirements.items() for one in some if one.whole))
