"""The domain in which a person would look for each of a dbt project's tables, by its folders and groups."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from qss.catalog.folders import ONLY_ITS_FILES
from qss.scoring.mesh import Mesh

_LAYER = re.compile(
    r"stag(e|ing)|stg|base|intermediate|int|(data_?)?marts?|raw|landing|sources?|src|bronze|silver|gold"
    r"|prep|curated|presentation|dim(ension)?s?|fa?cts?|models|seeds|snapshots|exposures|domains"
)
_ANY_PROJECT_HAS = ("core", "common", "shared", "utils", "utilities")
_NUMBERING = re.compile(r"^\d+[_ -]+(?=.)")


PlacedBy = Literal["policy", "group", "others", "settings", "name"]
"""What keeps a dataset in its domain. `others` are contracts and other tools. With `settings` it is there only by
name, but the domain has routes or rules, which it would lose."""


class DbtTable(NamedTuple):
    node: int
    kind: Literal["model", "seed", "snapshot", "source", "exposure"]
    project: str
    folder: str
    """Its package's name, and then the folder of its file."""
    placed_by: PlacedBy
    source_name: str = ""

    @property
    def is_settled(self) -> bool:
        return self.placed_by != "name"

    @property
    def is_built(self) -> bool:
        return self.kind not in ("source", "exposure")


class Reading(NamedTuple):
    """What a table's folder says."""

    folder: str
    """As `dbt_folders` takes it."""
    name: str
    is_subject: bool
    """Whether the name says what the data is about. That of a layer, or of the project, does not."""


def read_folder(table: DbtTable, among_several: bool) -> Reading:
    """The first folder that is not a layer gives the name: `stripe`, in `models/staging/stripe/base`."""
    package, *folders = table.folder.split("/")
    if package != table.project:
        return Reading(package, package.casefold(), True)
    names = [_NUMBERING.sub("", folder.strip()).casefold() for folder in folders[1:]]  # less `models` or the like
    prefix = f"{package.casefold()}_" * among_several  # two projects' `staging` are not one team's
    for depth, name in enumerate(names, start=2):
        if name.strip("*") and not _LAYER.fullmatch(name):
            return Reading("/".join([package, *folders[:depth]]), prefix * (name in _ANY_PROJECT_HAS) + name, True)
    name = prefix + names[0] if names and names[0].strip("*") else package.casefold()
    return Reading(table.folder + ONLY_ITS_FILES, name, False)


def choose_domains(mesh: Mesh, tables: Sequence[DbtTable], readings: dict[int, Reading]) -> dict[int, str]:
    """For the tables that are not settled. A model goes by its folder, and so does all else in a subject's folder."""
    names = _names_in_use(mesh, tables, readings)
    chosen, rest = {}, []
    for table in (one for one in tables if not one.is_settled):
        if (reading := readings[table.node]).is_subject or table.kind == "model":
            chosen[table.node] = names.get(reading.name, reading.name)
        else:
            rest.append(table)

    subjects = {one.name for one in readings.values() if one.is_subject}
    known = {one.node: mesh.catalog[one.node].domain.casefold() for one in tables if one.is_settled} | chosen
    for table in sorted(rest, key=lambda one: one.kind != "snapshot"):  # a source may be read only by a snapshot
        graph, source_name = mesh.graph, table.source_name.casefold()
        neighbours = graph.parents(table.node) if table.kind == "exposure" else graph.children(table.node)
        around = {known[node] for node in neighbours.tolist() if node in known}
        if source_name in subjects:
            domain = names.get(source_name, source_name)
        else:
            domain = around.pop() if len(around) == 1 else table.project.casefold()
        chosen[table.node] = known[table.node] = domain
    return {node: mesh.policy.spelling(domain) for node, domain in chosen.items()}


def _names_in_use(mesh: Mesh, tables: Iterable[DbtTable], readings: dict[int, Reading]) -> dict[str, str]:
    """For folders' names, the domains that their models have been given already: `finance_team` for `finance`."""
    models, votes = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for table in (one for one in tables if one.kind == "model"):
        reading = readings[table.node]
        models[reading.name] += 1
        if table.is_settled and (reading.is_subject or table.placed_by != "group"):  # a layer holds many groups' models
            votes[reading.name][mesh.catalog[table.node].domain.casefold()] += 1
    names: dict[str, str] = {}
    for name, counts in votes.items():
        for domain, number in counts.most_common():
            if name in re.split(r"[_ -]", domain) or name == domain or 2 * number > models[name]:
                names.setdefault(name, domain)
    return names
