"""A stored dbt project's models, as dbt's command line names them."""

import re
from typing import NamedTuple

from qss.model.sources.dbt import NAMED_TARGET, SOURCE, Project

_SPECIAL = re.compile(r"[^\w.-]|^-")


def name_in(unique_id: str) -> str:
    """`orders` for `model.shop.orders`, and `orders.v2` for its second version."""
    return unique_id.split(".", 2)[-1]


def package_in(unique_id: str) -> str:
    return unique_id.partition(".")[2].partition(".")[0]


def target_of(data_source: str | None) -> str | None:
    """The value of --target in the run that a build or a result came from, if it had one."""
    return data_source.removeprefix(NAMED_TARGET) if data_source and data_source.startswith(NAMED_TARGET) else None


def source_option(project: Project) -> list[str]:
    """What a `qss dbt` command needs to find a project that is not stored under its own name."""
    name = project.source.removeprefix(f"{SOURCE}:")
    return [] if name in map(package_in, project.tables) else [f"--source={name}"]


class DbtModel(NamedTuple):
    """A model, seed or snapshot."""

    project: Project
    unique_id: str

    @property
    def selector(self) -> str:
        return self.project.selectors.get(self.unique_id) or _as_pattern(name_in(self.unique_id))

    @property
    def selector_among_projects(self) -> str:
        """One that takes no model of the same name from another project."""
        package = f"package:{_as_pattern(package_in(self.unique_id))},"
        return self.selector if package in self.selector else package + self.selector

    @property
    def keeps_its_rows(self) -> bool:
        """Whether even --full-refresh leaves its old rows in place."""
        return self.unique_id.startswith("snapshot.") or self.project.incremental.get(self.unique_id) is False


def _as_pattern(name: str) -> str:
    """A project that was stored before selectors were has none, whatever its names."""
    return _SPECIAL.sub("?", name)
