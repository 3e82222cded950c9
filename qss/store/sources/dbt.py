"""Each dbt project's newest manifest, as far as its results need it."""

from sqlalchemy import Connection, select

from qss.model.sources.dbt import Project
from qss.store.bulk import upsert
from qss.store.tables import dbt_projects


def projects(db: Connection, source: str | None = None) -> list[Project]:
    query = select(dbt_projects.c.project).where(*([dbt_projects.c.source == source] if source else []))
    return [Project.model_validate_json(stored) for stored in db.scalars(query)]


def save(db: Connection, project: Project) -> None:
    upsert(db, dbt_projects, [{"source": project.source, "project": project.model_dump_json()}])
