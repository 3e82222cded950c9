"""Stops a developer's run, or a project of the same name, from replacing production's lineage or results."""

from collections.abc import Mapping

from qss.catalog.names import folded
from qss.model.errors import InvalidInput
from qss.model.sources.dbt import Outcome, Project


def require_same_project(old: Project, new: Project, renamed: Mapping[str, str]) -> None:
    """`renamed` has the new unique_id of each model that seems to be renamed."""
    if new.tables and old.tables.keys().isdisjoint(new.tables) and 2 * len(renamed) < len(old.tables):
        raise _refusal(old, f"it has no model in common with {old.source}, so it seems to be another project")
    # A model with a new name shows its target only by its database and schema.
    places = {was: new.tables[now].rpartition(".")[0] for was, now in renamed.items() if was != now}
    as_before = {was: f"{place}.{old.tables[was].rpartition('.')[2]}".lstrip(".") for was, place in places.items()}
    require_same_target(old, new.tables | as_before)


def require_same_target(project: Project, tables: dict[str, str]) -> None:
    # Exposures have no table, and a snapshot's often stays the same in every target.
    models = (id_ for id_ in tables.keys() & project.tables.keys() if id_.startswith("model."))
    pairs = sorted((folded(tables[id_]), folded(project.tables[id_])) for id_ in models)
    moved = [(new, stored) for new, stored in pairs if not f".{stored}".endswith(f".{new}")]
    if 2 * len(moved) > len(pairs):
        new, stored = moved[0]
        raise _refusal(
            project, f"it builds {new} where {project.source} builds {stored}, so it seems to be another target"
        )


def require_same_tables_tested(project: Project, outcomes: list[Outcome]) -> None:
    """Refuse results whose tests ran on other tables than the project's. Only the tests' SQL shows which."""
    here, elsewhere = 0, []
    for outcome in outcomes:
        test = project.tests.get(outcome.unique_id)
        for dataset in test.datasets if test and outcome.tables else ():
            stored = folded(dataset).split(".")
            namesakes = [name for name in map(folded, outcome.tables) if name.endswith(f".{stored[-1]}")]
            if any(
                all(a == b for a, b in zip(name.split(".")[::-1], stored[::-1], strict=False)) for name in namesakes
            ):
                here += 1
            elif namesakes:
                elsewhere.append(f"it tests {min(namesakes)} where {project.source} has {dataset}")
    if len(elsewhere) > here:
        raise _refusal(project, f"{elsewhere[0]}, so it seems to be another target")


def _refusal(project: Project, why: str) -> InvalidInput:
    remedy = f"give --source NAME to keep both, or its manifest with --source {project.source} to replace that"
    remedy += ", as after moving or renaming most of its models"
    return InvalidInput(f"{why}; {remedy}")
