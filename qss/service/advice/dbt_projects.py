"""What the stored dbt projects say of a dataset: its tests, and where its properties belong."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from sqlalchemy import Connection

from qss.catalog.entries import Entry
from qss.documents.suggestions import DbtEntry
from qss.model.sources.dbt import SOURCE, DataTest, Project
from qss.store.sources import dbt

_DBT_TABLE = re.compile(r"(model|seed|snapshot)\.[^.]+\.(.+?)(?:\.v([\w.]+))?|source\.[^.]+\.([^.]+)\.(.+)")


class Projects:
    """The stored dbt projects, each read once."""

    def __init__(self, db: Connection) -> None:
        self._read = cache(partial(dbt.projects, db))
        self._tests = cache(self._tests_by_dataset)

    def of(self, entry: Entry) -> list[Project]:
        return [one for source in _dbt_sources(entry) for one in self._read(source)]

    def tests_of(self, entry: Entry) -> list[DataTest]:
        return [one for source in _dbt_sources(entry) for name in entry.names for one in self._tests(source)[name]]

    def _tests_by_dataset(self, source: str) -> defaultdict[str, list[DataTest]]:
        found = defaultdict(list)
        for test in (test for project in self._read(source) for test in project.tests.values()):
            for name in test.datasets:
                found[name].append(test)
        return found


def dbt_entries(entry: Entry, projects: list[Project]) -> Iterator[tuple[str, DbtEntry]]:
    """The nodes that build the dataset, and then the sources that read it, each after its name for the table."""
    tests = [(id_, test) for project in projects for id_, test in project.tests.items()]
    built = [pair for project in projects for pair in project.tables.items()]
    read = [(id_, test.datasets[0]) for id_, test in tests if id_.startswith("source.")]
    for id_, name in (*built, *read):
        if name not in entry.names or not (found := _DBT_TABLE.fullmatch(id_)):
            continue
        kind, node, version, source, table = found.groups()
        if source:
            yield name, DbtEntry(section="sources", name=table, source=source, exists=True)
        else:
            # A snapshot may be defined in its entry. Where `described` was not stored, a generic test shows one.
            own = (test.check for key, test in tests if key.startswith("test.") and name in test.datasets)
            is_tested = any(one.type and one.concerns != "inputs" for one in own)
            exists = bool(version) or kind == "snapshot" or is_tested or any(id_ in one.described for one in projects)
            yield name, DbtEntry(section=f"{kind}s", name=node, version=version, exists=exists)


def _dbt_sources(entry: Entry) -> list[str]:
    return [source for source in entry.sources if source.startswith(f"{SOURCE}:")]
