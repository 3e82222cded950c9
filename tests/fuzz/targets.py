"""What is done with each input. A reader may refuse it; any other exception is a finding."""

import sqlite3
from contextlib import closing, suppress

from qss.documents import operations as op
from qss.documents.requests import PolicyFile
from qss.model.errors import Ambiguous, InvalidInput, NotFound
from qss.sources import recognise
from qss.sources.context import Context
from qss.sources.policy_file import read_policy
from qss.sources.sql import read_sql
from qss.sources.sql.dialects import DIALECTS
from tests.fuzz.seeds import seeds
from tests.world import START, World, new_process

_SCHEMA = {"t": ["a", "b", "c", "day"], "u": ["a", "b", "d"]}


def read(kind, content):
    with suppress(InvalidInput):
        if kind == "sql" and content:
            dialect = list(DIALECTS)[content[0] % len(DIALECTS)]
            read_sql(content[1:].decode(errors="replace"), dialect, _SCHEMA.get)
        elif kind == "policy":
            read_policy([PolicyFile(name="file", text=content.decode(errors="replace"))])
        else:
            recognise.read(content, Context(START))


class Stored:
    """Takes each input into a SQLite store that holds the seeds, and on through a scoring run and the gate."""

    def __init__(self, file):
        for left_over in file.parent.glob(f"{file.name}*"):
            left_over.unlink()
        self._world, self._file, self._prepared = World(f"sqlite:///{file}"), file, sqlite3.connect(":memory:")
        self._world.service.store.migrate()
        for kind in ("dbt", "openlineage", "results", "atlas", "odcs"):
            for content in seeds(kind)[:2]:
                self._world.ingest(content)
        self._world.score()
        with closing(sqlite3.connect(self._file)) as store:
            store.backup(self._prepared)

    def __call__(self, kind, content):
        world = new_process(self._world)
        try:
            answer = world.policy(content.decode(errors="replace")) if kind == "policy" else world.ingest(content)
        except InvalidInput:
            return
        answer.model_dump_json()
        try:
            ask_everything(world)
        finally:
            with closing(sqlite3.connect(self._file)) as store:
                self._prepared.backup(store)


def ask_everything(world):
    """Score, and ask what users ask. Each answer is written as the API would write it."""
    answers = [
        world.score(),
        *map(world.call, [op.DOCTOR, op.HOLDS, op.INCIDENTS]),
        world.call(op.LINEAGE, columns=True),
    ]
    names = [name for name in world.listed() if len(name) <= 1000][:30]
    with suppress(Ambiguous, NotFound, InvalidInput):
        answers += [world.gate(*names), *map(world.show, names), world.gate(inputs_of=names)]
    for answer in answers:
        answer.model_dump_json()
