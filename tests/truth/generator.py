"""Random stories. A seed gives a small project, one or two incidents among ordinary steps, and a full repair."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from tests.truth.story import Step, Story, Table, steps

_SPARK_EVERY = 8
_SHAPES = {"copy": 4, "cte": 2, "filter": 1, "summary": 2, "no_amount": 2, "union": 2, "lookup": 2}
_DBT_KINDS = {"view": 5, "table": 7, "append": 2, "merge": 1.5, "ephemeral": 2, "snapshot": 1.5}
_DBT_COMMANDS = {
    "build": 4,
    "run": 5,
    "test": 4,
    "snapshot": 2,
    "build --select {part}": 3,
    "run --select {part}": 3,
    "test --select {part}": 2,
    "build --full-refresh": 1,
    "run --full-refresh --select {part}": 1,
    "build --empty": 1,
    "run --empty --select {part}": 0.5,
    "compile": 0.5,
}
_SPARK_KINDS = {"table": 5, "append": 2, "partitioned": 2}


def generate(seed: int) -> Story:
    random, name = Random(seed), f"seed-{seed:03}"
    if seed % _SPARK_EVERY:
        return _DbtAuthor(random).story(name)
    return _SparkAuthor(random).story(name)


class _Author:
    def __init__(self, random: Random, source_kinds: dict, kinds: dict, tests: dict) -> None:
        self.random = random
        self.sources = [Table(name, self.pick(source_kinds)) for name in ("orders", "refunds")[: random.randint(1, 2)]]
        tables = list(self.sources)
        for number in range(1, random.randint(3, 6) + 1):
            tables.append(self._model(f"m{number}", self.pick(kinds), tables))
        tables = [replace(table, test=self.pick(tests)) for table in tables]
        guarded = random.randrange(len(self.sources) + 1)  # so that most bad rows meet a test
        tables[guarded] = replace(tables[guarded], test="column")
        self.tables = tuple(tables)
        self.models = self.tables[len(self.sources) :]

    def pick(self, weights: dict):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def name_among(self, tables) -> str:
        return self.random.choice(tables).name

    def incidents(self) -> Iterator[str | Step]:
        for _ in range(self.pick({1: 3, 2: 1})):
            source = self.name_among(self.sources)
            yield from self._some(0, 1)
            yield f"spoil {source}"
            yield from self._often(self.full_run())  # so that the bad row spreads before a test can stop it
            yield from self._some(0, 1)
            yield self.full_test()
            yield from self._some(0, 1)
            yield f"mend {source}"
            yield from self._often(self.full_test())  # so that a test passes while tables still hold the row
            yield from self._some(1, 2)

    def _often(self, command: str) -> list[str]:
        return [command] if self.random.random() < 0.6 else []

    def _some(self, least: int, most: int) -> Iterator[str | Step]:
        for _ in range(self.random.randint(least, most)):
            if self.random.random() < 0.2:
                yield f"load {self.name_among(self.sources)}"
            yield from self.ordinary_steps()

    def _model(self, name: str, kind: str, earlier: list[Table]) -> Table:
        shape = self.pick(_SHAPES) if len(earlier) > 1 else "copy"
        parents = self.random.sample(earlier[-4:], 2 if shape in ("union", "lookup") else 1)
        return Table(name, kind, tuple(parent.name for parent in parents), shape)


class _DbtAuthor(_Author):
    def __init__(self, random: Random) -> None:
        super().__init__(random, {"source": 1}, _DBT_KINDS, {None: 12, "column": 4, "singular": 2, "warning": 2})

    def story(self, name: str) -> Story:
        by_hand = [f"mend {table.name}" for table in self.models if table.kind == "snapshot"]
        # A first build that fails may leave a snapshot unbuilt, with nothing to mend.
        bad_start = self.random.random() >= 0.9 and not by_hand
        first = ["spoil orders", "dbt build", "mend orders", "dbt build"] if bad_start else ["dbt build"]
        incidents = list(self.incidents())
        repair = [*self.pick({(): 3, ("dbt test",): 1, ("dbt build",): 1}), *by_hand, "dbt build --full-refresh"]
        return Story(name, "dbt", self.tables, steps(*first, *incidents, *repair, "dbt test"))

    def full_run(self) -> str:
        return "dbt run"

    def full_test(self) -> str:
        return self.pick({"dbt test": 2, "dbt build": 1})

    def ordinary_steps(self) -> Iterator[Step]:
        command = "dbt " + self.pick(_DBT_COMMANDS).format(part=self._selector())
        step, unlucky = Step(command), self.random.random() < 0.15
        if unlucky and command.startswith("dbt test"):
            step = Step(command, missing=self.name_among([table for table in self.tables if not table.is_computed]))
        elif unlucky and command.startswith(("dbt run", "dbt build")):
            built = [table for table in self.models if table.kind != "ephemeral"]
            step = Step(command, typo_in=self.name_among(built) if built else None)
        yield step
        surely_ran = command.startswith(("dbt build", "dbt run", "dbt test")) and "--select" not in command
        if surely_ran and self.random.random() < (0.8 if unlucky else 0.12):  # dbt cannot retry a run of nothing
            yield Step("dbt retry")

    def _selector(self) -> str:
        table = self.random.choice(self.tables)
        if table.kind == "source":
            return f"source:raw.{table.name}" + self.pick({"": 1, "+": 2})
        return self.pick({"{}": 2, "{}+": 2, "+{}": 1}).format(table.name)


class _SparkAuthor(_Author):
    def __init__(self, random: Random) -> None:
        super().__init__(random, {"source": 1, "feed": 1}, _SPARK_KINDS, {None: 14, "column": 5, "warning": 1})
        self.tested = [table for table in self.tables if table.test]
        self.in_catalog = random.random() < 0.4
        self.write = "write" if self.in_catalog else random.choice(("write", "write-folder"))

    def story(self, name: str) -> Story:
        everything = f"overwrite {_names(self.models)}"
        listed = steps(everything, self.full_test(), *self.incidents(), self.full_test(), everything, self.full_test())
        reports = self.random.choice(("plain", "gx", "assertions"))
        return Story(name, "spark", self.tables, listed, reports, self.in_catalog)

    def full_run(self) -> str:
        return f"{self.write} {_names(self.models)}"

    def full_test(self) -> str:
        return f"check {_names(self.tested)}"

    def ordinary_steps(self) -> Iterator[str]:
        yield self.pick(
            {
                self.full_run(): 5,
                f"{self.write} {self.name_among(self.models)}": 2,
                f"overwrite {self.name_among(self.models)}": 1,
                f"check {self.name_among(self.tested)}": 2,
            }
        )


def _names(tables) -> str:
    return " ".join(table.name for table in tables)
