"""Takes a story's steps with real dbt on DuckDB. It runs in dbt's environment, and keeps dbt loaded between steps."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from dbt.cli.main import dbtRunner

from tests.truth.dbt_project import relation, write_model, write_models, write_settings
from tests.truth.recording import Action, BadRow
from tests.truth.story import Step, Story, Table, first_rows, new_row

_ARTIFACTS = ("manifest.json", "run_results.json")
_TEST_OUTCOMES = {"pass": "passed", "fail": "failed", "warn": "warned", "error": "errored"}


@contextmanager
def warehouses(folder: Path):
    """Yields a function that gives a story an empty warehouse."""
    os.chdir(folder)
    write_settings(folder)
    _dbt(["parse"])
    parsed_macros = (folder / "target/partial_parse.msgpack").read_bytes()  # most of a first parse's time

    def open_warehouse(story: Story) -> DbtWarehouse:
        shutil.rmtree(folder / "target")
        (folder / "target").mkdir()
        (folder / "target/partial_parse.msgpack").write_bytes(parsed_macros)
        return DbtWarehouse(story, folder, db)

    with duckdb.connect(folder / "warehouse.duckdb") as db:
        db.execute("set threads = 1")
        yield open_warehouse


def _dbt(arguments: list[str]):
    done = dbtRunner().invoke([*arguments, "--log-level", "none", "--log-level-file", "none"])
    if done.exception:
        raise done.exception
    return done.result


class DbtWarehouse:
    def __init__(self, story: Story, folder: Path, db: duckdb.DuckDBPyConnection) -> None:
        self._story, self._folder, self._db = story, folder, db
        self._flags: list[str] = []
        self.ids = {table.name: relation(table) for table in story.tables if table.kind != "ephemeral"}
        write_models(story, folder)
        self._drop_everything()
        for table in story.tables:
            if table.kind == "source":
                db.execute(f"create table {relation(table)} (id int, region text, amount int, trail text)")
                self._insert(table, first_rows())

    def take(self, step: Step, number: int, files: Path) -> list[Action]:
        verb, *words = step.command.split()
        if verb == "dbt":
            return self._run(step, words, files)
        table = self._story[words[0]]
        if verb == "mend":
            self._db.execute(f"update {relation(table)} set amount = abs(amount)")
        else:
            self._insert(table, [new_row(number, bad={"load": False, "spoil": True}[verb])])
        return []

    def bad_rows(self) -> Iterator[tuple[str, list[BadRow]]]:
        for table in self._story.tables:
            query = f"select distinct amount, trail from {self._readable(table.name)} t where amount < 0 order by all"
            with suppress(duckdb.CatalogException):  # it has never been built
                yield table.name, [BadRow(*row) for row in self._db.execute(query).fetchall()]

    def _run(self, step: Step, arguments: list[str], files: Path) -> list[Action]:
        existed = dict(self.bad_rows())
        with self._mishaps(step):
            done = _dbt(arguments)
        files.mkdir()
        for name in _ARTIFACTS:
            shutil.copy(self._folder / "target" / name, files)
        if arguments[0] != "retry":  # which takes the flags of the command that it repeats
            self._flags = arguments
        if self._flags[0] == "compile":
            return []
        return [action for result in done.results if (action := self._action(result, existed))]

    def _action(self, result, existed) -> Action | None:
        node, status, empty = result.node, str(result.status), "--empty" in self._flags
        if status == "skipped":
            return None
        if node.resource_type == "test":
            (tested,) = node.depends_on.nodes
            if (empty and status == "pass") or (status == "error" and node.config.severity.lower() == "warn"):
                return None
            column = getattr(node, "column_name", None)
            return Action(tested.rpartition(".")[2], _TEST_OUTCOMES[status], node.name, column)
        if status != "success":
            return Action(node.name, "broke")
        kind = self._story[node.name].kind
        keeps_rows = kind == "snapshot" or (kind in ("append", "merge") and "--full-refresh" not in self._flags)
        outcome = "added" if keeps_rows and node.name in existed else "rebuilt"
        return Action(node.name, "emptied" if empty else outcome)

    def _mishaps(self, step: Step) -> ExitStack:
        undo = ExitStack()
        if step.typo_in:
            write_model(self._story, self._story[step.typo_in], self._folder, typo=True)
            undo.callback(write_model, self._story, self._story[step.typo_in], self._folder)
        if step.missing:
            name = relation(self._story[step.missing])
            self._db.execute(f"alter table if exists {name} rename to {step.missing}_away")
            undo.callback(self._db.execute, f"alter table if exists {name}_away rename to {step.missing}")
        return undo

    def _readable(self, name: str) -> str:
        table = self._story[name]
        return f"({table.query(self._readable)})" if table.kind == "ephemeral" else relation(table)

    def _insert(self, table: Table, rows: list[tuple]) -> None:
        self._db.executemany(f"insert into {relation(table)} values (?, ?, ?, '{table.name}')", rows)

    def _drop_everything(self) -> None:
        listed = "select table_schema, table_name, table_type from information_schema.tables"
        for schema, name, kind in self._db.execute(listed).fetchall():
            self._db.execute(f"drop {kind.removeprefix('BASE ')} {schema}.{name}")
        self._db.execute("create schema if not exists raw")
