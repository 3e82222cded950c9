"""The tables of a dbt project, and the connection to them that its profiles.yml describes."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from qss.cli.dbt.files import read_json, read_yaml, setting
from qss.model.errors import InvalidInput
from qss.sources.dbt.manifest import tables_of
from qss.sources.dbt.nodes import Node, read_nodes

_INSTEAD = "give the database's URL: qss profile URL --dbt TARGET"
_LIBPQ_OPTIONS = ("sslmode", "sslcert", "sslkey", "sslrootcert", "connect_timeout")


class Warehouse:
    def __init__(self, target: Path, target_name: str | None = None) -> None:
        self._manifest = target / "manifest.json" if target.is_dir() else target
        self._target_name = target_name
        self.notices: list[str] = []

    def tables(self) -> list[str]:
        """Their ids, which are their names in the database too. Inputs go first, as rows are compared with theirs."""
        document = read_json(self._manifest)
        try:
            file = read_nodes(document, "", self.notices)
            nodes, depths = tables_of(file), _depths(file.sources | file.nodes)
        except (InvalidInput, ValueError) as error:
            raise InvalidInput(f"{self._manifest}: not a dbt manifest that can be read: {error}") from None
        external = [name for name, node in nodes.items() if node.is_input and "external_location" in node.all_meta]
        self.notices += [f"Left out {name}, which is a file and no table of the database." for name in external]
        if not (tables := sorted(nodes.keys() - external)):
            raise InvalidInput(f"{self._manifest}: the project has no tables")
        return sorted(tables, key=lambda name: _depth(nodes[name], depths))

    def connect(self, stack: ExitStack) -> Any:
        """A source for the profiler. What had to be opened is closed with the stack."""
        folders = [folder for folder in self._manifest.resolve().parents if (folder / "dbt_project.yml").is_file()]
        if not folders:
            raise InvalidInput(f"there is no dbt_project.yml above {self._manifest}, so {_INSTEAD}")
        output = self._output(folders[0])
        if (kind := _setting(output, "type")) == "duckdb":
            return _duckdb(output, folders[0], stack)
        if kind == "postgres":
            return _postgres(output)
        raise InvalidInput(f"only duckdb and postgres are read from profiles.yml, and not {kind}, so {_INSTEAD}")

    def _output(self, project: Path) -> Mapping[str, Any]:
        """The settings of the target that dbt last ran with, or else of the one that it would choose now."""
        ran_with: dict[str, Any] = {}
        with suppress(InvalidInput):
            ran_with = _section(read_json(self._manifest.with_name("run_results.json")), "args")
        chosen = os.environ.get("DBT_PROFILES_DIR")
        places = [chosen] if chosen else [ran_with.get("profiles_dir") or project, project, Path.home() / ".dbt"]
        files = [file for place in places if (file := Path(place, "profiles.yml")).is_file()]
        if not files:
            raise InvalidInput(f"found no profiles.yml for {project}; set DBT_PROFILES_DIR, or {_INSTEAD}")
        name = ran_with.get("profile") or os.environ.get("DBT_PROFILE")
        name = name or _setting(read_yaml(project / "dbt_project.yml"), "profile")
        profile = _section(read_yaml(files[0]), name)
        target = self._target_name or ran_with.get("target") or os.environ.get("DBT_TARGET")
        target = target or _setting(profile, "target") or "default"
        if not (output := _section(_section(profile, "outputs"), target)):
            raise InvalidInput(f"{files[0]} has no target {target!r} in a profile {name!r}")
        return output


def _duckdb(output: Mapping[str, Any], project: Path, stack: ExitStack) -> Any:
    from ge_actions.profiling.sources import duck

    file = project / Path(_setting(output, "path") or ":memory:").expanduser()
    if not file.is_file():  # the path is not repeated: MotherDuck's holds a token
        raise InvalidInput(f"the `path` in profiles.yml is not a file; run `dbt build`, or {_INSTEAD}")
    connection = stack.enter_context(duck.connect(file))
    # dbt runs in the project's folder, and its views name files from there.
    connection.execute(f"SET file_search_path = {duck.SQL.literal(str(project))}")
    for other in output.get("attach") or ():
        if isinstance(other, dict) and (file := project / (_setting(other, "path") or "")).is_file():
            alias = duck.SQL.quote(_setting(other, "alias") or file.stem)
            if (_setting(other, "type") or "duckdb") == "duckdb":
                duck.fetch(connection, str(file), f"ATTACH {duck.SQL.literal(str(file))} AS {alias} (READ_ONLY)")
    return connection


def _postgres(output: Mapping[str, Any]) -> Any:
    from sqlalchemy import URL

    options = {key: value for key in ("host", "port", *_LIBPQ_OPTIONS) if (value := _setting(output, key))}
    if role := _setting(output, "role"):
        options["options"] = "-c role=" + role.replace("\\", "\\\\").replace(" ", "\\ ")
    if not (port := options.pop("port", "5432")).isdecimal():
        raise InvalidInput("the `port` in profiles.yml is not a number")
    return URL.create(
        "postgresql",
        username=_setting(output, "user"),
        password=_setting(output, "password") or _setting(output, "pass"),
        host=options.pop("host", None),
        port=int(port),
        database=_setting(output, "dbname") or _setting(output, "database"),
        query=options,
    )


def _setting(section: Mapping[str, Any], key: str) -> str | None:
    return setting(section, key, _INSTEAD)


def _section(document: Any, key: str | None) -> dict[str, Any]:
    found = document.get(key)
    return found if isinstance(found, dict) else {}


def _depths(nodes: Mapping[str, Node]) -> dict[str, int]:
    depths: dict[str, int] = {}
    for id_ in TopologicalSorter({id_: node.parents for id_, node in nodes.items()}).static_order():
        if id_ in nodes:
            depths[id_] = _depth(nodes[id_], depths)
    return depths


def _depth(node: Node, depths: Mapping[str, int]) -> int:
    return 1 + max((depths.get(parent, 0) for parent in node.parents), default=0)
