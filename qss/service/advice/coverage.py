"""Answers where checks are missing, which datasets nobody owns, and which checks have never passed."""

from itertools import islice

import numpy as np
from sqlalchemy import Connection

from qss.advice.coverage.facts import IMPORTANT, members
from qss.advice.coverage.inventory import Inventory
from qss.advice.coverage.ranking import Gap, Ranking
from qss.checks.judging import CurrentCheck
from qss.documents.coverage import Coverage, CoverageQuery, MissingCheck, UnownedDataset
from qss.model.arrays import Flags, numbers
from qss.model.columns import WHOLE
from qss.model.limits import MAX_PAGE
from qss.service.advice.column_coverage import keep
from qss.service.advice.never_passed import never_passed, never_passed_view
from qss.service.advice.survey import Survey, surveying
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot

MOST_RANKED = MAX_PAGE
"""Each place depends on all those before it, so a page far down would take as long as the whole list."""
_EXAMPLES = 3


def coverage(service: Service, query: CoverageQuery) -> Coverage:
    domain = query.domain and service.snapshot().mesh.find_domain(query.domain)  # before the slow part
    with surveying(service) as (db, snapshot, survey):
        among = members(snapshot.mesh, domain)
        never = _never_passed(db, snapshot, survey, among)

    catalog, inventory = snapshot.mesh.catalog, survey.inventory
    links, shares = inventory.links, inventory.column_coverage
    keep(service, snapshot, shares)  # so that `GET /domains` agrees
    ranking, unowned = Ranking(inventory, among), inventory.unowned(among)
    end = min(query.offset + query.limit, len(ranking), MOST_RANKED)
    gaps = islice(ranking.gaps(), query.offset, end) if query.offset < end else ()
    return Coverage(
        items=[_missing_check(inventory, gap) for gap in gaps],
        total=len(ranking),
        next_offset=end if end < min(len(ranking), MOST_RANKED) else None,
        unowned=[
            UnownedDataset(dataset=catalog[node].id, domain=catalog[node].domain, weight=inventory.table_reach[node])
            for node in unowned[query.window].tolist()
        ],
        unowned_total=len(unowned),
        never_passed=[never_passed_view(snapshot.mesh, *one) for one in never[query.window]],
        never_passed_total=len(never),
        columns_unknown=np.count_nonzero((among & inventory.gets_advice)[links.datasets[links.is_unknown]]),
        column_coverage={name: share for name, share in sorted(shares.items()) if domain in (None, name)},
    )


def _missing_check(inventory: Inventory, gap: Gap) -> MissingCheck:
    catalog, weights = inventory.structure.catalog, inventory.weights
    node, name = int(inventory.links.datasets[gap.column]), inventory.links.name(gap.column)
    reached = gap.reach.datasets[weights[gap.reach.datasets] > 0]
    others = reached[reached != node]
    examples = others[np.lexsort((catalog.rank[others], -weights[others]))[:_EXAMPLES]]
    return MissingCheck(
        dataset=catalog[node].id,
        domain=catalog[node].domain,
        column=None if name == WHOLE else name,
        confirmed=name == WHOLE or inventory.links.is_confirmed[gap.column],
        protects=gap.weight,
        reaches=len(reached),
        important=np.count_nonzero(weights[reached] == IMPORTANT),
        lowered=gap.lowered,
        by_table=len(gap.reach.assumed) > 0,
        examples=catalog.ids(examples),
        idle_checks=[reason for column, reason in inventory.facts[node].checked.idle if column == name],
    )


def _never_passed(db: Connection, snapshot: Snapshot, survey: Survey, among: Flags) -> list[tuple[int, CurrentCheck]]:
    """By the reach of their datasets."""
    nodes = survey.inventory.by_reach(numbers(filter(among.__getitem__, survey.not_passing))).tolist()
    return [(node, one) for node in nodes for one in never_passed(db, snapshot, node, survey.not_passing[node])]
