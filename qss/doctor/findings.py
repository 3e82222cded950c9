"""What in the mesh or its policy could hide a failure, or hold a pipeline for a wrong reason."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from qss.doctor.names import look_alikes, loose_matches, some, unjoined, unmatched_contracts, unmatched_results
from qss.documents.reports import Finding
from qss.model.words import count
from qss.policy.rules import CheckRule
from qss.scoring.mesh import Mesh

MAX_OF_A_KIND = 200

IsUsed = Callable[[CheckRule, list[int]], bool]
"""Whether a rule matches a current check of any of these datasets."""


def diagnose(mesh: Mesh, is_used: IsUsed) -> Iterator[Finding]:
    of_names = unmatched_results, unmatched_contracts, unjoined, look_alikes, loose_matches
    of_policy = double_claims, idle_patterns, partial(idle_check_rules, is_used=is_used)
    for kind in (*of_names, *of_policy, violations, shared_names, cycles, kept_edges):
        yield from kind(mesh)


def share_without_lineage(mesh: Mesh) -> float | None:
    linked = np.zeros(mesh.graph.size, dtype=bool)
    linked[mesh.graph.upstream] = linked[mesh.graph.downstream] = True
    return round(float(np.mean(~linked[mesh.listed])), 4) if mesh.listed.any() else None


def at_most(findings: Iterable[Finding]) -> list[Finding]:
    """Grouped by code, with the long groups cut short."""
    by_code = defaultdict(list)
    for finding in findings:
        by_code[finding.code].append(finding)
    for code, group in by_code.items():
        if (more := len(group) - MAX_OF_A_KIND) > 0:
            group[MAX_OF_A_KIND:] = [Finding(code=code, level=group[0].level, message=f"and {more:,} more like it")]
    return [finding for group in by_code.values() for finding in group]


def double_claims(mesh: Mesh) -> Iterator[Finding]:
    claims = defaultdict(set)
    for name, domain in mesh.policy.domains.items():
        for pattern in domain.datasets:
            for node in mesh.catalog.matching(pattern):
                claims[node].add(name)
    for node, domains in sorted(claims.items()):
        if len(domains) > 1:
            entry = mesh.catalog[node]
            message = f"{entry.id} is claimed by the domains {some(sorted(domains))}"
            yield Finding(code="double_claim", level="error", message=message, datasets=[entry.id])


def idle_patterns(mesh: Mesh) -> Iterator[Finding]:
    """A misspelt pattern fails silently: the check that it should make gating never holds anything."""
    for domain, section in [(None, mesh.policy.defaults), *mesh.policy.domains.items()]:
        own = {
            "datasets": mesh.policy.domains[domain].datasets if domain else [],
            "checks": [rule.dataset for rule in section.checks],
            "critical": section.critical,
            "freshness": list(section.freshness),
            "built_within": list(section.built_within),
            "incremental": section.incremental,
            "ignore_edges": [rule.downstream for rule in section.ignore_edges],
        }
        patterns = [(key, pattern, domain) for key, patterns in own.items() for pattern in patterns]
        patterns += [("ignore_edges", rule.upstream, None) for rule in section.ignore_edges]
        for key, pattern, within in dict.fromkeys(patterns):
            if not any(within in (None, mesh.catalog[node].domain) for node in mesh.catalog.matching(pattern)):
                place = f"domains.{domain}.{key}" if domain else f"defaults.{key}"
                message = f"{place}: {pattern!r} matches no dataset" + (" of that domain" if within else "")
                yield Finding(code="idle_pattern", level="warning", message=message)


def idle_check_rules(mesh: Mesh, is_used: IsUsed) -> Iterator[Finding]:
    for domain, section in [(None, mesh.policy.defaults), *mesh.policy.domains.items()]:
        for index, rule in enumerate(section.checks):
            nodes = [
                node for node in mesh.catalog.matching(rule.dataset) if domain in (None, mesh.catalog[node].domain)
            ]
            if any(mesh.standings[node].has_checks for node in nodes) and not is_used(rule, nodes):
                place = f"{f'domains.{domain}' if domain else 'defaults'}.checks[{index}]"
                message = f"{place}: no current check matches {rule.check!r} in a suite that matches {rule.suite!r}"
                yield Finding(code="idle_pattern", level="warning", message=message)


def violations(mesh: Mesh) -> Iterator[Finding]:
    for dataset in mesh.catalog.ids(filter(mesh.is_violation, range(len(mesh.catalog)))):
        message = f"{dataset} is marked critical, and has no suite"
        yield Finding(code="violation", level="warning", message=message, datasets=[dataset])


def shared_names(mesh: Mesh) -> Iterator[Finding]:
    for entry, standing in zip(mesh.catalog.entries, mesh.standings, strict=True):
        if standing.data_sources:
            message = (
                f"{entry.id} has results from {some(list(standing.data_sources))}. A pass in one clears no failure in "
                "another. Give each table its own id, or forget one that is no longer used with `qss retire --suite`"
            )
            yield Finding(code="several_data_sources", level="warning", message=message, datasets=[entry.id])


def auto_block_is_off(mesh: Mesh, with_it: Mesh) -> Finding:
    """What would change in a store from 0.1.0, whose policy has not said."""
    causes = mesh.catalog.ids(np.flatnonzero(with_it.spread.blocking & ~mesh.spread.blocking & mesh.listed))
    blocked = mesh.catalog.ids(np.flatnonzero(with_it.spread.blocked & ~mesh.spread.blocked & mesh.listed))
    change = f"{count(len(blocked), 'more dataset')} would be blocked now" if blocked else "nothing would change now"
    message = (
        "this store is from 0.1.0, so a failed dbt test or build blocks only if it is gating, and so does a GX "
        f"expectation. With `auto_block: true` under `defaults`, {change}"
        + (f", by failures on {some(causes)}" if causes else "")
    )
    level: Literal["warning", "note"] = "warning" if blocked or causes else "note"
    return Finding(code="auto_block_off", level=level, message=message, datasets=blocked[:MAX_OF_A_KIND])


def cycles(mesh: Mesh) -> Iterator[Finding]:
    for nodes in mesh.graph.cycles():
        ids = mesh.catalog.ids(nodes)
        message = f"{some(ids)} form a cycle" if len(ids) > 1 else f"{ids[0]} is built from itself"
        yield Finding(code="cycle", level="note", message=message, datasets=ids[:MAX_OF_A_KIND])


def kept_edges(mesh: Mesh) -> Iterator[Finding]:
    for edge in mesh.structure.lineage.kept:
        if not mesh.forgotten[list(edge)].any():
            ids = mesh.catalog.ids(edge)
            message = f"{ids[0]} -> {ids[1]} is kept, although one of them was dropped; `qss retire` of that ends it"
            yield Finding(code="kept_edge", level="note", message=message, datasets=ids)
