"""Changes a selection so that it leaves the held models out.

dbt compares each selector with every node, which takes minutes for thousands of each. So they are kept few.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path

from qss.cli.dbt.arguments import Arguments
from qss.cli.dbt.files import read_json, read_yaml
from qss.cli.dbt.project import DbtProject
from qss.model.errors import InvalidInput
from qss.sources.dbt.nodes import Node, read_nodes
from qss.sources.dbt.selectors import selectors_of, shortened

_FEW = 50


class Selection:
    """What the user's arguments take. `listed` is what `dbt ls` has just printed for them; nothing if it failed."""

    def __init__(self, project: DbtProject, arguments: Arguments, listed: Collection[str]) -> None:
        self._project, self._arguments, self._listed = project, arguments, listed

    def without(self, held: Mapping[str, str]) -> list[str]:
        """The arguments for dbt, given the held models' selectors by unique_id."""
        if not held or not self._is_from_yaml():
            return self._arguments.excluding(self._short(held))
        if not self._listed:
            raise InvalidInput("`dbt ls` lists nothing for the selector, so the held models cannot be taken out of it")
        if not self.takes(held):
            return self._arguments.given
        return self._spelled_out(self._nodes.keys() & self._listed, held)

    def takes(self, ids: Iterable[str]) -> set[str]:
        return {*ids}.intersection(self._listed)

    def only(self, models: set[str], held: Mapping[str, str]) -> list[str]:
        """The arguments for these models and their tests, as far as the user's take them."""
        tests = (id_ for id_, node in self._tests.items() if not models.isdisjoint(node.parents))
        return self._spelled_out(models | self.takes(tests), held)

    def compile(self, held: Mapping[str, str]) -> list[Path]:
        """A manifest with the SQL of the held models that are taken. The others stay as they are in the warehouse."""
        taken = {id_: held[id_] for id_ in sorted(self.takes(held))}
        return self._project.compile(self._arguments, self._short(taken)) if taken else []

    def _is_from_yaml(self) -> bool:
        """dbt ignores --exclude beside --selector, and drops a default selector as soon as there is an --exclude."""
        if self._arguments.value("--selector"):
            return True
        file = self._project.folder / "selectors.yml"
        selectors = read_yaml(file).get("selectors") if file.is_file() and not self._arguments.selection() else None
        return isinstance(selectors, list) and any(isinstance(one, dict) and one.get("default") for one in selectors)

    def _spelled_out(self, chosen: set[str], held: Mapping[str, str]) -> list[str]:
        """A test is named only where it does not simply come with its table."""
        nodes, tests = self._nodes, self._tests.keys()
        tables = {id_ for id_ in chosen if nodes[id_].is_built}
        implied = {id_ for id_ in tests if not tables.isdisjoint(nodes[id_].parents)}
        selected = selectors_of(nodes, sorted(tables | ((tests & chosen) - implied)), self._project.package)
        excluded = selectors_of(nodes, sorted(implied - chosen), self._project.package)
        selecting = Arguments([*self._arguments.without_selection(), "--select", *selected.values()])
        return selecting.excluding([*self._short(held), *excluded.values()])

    def _short(self, held: Mapping[str, str]) -> list[str]:
        return shortened(self._nodes, held) if len(held) > _FEW and self._listed else [*held.values()]

    @cached_property
    def _nodes(self) -> dict[str, Node]:
        return read_nodes(read_json(self._project.target / "manifest.json"), "", []).nodes

    @cached_property
    def _tests(self) -> dict[str, Node]:
        return {id_: node for id_, node in self._nodes.items() if node.resource_type == "test" and node.config.enabled}
