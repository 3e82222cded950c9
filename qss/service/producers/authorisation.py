"""What a producer may write: its own domains' results and contracts, and lineage into its own datasets.

Whose a name is shows only once it has been matched. So a write is judged by its effects, before it commits.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.catalog.entries import Entry
from qss.catalog.names import plainest
from qss.model.errors import Forbidden
from qss.model.profiles import Profile
from qss.model.records import Result, Retirement, Sender, SentFor
from qss.model.sources.contracts import Contract
from qss.model.sources.dbt import Project
from qss.model.sources.intake import Effects, Records
from qss.model.sources.runs import SOURCE as OPENLINEAGE
from qss.service.core import Service
from qss.service.intake.lineage import plain_source
from qss.service.producers.ownership import Ownership
from qss.service.producers.scoping import Scope
from qss.store.database import revisions
from qss.store.mesh import senders
from qss.store.sources import contracts


class Confirmed(NamedTuple):
    results: list[Result]
    retirements: list[Retirement]
    profiles: list[Profile]
    sent_for: dict[str, SentFor] | None = None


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

    def may_use(self, project: Project) -> bool:
        return True

    def confirm(self, records: Records, effects: Effects) -> Confirmed:
        """What the caller may store of the effects, judged once the admitted records' lineage is stored."""
        senders.set_of_lineage(self.db, dict.fromkeys(self._known_senders(records)))
        return Confirmed(
            effects.results + effects.incidental_results, effects.retirements, records.profiles + effects.profiles
        )

    def _known_senders(self, records: Records) -> dict[senders.Key, Sender]:
        """Of the names in these records that only domains' producers have sent."""
        keys = set(_lineage_keys(records))
        known = senders.of_lineage(self.db, [*{name for _, name in keys}])
        return {key: sender for key, sender in known.items() if key in keys}


