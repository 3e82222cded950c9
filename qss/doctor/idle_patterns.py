"""Patterns and rules in the policy that match nothing."""

from collections.abc import Callable, Iterator

from qss.checks.judging import names_anomalies
from qss.documents.reports import Finding
from qss.policy.rules import CheckRule
from qss.scoring.mesh import Mesh

IsUsed = Callable[[CheckRule, list[int]], bool]
"""Whether a rule matches a current check of any of these datasets."""


def idle_patterns(mesh: Mesh) -> Iterator[Finding]:
    """Report policy patterns that match no dataset. A misspelt one would otherwise fail silently."""
    for domain, section in [(None, mesh.policy.defaults), *mesh.policy.domains.items()]:
        own = {
            "datasets": mesh.policy.domains[domain].datasets if domain else [],
            "checks": [rule.dataset for rule in section.checks],
            "monitors": [rule.dataset for rule in section.monitors],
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
            if names_anomalies(rule):  # it matches nothing while all is well
                continue
            if any(mesh.qualities[node].has_checks for node in nodes) and not is_used(rule, nodes):
                place = f"{f'domains.{domain}' if domain else 'defaults'}.checks[{index}]"
                message = f"{place}: no current check matches {rule.check!r} in a suite that matches {rule.suite!r}"
                yield Finding(code="idle_pattern", level="warning", message=message)
