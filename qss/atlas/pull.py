"""Find out what Atlas has that our working copy lacks. Nothing here writes, to either."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from ge_actions.atlas import NotAllowed
from ge_actions.gx_checks import section
from ge_actions.identity import RESULT_TYPE, SUITE_TYPE
from qss.atlas.server import ASSET_HEADER, DATASET_HEADER, HEADER, SUITE_HEADER, Atlas, Batch, lacks_type_read
from qss.model.errors import InvalidInput
from qss.model.sources.entities import Entity, Kind
from qss.sources.atlas.entities import HIDDEN_GUID, Json, read_entity, updated_at
from qss.sources.atlas.lineage import History, after_purge
from qss.sources.atlas.processes import (
    output_guids,
    overwrites_a_table,
    part_guids,
    partitioned_tables,
    read_queries,
    read_runs,
    read_workings,
    without_old_executions,
    workings_key,
)
from qss.sources.atlas.results import RESULT_ATTRIBUTES, claimed_identity
from qss.sources.atlas.types import Types
from qss.sources.reserve import Reserve

Lookup = Callable[[Collection[str]], dict[str, Entity]]

_DATASET_IN_NAME = re.compile(r"(.+)::(suite|result)::", re.DOTALL)
_HEADERS: dict[Kind, tuple[str, ...]] = {
    "dataset": DATASET_HEADER,
    "process": HEADER,
    "suite": SUITE_HEADER,
    "result": (*HEADER, "dataset_id"),
}


class Pull:
    """One pull's findings. `stored` looks guids up in the working copy."""

    def __init__(self, atlas: Atlas, ignored_types: Iterable[str], stored: Lookup, now: datetime) -> None:
        self._atlas = atlas
        self._stored = stored
        self._reserve = Reserve()
        self.types = Types(atlas.definitions(type="entity").get("entityDefs") or [], ignored_types)
        withheld = self.types.withheld()
        lack = lacks_type_read(withheld)
        if {"DataSet", "Process"} & set(withheld):
            raise NotAllowed(lack, 403)
        self.has_our_types = bool(self.types.named("result"))
        if not self.has_our_types and atlas.has_type(RESULT_TYPE):  # to go on would be to miss every failure
            raise NotAllowed(lacks_type_read([RESULT_TYPE]), 403)
        self.began = atlas.client.server_time or now
        """When the pull began, by Atlas's clock, which is the one that stamps its entities."""
        self.entities: dict[str, Entity] = {}
        self.result_headers: list[Json] = []
        self._purged_processes: list[Entity] = []
        self.hidden = self._visible = 0
        self.types_withheld = len(withheld)
        self.problems: set[str] = {f"{lack}, so lineage may be missing"} if withheld else set()

    def everything(self, known_guids: Collection[str]) -> None:
        processes = {
            header["guid"] for header in self._list(self._search(self._by_type("dataset", "process", "suite")))
        }
        if self.hidden and not self._visible:
            raise NotAllowed("our Atlas user may read nothing there: it lacks the privilege entity-read", 403)
        # Absence from a search proves nothing.
        for batch in self._atlas.confirm(set(known_guids) - processes - self.entities.keys()):
            processes |= {raw["guid"] for raw in batch.found if self.types.kind_of(raw) == "process"}
            self._take(batch._replace(found=[raw for raw in batch.found if self.types.kind_of(raw) == "dataset"]))
        self.read_processes(processes)

    def changes(self, watermark: datetime) -> None:
        """Read what changed since the watermark, less an overlap: a write is stamped before search can find it."""
        since = round((watermark - self._atlas.overlap).timestamp() * 1000)
        changed = {"attributeName": "__modificationTimestamp", "operator": "gte", "attributeValue": str(since)}
        stamps = {header["guid"]: updated_at(header) for header in self._list(self._changed_headers(changed))}
        stored = self._stored(stamps)
        self.read_processes(g for g, stamp in stamps.items() if g not in stored or stored[g].updated_at != stamp)

    def all_results(self, attributes: Iterable[str] = RESULT_ATTRIBUTES) -> Iterator[list[Json]]:
        limit = max(self._atlas.page_size // 10, 1)  # each row carries its checks
        query = self._query(RESULT_TYPE, (*_HEADERS["result"], *attributes), limit=limit, excludeDeletedEntities=True)
        for page in self._atlas.search([query] if self.has_our_types else []):
            yield [header for header in page if self._is_ours(header)]

    def read_processes(self, guids: Iterable[str]) -> None:
        """Read processes by guid, which is the only way to see which of their links were removed."""
        guids = set(guids)
        stored = self._stored(guids)
        for batch in self._atlas.read(guids):
            self._take(batch)
            self._read_workings([raw for raw in batch.found if raw["guid"] in self.entities], stored)
        for guid in (guids & self.entities.keys()) - stored.keys() if self._atlas.scope != "*" else ():
            if not any(self._atlas.may_be_in_scope(link.name) for link in self.entities[guid].links):
                del self.entities[guid]
        processes = [self.entities[guid] for guid in guids if guid in self.entities]
        self._keep_purged_links(processes, stored)
        self._date_ended_links(processes, stored, self._ends_of(processes))
        self._settle_purged_processes()

    def add(self, raw: Json) -> None:
        kind = self.types.kind_of(raw)
        if kind is None or kind == "result":
            return
        try:
            entity = read_entity(raw, kind, self.types)
        except InvalidInput as error:
            self.problems.add(f"{error}, so it gets no scores in Atlas")
        else:
            entity.pulled = True
            self.entities[entity.guid] = entity

    def _by_type(self, *kinds: Kind) -> list[Json]:
        """One search for each type of these kinds, so that columns are never listed."""
        return [self._query(name, _HEADERS[kind]) for kind in kinds for name in self.types.named(kind)]

    def _query(self, type_name: str, wanted: Iterable[str], **options: Any) -> Json:
        """A search for those of the attributes that the type has. Since 2.3, Atlas refuses one that names any other."""
        # After it has refused a setup, Atlas lists our attributes on its own types all the same.
        listed = self.types.attributes(type_name) if self.has_our_types else ()
        return self._atlas.query(type_name, {*ASSET_HEADER, *listed}.intersection(wanted), **options)

    def _search(self, queries: Iterable[Json]) -> Iterator[Json]:
        return (header for page in self._atlas.search(queries) for header in page)

    def _changed_headers(self, changed: Json) -> Iterator[Json]:
        """Yield the changed entities' headers from one search of all assets, and by type where that says too little."""
        at_once = self._query("Asset", ASSET_HEADER, includeSubTypes=True, entityFilters=changed)
        queries = self._by_type("dataset", "process", "suite", "result")
        # Atlas filters so broad a type in memory, from the start again for each page. After a burst that takes minutes.
        if self._atlas.estimate(at_once) <= self._atlas.page_size:
            headers = list(self._search([at_once]))
            wanting = self._types_to_ask_again(headers)
            queries = [query for query in queries if query["typeName"] in wanting]
            asked_again = {query["typeName"] for query in queries}
            yield from (header for header in headers if header.get("typeName") not in asked_again)
        yield from self._search({**query, "entityFilters": changed} for query in queries)

    def _types_to_ask_again(self, headers: list[Json]) -> set[str]:
        """The types of the entities about which an Asset's header says too little."""
        ours = [one for one in headers if one.get("guid") != HIDDEN_GUID and self.types.kind_of(one)]
        stored = self._stored([one["guid"] for one in ours if self.types.kind_of(one) in ("dataset", "suite")])

        def says_too_little(header: Json) -> bool:
            known = stored.get(header["guid"])
            match self.types.kind_of(header):
                case "dataset":  # one that is new to us may already show scores
                    return known is None or not (known.pulled or known.deleted)
                case "suite":
                    return known is None or known.updated_at != updated_at(header)
                case "result":
                    return claimed_identity(header) is None
            return False

        return {one["typeName"] for one in ours if self._is_in_scope(one) and says_too_little(one)}

    def _list(self, headers: Iterable[Json]) -> Iterator[Json]:
        """Record the entities for which a header is enough, and yield the headers of processes."""
        for header in filter(self._is_ours, headers):
            if header["typeName"] == RESULT_TYPE:
                self.result_headers.append(header)
            elif self.types.kind_of(header) == "process":
                yield header
            elif header["typeName"] != SUITE_TYPE or section(header, "attributes").get("dataset_id"):
                self.add(header)

    def _is_ours(self, header: Json) -> bool:
        if "typeName" in header and self.types.kind_of(header) is None:
            return False
        if header.get("guid") == HIDDEN_GUID:
            self.hidden += 1
            return False
        self._visible += 1
        return self._is_in_scope(header)

    def _is_in_scope(self, header: Json) -> bool:
        attributes, kind = section(header, "attributes"), self.types.kind_of(header)
        if kind == "dataset":
            return self._atlas.in_scope(attributes.get("qualifiedName"))
        # A process's own name says nothing about its tables: it is judged by them, once it has been read.
        if kind == "process":
            return True
        in_name = _DATASET_IN_NAME.match(str(attributes.get("qualifiedName")))
        return self._atlas.may_be_in_scope(attributes.get("dataset_id") or (in_name and in_name[1]))

    def _take(self, batch: Batch) -> None:
        for raw in batch.found:
            self.add(raw)
        # Purged. A dataset stays as a dropped one, so that its results do not turn up as unmatched.
        for guid, entity in self._stored(batch.absent).items():
            # Atlas tells the time in whole seconds. A purge dated before the last write would be taken for old news.
            when = entity.updated_at if entity.deleted else max(entity.updated_at, round(self.began.timestamp() * 1000))
            self.entities[guid] = replace(entity, deleted=True, updated_at=when, links=(), pulled=False)
            if entity.kind == "process":
                self._purged_processes.append(entity)

    def _settle_purged_processes(self) -> None:
        """Keep a process that Atlas 2.5 purged with its last output: what was built from that may still be bad."""
        processes, self._purged_processes = self._purged_processes, []
        links = [link for process in processes for link in process.links if link.guid]
        ends = self._stored({link.guid for link in links}) | self.entities
        unseen = {link.guid for link in links if link.side == "outputs"} - self.entities.keys()
        for batch in self._atlas.confirm(guid for guid in unseen if guid in ends and not ends[guid].deleted):
            self._take(batch)
        ends |= self.entities
        for process in processes:
            if kept := after_purge(process, ends):
                self.entities[process.guid] = kept

    def _read_workings(self, processes: list[Json], stored: dict[str, Entity]) -> None:
        """Read the column lineage and executions of changed processes only, as they far outnumber processes."""
        changed = []
        for raw in processes:
            known = stored[raw["guid"]].workings if raw["guid"] in stored else None
            if known and known.key == workings_key(raw):
                self.entities[raw["guid"]].workings = known
            else:
                changed.append((raw, part_guids(raw, known)))
        parts = {part["guid"]: part for part in self._found(guid for _, guids in changed for guid in guids)}
        overwriting = []
        for raw, guids in changed:
            found = [parts[guid] for guid in guids if guid in parts]
            found = found if raw["guid"] in stored else without_old_executions(found)
            workings = self.entities[raw["guid"]].workings = read_workings(raw, found, self._reserve)
            self.entities[raw["guid"]].queries = read_queries(raw, found)
            if workings and overwrites_a_table(workings):
                overwriting.append((raw, found, workings))
        # A whole table is large, so it is read only where its partitions decide the kind of build.
        outputs = [guid for raw, _, _ in overwriting for guid in output_guids(raw)]
        partitioned = partitioned_tables(self._found(outputs, relationships=True))
        for raw, found, workings in overwriting:
            if partitioned.keys() & output_guids(raw):
                self.entities[raw["guid"]].workings = workings._replace(runs=read_runs(raw, found, partitioned))

    def _found(self, guids: Iterable[str], relationships: bool = False) -> Iterator[Json]:
        return (raw for batch in self._atlas.read(guids, relationships) for raw in batch.found)

    def _keep_purged_links(self, processes: list[Entity], stored: dict[str, Entity]) -> None:
        """Restore the links that were erased when a dropped table was purged. What it fed may still be bad."""
        for process in processes:
            present = {link.guid for link in process.links}
            if lost := [link for link in stored.get(process.guid, process).links if link.guid not in present]:
                ends = self._stored([link.guid for link in lost]) | self.entities
                kept = [link for link in lost if link.guid in ends and ends[link.guid].deleted]
                process.links = tuple(sorted([*process.links, *kept], key=repr))

    def _ends_of(self, processes: list[Entity]) -> dict[str, Entity]:
        """The datasets that these processes link to. New or dropped ones are read by guid, because search lags."""
        deleted = {link.guid: link.target_deleted for process in processes for link in process.links if link.guid}
        ends = self._stored(deleted.keys() - self.entities.keys()) | self.entities
        behind = [guid for guid in deleted if guid not in ends or (deleted[guid] and not ends[guid].deleted)]
        for batch in self._atlas.read(behind, relationships=False):
            self._take(batch)
        return ends | self.entities

    def _date_ended_links(self, processes: list[Entity], stored: dict[str, Entity], ends: dict[str, Entity]) -> None:
        """Find when removed links ended. It takes a request each, so it asks only where that matters, and once."""
        doubts: dict[str, Entity] = {}
        for process in processes:
            if any(link.relationship for link in process.links):
                history = History(process, ends)
                doubts |= {str(link.relationship): process for link in process.links if history.is_in_doubt(link)}
        times: dict[str | None, int | None]
        times = {
            link.relationship: link.ended_at for process in stored.values() for link in process.links if link.ended_at
        }
        unknown = sorted(doubts.keys() - times.keys())
        times.update(zip(unknown, self._atlas.in_parallel(self._atlas.ended_at, unknown), strict=True))
        for process in {process.guid: process for process in doubts.values()}.values():
            process.links = tuple(link._replace(ended_at=times.get(link.relationship)) for link in process.links)
