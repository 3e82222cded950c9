"""Cuts a domain's records down to what that domain can speak for, and keeps every edge into its own datasets."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection

from ge_actions.identity import digest
from qss.model.errors import Forbidden
from qss.model.records import Dataset
from qss.model.sources.contracts import Contract, Subject
from qss.model.sources.dbt import Manifest
from qss.model.sources.intake import Records
from qss.model.sources.runs import LINK, Fact, Facts, Run, newest_facts, qualified
from qss.service.producers.ownership import Ownership, Whose
from qss.sources.openlineage.facets import dataset_of
from qss.store.sources import runs


class Scope:
    def __init__(self, db: Connection, ownership: Ownership, records: Records) -> None:
        self._db, self._ownership, self._records, self._notices = db, ownership, records, [*records.notices]
        self.own_inputs: set[str] = set()
        """The names that the records read, and that are the sender's to describe."""
        self._domains = frozenset(domain.casefold() for domain in ownership.caller.domains)
        self._read_as: dict[str, str] = {}
        """For an input whose symlinks are not the sender's to state: a name that stands for it and for them."""

    def records(self) -> Records:
        records, whose = self._records, self._ownership.whose
        self.own_inputs.update(name for name in {edge.upstream for edge in records.edges} if whose(name) == "own")
        return replace(
            records,
            facets=self._facets(),
            runs=[self._own_run(run) for run in records.runs],
            manifests=[self._own_descriptions(manifest) for manifest in records.manifests],
            contracts=[self._by_id(contract) for contract in records.contracts],
            notices=self._notices,
        )

    def _facets(self) -> list[tuple[str, Facts]]:
        """What may be stored of the datasets' facets, by name."""
        written, by_name = {name for run in self._records.runs for name in run.outputs}, defaultdict(list)
        for name, facts in self._records.facets:
            by_name[name].append(facts)
        kept, read = [], dict[str, Facts]()
        for name, some in by_name.items():
            facts = newest_facts(some)
            whose, of_links = self._ownership.whose(name, _local_name(facts).value), self._whose_links(facts)
            if name in written or whose == "own" or (whose == "free" and {*of_links.values()} == {"own"}):
                foreign = {topic: facts.pop(topic) for topic in of_links if of_links[topic] == "foreign"}
                self._notices += [f"left out: {name}'s {topic}, which is another domain's" for topic in foreign]
                self.own_inputs.add(name)
                kept.append((name, facts))
                read |= {name: foreign} if foreign and name not in written else {}
            else:
                read[name] = facts
        return kept + self._references(read)

    def _whose_links(self, facts: Facts) -> dict[str, Whose]:
        links = {topic: fact for topic, fact in facts.items() if topic.startswith(LINK)}
        return {topic: self._ownership.whose(topic.removeprefix(LINK), fact.value) for topic, fact in links.items()}

    def _references(self, inputs: dict[str, Facts]) -> list[tuple[str, Facts]]:
        """The inputs with only what it takes to match them. Their symlinks count for this sender's jobs alone."""
        keys = {name: qualified(name, self._domains) for name in inputs}
        stored, changed, references = runs.facts_of(self._db, [*keys.values()]), dict[str, Facts](), []
        for name, facts in inputs.items():
            before, local_name = stored.get(keys[name], {}), _local_name(facts)
            links = newest_facts([before, {t: fact for t, fact in facts.items() if t.startswith((LINK, "unlinked"))}])
            changed |= {keys[name]: links} if links != before else {}
            if aliases := dataset_of(name, links).aliases:
                spellings = {name: local_name.value} | {alias: links[LINK + alias].value for alias in aliases}
                together = self._read_as[name] = qualified(name, [digest(spellings, 16)])
                references.append((together, {LINK + one: Fact(1, local) for one, local in spellings.items()}))
            else:
                is_new = local_name.value and self._ownership.catalog.node_of(name) is None
                references.append((name, {"local_name": local_name} if is_new else {}))
        runs.save_facts(self._db, changed)
        return references

    def _own_run(self, run: Run) -> Run:
        """The run as this sender's, since another domain may use the same job name and run id."""
        run = run.reading(self._read_as) if self._read_as else run
        if run.started_at is None:
            arriving = (name for one in self._records.runs if one.job == run.job for name in one.outputs)
            own = self._own({*filter(None, runs.writes_of(self._db, run.job, None)), *arriving})
            run = run.model_copy(update={"replaces_only": run.outputs | own})
        elif not run.outputs:  # they show that it continues a run which another token began
            stored = runs.of_job(self._db, run.job, [run.id]).get(run.id)
            if stored and self._own(stored.outputs) == stored.outputs:
                run = run.model_copy(update={"outputs": stored.outputs})
        return run.model_copy(update={"domains": self._domains})

    def _own(self, names: Iterable[str]) -> set[str]:
        return {name for name in names if self._ownership.whose(name) == "own"}

    def _own_descriptions(self, manifest: Manifest) -> Manifest:
        """The manifest without its descriptions of other teams' tables, whose domain and owners are theirs to state."""
        built, kept = set(manifest.project.tables.values()), []
        for one in manifest.datasets:
            whose = self._ownership.whose(one.name)
            says_own = whose == "own" if one.domain is None else self._ownership.caller.acts_for(one.domain)
            if is_own := one.name in built or (whose != "foreign" and (says_own or self._ownership.claims(one.name))):
                self.own_inputs.add(one.name)
            kept.append(one if is_own else Dataset(one.source, one.name))
        return replace(manifest, datasets=kept)

    def _by_id(self, contract: Contract) -> Contract:
        """The contract with ids for its tables' names, since a short name could come to fit anybody's."""
        return contract.model_copy(update={"subjects": tuple(map(self._subject_by_id, contract.subjects))})

    def _subject_by_id(self, subject: Subject) -> Subject:
        catalog = self._ownership.catalog
        if not (covered := catalog.covered(subject)):
            raise Forbidden(f"no dataset matches {subject.names[0]} yet, so only an admin can store its contract")
        to_come = (name for name in subject.names if not catalog.fits(name) and self._ownership.is_own_by_name(name))
        return subject.model_copy(update={"names": (*catalog.ids(covered), *to_come)})


def _local_name(facts: Facts) -> Fact:
    return facts.get("local_name", Fact(0))
