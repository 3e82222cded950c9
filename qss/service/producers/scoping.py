"""Cuts a domain's records down to what that domain can speak for, and keeps every edge into its own datasets."""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import Connection

from qss.model.errors import Forbidden
from qss.model.records import Dataset
from qss.model.sources.contracts import Contract, Subject
from qss.model.sources.dbt import Manifest
from qss.model.sources.intake import Records
from qss.model.sources.runs import LINK, Fact, Facts, Run, newest_facts
from qss.service.producers.ownership import Ownership, Whose
from qss.store.sources import runs


class Scope:
    def __init__(self, db: Connection, ownership: Ownership, records: Records) -> None:
        self._db, self._ownership, self._records, self._notices = db, ownership, records, [*records.notices]
        self.own_inputs: set[str] = set()
        """The names that the records read, and that are the sender's to describe."""
        self._read_as: dict[str, list[str]] = {}
        """For an input whose symlinks are not the sender's to state: the names that its runs read instead."""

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
        written, by_name = {name for run in self._records.runs for name in run.outputs}, defaultdict(list)
        for name, facts in self._records.facets:
            by_name[name].append(facts)
        return [one for name, some in by_name.items() for one in self._facts(name, newest_facts(some), name in written)]

    def _facts(self, name: str, facts: Facts, is_written: bool) -> list[tuple[str, Facts]]:
        """What may be stored of one dataset's facets, by name."""
        local_names = facts.get("local_name", Fact(0)).value
        links = {topic.removeprefix(LINK): fact.value for topic, fact in facts.items() if topic.startswith(LINK)}
        whose = self._ownership.whose(name, local_names)
        of_links = {link: self._ownership.whose(link, local) for link, local in links.items()}
        if is_written or whose == "own" or (whose == "free" and set(of_links.values()) == {"own"}):
            others = [link for link in links if of_links[link] == "foreign"]
            self._notices += [f"left out: the symlink of {name} to {link}, of another domain" for link in others]
            kept = [(name, {topic: fact for topic, fact in facts.items() if topic.removeprefix(LINK) not in others})]
            if is_written:
                return kept
            self.own_inputs.add(name)
        else:
            others = list(links)
            kept = [self._reference(name, local_names, whose)] if not links or self._ownership.fits(name) else []
        kept += [self._reference(link, links[link], of_links[link]) for link in others]
        if others:
            self._read_as[name] = [one for one, _ in kept]
        return kept

    def _reference(self, name: str, local_names: tuple[str, ...], whose: Whose) -> tuple[str, Facts]:
        """A name with only what it takes to match it, and not even that if a dataset has the name already."""
        if whose == "own":
            self.own_inputs.add(name)
        is_new = self._ownership.catalog.node_of(name) is None
        return name, {"local_name": Fact(0, local_names)} if local_names and is_new else {}

    def _own_run(self, run: Run) -> Run:
        """The run under an id of the sender's, since another domain may use the same job name and run id."""
        run = run.reading(self._read_as) if self._read_as else run
        if run.started_at is None:
            others = (name for one in self._records.runs if one.job == run.job for name in one.outputs)
            known = {*filter(None, runs.writes_of(self._db, run.job, None)), *others}
            own = {name for name in known if self._ownership.whose(name) == "own"}
            run = run.model_copy(update={"replaces_only": run.outputs | own})
        elif self._continues_a_stored_run(run):
            return run
        domains = ",".join(sorted(domain.casefold() for domain in self._ownership.caller.domains))
        return run.model_copy(update={"id": f"{run.id}\t{domains}"})

    def _continues_a_stored_run(self, run: Run) -> bool:
        """Whether a run of the sender's own tables was begun under the plain id, as by a shared scheduler."""
        outputs = [name for stored in runs.of_job(self._db, run.job, [run.id]).values() for name in stored.outputs]
        return {self._ownership.whose(name) for name in outputs} == {"own"}

    def _own_descriptions(self, manifest: Manifest) -> Manifest:
        """The manifest without its descriptions of other teams' tables, whose domain and owners are theirs to state."""
        built, kept = set(manifest.project.tables.values()), []
        for one in manifest.datasets:
            whose = "own" if one.name in built else self._ownership.whose(one.name)
            if is_own := whose == "own" or (whose == "free" and self._ownership.caller.acts_for(one.domain or "")):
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
