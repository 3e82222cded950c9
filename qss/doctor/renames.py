"""Rules and contracts that name a renamed model's old table, and so do not apply to its new one."""

from collections.abc import Iterator

from qss.catalog.datasets import Catalog
from qss.catalog.entries import Entry
from qss.documents.reports import Finding
from qss.policy.rules import Policy
from qss.scoring.mesh import Mesh


def renames(mesh: Mesh) -> Iterator[Finding]:
    catalog = mesh.catalog
    for node, old in catalog.items():
        if old.renamed_to and (message := rules_left_behind(catalog, old, new := catalog[catalog.successor(node)])):
            yield Finding(code="left_by_rename", level="warning", message=message, datasets=[old.id, new.id])


def rules_left_behind(catalog: Catalog, old: Entry, new: Entry) -> str | None:
    """A sentence that names what applies to the old table alone, if anything does."""
    before, after = (_rules_for(entry, catalog.policy, old.domain) for entry in (old, new))
    keys = sorted({f"`{key}`" for key, _ in before - after})
    lost = [f"the policy's {', '.join(keys)}"] if keys else []
    kept = {contract.id for contract, _ in new.contracts}
    lost += [f"the contract {contract.id}" for contract, _ in old.contracts if contract.id not in kept]
    return f"what names {old.id} does not apply to {new.id}; change {' and '.join(lost)}" if lost else None


def _rules_for(entry: Entry, policy: Policy, domain: str) -> set[tuple[str, object]]:
    """The key and the value of each rule whose pattern matches a dataset, if that were in this domain."""
    rules = policy.rules(domain)
    every: list[tuple[str, str, object]] = []
    for key in ("checks", "monitors"):
        every += [(rule.dataset, key, rule.model_dump_json(exclude={"dataset"})) for rule in getattr(rules, key)]
    for key in ("freshness", "built_within"):
        every += [(pattern, key, limit) for pattern, limit in getattr(rules, key).items()]
    for key in ("critical", "incremental"):
        every += [(pattern, key, None) for pattern in getattr(rules, key)]
    for key in ("datasets", "subscribe"):
        every += [(pattern, key, name) for name, section in policy.domains.items() for pattern in getattr(section, key)]
    return {(key, value) for pattern, key, value in every if entry.matches(pattern)}
