"""Each dbt project's newest manifest, as far as its results need it, and the SQL in it that is still to be parsed."""

from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, select, update

from qss.model.sources.dbt import Project, Unparsed
from qss.store.bulk import upsert
from qss.store.tables import dbt_projects

_UNPARSED = TypeAdapter(Unparsed, config=ConfigDict(defer_build=True))
_WITH_UNPARSED = select(dbt_projects.c.source).where(dbt_projects.c.unparsed.is_not(None))


def projects(db: Connection, source: str | None = None) -> list[Project]:
    query = select(dbt_projects.c.project).where(*([dbt_projects.c.source == source] if source else []))
    return [Project.model_validate_json(stored) for stored in db.scalars(query)]


def save(db: Connection, project: Project) -> None:
    upsert(db, dbt_projects, [{"source": project.source, "project": project.model_dump_json()}])


def sources_with_unparsed(db: Connection) -> list[str]:
    return list(db.scalars(_WITH_UNPARSED))


def unparsed(db: Connection, source: str) -> Unparsed:
    stored = db.scalar(select(dbt_projects.c.unparsed).where(dbt_projects.c.source == source))
    return _UNPARSED.validate_json(stored) if stored else {}


def save_unparsed(db: Connection, source: str, models: Unparsed) -> None:
    text = _UNPARSED.dump_json(models).decode() if models else None
    db.execute(update(dbt_projects).where(dbt_projects.c.source == source).values(unparsed=text))
