"""What `qss doctor` says of the folders of the stored dbt projects."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection

from qss.catalog.entries import Entry
from qss.doctor.dbt_domains import DbtTable, PlacedBy
from qss.doctor.dbt_policy import idle_folders, offered_policy
from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.model.records import Dataset
from qss.model.sources.dbt import SOURCE, Project
from qss.scoring.mesh import Mesh
from qss.store.mesh import lineage
from qss.store.sources import dbt

_ONLY_PLACING = {"datasets", "dbt_folders", "aliases", "subscribe"}
"""The keys of a section that make no difference to the datasets in its domain."""


def dbt_folder_findings(db: Connection, mesh: Mesh) -> Iterator[Finding]:
    projects = sorted(dbt.projects(db), key=lambda project: project.source)
    records = lineage.datasets_named(db, [*{name for one in projects for name in lineage.names_of(db, one.source)}])
    built = {name for project in projects for name in project.tables.values()}
    tables: dict[int, DbtTable] = {}
    for project in projects:
        for table in _tables(mesh, project, records, built):
            tables.setdefault(table.node, table)
    yield from offered_policy(mesh, [*tables.values()])

    folders = [record.folder for record in records.values() if record.folder]
    if older := [one.source for one in projects if one.tables and not one.files]:
        message = f"the folders of {some(older)} are not known; ingest manifest.json again to be offered domains"
        yield Finding(code="dbt_folders_unknown", level="note", message=message)
    elif projects:
        yield from idle_folders(mesh, folders)


def _tables(
    mesh: Mesh, project: Project, records: dict[tuple[str, str], Dataset], built: set[str]
) -> Iterator[DbtTable]:
    """What a project builds, its exposures, and those of its sources that no project builds."""
    packages = Counter(id_.split(".")[1] for id_ in (*project.tables, *project.tests) if "." in id_)
    if not (packages and project.files):
        return
    named = project.source.partition(":")[2]  # unless --source gave another name
    root = named if named in packages else packages.most_common(1)[0][0]

    def table(name: str, kind: Any, folder: str | None, source_name: str = "") -> Iterator[DbtTable]:
        record, node = records.get((project.source, name)), mesh.catalog.node_of(name)
        if record and node is not None and mesh.listed[node] and (folder := folder or record.folder):
            yield DbtTable(node, kind, root, folder, _placed_by(mesh, mesh.catalog[node], record, kind), source_name)

    for id_, name in project.tables.items():
        yield from table(name, id_.partition(".")[0], None)
    for id_, test in project.tests.items():
        if id_.startswith("source.") and test.datasets[0] not in built:
            _, package, source_name = f"{id_}.".split(".")[:3]
            folder = "/".join([package, *test.file.replace("\\", "/").split("/")[:-1]])
            yield from table(test.datasets[0], "source", folder, source_name)
    for source, name in records:
        if source == project.source and name.startswith(f"exposure.{named}.") and name not in built:
            yield from table(name, "exposure", None)


def _placed_by(mesh: Mesh, entry: Entry, record: Dataset, kind: str) -> PlacedBy:
    rules, section = mesh.catalog.domain_rules, mesh.policy.domains.get(entry.domain)
    # An exposure that names no domain is given its package's name.
    unstated = (record.folder or "").partition("/")[0] if kind == "exposure" else None
    if rules.claim(entry):
        return "policy"
    if any(contract.domain for contract, _ in entry.contracts):
        return "others"
    if record.domain != unstated:
        return "group"
    if kind != "exposure" and rules.of_folder(record.folder):
        return "policy"
    if entry.domain != (mesh.policy.spelling(unstated) if unstated else rules.by_name(entry)):
        return "others"
    if kind == "source" and not all(source.startswith(f"{SOURCE}:") for source in entry.sources):
        return "others"  # another team's tool may build it
    return "settings" if section and section.model_fields_set - _ONLY_PLACING else "name"
