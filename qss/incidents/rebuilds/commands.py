"""Packs the models to rebuild into few dbt commands."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from qss.documents.dbt import DbtCommand
from qss.incidents.rebuilds.leftovers import Leftovers, in_order
from qss.model.arrays import numbers
from qss.model.records import Build
from qss.model.sources.dbt_models import DbtModel, target_of
from qss.scoring.exposure import BuildsOf
from qss.scoring.mesh import Mesh

_DROP_VIEWS = ("postgres", "redshift")
"""The adapters that drop a table's views along with the table, when they replace it."""


class _Options(NamedTuple):
    """What the models of one command have in common."""

    project: str
    target: str | None
    full_refresh: bool


def commands_for(
    tables: set[int], mesh: Mesh, models: Mapping[int, DbtModel], leftovers: Leftovers, builds_of: BuildsOf
) -> Iterator[DbtCommand]:
    options = {node: _options(node, models[node], builds, leftovers) for node, builds in builds_of(tables).items()}
    views, tested_together, later = _bound_views(models), _tested_together(models), set(tables)
    for shared, batch in _batches(options, leftovers.waits_for):
        # The causes' views went when they were repaired, and were held then.
        lost = _views_on(mesh, {*batch, *leftovers.causes}, views)
        nodes = [*batch, *(node for node in sorted(lost) if models[node].project.source == shared.project)]
        arguments = ["build", *["--full-refresh"] * shared.full_refresh]
        arguments += [f"--target={shared.target}"] if shared.target else []
        arguments += ["--select", *(models[node].selector for node in nodes)]
        # A test that also reads a table of a later command would fail on its old rows. dbt runs it with that one.
        now = set(nodes)
        later -= now
        if not_yet := {one for some in tested_together if some & now for one in some & later}:
            arguments += ["--exclude", *sorted(models[node].selector for node in not_yet)]
        yield DbtCommand(project=shared.project, arguments=arguments, datasets=mesh.catalog.ids(nodes))


def _options(node: int, model: DbtModel, builds: Sequence[Build], leftovers: Leftovers) -> _Options:
    # A build on another target than the failure's cleans nothing.
    builds = [one for one in builds if one.data_source in leftovers.data_sources] or builds
    is_incremental = model.unique_id in model.project.incremental or model.unique_id in model.project.custom
    target = target_of(builds[-1].data_source) if builds else None
    return _Options(model.project.source, target, is_incremental and node in leftovers.need_full_rebuild)


def _batches(options: Mapping[int, _Options], waits_for: Mapping[int, set[int]]) -> list[tuple[_Options, list[int]]]:
    """A model joins the first batch with its options that is not before its inputs'. dbt orders each batch."""
    batches: list[tuple[_Options, list[int]]] = []
    clean_after: dict[int, int] = {}
    for node in in_order(options, waits_for):
        at = max((clean_after.get(one, 0) for one in waits_for.get(node, ())), default=0)
        if node in options:
            while at < len(batches) and batches[at][0] != options[node]:
                at += 1
            if at == len(batches):
                batches.append((options[node], []))
            batches[at][1].append(node)
        clean_after[node] = at
    return batches


def _tested_together(models: Mapping[int, DbtModel]) -> list[set[int]]:
    """The models of each test that reads several tables."""
    projects = {project.source: project for project, _ in models.values()}
    nodes = {project.tables[id_]: node for node, (project, id_) in models.items()}
    tests = (test for project in projects.values() for test in project.tests.values() if test.check.also_reads)
    return [{nodes[name] for name in (*test.datasets, *test.check.also_reads) if name in nodes} for test in tests]


def _bound_views(models: Mapping[int, DbtModel]) -> set[int]:
    """The views that are lost when a table that they read is replaced."""
    projects = {project.source: project for project, _ in models.values() if project.adapter in _DROP_VIEWS}
    ids = {(source, id_) for source, project in projects.items() for id_ in project.views}
    return {node for node, (project, id_) in models.items() if (project.source, id_) in ids}


def _views_on(mesh: Mesh, tables: set[int], views: set[int]) -> set[int]:
    found: set[int] = set()
    while tables := views.intersection(mesh.graph.outputs(numbers(tables)).ends.tolist()) - found:
        found |= tables
    return found
