"""Keep the working copy of Atlas's entities, from a server or from files, and the lineage that follows from it."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from qss.model.definitions import Outline
from qss.model.outbox import ATLAS
from qss.model.sources.entities import Entity
from qss.model.sources.intake import Effects, LineageDelta
from qss.service.intake.definitions import store_definitions
from qss.service.intake.lineage import store_builds, store_lineage
from qss.service.scheduler.write_back import scores_key
from qss.sources.atlas.lineage import SOURCE, builds_of, datasets_of, jobs_of, versions_of
from qss.sources.profiles import build_profiles
from qss.store.bulk import chunks
from qss.store.mesh import builds, definitions
from qss.store.outcomes import outbox
from qss.store.sources import atlas as atlas_store


def store_entities(db: Connection, arrivals: Iterable[Entity], trust_their_scores: bool = False) -> int:
    """Store Atlas entities, and return how many datasets and processes changed. A full pull trusts the scores that they
    show, so that wrong ones get corrected."""
    newest = {entity.guid: entity for entity in sorted(arrivals, key=lambda entity: entity.updated_at)}
    unsent = outbox.pending_keys(db, ATLAS) if trust_their_scores else set()
    changed = 0
    for some in chunks(list(newest.values())):
        stored = atlas_store.by_guid(db, [entity.guid for entity in some])
        different = []
        for entity in some:
            old = stored.get(entity.guid)
            if old is not None:
                if entity.updated_at < old.updated_at and (old.pulled or not entity.pulled):
                    continue
                entity = _after(old, entity, trust_their_scores and scores_key(entity.guid) not in unsent)
            if entity != old:
                different.append(entity)
                changed += entity.kind != "suite" and (old is None or _meaning(entity) != _meaning(old))
        atlas_store.save(db, different)
    _store_queries(db, [entity for entity in newest.values() if entity.queries])
    return changed


def derive_lineage(db: Connection, now: datetime) -> Effects:
    """Rebuild Atlas's lineage from all stored entities, since one dropped table can affect unchanged jobs."""
    entities = atlas_store.of_kind(db, "dataset", "process")
    jobs = list(jobs_of(entities))
    effects = store_lineage(db, LineageDelta(SOURCE, datasets_of(entities), jobs, whole=True, changed_at=now))
    every = list(builds_of(jobs, entities))
    # All builds are derived each time, and only those that are news need judging.
    newest = builds.newest(db, [*{build.dataset for build in every}])
    news = (one for one in every if one.dataset not in newest or one.finished_at > newest[one.dataset].finished_at)
    effects.profiles += [profile for build in news for profile in build_profiles(build, now)]
    store_builds(db, every)
    return effects


def _store_queries(db: Connection, processes: list[Entity]) -> None:
    outputs = atlas_store.by_guid(db, {link.guid for one in processes for link in one.links if link.side == "outputs"})
    versions = [version for process in processes for version in versions_of(process, outputs)]
    aliases = {one.definition.digest: one.aliases for process in processes for one in (process.queries or {}).values()}
    keys = ((one.dataset, one.definition.digest or "") for one in versions)
    if outlines := {(name, digest): Outline(aliases=aliases[digest]) for name, digest in keys if aliases[digest]}:
        definitions.save_outlines(db, outlines, max(one.first_at for one in versions))
    store_definitions(db, versions)


def _after(old: Entity, new: Entity, trust_its_scores: bool) -> Entity:
    renamed = new.kind == "dataset" and new.name != old.name
    return replace(
        new,
        former_names=(*(name for name in old.former_names if name != new.name), *[old.name] * renamed),
        scores=new.scores if (trust_its_scores or not old.pulled) and new.pulled else old.scores,
        pulled=new.pulled or (old.pulled and not new.deleted),
        # Its time says when it was dropped, and a later edit must not move that.
        updated_at=old.updated_at if old.deleted and new.deleted and new.kind == "dataset" else new.updated_at,
    )


def _meaning(entity: Entity) -> Entity:
    """The entity without what lineage ignores, such as a live dataset's time, which our own writes move."""
    live_dataset = entity.kind == "dataset" and not entity.deleted
    return replace(entity, scores=None, pulled=False, updated_at=0 if live_dataset else entity.updated_at)
