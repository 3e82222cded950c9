"""Free profiles from dbt: each model's builds, and the loads that `dbt source freshness` has seen."""

from collections.abc import Iterable, Iterator

from qss.model.limits import MAX_PROFILED_COLUMNS
from qss.model.profiles import Profile
from qss.model.records import Build
from qss.model.sources.dbt import DEFAULT_TARGET, Invocation, Project
from qss.sources.profiles import build_profiles, first_columns


def profiles_of(project: Project, invocation: Invocation, builds: Iterable[Build]) -> list[Profile]:
    if invocation.clock_lead:  # its times depend on when it came, so each reading would add a batch
        return []
    return [*_of_builds(project, invocation, builds), *_of_loads(project, invocation)]


def _of_builds(project: Project, invocation: Invocation, builds: Iterable[Build]) -> Iterator[Profile]:
    scope = "" if invocation.target in (None, DEFAULT_TARGET) else f"on {invocation.target}"
    ids = {
        project.tables[id_]: id_ for id_, step in invocation.built.items() if id_ in project.tables and not step.failed
    }
    # A later manifest may have other SQL than this run had.
    has_its_sql = project.generated_at <= invocation.time or (invocation.id and invocation.id == project.invocation)
    for build in builds:
        if id_ := ids.get(build.dataset):
            schema = _schema(project, id_) if has_its_sql else None
            yield from build_profiles(build, invocation.received_at, invocation.built[id_].rows, schema, scope)


def _schema(project: Project, id_: str) -> dict[str, str] | None:
    """The columns of a model's query, if all are known. Their types are not."""
    columns = project.queries[id_].columns if id_ in project.queries else []
    return first_columns((name, "") for name in columns) if 0 < len(columns) <= MAX_PROFILED_COLUMNS else None


def _of_loads(project: Project, invocation: Invocation) -> Iterator[Profile]:
    """A source's newest row stands for a load. One that was seen before is the same batch again."""
    for outcome in invocation.outcomes:
        test = project.tests.get(outcome.unique_id)
        if test and outcome.loaded_at and outcome.loaded_at <= invocation.time:
            for dataset in test.datasets:
                yield Profile(dataset, "loads", outcome.loaded_at, invocation.received_at, is_arrival=True)