class _DomainAuthorisation(Authorisation):
    def __init__(self, service: Service, db: Connection) -> None:
        super().__init__(service, db)
        committed = revisions(db)
        self._store, self._revision = service.store, committed.structure_revision
        self._name_index = service.name_index(committed)
        self._ownership, self._own_inputs = Ownership(self.caller, self._name_index.committed), set[str]()

    def admit(self, records: Records) -> Records:
        scope = Scope(self.db, self._ownership, super().admit(records))
        records, self._own_inputs = scope.records(), scope.own_inputs
        for contract in records.contracts:
            self._check_contract(contract)
        return records

    def may_use(self, project: Project) -> bool:
        names = [*project.tables.values()] or [name for test in project.tests.values() for name in test.datasets]
        return not names or any(self._ownership.whose(name) != "foreign" for name in names)

    def confirm(self, records: Records, effects: Effects) -> Confirmed:
        described = self._note_senders(records, effects)
        results, profiles = effects.results + effects.incidental_results, records.profiles + effects.profiles
        required = {one.dataset for one in effects.results} | {one.dataset for one in records.profiles}
        reported = required | {one.dataset for one in results}
        before, after = self._before_and_after(effects, reported | {one.dataset for one in profiles})
        for name in sorted(effects.touched | required):
            catalog = before if after.node_of(name) is None else after
            if (node := catalog.node_of(name)) is not None:
                catalog.require_owner(self.caller, node)
        if before is not self._ownership.catalog:
            self._check_nothing_is_taken(before, after)
        for name in sorted(described):  # a symlink to a name with a longer pattern would otherwise win it
            if claim := after.domain_rules.claim(after.alone(name, _own_local_names(name, after))):
                self.caller.require(claim, name)
        for name in sorted(described | required):
            self._check_is_no_short_name(name)

        entries = {name: after[after.node(name)] for name in reported}
        own = {name: SentFor(one.domain, one.id) for name, one in entries.items() if self.caller.acts_for(one.domain)}
        if foreign := reported - own.keys():
            effects.notices.append(
                f"left out: tests of other domains' datasets ({len(foreign):,}), such as {min(foreign)}"
            )
        # A source that has left its project may have lost its domain with that.
        retirements = [one for one in effects.retirements if self._ownership.whose(one.dataset) == "own"]
        profiles = [one for one in profiles if self.caller.acts_for(after[after.node(one.dataset)].domain)]
        return Confirmed([one for one in results if one.dataset in own], retirements, profiles, own)

    def _note_senders(self, records: Records, effects: Effects) -> set[str]:
        """Store what the caller is to each name. Returns the names that it has come to describe."""
        own = self._own_inputs | effects.touched | {name for run in records.runs for name in run.outputs}
        known = self._known_senders(records)
        changes: dict[senders.Key, Sender] = {key: "owner" for key in known if key[1] in own and known[key] != "owner"}
        for one in effects.added:
            if one.name in own:
                changes[one.source, one.name] = "owner"
            else:
                changes[one.source, one.name] = "short name" if self._ownership.is_short(one.name) else "reader"
        senders.set_of_lineage(self.db, changes)
        return {name for _, name in changes if name in own}

    def _before_and_after(self, effects: Effects, reported: set[str]) -> tuple[Catalog, Catalog]:
        """The catalog without and with this write. If the lineage has changed, they hold only the names around it."""
        names, before = effects.touched | reported, self._ownership.catalog
        if revisions(self.db).structure_revision != self._revision:
            names |= effects.forgotten | self._name_index.learn(self.db)
            with self._store.read() as committed:
                before = self._name_index.catalog(committed, names)
        elif all((node := before.node_of(name)) is not None and name not in before[node].references for name in names):
            return before, before
        return before, self._name_index.catalog(self.db, names, arriving=reported)

    def _check_contract(self, contract: Contract) -> None:
        catalog = self._ownership.catalog
        for version in filter(None, [contract, contracts.by_id(self.db, contract.id)]):
            if version.domain:
                self.caller.require(version.domain, f"the contract {version.id}")
            for node in (node for subject in version.subjects for node in catalog.covered(subject)):
                catalog.require_owner(self.caller, node)

    def _check_nothing_is_taken(self, before: Catalog, after: Catalog) -> None:
        """Refuse a write whose new names or symlinks would split, merge or move another domain's dataset."""
        became = [(entry, self._became(entry, after)) for _, entry in before.items()]
        origins = Counter(node for entry, nodes in became if entry.origin == "lineage" for node in nodes)
        for entry, nodes in became:
            if nodes and self._ownership.is_foreign(entry):
                is_merged = entry.origin == "lineage" and origins[min(nodes)] > 1
                if len(nodes) > 1 or after[min(nodes)].domain != entry.domain or is_merged:
                    raise _taken_for(entry, "a name in this lineage")

    def _became(self, entry: Entry, after: Catalog) -> set[int]:
        """The datasets that now have its names. A reference keeps its meaning, unless the caller has come to own it."""
        described = {name for name in entry.references if name not in _references_of(name, after)}
        taken = {name for name in described if not self._ownership.is_own_by_name(name)}
        return after.known(set(entry.names).difference(entry.references) | taken)

    def _check_is_no_short_name(self, name: str) -> None:
        """Refuse a name by which another domain's dataset can be asked about, since an exact name would then win."""
        if not self._ownership.is_own_by_name(name):
            for entry in filter(self._ownership.is_foreign, self._ownership.fits(name)):
                if any(plainest(name) in plainest(one) for one in entry.known_as):
                    raise _taken_for(entry, name)


def _lineage_keys(records: Records) -> Iterator[senders.Key]:
    yield from ((OPENLINEAGE, name) for name, _ in records.facets)
    yield from ((plain_source(records.source), name) for edge in records.edges for name in edge)
    yield from ((one.source, one.name) for manifest in records.manifests for one in manifest.datasets)


def _references_of(name: str, catalog: Catalog) -> tuple[str, ...]:
    return () if (node := catalog.node_of(name)) is None else catalog[node].references


def _own_local_names(name: str, catalog: Catalog) -> tuple[str, ...]:
    """Those of its dataset's local names that come from this name, and not from a symlink."""
    return tuple(filter(name.endswith, catalog[catalog.node(name)].local_names))


def _taken_for(entry: Entry, what: str) -> Forbidden:
    return Forbidden(
        f"{what} would be taken for {entry.id}, of {entry.domain}; "
        "use that id, or have an admin claim it for your domain in the policy"
    )
