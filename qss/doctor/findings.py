"""All the findings about a mesh, in the order in which they are shown."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from qss.doctor.cycles import cycles
from qss.doctor.data_sources import shared_names
from qss.doctor.double_claims import double_claims
from qss.doctor.idle_patterns import IsUsed, idle_check_rules, idle_patterns
from qss.doctor.kept_edges import kept_edges
from qss.doctor.look_alikes import look_alikes
from qss.doctor.loose_matches import loose_matches
from qss.doctor.renames import renames
from qss.doctor.unclaimed import unclaimed
from qss.doctor.unjoined import unjoined
from qss.doctor.unmatched_contracts import unmatched_contracts
from qss.doctor.unmatched_results import unmatched_results
from qss.doctor.violations import violations
from qss.doctor.wording import MAX_OF_A_KIND
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh


def diagnose(mesh: Mesh, is_used: IsUsed) -> Iterator[Finding]:
    of_names = unmatched_results, unmatched_contracts, unjoined, look_alikes, loose_matches
    of_policy = double_claims, unclaimed, renames, idle_patterns, partial(idle_check_rules, is_used=is_used)
    for kind in (*of_names, *of_policy, violations, shared_names, cycles, kept_edges):
        yield from kind(mesh)


def share_without_lineage(mesh: Mesh) -> float | None:
    linked = np.zeros(mesh.graph.size, dtype=bool)
    linked[mesh.graph.upstream] = linked[mesh.graph.downstream] = True
    return round(float(np.mean(~linked[mesh.listed])), 4) if mesh.listed.any() else None


def at_most(findings: Iterable[Finding]) -> list[Finding]:
    """Group the findings by code, and cut each group to `MAX_OF_A_KIND` with a count of the rest."""
    by_code = defaultdict(list)
    for finding in findings:
        by_code[finding.code].append(finding)
    for code, group in by_code.items():
        if (more := len(group) - MAX_OF_A_KIND) > 0:
            group[MAX_OF_A_KIND:] = [Finding(code=code, level=group[0].level, message=f"and {more:,} more like it")]
    return [finding for group in by_code.values() for finding in group]
