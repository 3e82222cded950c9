"""What a producer may write: its own domains' results and contracts, and lineage into its own datasets.

Whose a name is shows only once it has been matched. So a write is judged by its effects, before it commits.
"""

from collections import Counter
from dataclasses import replace
from operator import attrgetter

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.catalog.domains import NO_DOMAIN
from qss.catalog.entries import Entry
from qss.model.errors import Forbidden
from qss.model.records import Dataset, Result
from qss.model.sources.contracts import Contract
from qss.model.sources.dbt import Manifest
from qss.model.sources.intake import Effects, Records
from qss.model.sources.runs import LINK, Facts
from qss.service.core import Service
from qss.store.database import revisions
from qss.store.sources import contracts


def authorisation_for(service: Service, db: Connection) -> "Authorisation":
    return Authorisation(service, db) if service.caller.acts_for_all else _DomainAuthorisation(service, db)


class Authorisation:
    """The write authorisation of a caller who acts for every domain."""

    def __init__(self, service: Service, db: Connection) -> None:
        self.caller, self.db = service.caller, db

    def admit(self, records: Records) -> Records:
        """The part of the records that may be stored."""
        if records.entities and self.caller.role != "admin":
            raise Forbidden("only an admin can load a catalog's entities")
        return records

    def confirm(self, effects: Effects) -> list[Result]:
        """The results that the caller may store, judged once the records' lineage is stored."""
        return effects.results + effects.incidental_results


class _DomainAuthorisation(Authorisation):
    def __init__(self, service: Service, db: Connection) -> None:
        super().__init__(service, db)
        committed = revisions(db)
        self._store, self._revision = service.store, committed.structure_revision
        self._name_index = service.name_index(committed)
        self._before = self._name_index.committed

    def admit(self, records: Records) -> Records:
        for contract in super().admit(records).contracts:
            self._check_contract(contract)
        notices = [*records.notices]
        written = {name for run in records.runs for name in run.outputs}
        facets = [(name, self._own_facts(name, facts, name in written, notices)) for name, facts in records.facets]
        manifests = [self._own_descriptions(manifest) for manifest in records.manifests]
        return replace(records, facets=facets, manifests=manifests, notices=notices)

    def confirm(self, effects: Effects) -> list[Result]:
        reported = {result.dataset for result in (*effects.results, *effects.incidental_results)}
        names, reshaped = effects.touched | reported, revisions(self.db).structure_revision != self._revision
        if reshaped:
            names |= effects.forgotten | self._name_index.learn(self.db)
            with self._store.read() as committed:
                self._before = self._name_index.catalog(committed, names)
        after = self._before
        if reshaped or None in map(after.node_of, names):
            after = self._name_index.catalog(self.db, names, arriving=reported)
        for name in sorted(effects.touched | {result.dataset for result in effects.results}):
            catalog = self._before if after.node_of(name) is None else after
            if (node := catalog.node_of(name)) is not None:
                catalog.require_owner(self.caller, node)
        if reshaped:
            self._check_nothing_is_taken(after)

        foreign = {name for name in reported if not self.caller.acts_for(after[after.node(name)].domain)}
        if foreign:
            effects.notices.append(
                f"left out: tests of other domains' datasets ({len(foreign):,}), such as {min(foreign)}"
            )
        return [result for result in super().confirm(effects) if result.dataset not in foreign]

    def _own_facts(self, name: str, facts: Facts, written: bool, notices: list[str]) -> Facts:
        """The facts about a dataset that the caller may store. For another's input, only those that help to find it."""
        known = self._known(name)
        may_describe = written or (known is not None and not self._is_foreign(known))
        kept = {}
        for topic, fact in facts.items():
            linked = self._known(topic.removeprefix(LINK)) if topic.startswith(LINK) else None
            if known and linked and known.id != linked.id and (self._is_foreign(known) or self._is_foreign(linked)):
                notices.append(f"left out: the symlink of {known.id} to {linked.id}, as one is another domain's")
            elif may_describe or topic.startswith(LINK) or topic == "local_name":
                kept[topic] = fact
        return kept

    def _own_descriptions(self, manifest: Manifest) -> Manifest:
        """The manifest without its descriptions of other teams' tables, whose domain and owners are theirs to state."""

        def may_describe(record: Dataset) -> bool:
            known = self._known(record.name)
            return not self._is_foreign(known) if known else self.caller.acts_for(record.domain or NO_DOMAIN)

        built = set(manifest.project.tables.values())
        kept = [
            one if one.name in built or may_describe(one) else Dataset(one.source, one.name)
            for one in manifest.datasets
        ]
        return replace(manifest, datasets=kept)

    def _check_contract(self, contract: Contract) -> None:
        for subject in contract.subjects:
            if not self._before.covered(subject):  # it could come to cover anybody's
                raise Forbidden(f"no dataset matches {subject.names[0]} yet, so only an admin can store its contract")
        for version in filter(None, [contract, contracts.by_id(self.db, contract.id)]):
            if version.domain:
                self.caller.require(version.domain, f"the contract {version.id}")
            for node in (node for subject in version.subjects for node in self._before.covered(subject)):
                self._before.require_owner(self.caller, node)

    def _check_nothing_is_taken(self, after: Catalog) -> None:
        """Refuse a write whose new names or symlinks would split, merge or move another domain's dataset."""
        became = [(entry, after.known(entry.names)) for _, entry in self._before.items()]
        origins = Counter(node for entry, nodes in became if entry.in_lineage for node in nodes)
        for entry, nodes in became:
            if nodes and self._is_foreign(entry):
                node = min(nodes)
                if len(nodes) > 1 or after[node].domain != entry.domain or (entry.in_lineage and origins[node] > 1):
                    raise Forbidden(
                        f"a name in this lineage would be taken for {entry.id}, of {entry.domain}; "
                        "use that id, or have an admin claim it for your domain in the policy"
                    )

    def _known(self, name: str) -> Entry | None:
        return min((self._before[node] for node in self._before.fits(name)), key=attrgetter("id"), default=None)

    def _is_foreign(self, entry: Entry) -> bool:
        """Whether a dataset is another domain's. One with no lineage and no domain is nobody's yet."""
        return not self.caller.acts_for(entry.domain) and (entry.in_lineage or entry.domain != NO_DOMAIN)
