"""Finds the stored dbt projects that a question is about, and their models in the mesh."""

from collections.abc import Iterator

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.documents.dbt import ProjectQuery
from qss.model.errors import NotFound
from qss.model.sources.dbt import Project
from qss.model.sources.dbt_models import DbtModel, package_in
from qss.model.words import listed
from qss.sources.dbt.manifest import source_name
from qss.store.sources import dbt


def projects_of(db: Connection, query: ProjectQuery) -> list[Project]:
    name = query.source or query.project
    if name and (named := dbt.projects(db, source_name(name))):
        return named
    every = sorted(dbt.projects(db), key=lambda project: project.source)
    if query.source:
        stored = f"; there is {listed(project.source for project in every)}" if every else ""
        raise NotFound(f"no dbt project is stored as {query.source!r}{stored}")
    # It may have been stored with --source.
    return [project for project in every if not name or name in map(package_in, project.tables)]


def models_in(catalog: Catalog, projects: list[Project]) -> Iterator[tuple[int, DbtModel]]:
    for project in projects:
        tables = {id_: name for id_, name in project.tables.items() if not id_.startswith("exposure.")}
        nodes = catalog.nodes_of([*tables.values()]).tolist()
        yield from zip(nodes, (DbtModel(project, id_) for id_ in tables), strict=True)
