"""Atlas's entities as datasets and jobs. Atlas goes by guid and we go by name, so a table made anew is one dataset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from qss.catalog.names import maps_of_inputs
from qss.model.columns import packed, unpacked
from qss.model.definitions import Version
from qss.model.records import Build, BuildKind, Dataset, Edge, Job
from qss.model.sources.entities import Entity, Link, Run
from qss.sources.atlas.hive_writes import could_be

SOURCE = "atlas"
_SIDES = ("inputs", "outputs")

Entities = Mapping[str, Entity]


def datasets_of(entities: Entities) -> list[Dataset]:
    namesakes = defaultdict(list)
    for entity in entities.values():
        if entity.kind == "dataset":
            namesakes[entity.name].append(entity)

    datasets = []
    heirs: dict[str, str] = {}
    for entity in sorted((e for some in namesakes.values() for e in some if e.former_names), key=_age):
        heirs |= dict.fromkeys(entity.former_names, entity.name)
    for name, all_of_them in namesakes.items():
        present = [entity for entity in all_of_them if not entity.deleted] or [max(all_of_them, key=_age)]
        present.sort(key=_age)
        born = present[0].created_at
        earlier = [e.updated_at for e in all_of_them if e.deleted and e is not present[0] and e.updated_at <= born]
        # Results under the name that a table had before it was renamed still count, until another table takes it.
        inherited = {old for e in all_of_them for old in e.former_names if old not in namesakes and heirs[old] == name}
        datasets.append(
            Dataset(
                SOURCE,
                name,
                owners=tuple(dict.fromkeys(entity.owner for entity in present if entity.owner)),
                aliases=(*(e.guid for e in present if not e.guid.startswith(f"{e.type}:")), *sorted(inherited)),
                tags=tuple(sorted({tag for entity in present for tag in entity.tags})),
                dropped_at=_time(present[0].updated_at) if present[0].deleted else None,
                replaced_at=_time(max(earlier)) if earlier else None,
            )
        )
    return datasets


def jobs_of(entities: Entities) -> Iterator[Job]:
    live = {entity.name for entity in entities.values() if entity.kind == "dataset" and not entity.deleted}
    for process in entities.values():
        if process.kind != "process":
            continue
        history = History(process, entities)
        links = [link for link in process.links if history.counts(link)]
        ends = {side: sorted({_name(link, entities) for link in links if link.side == side}) for side in _SIDES}
        # A job reads by name. When a table is moved aside and a new one takes its name, the job goes on to read that.
        inputs = (entities[link.guid] for link in links if link.side == "inputs" and link.guid in entities)
        taken = {name for entity in inputs for name in entity.former_names if name in live}
        ends["inputs"] = sorted({*ends["inputs"], *(taken - set(ends["outputs"]))})
        if ends["inputs"] and ends["outputs"]:
            # A link added through /relationship leaves no timestamp, but is no older than its dataset.
            births = [entities[link.guid].created_at for link in links if link.guid in entities]
            maps = unpacked(process.workings.columns) if process.workings and len(ends["outputs"]) == 1 else {}
            changed_at, columns = (
                _time(max([history.changed_at, *births])),
                packed(maps_of_inputs(maps, ends["inputs"])),
            )
            yield Job(SOURCE, process.guid, ends["inputs"], ends["outputs"], changed_at, columns)


def builds_of(jobs: Iterable[Job], entities: Entities) -> Iterator[Build]:
    for job in jobs:
        if (workings := entities[job.key].workings) is None:
            continue
        # A process and its execution report the same run, and the process may not know when it began.
        for run in {run.end: run for run in reversed(workings.runs)}.values():
            for name in job.outputs:
                kind = "live" if workings.makes_view else _kind_of_build(run, name)
                yield Build(name, f"{SOURCE} {run.end}", _time(run.start), _time(run.end), kind)


def versions_of(process: Entity, entities: Entities) -> Iterator[Version]:
    """The SQL with which each run of a process, as it has just been read, wrote its outputs."""
    outputs = {_name(link, entities) for link in process.links if link.side == "outputs" and link.active}
    writer = f"the Atlas process {process.guid}"
    for run in process.workings.runs if process.workings else ():
        if query := (process.queries or {}).get(run.end):
            time = _time(run.end)
            yield from (Version(name, "sql", writer, time, time, query.definition) for name in outputs)


def removed_between_live(entities: Entities) -> set[Edge]:
    """The edges between live tables that Atlas marks as deleted. They may be real: one added back stays marked."""
    removed: set[Edge] = set()
    standing: set[Edge] = set()
    for process in entities.values():
        if process.kind == "process" and not process.deleted:
            live = [link for link in process.links if link.guid in entities and not entities[link.guid].deleted]
            for up in (link for link in live if link.side == "inputs"):
                for down in (link for link in live if link.side == "outputs"):
                    edge = Edge(_name(up, entities), _name(down, entities))
                    (standing if up.active and down.active else removed).add(edge)
    return removed - standing


def after_purge(process: Entity, entities: Entities) -> Entity | None:
    """The purged process, marked as deleted along with its dropped outputs. None if it was purged on its own."""
    history = History(process, entities)
    links = tuple(link for link in process.links if history.counts(link))
    outputs = [entities.get(link.guid) for link in links if link.side == "outputs"]
    drops = [output.updated_at for output in outputs if output and output.deleted]
    if not drops or len(drops) < len(outputs):
        return None
    return replace(process, deleted=True, updated_at=max(drops), links=links, pulled=False)


class History:
    """Tells a link that its job gave up from one that a dropped table took with it. Atlas marks both as deleted."""

    def __init__(self, process: Entity, entities: Entities) -> None:
        self._process = process
        targets = ((link, entities[link.guid]) for link in process.links if link.guid in entities)
        self._drops = {link: target.updated_at for link, target in targets if target.deleted}
        # Some releases stamp a process when a table of it is dropped, and 2.5 deletes it with its last output.
        stamped_by = {link.side for link, drop in self._drops.items() if drop == process.updated_at}
        self._gone = process.deleted and "outputs" not in stamped_by
        self.changed_at = process.created_at if stamped_by else process.updated_at

    def counts(self, link: Link) -> bool:
        """Whether a link counts as lineage. If its end is not known, it does: an edge too many is the smaller fault."""
        if self._gone:
            return False
        if link in self._drops:
            return self.changed_at <= self._drops[link] and link.ended_at in (None, self._drops[link])
        return link.active or (self._process.deleted and link.ended_at in (None, self._process.updated_at))

    def is_in_doubt(self, link: Link) -> bool:
        return link.relationship is not None and link.ended_at is None and self.counts(link)


def _kind_of_build(run: Run, dataset: str) -> BuildKind:
    """How a run wrote one dataset. If the query's names do not tell, it is taken to keep rows if any write does."""
    if not run.kinds:
        return "unknown"
    table = dataset.lower().partition("@")[0]
    kinds = [kind for name, kind in run.kinds.items() if could_be(name, table)] or list(run.kinds.values())
    return "increment" if "increment" in kinds else "copy"


def _name(link: Link, entities: Entities) -> str:
    return entities[link.guid].name if link.guid in entities else link.name or link.guid


def _age(entity: Entity) -> tuple[int, str]:
    return entity.updated_at if entity.deleted else entity.created_at, entity.guid


def _time(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=milliseconds)
